package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/serve/console"
	"github.com/trilock-project/trilock/internal/state"
)

func newInviteCommand() *cobra.Command {
	flags := guardFlags{createsStore: true}
	command := &cobra.Command{Use: "invite NAME", Short: "Print a one-time link that signs a person in to the console", Args: cobra.ExactArgs(1)}
	address := command.Flags().String("url", "", "the console's `address` (default: the policy's alerts.console_url, or http://127.0.0.1:8787)")
	person := addPersonFlags(command)
	flags.addPolicy(command)
	return flags.storeCommand(command, func(command *cobra.Command, store *state.Store, args []string) error {
		policy, err := flags.loadPolicy()
		if err != nil {
			return err
		}
		at := cmp.Or(*address, policy.Alerts.ConsoleURL, "http://127.0.0.1:8787")
		link, err := console.Invite(command.Context(), store, at, person.credential(args[0]), operator())
		return sayIfDone(command, err, "%s\n", link)
	})
}
