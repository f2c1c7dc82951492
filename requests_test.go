package trilock_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/trilock-project/trilock"
)

func TestAHeldCallIsResumedAfterARestart(t *testing.T) {
	policy := must(trilock.ParsePolicy(`
tools: {refund: {level: confirm, approvers: finance}}
rules: [{name: gold, when: "user.tier != 'gold'", then: deny}]`))
	options := trilock.Options{Store: filepath.Join(t.TempDir(), "trilock.db"), Workspace: t.TempDir()}
	options.Approver = func(context.Context, trilock.Question) (trilock.Answer, string, error) {
		t.Error("the person on the spot was asked in the group's place")
		return trilock.Once, "ann", nil
	}
	ann := trilock.Caller{Session: "s", User: &trilock.User{ID: "ann", Attributes: map[string]any{"tier": "gold"}}}
	made := trilock.Call{Tool: "refund", Arguments: []byte(`{ "amount": 899.0, "to": "ann@example.com" }`), Caller: ann}
	guard := must(trilock.New(policy, options))
	id := guard.Admit(t.Context(), made).RequestID
	must(0, guard.Close())

	guard = must(trilock.New(policy, options))
	defer func() { must(0, guard.Close()) }()
	reply := trilock.Reply{Answer: trilock.Once, By: "flo"}
	if guard.AnswerRequest(t.Context(), id, reply) == nil {
		t.Fatal("someone in no group answered")
	}
	reply.Groups = must(guard.Requests(t.Context()))[0].Approvers
	must(0, guard.AnswerRequest(t.Context(), id, reply))
	call, decision, err := guard.Resume(t.Context(), trilock.Caller{User: &trilock.User{ID: "ann"}}, id)
	if err != nil || !decision.Allowed() || string(call.Arguments) != string(made.Arguments) || call.Caller.Session != "s" {
		t.Fatalf("got %+v, %+v, %v", call, decision, err)
	}
	if _, decision, _ = guard.Resume(t.Context(), ann, id); decision.Rule != "not-resumable" {
		t.Errorf("the second time: %+v", decision)
	}
}
