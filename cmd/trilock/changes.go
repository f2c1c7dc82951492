package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/undo"
)

// callFlags choose calls from a project's history.
type callFlags struct {
	guardFlags
	session string
}

func (f *callFlags) add(command *cobra.Command) {
	f.addWorkspace(command)
	f.addStore(command)
	command.Flags().StringVar(&f.session, "session", "", "all calls of the session with this `id`")
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 1 || len(args) == 1 && f.session != "" {
			return errors.New("name one call or one session")
		}
		return nil
	}
}

// choose returns the project's history, and newest first the call or session named, or else all calls.
func (f *callFlags) choose(command *cobra.Command, args []string) (history undo.History, _ []undo.Call, _ error) {
	place, err := policy.NewPlace(f.workspace)
	if err != nil {
		return history, nil, err
	}
	folder, err := undo.FolderFor(f.storeLocation())
	if err != nil {
		return history, nil, err
	}
	history = undo.Find(folder, place.Workspace)
	calls, err := history.Calls(command.Context())
	calls = slices.DeleteFunc(calls, func(call undo.Call) bool {
		return f.session != "" && call.Session != f.session || len(args) > 0 && callID(call) != args[0]
	})
	if err == nil && len(calls) == 0 && len(args) > 0 {
		err = fmt.Errorf("this project has no call %s; `trilock changes` lists those it has", args[0])
	}
	return history, calls, err
}

func callID(call undo.Call) string { return strconv.FormatUint(call.ID, 10) }

func newChangesCommand() *cobra.Command {
	var flags callFlags
	command := &cobra.Command{Use: "changes [ID]", Short: "List the calls that changed this project's files, or show what one did"}
	flags.add(command)
	asJSON := command.Flags().Bool("json", false, "write JSON Lines")
	asDiff := command.Flags().Bool("diff", false, "show the listed calls' changes as one diff")
	all := command.Flags().Bool("all", false, "also list what was changed or removed between calls")
	command.MarkFlagsMutuallyExclusive("json", "diff")
	command.RunE = func(command *cobra.Command, args []string) error {
		history, calls, err := flags.choose(command, args)
		if err != nil {
			return err
		}
		calls = slices.DeleteFunc(calls, func(call undo.Call) bool {
			return len(args) == 0 && (len(call.Changes) == 0 || call.Between && !*all)
		})
		switch {
		case *asJSON:
			return sayJSONLines(command, changeRecords(history, calls))
		case len(calls) == 0:
			say(command, "No call has changed files here.\n")
			return nil
		case *asDiff:
			return sayDiff(command, history, calls)
		}
		for _, call := range calls {
			sayCall(command, call)
			for _, phrase := range history.Summary(call.Changes, 8) {
				say(command, "    %s\n", terminal.Safe(phrase))
			}
		}
		if len(args) > 0 {
			return sayDiff(command, history, calls)
		}
		return nil
	}
	return command
}

func sayCall(command *cobra.Command, call undo.Call) {
	heading := []string{callID(call), localTime(call.Time), call.Agent}
	if call.Session != "" {
		heading = append(heading, "session "+call.Session)
	}
	if call.Undone {
		heading = append(heading, "(undone)")
	}
	say(command, "%s\n  %s\n", terminal.Safe(strings.TrimSpace(strings.Join(heading, "  "))), terminal.Safe(call.Command))
	if !call.Finished {
		say(command, "    (no result came, so this may include what others changed meanwhile)\n")
	}
}

func sayDiff(command *cobra.Command, history undo.History, calls []undo.Call) error {
	text, err := history.Diff(command.Context(), undo.Net(calls))
	say(command, "%s", terminal.SafeLines(text))
	return err
}

// A changeRecord is a line of `changes --json`.
type changeRecord struct {
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	Agent    string    `json:"agent"`
	Session  string    `json:"session"`
	Command  string    `json:"command"`
	Added    []string  `json:"added"`
	Changed  []string  `json:"changed"`
	Removed  []string  `json:"removed"`
	Finished bool      `json:"finished"`
	Undone   bool      `json:"undone"`
}

func changeRecords(history undo.History, calls []undo.Call) (records []changeRecord) {
	for _, call := range calls {
		files := map[string][]string{}
		for _, change := range call.Changes {
			files[change.Kind()] = append(files[change.Kind()], strings.ToValidUTF8(history.Relative(change.Path), "\ufffd"))
		}
		records = append(records, changeRecord{
			ID: callID(call), Time: call.Time.UTC(), Agent: call.Agent, Session: call.Session, Command: call.Command,
			Added: files["added"], Changed: files["changed"], Removed: files["removed"],
			Finished: call.Finished, Undone: call.Undone,
		})
	}
	return records
}
