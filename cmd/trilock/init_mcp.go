package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	hook "github.com/trilock-project/trilock/internal/serve/hook/install"
	"github.com/trilock-project/trilock/internal/serve/mcp/install"
)

func newInitMCPCommand() *cobra.Command {
	flags := hookFlags{guardFlags: guardFlags{preset: policy.Coding}}
	var job install.Job
	command := &cobra.Command{
		Use:   "mcp [CLIENT...]",
		Short: "Put the proxy in front of the servers of your MCP clients",
		Long: "Finds the settings of " + strings.Join(install.Clients(), ", ") + ",\n" +
			"the user's and those in the current folder, and wraps each server in `trilock mcp`. All else in them stays.",
		RunE: func(command *cobra.Command, clients []string) (err error) {
			job.Clients, job.Out = clients, command.OutOrStdout()
			if job.Program, job.Flags, err = hook.Command(hook.WithUsersDefaults(flags.all())); err != nil {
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
