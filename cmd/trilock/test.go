package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/replay"
)

func newTestCommand() *cobra.Command {
	var flags guardFlags
	command := &cobra.Command{
		Use:   "test FILE...",
		Short: "Check example calls against their expected verdicts, to keep a policy under CI",
		Long: "Each file is a YAML list of examples, such as\n\n" +
			"  - {tool: shell, arguments: {command: git push -f}, expect: ask, rule: \"git:push:force\"}\n\n" +
			"name, rule, would, role, agent, user and cwd are optional. Nothing is run or stored. The exit status is 1 if an example fails.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, files []string) error {
			return flags.withGuard(engine.Options{AssumeUndo: true}, func(guard *engine.Guard) error {
				var tally replay.Tally
				if err := eachFile(command, files, func(name string, in io.Reader) error {
					return tally.Try(command.Context(), guard, name, in, command.OutOrStdout())
				}); err != nil {
					return err
				}
				if say(command, "%d passed, %d failed\n", tally.Passed, tally.Failed); tally.Failed > 0 {
					return exitStatus(1)
				}
				return nil
			})
		},
	}
	flags.addPolicy(command)
	flags.addWorkspace(command)
	return command
}
