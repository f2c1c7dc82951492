package state

import (
	"cmp"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/monitor"
	"github.com/trilock-project/trilock/internal/state/quota"
)

func (f fixture) used(meter quota.Meter) string {
	return must(f.Usage(f.t.Context(), "ada"))[0].Gauges[meter].Used
}

func TestQuotaIsAllOrNothingAndRollsOver(t *testing.T) {
	f := newFixture(t)
	f.settings.Quotas = quota.Limits{ToolCallsPerHour: new(int64(3)), FileWritesPerHour: new(int64(2))}
	read, write := f.call(Allow, "read", `{}`), f.call(Allow, "write", `{}`)
	write.FileWrites = 2
	f.expect(write, Allow)
	f.pass(20 * time.Minute)
	refusal := f.expect(write, Deny, RuleQuota)
	equal(t, refusal.Reason, "The quota file_writes_per_hour is 2, of which 2 is used, and this call needs 2. Retry in 40m0s.")
	f.expect(f.call(Deny, "read", `{}`), Deny)
	id := f.expect(f.call(Ask, "send", `{}`), Ask).RequestID
	equal(t, f.used(quota.ToolCalls), "1")

	f.expect(read, Allow)
	f.expect(read, Allow)
	f.pass(20 * time.Minute)
	f.answer(id, approval.Once)
	f.expect(f.call(Ask, "other", `{}`), Deny, RuleQuota) // nobody is asked in vain
	f.pass(f.expect(f.call(Ask, "send", `{}`), Deny, RuleQuota).RetryAfter)
	f.expect(f.call(Ask, "send", `{}`), Allow) // the refusal didn't spend the approval
	f.expect(read, Deny)

	write.FileWrites = 3
	contains(t, f.expect(write, Deny).Reason, "Waiting won't help")
	equal(t, len(f.records(audit.Filter{Type: audit.TypeQuota})), 3)
}

func TestRateIsPerAgentAndTool(t *testing.T) {
	f := newFixture(t)
	call := f.call(Allow, "send", `{}`)
	call.Rate = quota.Rate{Calls: 5, Per: time.Minute}
	equal(t, f.race(func(f fixture, _ int) bool { return must(f.Admit(t.Context(), call)).Verdict == Allow }), 5)
	equal(t, f.expect(call, Deny, RuleRate).Reason, "The rate of send is 5/minute, of which 5 is used. Retry in 1m0s.")
	tool, agent := call, call
	tool.Tool, agent.Agent = "post", "eve"
	f.expect(tool, Allow)
	f.expect(agent, Allow)
	f.pass(time.Minute)
	f.expect(call, Allow)
}

func TestClockThatStepsBack(t *testing.T) {
	f := newFixture(t)
	f.settings.Quotas.ToolCallsPerHour = new(int64(1))
	call := f.call(Allow, "read", `{}`)
	f.expect(call, Allow)
	f.pass(-365 * 24 * time.Hour)
	f.pass(f.expect(call, Deny).RetryAfter)
	f.expect(call, Allow)
	equal(t, f.records(audit.Filter{Kind: audit.KindCall})[2].Time.Year(), 2026)
	equal(t, must(f.Verify(t.Context())).Records, 4)
}

func TestModelReservations(t *testing.T) {
	f := newFixture(t)
	f.settings.Quotas.TotalCostUSDPerDay = new(quota.Dollar)
	price := &quota.Price{Input: new(3 * quota.Dollar), Output: new(15 * quota.Dollar), CachedRead: new(quota.Dollar * 3 / 10)}
	call := ModelCall{Actor: f.caller(), Model: "main", Price: price, Estimate: quota.Tokens{Output: 20_000}}
	first := must(f.Reserve(t.Context(), call))
	equal(t, f.race(func(f fixture, _ int) bool { return must(f.Reserve(t.Context(), call)).Verdict == Allow }), 2)
	equal(t, f.used(quota.Cost), "0.90")

	for range 2 {
		ok(t, f.Settle(t.Context(), first, Settlement{Tokens: quota.Tokens{Input: 1, Output: 10, CachedRead: 1001}}))
	}
	equal(t, f.used(quota.Cost), "0.6004533")
	f.pass(quota.HoldTime) // the other two callers died
	equal(t, f.used(quota.Cost)+" "+f.used(quota.LLMCalls)+" "+f.used(quota.TokenCount), "0.0004533 1 1012")
	equal(t, f.records(audit.Filter{Call: first.CallID})[0].Cost.String(), "0.0004533")

	ok(t, f.Settle(t.Context(), must(f.Reserve(t.Context(), call)), Settlement{Status: StatusError}))
	equal(t, f.used(quota.LLMCalls), "1")

	call.Price = nil
	refused := must(f.Reserve(t.Context(), call))
	contains(t, refused.Reason, "price: {input:")
	contains(t, f.Settle(t.Context(), refused, Settlement{}), "nothing to settle")
	call.Local = true
	f.settings.Quotas.TotalCostUSDPerDay = new(quota.Money(0))
	equal(t, must(f.Reserve(t.Context(), call)).Verdict, Allow)
}

func TestUsageShowsTheLimitsOfADeniedCall(t *testing.T) {
	f := newFixture(t)
	f.settings.Quotas.ToolCallsPerHour = new(int64(15))
	f.expect(f.call(Deny, "shell", `{}`), Deny)
	equal(t, must(f.Usage(t.Context(), "ada"))[0].Gauges[quota.ToolCalls].Limit, "15")
}

