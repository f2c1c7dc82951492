package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/hook/install"
	mcp "github.com/trilock-project/trilock/internal/serve/mcp/install"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

func newStatusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Say what is guarded in this folder, under which policy, and what was stopped today",
		Args:  cobra.NoArgs,
		RunE:  runStatus,
	}
}

func runStatus(command *cobra.Command, _ []string) error {
	row := func(heading string, lines ...string) {
		for _, line := range lines {
			say(command, "%-13s%s\n", heading, terminal.Safe(line))
			heading = ""
		}
	}
	var guarded, open, policies, stores []string
	for _, status := range install.Statuses(command.Context()) {
		if !status.InForce {
			open = append(open, status.Host.Title+". "+status.Detail+" "+status.Fix)
			continue
		}
		name := status.Host.Title
		if status.Sandbox {
			name += " (sandboxed)"
		}
		guarded = append(guarded, name)
		policies = append(policies, describePolicy(status.Setup, status.Host.Preset()))
		if status.Server == "" {
			stores = append(stores, status.Store)
		}
	}
	for _, client := range mcp.Survey() {
		if client.Guarded > 0 {
			guarded = append(guarded, fmt.Sprintf("MCP servers of %s (%d)", client.Name, client.Guarded))
		}
		if left := client.Open + client.Unsupported; left > 0 {
			open = append(open, fmt.Sprintf("MCP servers of %s (%d). Run `trilock init mcp %[1]s`.", client.Name, left))
		}
	}
	if policies == nil {
		policies = []string{describePolicy(install.Setup{}, policy.Coding)}
	}
	if stores == nil {
		stores = []string{os.Getenv("TRILOCK_STORE")}
	}
	row("Guarded", cmp.Or(strings.Join(guarded, ", "), "nothing; run `trilock init`"))
	row("Not guarded", open...)
	row("Policy", distinct(policies)...)
	for _, location := range distinct(stores) {
		today, err := describeToday(command, location)
		if err != nil {
			return err
		}
		row("Today", today...)
	}
	return nil
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

func describePolicy(setup install.Setup, preset policy.Preset) string {
	if setup.Server != "" {
		return "that of the server " + setup.Server
	}
	loaded, err := engine.LoadPolicy(setup.Policy, preset)
	if err != nil {
		return "broken, so every call is blocked: " + err.Error()
	}
	description := loaded.Source()
	if loaded.File() != "" {
		description += fmt.Sprintf(", over the %s preset", loaded.Extends)
	}
	project, err := describeProject(loaded)
	if err != nil {
		return "broken, so every call is blocked: " + err.Error()
	}
	description += project
	if loaded.Observes() {
		description += ". " + policy.ObserveWarning
	}
	return description
}

// describeProject says how the project's own file applies, if there is one.
func describeProject(own *policy.Policy) (string, error) {
	place, err := policy.NewPlace("")
	if err != nil || place.Workspace == "" {
		return "", err
	}
	file := filepath.Join(place.Workspace, policy.ProjectFileName)
	source, err := policy.ReadProject(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err == nil {
		_, err = own.WithProject(source, file, false)
	}
	if engine.IsTrusted(file, source) {
		return ", with this project's trusted " + policy.ProjectFileName, err
	}
	return ", with this project's " + policy.ProjectFileName + ", which only tightens until you run `trilock trust`", err
}

// describeToday counts the calls of this folder that were stopped since midnight, and shows the last few.
func describeToday(command *cobra.Command, location string) (lines []string, _ error) {
	const mostRead, mostListed = 10_000, 3
	if state.Exists(location) != nil && !strings.Contains(location, "://") {
		return []string{"nothing was recorded"}, nil
	}
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	year, month, day := time.Now().Date()
	filter := audit.Filter{Kind: audit.KindCall, Since: time.Date(year, month, day, 0, 0, 0, 0, time.Local), Limit: mostRead}
	err = (&guardFlags{store: location}).withStore(func(store *state.Store) error {
		var stopped []audit.Record
		var counts []any
		for _, filter.Decision = range []engine.Verdict{engine.Deny, engine.Ask} {
			records, err := store.Latest(command.Context(), filter)
			if err != nil {
				return err
			}
			records = slices.DeleteFunc(records, func(r audit.Record) bool {
				return r.Folder != "" && !paths.Within(r.Folder, here) && !paths.Within(here, r.Folder)
			})
			stopped, counts = append(stopped, records...), append(counts, len(records))
		}
		slices.SortFunc(stopped, func(a, b audit.Record) int { return cmp.Compare(b.ID, a.ID) })
		stopped = slices.CompactFunc(stopped, func(a, b audit.Record) bool { return a.ID == b.ID }) // a person's denial is both
		lines = []string{fmt.Sprintf("%d denied, %d put to a person", counts...)}
		for _, r := range stopped[:min(len(stopped), mostListed)] {
			at := r.Time.Local().Format("15:04")
			lines = append(lines, fmt.Sprintf("%s %s: %s %s [%s]", at, r.Agent, r.Decision, audit.Cut(r.Subject(), 80), r.Rule))
		}
		return nil
	})
	return lines, err
}
