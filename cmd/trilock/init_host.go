package main

import (
	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/serve/hook/install"
)

func newInitHostCommand(host *hosts.Host) *cobra.Command {
	var flags hookFlags
	var undo bool
	job := install.Job{Host: host}
	command := &cobra.Command{
		Use:   host.Name,
		Short: "Guard " + host.Title + " with a hook",
		Long:  "Adds the hook to the host's settings, keeps all else in them, and tests that it blocks. Run it again to change the flags.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			job.Flags, job.Out = flags.all(), command.OutOrStdout()
			if undo {
				return job.Undo()
			}
			return job.Install(command.Context())
		},
	}
	flags.addShared(command)
	set := command.Flags()
	set.BoolVar(&job.DryRun, "dry-run", false, "show the change, and make none")
	set.BoolVar(&undo, "undo", false, "remove the hook")
	set.BoolVar(&job.Managed, "managed", false, "use the machine's managed settings, which no project can override (needs an administrator)")
	set.StringVar(&job.Root, "root", "", "with --managed, write under this `folder` in place of /, as for a system image")
	set.Lookup("sandbox").Hidden = !host.Rewrites()
	return command
}
