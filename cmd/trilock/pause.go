package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/state"
)

func newPauseCommand() *cobra.Command {
	command := &cobra.Command{Use: "pause AGENT|--all", Short: "Deny every call of an agent, or of all, until it is resumed"}
	reason := command.Flags().String("reason", "", "why, for the agent and the audit log")
	return switchCommand(command, func(command *cobra.Command, store *state.Store, agent string) error {
		if err := store.Pause(command.Context(), agent, operator(), *reason); err != nil {
			return err
		}
		seen, err := store.Usage(command.Context(), agent)
		if err == nil && len(seen) == 0 && agent != state.Everyone {
			say(command, "No agent named %s has made a call yet. `trilock usage` lists those that have.\n", terminal.Safe(agent))
		}
		return err
	})
}

func newResumeCommand() *cobra.Command {
	return switchCommand(&cobra.Command{Use: "resume AGENT|--all", Short: "End an agent's pause, or every pause"},
		func(command *cobra.Command, store *state.Store, agent string) error {
			var err error
			if agent == state.Everyone {
				err = store.ResumeAll(command.Context(), operator())
			} else {
				err = store.Resume(command.Context(), agent, operator())
			}
			return sayIfDone(command, err, "Resumed.\n")
		})
}

// switchCommand takes an agent or --all, and ends by saying who is paused.
func switchCommand(command *cobra.Command, flip func(*cobra.Command, *state.Store, string) error) *cobra.Command {
	all := command.Flags().Bool("all", false, "every agent")
	command.Args = func(_ *cobra.Command, args []string) error {
		if *all && len(args) == 0 || !*all && len(args) == 1 && args[0] != "" {
			return nil
		}
		return errors.New("name one agent, or give --all")
	}
	return storeCommand(command, func(command *cobra.Command, store *state.Store, args []string) error {
		agent := cmp.Or(args...)
		// In a hurry people type `pause all`, and that must stop everything.
		if *all || agent == "all" {
			agent = state.Everyone
		}
		if err := flip(command, store, agent); err != nil {
			return err
		}
		return sayPauses(command, store)
	})
}

func sayPauses(command *cobra.Command, store *state.Store) error {
	pauses, err := store.Pauses(command.Context())
	for _, pause := range pauses {
		if pause.Agent == state.Everyone {
			pause.Agent = "Every agent"
		}
		say(command, "%s is paused, by %s since %s. %s\n", terminal.Safe(pause.Agent), terminal.Safe(pause.By),
			localTime(pause.Since), terminal.Safe(pause.Reason))
	}
	return err
}
