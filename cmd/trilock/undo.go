package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/undo"
)

// mostShown is how many files, and how many problems, an undo lists.
const mostShown = 40

type undoFlags struct {
	callFlags
	files       []string
	yes, copies bool
}

func newUndoCommand() *cobra.Command {
	var flags undoFlags
	command := &cobra.Command{Use: "undo [ID]", Short: "Take back what the last call, a named one or a session did to files", RunE: flags.run}
	flags.add(command)
	command.Flags().StringArrayVar(&flags.files, "file", nil, "take back only this `path` and what is under it (repeats)")
	command.Flags().BoolVar(&flags.copies, "copies", false, "put the saved version beside each file that was edited since")
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "don't ask")
	return command
}

func (f *undoFlags) run(command *cobra.Command, args []string) error {
	history, calls, err := f.choose(command, args)
	if err != nil {
		return err
	}
	request := undo.Request{Copies: f.copies, By: operator()}
	if request.Only, err = absolutePaths(f.files); err != nil {
		return err
	}
	if len(args) == 0 {
		calls = standing(calls, request, f.session != "", f.copies)
	}
	if !slices.ContainsFunc(calls, request.Concerns) {
		return errors.New("there is nothing to take back; `trilock changes` lists this project's calls")
	}
	for _, call := range calls {
		request.Calls = append(request.Calls, call.ID)
	}
	planned, err := history.Plan(command.Context(), request)
	if err != nil {
		return err
	}
	sayPlan(command, history, calls, planned)
	if err := f.confirm(command); err != nil {
		return err
	}
	id, done, err := history.Undo(command.Context(), request)
	if err != nil {
		return err
	}
	complete := sayOutcome(command, history, id, planned, done)
	if !f.copies && slices.ContainsFunc(done, undo.Step.CanCopy) {
		say(command, "To get the saved versions beside those files: trilock undo %s --copies\n", f.naming(calls))
	}
	err = f.withStore(func(store *state.Store) error {
		details := fmt.Sprintf("calls %v: %s", request.Calls, strings.Join(history.Summary(acting(done), 20), ", "))
		return store.Admin(command.Context(), request.By, "undo", history.Workspace, details)
	})
	if err != nil {
		return fmt.Errorf("the undo was made, but isn't in the audit log: %w", err)
	}
	if !complete {
		return exitStatus(1)
	}
	return nil
}

// absolutePaths resolves all of each path but its last name, which may be a link that a call changed.
func absolutePaths(names []string) (resolved []string, _ error) {
	for _, name := range names {
		path, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		folder, err := paths.Resolver{}.Resolve(filepath.Dir(path))
		if err != nil {
			return nil, err
		}
		resolved = append(resolved, filepath.Join(folder, filepath.Base(path)))
	}
	return resolved, nil
}

// standing picks among the agents' calls that weren't taken back: all of a session, or else the newest.
// Copies are asked for after an undo, so with them a session's undone calls count too.
func standing(calls []undo.Call, request undo.Request, wholeSession, copies bool) []undo.Call {
	calls = slices.DeleteFunc(calls, func(call undo.Call) bool {
		return call.Between || call.Undoes != nil || call.Undone && (!wholeSession || !copies)
	})
	if newest := slices.IndexFunc(calls, request.Concerns); newest >= 0 && !wholeSession {
		return calls[newest : newest+1]
	}
	return calls
}

func (f *undoFlags) naming(calls []undo.Call) string {
	if f.session != "" {
		return "--session " + shellWord(f.session)
	}
	return callID(calls[0])
}

func shellWord(text string) string {
	quoted, _ := syntax.Quote(terminal.Safe(text), syntax.LangPOSIX) // it only fails on what Safe spells out
	return quoted
}

func (f *undoFlags) confirm(command *cobra.Command) error {
	if f.yes {
		return nil
	}
	if answer, err := askPerson(command, "Go ahead? [y/N] "); err != nil {
		return errors.New("nothing was changed, since there is no terminal to ask at; add --yes")
	} else if !isYes(answer) {
		return errors.New("nothing was changed")
	}
	return nil
}

// acting returns the changes that the steps make.
func acting(steps []undo.Step) (changes []undo.Change) {
	for _, step := range steps {
		if step.Acts() {
			changes = append(changes, step.Change)
		}
	}
	return changes
}

func sayPlan(command *cobra.Command, history undo.History, calls []undo.Call, steps []undo.Step) {
	if len(calls) == 1 {
		sayCall(command, calls[0])
	} else {
		say(command, "%d calls, from %s to %s\n", len(calls), localTime(calls[len(calls)-1].Time), localTime(calls[0].Time))
	}
	verbs := map[string]string{"added": "bring back", "changed": "restore", "removed": "remove", "and": "and"}
	var actions, lasting []string
	for _, phrase := range history.Summary(acting(steps), mostShown) {
		kind, rest, _ := strings.Cut(phrase, " ")
		actions = append(actions, verbs[kind]+" "+rest)
	}
	for _, call := range calls {
		lasting = append(lasting, call.Lasting...)
	}
	slices.Sort(lasting)
	sayList(command, "Undo will:", actions)
	sayList(command, "It will leave alone:", problems(history, steps))
	sayList(command, "It can't take back:", slices.Compact(lasting))
}

// sayOutcome reports whether all was restored. It lists the problems again only if they aren't those of the plan.
func sayOutcome(command *cobra.Command, history undo.History, id uint64, planned, done []undo.Step) bool {
	left := problems(history, done)
	if !slices.Equal(left, problems(history, planned)) {
		sayList(command, "Not taken back:", left)
	}
	switch {
	case len(acting(done)) == 0:
		say(command, "No file was restored.\n")
	case len(left) > 0:
		say(command, "Partly undone. To reverse this: trilock undo %d\n", id)
	default:
		say(command, "Undone. To reverse this: trilock undo %d\n", id)
	}
	return len(left) == 0
}

func problems(history undo.History, steps []undo.Step) (lines []string) {
	for _, step := range steps {
		if step.Problem == nil {
			continue
		}
		line := fmt.Sprintf("%s: %v", history.Relative(step.Path), step.Problem)
		if step.Copy != "" {
			line += "; the saved version is in " + history.Relative(step.Copy)
		}
		lines = append(lines, line)
	}
	if len(lines) > mostShown {
		return append(lines[:mostShown], fmt.Sprintf("and %d more", len(lines)-mostShown))
	}
	return lines
}

func sayList(command *cobra.Command, heading string, lines []string) {
	if len(lines) > 0 {
		say(command, "%s\n", heading)
	}
	for _, line := range lines {
		say(command, "    %s\n", terminal.Safe(line))
	}
}
