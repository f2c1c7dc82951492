package trilock_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/trilock-project/trilock"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func guardOf(t *testing.T, policy string) *trilock.Guard {
	guard := must(trilock.New(must(trilock.ParsePolicy(policy)), trilock.Options{Store: trilock.InMemory, Workspace: t.TempDir()}))
	t.Cleanup(func() { _ = guard.Close() })
	return guard
}

func TestWrapGivesNoValueUnderAnotherSpelling(t *testing.T) {
	type note struct {
		Text string `json:"text"`
	}
	wrapped := trilock.Wrap(guardOf(t, "tools: {note: {level: auto, trusted: true}}"), "note", func(_ context.Context, in note) (string, error) {
		return in.Text, nil
	})
	for arguments, want := range map[string]string{`{"text": "a"}`: "a", `{"TEXT": "a"}`: ""} {
		if got := must(wrapped(t.Context(), json.RawMessage(arguments))); got != want {
			t.Errorf("%s gave the tool %q", arguments, got)
		}
	}
}

func TestAToolIsDeclaredInGo(t *testing.T) {
	plain := guardOf(t, "version: 1")
	guard := must(plain.WithTools(map[string]trilock.Tool{"peek": {Level: "auto", Arguments: map[string]string{"at": "file:read"}}}))
	call := trilock.Call{Tool: "peek", Arguments: json.RawMessage(`{"at": "/etc/passwd"}`)}
	if with, without := guard.Check(t.Context(), call), plain.Check(t.Context(), call); with.Rule != "files-outside" || without.Rule != "unlisted-tool" {
		t.Errorf("got %s with the declaration, and %s without", with.Rule, without.Rule)
	}
	if _, err := plain.WithTools(map[string]trilock.Tool{"peek": {Arguments: map[string]string{"at": "file:raed"}}}); err == nil {
		t.Error("an unknown kind was taken")
	}
}

func TestARequestIsAnsweredAndLogged(t *testing.T) {
	guard, call := guardOf(t, "version: 1"), trilock.Call{Tool: "deploy"}
	held := guard.Admit(t.Context(), call)
	if waiting := must(guard.Requests(t.Context())); len(waiting) != 1 || waiting[0].ID != held.RequestID || waiting[0].Call.Tool != "deploy" {
		t.Fatalf("waiting: %+v", waiting)
	}
	must(0, guard.AnswerRequest(t.Context(), held.RequestID, trilock.Reply{Answer: trilock.Once, By: "ada"}))
	guard.Admit(t.Context(), call)
	var verdicts trilock.Verdict
	for record, err := range guard.Records(t.Context(), trilock.Filter{Kind: "call"}) {
		verdicts += must(record, err).Verdict + " "
	}
	if verdicts != "allow ask " {
		t.Errorf("the log has %q", verdicts)
	}
}

func TestAModelCallUsesQuota(t *testing.T) {
	guard := guardOf(t, "quotas: {total_cost_usd_per_day: 1}")
	model := trilock.Model{Name: "m", Price: &trilock.Price{Input: new(trilock.Dollar), Output: new(trilock.Dollar)}}
	estimate := trilock.Estimate{Tokens: trilock.Tokens{Input: 10}}
	reservation := must(guard.ReserveModel(t.Context(), trilock.Caller{}, model, estimate))
	must(0, reservation.Settle(&trilock.Tokens{Input: 999_995}))
	_, err := guard.ReserveModel(t.Context(), trilock.Caller{}, model, estimate)
	if _, refused := errors.AsType[*trilock.Refusal](err); !refused {
		t.Errorf("got %v", err)
	}
}
