package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/serve/hook"
	"github.com/trilock-project/trilock/internal/serve/hook/install"
	"github.com/trilock-project/trilock/internal/serve/launch"
	"github.com/trilock-project/trilock/sandbox"
)

func newLaunchCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "launch " + strings.Join(launch.Names(), "|") + " [flags] [-- ARG...]",
		Short: "Run a whole coding agent in the sandbox, with the guard outside",
		Long: "Run a whole coding agent in the process sandbox, with your settings and sign-in. Its hook talks to a guard outside,\n" +
			"so the policy, the log, approvals and undo are out of its reach. The arguments after -- are the agent's.",
		Example: "  trilock launch claude -- --dangerously-skip-permissions\n  trilock launch codex --publish 3000",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			host, err := hosts.Find(args[0])
			if err != nil {
				return cannotStart(err)
			}
			return flags.launch(command, host, args)
		},
	}
	flags.addShared(command)
	command.Flags().StringVar(&flags.ask, "ask", "", "`where` questions go: host, for its prompt, or store, for trilock approve (default: by host)")
	return command
}

func (f *runFlags) launch(command *cobra.Command, host *hosts.Host, args []string) error {
	if err := f.adoptInstalledHook(host); err != nil {
		return cannotStart(err)
	}
	f.preset = host.Preset()
	chosen := hook.Flags{
		Policy: f.policy, Store: f.store, Server: f.server, KeyFile: f.keyFile,
		Agent: f.command.Caller.Agent, Role: f.command.Caller.Role, Ask: f.ask,
	}
	return f.run(args, engine.Options{}, func(guard *engine.Guard) (sandbox.Result, error) {
		// The hook ignores the TRILOCK_ variables.
		return launch.Run(command.Context(), guard, host, install.WithUsersDefaults(chosen), f.command)
	})
}

// adoptInstalledHook takes what the flags leave open from the hook that the host has outside the sandbox.
func (f *runFlags) adoptInstalledHook(host *hosts.Host) error {
	saved, err := host.LoadSettings(host.ManagedFile())
	if err != nil {
		return err
	}
	installed, err := install.FlagsOf(saved)
	if err != nil {
		return fmt.Errorf("reading the installed hook: %w", err)
	}
	if f.policy == "" && f.server == "" {
		f.policy, f.server, f.keyFile = installed.Policy, installed.Server, cmp.Or(f.keyFile, installed.KeyFile)
	}
	caller := &f.command.Caller
	caller.Agent, caller.Role = cmp.Or(caller.Agent, installed.Agent), cmp.Or(caller.Role, installed.Role)
	f.store, f.ask = cmp.Or(f.store, installed.Store), cmp.Or(f.ask, installed.Ask)
	return nil
}