func TestPause(t *testing.T) {
	f := newFixture(t)
	ada, eve := f.call(Allow, "read", `{}`), f.call(Allow, "read", `{}`)
	eve.Agent = "eve"
	ok(t, f.another().Pause(t.Context(), "ada", "grace", "It loops."))
	contains(t, f.expect(ada, Deny, RulePaused).Reason, "It loops.")
	equal(t, must(f.Reserve(t.Context(), ModelCall{Actor: f.caller()})).Rule, RulePaused)
	equal(t, must(f.Reserve(t.Context(), ModelCall{Actor: f.caller()})).Rule, RulePaused)
	f.expect(eve, Allow)
	ok(t, f.Pause(t.Context(), Everyone, "grace", ""))
	f.expect(eve, Deny)
	equal(t, errors.Is(f.Resume(t.Context(), "eve", "grace"), ErrNotFound), true)
	ok(t, f.Resume(t.Context(), Everyone, "grace"))
	f.expect(eve, Allow)
	f.expect(ada, Deny, RulePaused)
	ok(t, f.Pause(t.Context(), Everyone, "grace", ""))
	ok(t, f.ResumeAll(t.Context(), "grace"))
	f.expect(ada, Allow)
	f.expect(eve, Allow)
}

func TestMonitorWarnsOncePerEpisode(t *testing.T) {
	f := newFixture(t)
	f.settings.Monitor = usualMonitor
	warnings := func(rule string, severity audit.Severity, want int) {
		t.Helper()
		equal(t, len(f.records(audit.Filter{Rule: rule, Severity: severity, Type: audit.TypeAnomaly})), want)
	}
	calls := func(n int, tool string) {
		for i := range n {
			f.expect(f.call(Allow, tool, fmt.Sprint(i)), Allow)
			f.pass(100 * time.Millisecond)
		}
	}
	calls(10, "read")
	warnings(monitor.RuleBurst, audit.High, 0)
	calls(1, "write")
	warnings(monitor.RuleBurst, audit.High, 1)
	calls(300, "read")
	warnings(monitor.RuleBurst, audit.High, 1)
	warnings(monitor.RuleRareTool, audit.Low, 0)
	f.pass(2 * time.Minute)
	calls(11, "write")
	warnings(monitor.RuleBurst, audit.High, 2)
	warnings(monitor.RuleRareTool, audit.Low, 1)

	fail := func(arguments string) {
		id := f.expect(f.call(Allow, "read", arguments), Allow).CallID
		ok(t, f.Finish(t.Context(), Result{Actor: f.caller(), CallID: id, Status: StatusError}))
	}
	for _, arguments := range []string{`1`, `1`, `2`, `1`, `1`} {
		fail(arguments)
	}
	warnings(monitor.RuleRepeats, audit.Medium, 0)
	fail(` 1 `)
	fail(`1`)
	warnings(monitor.RuleRepeats, audit.Medium, 1)
	for range 5 {
		f.expect(f.call(Deny, "read", `3`), Deny)
	}
	warnings(monitor.RuleRepeats, audit.Medium, 2)
}

func TestMonitorActions(t *testing.T) {
	f := newFixture(t)
	f.settings.Monitor.Burst = monitor.Burst{Calls: 1, Window: time.Minute, Action: monitor.Ask}
	call := f.call(Allow, "read", `{}`)
	call.Scopes = []approval.Scope{{Key: "a"}}
	f.expect(call, Allow)
	asked := f.expect(call, Ask, monitor.RuleBurst)
	equal(t, asked.Grantable, false)
	f.answer(asked.RequestID, approval.Once)
	f.expect(call, Allow, RuleApproved)

	f.pass(time.Hour)
	f.settings.Monitor.Burst.Action = monitor.Pause
	for range 2 {
		f.expect(call, Allow)
		f.expect(call, Deny, RulePaused)
		equal(t, must(f.Pauses(t.Context()))[0].By, "the monitor")
		ok(t, f.Resume(t.Context(), "ada", "grace"))
	}
}

func TestModelCallsWithNoOutputLimitStayWithinTheQuota(t *testing.T) {
	for written, wantAllowed := range map[int64]int64{100_000: 7, 500: 16} {
		f := newFixture(t)
		f.settings.Quotas.TotalCostUSDPerDay = new(10 * quota.Dollar)
		price := &quota.Price{Input: new(3 * quota.Dollar), Output: new(15 * quota.Dollar)}
		call := ModelCall{Actor: f.caller(), Price: price, Estimate: quota.Tokens{Input: 10, Output: 128_000}, NoLimit: true}
		equal(t, f.race(func(f fixture, _ int) bool {
			r := must(f.Reserve(t.Context(), call))
			if r.Verdict == Allow {
				time.Sleep(20 * time.Millisecond)
				output := min(written, cmp.Or(r.OutputLimit, written))
				must(0, f.Settle(t.Context(), r, Settlement{Tokens: quota.Tokens{Input: 10, Output: output}}))
			}
			return r.Verdict == Allow
		}), wantAllowed)
		equal(t, must(f.Usage(t.Context(), "ada"))[0].Gauges[quota.Cost].Share <= 1, true)
	}
}
