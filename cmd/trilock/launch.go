package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/shell"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/serve/hook"
	"github.com/trilock-project/trilock/internal/serve/hook/install"
	"github.com/trilock-project/trilock/internal/serve/launch"
	"github.com/trilock-project/trilock/sandbox"
)

func init() { register(newLaunchCommand) }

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
	line, _, _ := strings.Cut(saved.Command, " || {")
	words, err := shell.Fields(line, os.Getenv)
	if err != nil {
		return fmt.Errorf("reading the installed hook: %w", err)
	}
	flags := map[string]*string{"--store": &f.store, "--agent": &f.command.Caller.Agent, "--role": &f.command.Caller.Role, "--ask": &f.ask}
	if f.policy == "" && f.server == "" {
		flags["--policy"], flags["--server"], flags["--key-file"] = &f.policy, &f.server, &f.keyFile
	}
	for i := 1; i < len(words); i++ {
		if flag := flags[words[i-1]]; flag != nil {
			*flag = cmp.Or(*flag, words[i])
		}
	}
	return nil
}
