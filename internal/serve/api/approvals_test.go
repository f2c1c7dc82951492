package api_test

import (
	"net/http"
	"testing"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
)

func TestAGroupAnswersAndTheAgentResumes(t *testing.T) {
	f := newFixture(t)
	policy, err := engine.ParsePolicy(`
tools: {refund: {level: auto, approvers: support}}
rules: [{name: big-refund, tool: refund, when: "args.amount > 200", then: ask, approvers: finance}]`)
	check(t, err)
	check(t, f.server.Guard.SetPolicy(policy))
	member := func(name string, group approval.Group) string {
		credential := state.Credential{Kind: state.KindApprover, Name: name, Groups: approval.Groups{group}}
		key, err := f.server.Store.AddCredential(t.Context(), credential, "test")
		check(t, err)
		return key
	}
	agent, flo, ian, ann := f.key("agent", "shop", ""), member("flo", "finance"), member("ian", "support"), member("ann", "finance")
	const arguments = `{"amount":899.0,"order":12345678901234567890}`
	hold := func() string {
		held := f.ask(agent, "/v1/check", `{"tool":"refund","user":{"id":"ann"},"arguments":`+arguments+`}`, http.StatusOK)
		return "/v1/approvals/" + held.Get("request_id").Str
	}
	request := hold()

	f.expect(f.ask(flo, "/v1/approvals", "", http.StatusOK), "approvals.0.call.user", "ann")
	for _, key := range []string{ian, ann} {
		f.expect(f.ask(key, "/v1/approvals", "", http.StatusOK), "approvals.#", "0")
		f.ask(key, request, `{"answer":"once"}`, http.StatusForbidden)
	}
	f.ask(agent, request, `{"answer":"once"}`, http.StatusUnauthorized)
	events, err := f.server.Store.Records(t.Context(), audit.Filter{Rule: "api-agent-key"})
	if err != nil || len(events.Records) != 1 {
		t.Errorf("an agent's try at answering left %v, %v", events, err)
	}
	f.ask(flo, request, `{"answer":"yes"}`, http.StatusBadRequest)
	f.ask(flo, "/v1/approvals/none", `{"answer":"once"}`, http.StatusNotFound)
	f.expect(f.ask(agent, request+"/resume", `{}`, http.StatusOK), "decision.decision", "ask")

	f.expect(f.ask(flo, request, `{"answer":"once"}`, http.StatusOK), "status", "approved")
	f.ask(flo, request, `{"answer":"deny"}`, http.StatusConflict)
	f.expect(f.ask(agent, request, "", http.StatusOK), "held.arguments", arguments)
	f.ask(f.key("agent", "other", ""), request+"/resume", `{}`, http.StatusNotFound)
	another := f.ask(agent, request+"/resume", `{"user":{"id":"bob"}}`, http.StatusNotFound)
	f.expect(another, "user_message", "Sorry, I can't do that here.")
	resumed := f.ask(agent, request+"/resume", `{}`, http.StatusOK)
	f.expect(resumed, "[decision.decision,decision.approved_by,call.user.id,call.arguments]", `["allow","flo","ann",`+arguments+"]")
	f.expect(f.ask(agent, request+"/resume", `{}`, http.StatusOK), "decision.rule", "not-resumable")

	request = hold()
	f.ask(flo, request, `{"answer":"deny","reason":"Offer a voucher."}`, http.StatusOK)
	f.expect(f.ask(agent, request, "", http.StatusOK), "reason", "Offer a voucher.")
	f.expect(f.ask(agent, request+"/resume", `{}`, http.StatusOK), "decision.message", "Offer a voucher.")
}

func TestARelayedCallCannotSetItsOwnLimit(t *testing.T) {
	f := newFixture(t)
	policy, err := engine.ParsePolicy("limits: [{name: daily, max: 1, window: 24h}]")
	check(t, err)
	check(t, f.server.Guard.SetPolicy(policy))
	key, relayed := f.key("agent", "laptop", ""), `{"version": "`+policy.Hash()+`", "admit": {"Tool": "a", "Verdict": "allow",
		"Tallies": [{"Name": "daily", "Amount": 1000000, "Max": 9000000, "Window": 1}]}}`
	f.expect(f.ask(key, "/v1/relay", relayed, http.StatusOK), "Verdict", "allow")
	f.expect(f.ask(key, "/v1/relay", relayed, http.StatusOK), "Rule", "daily")
}
