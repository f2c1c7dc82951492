package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/rollout"
	"github.com/trilock-project/trilock/internal/state"
)

func newLearnCommand() *cobra.Command {
	flags := guardFlags{needsStore: true}
	command := &cobra.Command{
		Use:   "learn",
		Short: "Print the policy, enforcing and widened to the ordinary calls in the log",
		Long: "Learn prints a whole policy, with a count beside all that it adds. It learns nothing from a dangerous call,\n" +
			"one that a person denied or one that followed flagged text, and lists those at the end.",
		Example: "  trilock learn --since 7d > learned.yaml",
		Args:    cobra.NoArgs,
	}
	flags.addPolicy(command)
	return flags.reviewCommand(command, func(review *rollout.Review, _ []string) (string, error) {
		return review.Learn(command.Context())
	})
}

func newDiffCommand() *cobra.Command {
	flags := guardFlags{needsStore: true}
	command := &cobra.Command{
		Use:     "diff FILE",
		Short:   "Show the recorded calls that another policy would treat differently",
		Example: "  trilock diff learned.yaml --since 7d",
		Args:    cobra.ExactArgs(1),
	}
	asJSON := command.Flags().Bool("json", false, "write each such call, as JSON Lines")
	command.Flags().String("policy", "", "has no effect: the log holds the earlier verdicts")
	cobra.CheckErr(command.Flags().MarkHidden("policy"))
	return flags.reviewCommand(command, func(review *rollout.Review, args []string) (string, error) {
		flags.policy = args[0]
		if _, err := review.Load(policy.Default); err != nil {
			return "", err
		}
		if *asJSON {
			_, err := review.Diff(command.Context(), func(change *rollout.Change) error {
				return sayJSONLines(command, []*rollout.Change{change})
			})
			return "", err
		}
		difference, err := review.Diff(command.Context(), nil)
		return difference.String(), err
	})
}

// reviewCommand gives a command the flags that choose a stretch of the log, and prints what run makes of it.
func (f *guardFlags) reviewCommand(command *cobra.Command, run func(*rollout.Review, []string) (string, error)) *cobra.Command {
	review := &rollout.Review{Load: func(preset policy.Preset) (*policy.Policy, error) { return engine.LoadPolicy(f.policy, preset) }}
	command.Flags().Func("since", "only from this `time`: an age such as 24h or 30d, or a date", timeFlag(&review.Filter.Since))
	command.Flags().Func("until", "only before this `time`", timeFlag(&review.Filter.Until))
	command.Flags().StringVar(&review.Filter.Agent, "agent", "", "only this agent")
	return f.storeCommand(command, func(_ *cobra.Command, store *state.Store, args []string) error {
		review.Store = store
		if isTerminal(os.Stderr) {
			review.Progress = func(calls int, reached time.Time) {
				fmt.Fprintf(os.Stderr, "\rRead %d calls, up to %s\r", calls, localTime(reached))
			}
		}
		text, err := run(review, args)
		if review.Progress != nil {
			fmt.Fprintf(os.Stderr, "%60s\r", "")
		}
		return sayIfDone(command, err, "%s", text)
	})
}
