package main

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/state"
)

type storeAction = func(command *cobra.Command, store *state.Store, args []string) error

// storeCommand gives a command the --store flag, and runs it with the store open.
func storeCommand(command *cobra.Command, run storeAction) *cobra.Command {
	return new(guardFlags).storeCommand(command, run)
}

func (f *guardFlags) storeCommand(command *cobra.Command, run storeAction) *cobra.Command {
	f.addStore(command)
	return f.onStore(command, run)
}

// onStore is [storeCommand] for a command whose parent has the flag.
func (f *guardFlags) onStore(command *cobra.Command, run storeAction) *cobra.Command {
	command.RunE = func(command *cobra.Command, args []string) error {
		return f.withStore(func(store *state.Store) error { return run(command, store, args) })
	}
	return command
}

// A listing prints things from the store as a table, or with --json as JSON Lines.
type listing[T any] struct {
	fetch   func(*cobra.Command, *state.Store, []string) ([]T, error)
	columns string
	row     func(T) []string
	// empty is said when there is nothing to list.
	empty string
}

func (l listing[T]) command(command *cobra.Command) *cobra.Command {
	asJSON := command.Flags().Bool("json", false, "write JSON Lines")
	return storeCommand(command, func(command *cobra.Command, store *state.Store, args []string) error {
		items, err := l.fetch(command, store, args)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return sayJSONLines(command, items)
		case len(items) == 0:
			say(command, "%s\n", l.empty)
			return nil
		}
		table := tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
		_, _ = fmt.Fprintln(table, l.columns) // Flush reports it
		for _, item := range items {
			cells := l.row(item)
			for i, cell := range cells {
				cells[i] = terminal.Safe(cell)
			}
			_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
		}
		return table.Flush()
	})
}

func sayJSONLines[T any](command *cobra.Command, items []T) error {
	for _, item := range items {
		line, err := json.Marshal(item)
		if err != nil {
			return err
		}
		say(command, "%s\n", line)
	}
	return nil
}

func agentAndUser(agent, user string) string {
	if user == "" {
		return agent
	}
	return agent + "/" + user
}

func localTime(at time.Time) string {
	if at.IsZero() {
		return "never"
	}
	return at.Local().Format(time.DateTime)
}

// operator names the person at the command line in the audit log.
func operator() string {
	if account, err := user.Current(); err == nil {
		return cmp.Or(account.Username, account.Uid)
	}
	return fmt.Sprint("uid ", os.Getuid())
}
