package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/replay"
)

func newReplayCommand() *cobra.Command {
	var flags guardFlags
	var asLines bool
	command := &cobra.Command{
		Use:   "replay [FILE]",
		Short: "Judge a recorded conversation, data flow included",
		Long: "Replay reads JSON Lines with `session` and either `user`, or `tool`, `arguments` and `result`.\n" +
			"It runs, stores and counts nothing.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			play := replay.Show
			if asLines {
				play = replay.Answer
			}
			return flags.withGuard(engine.Options{Store: engine.InMemory, AssumeUndo: true}, func(guard *engine.Guard) error {
				return eachFile(command, args, func(_ string, in io.Reader) error { return play(command.Context(), guard, in, command.OutOrStdout()) })
			})
		},
	}
	flags.addPolicy(command)
	flags.addWorkspace(command)
	command.Flags().BoolVar(&asLines, "jsonl", false, "answer each line with one JSON object")
	return command
}
