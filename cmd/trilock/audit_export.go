package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

func newAuditExportCommand() *cobra.Command {
	var filter audit.Filter
	var format string
	command := storeCommand(&cobra.Command{
		Use:     "export",
		Short:   "Write the whole log as signed JSON Lines, or part of it as CSV",
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error { return filter.Validate() },
	}, func(command *cobra.Command, store *state.Store, _ []string) error {
		switch {
		case format == "csv":
			return store.ExportCSV(command.Context(), filter, command.OutOrStdout())
		case format != "jsonl":
			return fmt.Errorf("unknown format %q: write jsonl or csv", format)
		case filter != audit.Filter{}:
			return errors.New("only the whole log can be signed: for a part of it, use --format csv or `trilock audit --json`")
		}
		return store.Export(command.Context(), command.OutOrStdout())
	})
	addAuditFilter(command, &filter)
	command.Flags().StringVar(&format, "format", "jsonl", "jsonl or csv")
	return command
}

func newAuditKeyCommand() *cobra.Command {
	return storeCommand(&cobra.Command{
		Use:   "key",
		Short: "Print the public key that verifies this store's exports",
		Args:  cobra.NoArgs,
	}, func(command *cobra.Command, store *state.Store, _ []string) error {
		say(command, "%x\n", []byte(store.PublicKey()))
		return nil
	})
}

func newAuditVerifyCommand() *cobra.Command {
	flags := guardFlags{needsStore: true} // a new one would verify
	var publicKey, against string
	command := &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Check that the store's log, or an export, is intact",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			var report audit.Report
			switch {
			case len(args) == 0 && publicKey == "":
				err = flags.withStore(func(store *state.Store) (err error) {
					report, err = store.VerifyAgainst(command.Context(), against)
					return err
				})
			case len(args) == 1 && against == "":
				report, err = state.VerifyExport(args[0], publicKey, flags.storeLocation())
			default:
				err = errors.New("--public-key is for an export, and --against is for the store")
			}
			return sayIfDone(command, err, "%s\n", report)
		},
	}
	flags.addStore(command)
	command.Flags().StringVar(&publicKey, "public-key", "", "the `key` that must have signed the export (default: the store's)")
	command.Flags().StringVar(&against, "against", "", "an earlier export `file`, all of which the store must still extend")
	return command
}
