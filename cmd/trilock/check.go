package main

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/jsonl"
	"github.com/trilock-project/trilock/internal/serve/replay"
)

func newCheckCommand() *cobra.Command {
	var flags guardFlags
	var line replay.Line
	var asLines bool
	command := &cobra.Command{
		Use:   "check TOOL [ARGUMENTS]",
		Short: "Explain what the policy says of a call, without running it",
		Long: "Check judges one call and shows the verdict, the rule, the operations and the policy change that would allow it.\n" +
			"It runs, stores and counts nothing. The exit status is 0 for allow, 2 for deny and 3 for ask.",
		Example: `  trilock check read_file '{"path": "/etc/passwd"}'` + "\n" + `  trilock check --jsonl < calls.jsonl`,
		Args:    cobra.MaximumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			if asLines != (len(args) == 0) {
				return errors.New("give a tool and its JSON arguments, or --jsonl; see `trilock check --help`")
			}
			return flags.withGuard(engine.Options{AssumeUndo: true}, func(guard *engine.Guard) error {
				check := func(line replay.Line) (engine.Decision, error) {
					call, err := line.Call()
					return guard.Check(command.Context(), call), err
				}
				if asLines {
					return jsonl.Answer(command.InOrStdin(), command.OutOrStdout(), func(line replay.Line) (any, error) { return check(line) })
				}
				if line.Tool = args[0]; len(args) > 1 {
					line.Arguments = json.RawMessage(args[1])
				}
				decision, err := check(line)
				if err != nil {
					return err
				}
				say(command, "%s", replay.Explain(decision, guard.Policy()))
				return statusOf(decision.Verdict)
			})
		},
	}
	flags.addPolicy(command)
	flags.addWorkspace(command)
	command.Flags().BoolVar(&asLines, "jsonl", false, "answer one JSON object a line, from standard input")
	command.Flags().StringVar(&line.Role, "role", "", "the caller's `role` (default: the policy's)")
	command.Flags().StringVar(&line.Agent, "agent", "", "the caller's `name`")
	command.Flags().Func("user", "the end `user`: an id, or a JSON object with an id and attributes", func(user string) (err error) {
		line.User, err = json.Marshal(user)
		return err
	})
	command.Flags().StringVar(&line.Cwd, "cwd", "", "the `folder` that the call runs in (default: the workspace)")
	return command
}

func statusOf(verdict engine.Verdict) error {
	return map[engine.Verdict]error{engine.Deny: exitStatus(2), engine.Ask: exitStatus(3)}[verdict]
}
