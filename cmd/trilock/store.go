package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/state"
)

func newStoreCommand() *cobra.Command {
	var flags guardFlags
	move := &cobra.Command{
		Use:   "move [FILE]",
		Short: "Copy a SQLite store (default: the user's) whole, with its key, to the PostgreSQL database in TRILOCK_STORE",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := untilInterrupted(command)
			defer stop()
			report, err := state.Move(ctx, cmp.Or(args...), flags.storeLocation())
			return sayIfDone(command, err, "The store is now in PostgreSQL, and the file is as it was. %s\n", report)
		},
	}
	flags.addStore(move)
	command := &cobra.Command{Use: "store", Short: "Move the store to PostgreSQL", Args: cobra.NoArgs}
	command.AddCommand(move)
	return command
}
