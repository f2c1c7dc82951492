package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
)

func newGrantsCommand() *cobra.Command {
	grants := listing[approval.Grant]{
		fetch: func(command *cobra.Command, store *state.Store, _ []string) ([]approval.Grant, error) {
			return store.Grants(command.Context())
		},
		columns: "ID\tAGENT\tTOOL\tBY\tSINCE\tEXPIRES\tALLOWS",
		row: func(g approval.Grant) []string {
			return []string{g.ID, agentAndUser(g.Agent, g.User), g.Tool, g.By, localTime(g.Created), localTime(g.Expires), g.Scope}
		},
		empty: "No standing grants.",
	}
	command := grants.command(&cobra.Command{Use: "grants", Short: `List and revoke what was approved "always"`, Args: cobra.NoArgs})
	command.AddCommand(
		grants.command(&cobra.Command{Use: "list", Short: "List the standing grants", Args: cobra.NoArgs}),
		storeCommand(&cobra.Command{Use: "revoke ID...", Short: "End standing grants", Args: cobra.MinimumNArgs(1)},
			func(command *cobra.Command, store *state.Store, ids []string) (failures error) {
				for _, id := range ids {
					err := store.RevokeGrant(command.Context(), id, operator())
					if failures = errors.Join(failures, err); err == nil {
						say(command, "Revoked %s.\n", id)
					}
				}
				return failures
			}))
	return command
}
