package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
)

func newKeysCommand() *cobra.Command {
	keys := listing[state.Credential]{
		fetch: func(command *cobra.Command, store *state.Store, _ []string) ([]state.Credential, error) {
			return store.Credentials(command.Context())
		},
		columns: "ID\tKIND\tNAME\tROLE OR GROUPS\tCREATED",
		row: func(c state.Credential) []string {
			return []string{c.ID, c.Kind, c.Name, c.Role + c.Groups.String(), localTime(c.Created)}
		},
		empty: "No keys. Make one with `trilock keys add AGENT --role ROLE`.",
	}
	command := keys.command(&cobra.Command{Use: "keys", Short: "Add, list and revoke the keys of agents, approvers and auditors", Args: cobra.NoArgs})
	command.AddCommand(
		newKeysAddCommand(),
		keys.command(&cobra.Command{Use: "list", Short: "List the keys", Args: cobra.NoArgs}),
		storeCommand(&cobra.Command{Use: "revoke ID|NAME", Short: "Revoke one key, or all keys of a name", Args: cobra.ExactArgs(1)},
			func(command *cobra.Command, store *state.Store, args []string) error {
				err := store.RevokeCredential(command.Context(), args[0], operator())
				return sayIfDone(command, err, "Revoked %s.\n", terminal.Safe(args[0]))
			}))
	return command
}

func newKeysAddCommand() *cobra.Command {
	flags := guardFlags{createsStore: true}
	command := &cobra.Command{Use: "add NAME", Short: "Make a key and print it, this one time", Args: cobra.ExactArgs(1)}
	role := command.Flags().String("role", "", "the agent's role (default: the policy's)")
	approver := command.Flags().Bool("approver", false, "make a key for a person who answers requests, not for an agent")
	person := addPersonFlags(command)
	command.MarkFlagsMutuallyExclusive("role", "approver", "auditor")
	flags.addPolicy(command)
	return flags.storeCommand(command, func(command *cobra.Command, store *state.Store, args []string) error {
		policy, err := flags.loadPolicy()
		if err != nil {
			return err
		}
		// The server may run under another policy, so this is no error.
		if _, known := policy.Roles[*role]; !known && *role != "" {
			command.PrintErrf("trilock: %s has no role %q. Under it, every call with this key is denied.\n", policy.Source(), *role)
		}
		credential := state.Credential{Kind: state.KindAgent, Name: args[0], Role: *role}
		if *approver || person.auditor {
			credential = person.credential(args[0])
		} else if len(person.groups) > 0 {
			return errors.New("only an approver is in a group: add --approver")
		}
		key, err := store.AddCredential(command.Context(), credential, operator())
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(command.OutOrStdout(), key); err != nil {
			return withdrawKey(command.Context(), store, credential.Kind, key, err)
		}
		return nil
	})
}

// withdrawKey revokes a key that could not be printed, since nobody has all of it.
func withdrawKey(ctx context.Context, store *state.Store, kind, key string, cause error) error {
	credential, err := store.Authenticate(ctx, kind, key)
	if err == nil {
		err = store.RevokeCredential(ctx, credential.ID, operator())
	}
	if err != nil {
		return fmt.Errorf("the key could not be printed (%w), nor revoked (%w): see `trilock keys list`", cause, err)
	}
	return fmt.Errorf("the key could not be printed, so it was revoked: %w", cause)
}

// personFlags say what a person's key may do.
type personFlags struct {
	groups  approval.Groups
	auditor bool
}

func addPersonFlags(command *cobra.Command) *personFlags {
	person := new(personFlags)
	command.Flags().Func("group", "a `group` of approvers that the person is in; may be repeated", func(name string) error {
		person.groups = person.groups.With(approval.Group(name))
		return approval.Group(name).Validate()
	})
	command.Flags().BoolVar(&person.auditor, "auditor", false, "the person may read the console, and change nothing")
	command.MarkFlagsMutuallyExclusive("group", "auditor")
	return person
}

func (p *personFlags) credential(name string) state.Credential {
	if p.auditor {
		return state.Credential{Kind: state.KindAuditor, Name: name}
	}
	return state.Credential{Kind: state.KindApprover, Name: name, Groups: p.groups}
}
