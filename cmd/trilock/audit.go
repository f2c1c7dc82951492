package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

func newAuditCommand() *cobra.Command {
	var filter audit.Filter
	var follow, asJSON bool
	command := storeCommand(&cobra.Command{
		Use:     "audit",
		Short:   "List, export, verify and prune the audit log",
		Example: "  trilock audit --decision deny --since 24h\n  trilock audit --severity high --follow\n  trilock audit summary",
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error { return filter.Validate() },
	}, func(command *cobra.Command, store *state.Store, _ []string) error {
		show := func(records []audit.Record) error {
			if asJSON {
				return sayJSONLines(command, records)
			}
			for _, record := range records {
				say(command, "%s\n", terminal.Safe(record.Line()))
			}
			return nil
		}
		if follow {
			ctx, stop := untilInterrupted(command)
			defer stop()
			return store.Follow(ctx, filter, show)
		}
		records, err := store.Latest(command.Context(), filter)
		if err != nil {
			return err
		}
		if len(records) == 0 && !asJSON {
			say(command, "No records.\n")
		}
		if err := show(records); err != nil || filter.Session == "" || asJSON || len(records) == 0 {
			return err
		}
		say(command, "\n")
		return saySummary(command, store, filter.Session)
	})
	addAuditFilter(command, &filter)
	command.Flags().IntVarP(&filter.Limit, "limit", "n", 50, "show the newest `count` records")
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep showing new records")
	command.Flags().BoolVar(&asJSON, "json", false, "write whole records as JSON Lines")
	command.AddCommand(newAuditSummaryCommand(), newAuditExportCommand(), newAuditVerifyCommand(), newAuditKeyCommand(),
		newAuditPruneCommand())
	return command
}

func newAuditSummaryCommand() *cobra.Command {
	return storeCommand(&cobra.Command{
		Use:   "summary [SESSION]",
		Short: "Show what the newest session, or a named one, ran, changed and asked",
		Args:  cobra.MaximumNArgs(1),
	}, func(command *cobra.Command, store *state.Store, args []string) error {
		if len(args) > 0 {
			return saySummary(command, store, args[0])
		}
		for call, err := range store.NewestFirst(command.Context(), audit.Filter{Kind: audit.KindCall}) {
			if err != nil {
				return err
			} else if call.Session != "" {
				return saySummary(command, store, call.Session)
			}
		}
		return saySummary(command, store, "")
	})
}

func saySummary(command *cobra.Command, store *state.Store, session string) error {
	var summary audit.SessionSummary
	for call, err := range store.NewestFirst(command.Context(), audit.Filter{Kind: audit.KindCall, Session: session}) {
		if err != nil {
			return err
		}
		summary.Add(call)
	}
	for _, line := range summary.Lines() {
		say(command, "%s\n", terminal.Safe(line))
	}
	return nil
}

func addAuditFilter(command *cobra.Command, filter *audit.Filter) {
	flags := command.Flags()
	flags.StringVar(&filter.Agent, "agent", "", "only this agent")
	flags.StringVar(&filter.User, "user", "", "only the end user with this `id`")
	flags.StringVar(&filter.Tool, "tool", "", "only this tool")
	flags.StringVar((*string)(&filter.Decision), "decision", "", "only allow, ask or deny")
	flags.BoolVar(&filter.Observed, "observed", false, "only what observe mode would have stopped")
	flags.StringVar(&filter.Rule, "rule", "", "only this rule")
	flags.StringVar(&filter.Session, "session", "", "only this session")
	flags.StringVar(&filter.Call, "call", "", "only the call with this id")
	flags.StringVar(&filter.Kind, "kind", "", "only call, result, model, event or admin records")
	flags.StringVar(&filter.Type, "type", "", "only events of this type, such as injection")
	flags.StringVar(&filter.Text, "search", "", "only records that contain this `text`")
	flags.Func("severity", "only events of this `rank` or higher: low, medium, high or critical", func(text string) error {
		return filter.Severity.UnmarshalText([]byte(text))
	})
	flags.Func("since", "only from this `time`: an age such as 24h or 30d, or a date", timeFlag(&filter.Since))
	flags.Func("until", "only before this `time`", timeFlag(&filter.Until))
}

func timeFlag(at *time.Time) func(string) error {
	return func(text string) (err error) {
		*at, err = audit.ParseTime(text, time.Now())
		return err
	}
}

func newAuditPruneCommand() *cobra.Command {
	var before time.Time
	command := storeCommand(&cobra.Command{
		Use:     "prune --before TIME",
		Short:   "Delete old records, and keep the rest verifiable",
		Example: "  trilock audit export > 2027-q1.jsonl && trilock audit prune --before 90d",
		Args:    cobra.NoArgs,
	}, func(command *cobra.Command, store *state.Store, _ []string) error {
		pruned, err := store.Prune(command.Context(), before, operator())
		if err == nil || pruned > 0 {
			say(command, "Records pruned: %d.\n", pruned)
		}
		return err
	})
	command.Flags().Func("before", "delete what is older than this `time`: an age such as 90d, or a date", timeFlag(&before))
	cobra.CheckErr(command.MarkFlagRequired("before"))
	return command
}
