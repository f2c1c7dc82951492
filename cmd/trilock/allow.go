package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
)

func newAllowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "allow",
		Short: "See the call that was last stopped, and save the narrowest rule that allows it",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return allowLastStop(command) },
	}
}

func allowLastStop(command *cobra.Command) error {
	place, err := policy.NewPlace("")
	if err != nil {
		return err
	}
	stop, err := engine.LastStop(place.Resolver.Dir)
	if err != nil {
		return err
	}
	say(command, "Stopped at %s in %s [%s]\n  %s\n%s\n\n", localTime(stop.Time), terminal.Safe(stop.Workspace),
		terminal.Safe(stop.Rule), terminal.Safe(stop.Tool+" "+stop.Arguments), terminal.Safe(stop.Reason))
	if stop.Fix == nil {
		if stop.Denied {
			return errors.New("no added rule lifts this denial; change what the reason names, or make the call another way")
		}
		return errors.New("no rule allows just this call; it can only be approved each time, or made another way")
	}
	loaded, err := engine.LoadPolicy(stop.Policy, policy.Coding)
	if err != nil {
		return err
	}
	everywhere := stop.Fix.AsRules("")
	if _, err := everywhere.Apply(loaded.Text(), loaded.File()); err != nil {
		say(command, "%s", terminal.SafeLines(everywhere.YAML()))
		return fmt.Errorf("make that change in %s yourself, as %w", loaded.Editable(), err)
	}
	say(command, "This allows it from now on:\n%s\n", terminal.SafeLines(everywhere.YAML()))
	fix, err := chooseReach(command, stop)
	if err != nil || fix == nil {
		return err
	}
	file, err := policy.Amend(stop.Policy, fix)
	return sayIfDone(command, err, "Saved in %s. It holds from the next call on.\n", file)
}

// chooseReach returns the fix for this project or for all, as the person says, or nil for neither.
func chooseReach(command *cobra.Command, stop engine.Stop) (*policy.Fix, error) {
	question, here := "Save it for [a]ll projects, or [n]ot? ", stop.Fix.AsRules(stop.Workspace)
	if stop.Workspace == "" {
		here = nil
	} else if here != nil {
		question = "Save it for this [p]roject, for [a]ll projects, or [n]ot? "
	}
	answer, err := askPerson(command, question)
	switch {
	case err != nil:
		return nil, err
	case here != nil && (answer == "p" || answer == "project"):
		return here, nil
	case answer == "a" || answer == "all":
		return stop.Fix.AsRules(""), nil
	}
	say(command, "Nothing was changed.\n")
	return nil, nil
}
