package main

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine/ask"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
)

func init() {
	register(newApprovalsCommand)
	register(newApproveCommand)
	register(newDenyCommand)
}

func newApprovalsCommand() *cobra.Command {
	return listing[approval.Request]{
		fetch: func(command *cobra.Command, store *state.Store, _ []string) ([]approval.Request, error) {
			return store.Requests(command.Context())
		},
		columns: "ID\tEXPIRES IN\tAGENT\tTOOL\tRULE\tCALL",
		row: func(r approval.Request) []string {
			return []string{r.ID, time.Until(r.Expires).Round(time.Second).String(), r.Call.Agent, r.Call.Tool, r.Call.Rule,
				audit.Cut(cmp.Or(string(r.Call.Arguments), strings.Join(r.Call.Operations, ", ")), 80)}
		},
		empty: "No call is waiting for approval.",
	}.command(&cobra.Command{Use: "approvals", Short: "List the calls that wait for approval", Args: cobra.NoArgs})
}

func newApproveCommand() *cobra.Command {
	return storeCommand(&cobra.Command{
		Use:   "approve [ID]",
		Short: "See a waiting call, or each of them, and allow it once or always",
		Args:  cobra.MaximumNArgs(1),
	}, func(command *cobra.Command, store *state.Store, ids []string) error {
		if !isTerminal(os.Stdin) {
			return errors.New("approve needs a terminal, where a person sees the call and answers")
		}
		if len(ids) == 1 {
			return askAbout(command, store, ids[0])
		}
		requests, err := store.Requests(command.Context())
		if err == nil && len(requests) == 0 {
			say(command, "No call is waiting for approval.\n")
		}
		for _, request := range requests {
			err := askAbout(command, store, request.ID)
			if closed, late := errors.AsType[*approval.ClosedError](err); late {
				say(command, "%s\n", terminal.Safe(closed.Error()))
			} else if err != nil {
				return err
			}
		}
		return err
	})
}

func askAbout(command *cobra.Command, store *state.Store, id string) error {
	request, err := store.Request(command.Context(), id)
	if err != nil {
		return err
	}
	if request.Status != approval.Pending {
		return &approval.ClosedError{Request: request}
	}
	call := request.Call
	question := ask.Question{Agent: call.Agent, Tool: call.Tool, Dir: call.Folder, Arguments: string(call.Arguments),
		Operations: call.Operations, Rule: call.Rule, Reason: call.Reason, Always: strings.Join(request.Scopes, ", ")}
	answer, err := question.Ask(command.Context(), time.Until(request.Expires))
	if err != nil {
		return err
	}
	return answerRequest(command, store, id, answer)
}

func answerRequest(command *cobra.Command, store *state.Store, id string, answer approval.Answer) error {
	request, err := store.Answer(command.Context(), id, answer, operator())
	switch {
	case err != nil:
		return err
	case answer == approval.Deny:
		say(command, "Denied %s.\n", request.ID)
	case answer == approval.Always:
		say(command, "Approved %s, and such calls from now on. `trilock grants` lists what is allowed.\n", request.ID)
	default:
		say(command, "Approved %s. The agent may make that exact call once, until %s.\n", request.ID, localTime(request.Expires))
	}
	return nil
}

func newDenyCommand() *cobra.Command {
	return storeCommand(&cobra.Command{
		Use:   "deny ID...",
		Short: "Refuse waiting calls",
		Args:  cobra.MinimumNArgs(1),
	}, func(command *cobra.Command, store *state.Store, ids []string) (err error) {
		for _, id := range ids {
			err = errors.Join(err, answerRequest(command, store, id, approval.Deny))
		}
		return err
	})
}
