package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/hook/install"
	mcp "github.com/trilock-project/trilock/internal/serve/mcp/install"
)

func newInitCommand() *cobra.Command {
	var output string
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a commented policy, and guard your coding agents and MCP clients",
		Long: "With no command, init writes a policy to the user's config folder, where every way in finds it.\nIt never overwrites one. " +
			"On a terminal it then finds the coding agents and MCP clients, and offers to guard them.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if output == "" && isTerminal(os.Stdin) {
				return guardAll(command)
			}
			if output == "-" {
				say(command, "%s", policy.Starter)
				return nil
			}
			file, err := policy.WriteStarter(output)
			if err != nil {
				return err
			}
			say(command, "Wrote %s\n", file)
			if output != "" {
				say(command, "Use it with --policy %s\n", file)
			}
			return nil
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write to this `file` instead, or - for standard output")
	for _, host := range hosts.All {
		command.AddCommand(newInitHostCommand(host))
	}
	command.AddCommand(newInitMCPCommand())
	return command
}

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

func newInitMCPCommand() *cobra.Command {
	flags := hookFlags{guardFlags: guardFlags{preset: policy.Coding}}
	var job mcp.Job
	command := &cobra.Command{
		Use:   "mcp [CLIENT...]",
		Short: "Put the proxy in front of the servers of your MCP clients",
		Long: "Finds the settings of " + strings.Join(mcp.Clients(), ", ") + ",\n" +
			"the user's and those in the current folder, and wraps each server in `trilock mcp`. All else in them stays.",
		RunE: func(command *cobra.Command, clients []string) (err error) {
			job.Clients, job.Out = clients, command.OutOrStdout()
			if job.Program, job.Flags, err = install.Command(install.WithUsersDefaults(flags.all())); err != nil {
				return err
			}
			if job.Undo {
				return job.Run()
			}
			// With a policy that doesn't load, no wrapped server would start.
			return flags.withGuard(engine.Options{}, func(*engine.Guard) error { return job.Run() })
		},
	}
	flags.addPolicy(command)
	flags.addStore(command)
	flags.addServer(command)
	set := command.Flags()
	set.StringVar(&flags.chosen.Role, "role", "", "the agent's `role` (default: the policy's)")
	set.StringArrayVar(&job.Files, "file", nil, "change this settings `file`, and look for no others")
	set.BoolVar(&job.Remote, "remote", false, "also wrap remote servers that have no headers; for those that need OAuth, run trilock mcp login")
	set.BoolVar(&job.DryRun, "dry-run", false, "show the change, and make none")
	set.BoolVar(&job.Undo, "undo", false, "unwrap the servers")
	return command
}
