package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine/ask"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// An approverSession is the store as the person at the command line may use it.
type approverSession struct {
	*cobra.Command
	store  *state.Store
	person approval.Person
}

func addApproverKey(command *cobra.Command) *cobra.Command {
	command.Flags().String("key-file", "", "the `file` with your approver's key, for the requests of your groups")
	return command
}

// newApproverSession knows the person by their key, or else by their account, which is in no group.
func newApproverSession(command *cobra.Command, store *state.Store) (approverSession, error) {
	session := approverSession{command, store, approval.Person{Name: operator()}}
	file := command.Flag("key-file").Value.String()
	if file == "" {
		return session, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return session, err
	}
	key := strings.Trim(string(text), "\ufeff \t\r\n")
	credential, err := store.Authenticate(command.Context(), state.KindApprover, key)
	if errors.Is(err, state.ErrNotFound) {
		return session, fmt.Errorf("%s doesn't hold an approver's key, or that key was revoked", file)
	}
	session.person = credential.Person()
	return session, err
}

// approverCommand gives a command the --key-file flag, and runs it as that approver.
func approverCommand(command *cobra.Command, run func(approverSession, []string) error) *cobra.Command {
	return storeCommand(addApproverKey(command), func(command *cobra.Command, store *state.Store, args []string) error {
		session, err := newApproverSession(command, store)
		if err != nil {
			return err
		}
		return run(session, args)
	})
}

// waiting lists what the person may answer, and mentions that there is more.
func (s approverSession) waiting() ([]approval.Request, error) {
	all, err := s.store.Requests(s.Context())
	own := slices.DeleteFunc(slices.Clone(all), func(r approval.Request) bool { return !s.person.MayAnswer(r) })
	if others := len(all) - len(own); others > 0 {
		s.PrintErrf("trilock: requests for other approvers: %d. A group's members see theirs with --key-file.\n", others)
	}
	return own, err
}

func newApprovalsCommand() *cobra.Command {
	command := &cobra.Command{Use: "approvals", Short: "List the calls that wait for approval", Args: cobra.NoArgs}
	return listing[approval.Request]{
		fetch: func(command *cobra.Command, store *state.Store, _ []string) ([]approval.Request, error) {
			session, err := newApproverSession(command, store)
			if err != nil {
				return nil, err
			}
			return session.waiting()
		},
		columns: "ID\tEXPIRES IN\tAGENT\tTOOL\tRULE\tCALL",
		row: func(r approval.Request) []string {
			call := r.Call
			return []string{
				r.ID, time.Until(r.Expires).Round(time.Second).String(), agentAndUser(call.Agent, call.User), call.Tool,
				call.Rule, audit.Cut(cmp.Or(string(call.Arguments), strings.Join(call.Operations, ", ")), 80),
			}
		},
		empty: "No call is waiting for approval.",
	}.command(addApproverKey(command))
}

func newApproveCommand() *cobra.Command {
	return approverCommand(&cobra.Command{
		Use:   "approve [ID]",
		Short: "See a waiting call, or each of them, and allow it once or always",
		Args:  cobra.MaximumNArgs(1),
	}, func(s approverSession, ids []string) error {
		if !isTerminal(os.Stdin) {
			return errors.New("approve needs a terminal, where a person sees the call and answers")
		}
		if len(ids) == 1 {
			return s.askAbout(ids[0])
		}
		requests, err := s.waiting()
		if err == nil && len(requests) == 0 {
			say(s.Command, "No call is waiting for approval.\n")
		}
		for _, request := range requests {
			err := s.askAbout(request.ID)
			if closed, late := errors.AsType[*approval.ClosedError](err); late {
				say(s.Command, "%s\n", terminal.Safe(closed.Error()))
			} else if err != nil {
				return err
			}
		}
		return err
	})
}

func (s approverSession) askAbout(id string) error {
	request, err := s.store.Request(s.Context(), id)
	if err == nil {
		err = s.person.CheckAnswerer(request)
	}
	if err != nil {
		return err
	}
	call := request.Call
	question := ask.Question{
		Agent: agentAndUser(call.Agent, call.User), Tool: call.Tool, Dir: call.Folder, Arguments: string(call.Arguments),
		Operations: call.Operations, Rule: call.Rule, Reason: call.Reason, Always: strings.Join(request.Scopes, ", "),
	}
	answer, err := question.Ask(s.Context(), time.Until(request.Expires))
	if err != nil {
		return err
	}
	return s.answer(id, answer, "")
}

func (s approverSession) answer(id string, answer approval.Answer, reason string) error {
	request, err := s.store.Reply(s.Context(), id, approval.Reply{Answer: answer, Reason: reason, By: s.person})
	switch {
	case err != nil:
		return err
	case answer == approval.Deny:
		say(s.Command, "Denied %s.\n", request.ID)
	case answer == approval.Always:
		say(s.Command, "Approved %s, and such calls from now on. `trilock grants` lists what is allowed.\n", request.ID)
	default:
		say(s.Command, "Approved %s. The agent may make that exact call once, until %s.\n",
			request.ID, localTime(request.Expires))
	}
	return nil
}

func newDenyCommand() *cobra.Command {
	command := &cobra.Command{Use: "deny ID...", Short: "Refuse waiting calls", Args: cobra.MinimumNArgs(1)}
	reason := command.Flags().String("reason", "", "why, for the model")
	return approverCommand(command, func(s approverSession, ids []string) (err error) {
		for _, id := range ids {
			err = errors.Join(err, s.answer(id, approval.Deny, *reason))
		}
		return err
	})
}
