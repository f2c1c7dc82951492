package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/engine"
)

func callFor(user, tool, arguments string) engine.Call {
	c := call(tool, arguments)
	if user != "" {
		c.User = &engine.User{ID: user}
	}
	return c
}

func TestLimitsAddUp(t *testing.T) {
	guard := newGuard(t, `
unlisted_tools: auto
limits:
  - {name: daily, tool: refund, sum: args.amount, per: user.id, max: 1000, window: 24h, then: deny}
  - {name: cents, tool: tip, sum: "args.price * args.count", max: 0.6, window: 1h}
  - {name: once, tool: "cancel*", when: "!args.draft", per: "[user.id, args.order]", max: 1, window: 1h, then: ask}
`, engine.Options{})
	for i, step := range []struct{ user, tool, arguments, want string }{
		{"ann", "refund", `{"amount": 899}`, "allow allowed"},
		{"ann", "refund", `{"amount": -899}`, "allow allowed"},
		{"ann", "refund", `{"amount": 101.01}`, "deny daily"},
		{"ann", "refund", `{"amount": "101.00"}`, "allow allowed"},
		{"ann", "refund", `{"amount": 0.01}`, "deny daily"},
		{"bob", "refund", `{"amount": 1e3}`, "allow allowed"},
		{"cy", "refund", `{"amount": 1e300}`, "deny daily"},
		{"cy", "refund", `{"amount": "NaN"}`, "deny daily"},
		{"cy", "refund", `{"amount": [1]}`, "deny daily"},
		{"cy", "refund", `{"Amount": 1}`, "deny daily"},
		{"", "refund", `{"amount": 1}`, "deny daily"},
		{"ann", "tip", `{"price": 0.1, "count": 3}`, "allow allowed"},
		{"bob", "tip", `{"price": 0.1, "count": 3}`, "allow allowed"},
		{"cy", "tip", `{"price": 0.1, "count": 1}`, "deny cents"},
		{"ann", "cancel_order", `{"order": 899, "draft": false}`, "allow allowed"},
		{"ann", "cancel_order", `{"order": 899, "draft": true}`, "allow allowed"},
		{"ann", "cancel_order", `{"order": 899.0, "draft": false}`, "ask once"},
		{"ann", "cancel_order", `{"order": "899", "draft": false}`, "ask once"},
		{"bob", "cancel_order", `{"order": 899, "draft": false}`, "allow allowed"},
	} {
		got := guard.Admit(t.Context(), callFor(step.user, step.tool, step.arguments))
		if fmt.Sprint(got.Verdict, " ", got.Rule) != step.want {
			t.Errorf("step %d: got %s, want %s", i, got.Message(), step.want)
		}
	}
}

func TestOverridesChangeOnlyWhatTheyName(t *testing.T) {
	guard := newGuard(t, `
unlisted_tools: auto
overrides:
  - {agent: "batch-*", quotas: {tool_calls_per_hour: null}, monitor: {burst: {calls: 4, action: ask}}}
  - {role: reader, quotas: {tool_calls_per_hour: 1}}
quotas: {tool_calls_per_hour: 2}
`, engine.Options{})
	for caller, want := range map[engine.Caller]string{
		{Agent: "chat"}:                    "aaddd",
		{Agent: "intern", Role: "reader"}:  "adddd",
		{Agent: "batch-1", Role: "reader"}: "aaaa?",
	} {
		got := ""
		for i := range 5 {
			c := call("ping", fmt.Sprintf(`{"n": %d}`, i))
			c.Caller = caller
			got += map[engine.Verdict]string{engine.Allow: "a", engine.Ask: "?", engine.Deny: "d"}[guard.Admit(t.Context(), c).Verdict]
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", caller.Agent, got, want)
		}
	}
}

func TestFaultyLimitsAndGroupsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"limits: [{name: a, window: 1h}]":                            "needs `max`",
		"limits: [{name: a, max: 1}]":                                "needs a `window`",
		"limits: [{name: a, max: -1, window: 1h}]":                   "is not a maximum",
		"limits: [{name: a, max: 0.0000001, window: 1h}]":            "is not a maximum",
		"limits: [{name: a, max: 1, window: 1h, sum: amount}]":       "unknown name amount",
		"limits: [{name: a, max: 1, window: 1h, role: intern}]":      "unknown role",
		"limits: [&a {name: a, max: 1, window: 1h}, *a]":             "two limits are named",
		"rules: [{name: a, then: deny, approvers: finance}]":         "approvers need `then: ask`",
		"tools: {a: {approvers: 'finance, legal'}}":                  "not the name of one group",
		"overrides: [{quotas: {}}]":                                  "needs an agent or a role",
		"overrides: [{agent: a, quotas: {tool_calls_per_day: 100}}]": "unknown key",
	} {
		if _, err := engine.ParsePolicy(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestATotalCostQuotaAloneNeedsAPrice(t *testing.T) {
	guard := newGuard(t, "quotas: {total_cost_usd_per_day: null}\ntotal_quotas: {total_cost_usd_per_day: 5}", engine.Options{})
	model := engine.Model{Name: "m", URL: "https://models.example/v1"}
	_, err := guard.ReserveModel(t.Context(), engine.Caller{}, model, engine.Estimate{})
	if !strings.Contains(fmt.Sprint(err), "model-price") {
		t.Errorf("got %v", err)
	}
}
