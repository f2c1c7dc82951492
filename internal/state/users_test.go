package state

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/alert"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/monitor"
	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
)

func forUser(id string, a Admission) Admission {
	a.User = &operation.User{ID: id}
	return a
}

func member(name string, answer approval.Answer, groups ...approval.Group) approval.Reply {
	return approval.Reply{Answer: answer, By: approval.Person{Name: name, Groups: groups}}
}

func TestAnswersGrantsAndTheBacklogAreEachUsersOwn(t *testing.T) {
	f := newFixture(t)
	f.settings.Approvals.MaxWaiting = 2
	refund := f.scoped(`1`, "refund")
	ann, bob := forUser("ann", refund), forUser("bob", refund)
	f.answer(f.expect(ann, Ask).RequestID, approval.Once)
	f.expect(bob, Ask)
	f.expect(refund, Ask)
	f.expect(ann, Allow)

	f.answer(f.expect(ann, Ask).RequestID, approval.Always)
	f.expect(ann, Allow)
	f.expect(bob, Ask)
	equal(t, must(f.Grants(t.Context()))[0].User, "ann")

	f.expect(forUser("bob", f.scoped(`2`)), Ask)
	f.expect(forUser("bob", f.scoped(`3`)), Deny, RuleTooManyWaiting)
	f.expect(forUser("ann", f.scoped(`3`)), Ask)

	equal(t, len(f.records(audit.Filter{User: "bob"})), 4)
	equal(t, len(f.records(audit.Filter{User: "ann", Kind: audit.KindAdmin})), 2)
	tamper(t, f.location, "UPDATE records SET user_id = '' WHERE user_id = 'bob'")
	_, err := f.Verify(t.Context())
	contains(t, err, "was changed")
}

func TestOneUserLocksNoOtherOut(t *testing.T) {
	f := newFixture(t)
	f.settings.Quotas.ToolCallsPerHour, f.settings.TotalQuotas.ToolCallsPerHour = new(int64(2)), new(int64(5))
	read, send := f.call(Allow, "read", `{}`), f.call(Allow, "send", `{}`)
	send.Rate = quota.Rate{Calls: 1, Per: time.Hour}
	for _, user := range []string{"ann", "a/b"} {
		f.expect(forUser(user, send), Allow)
		f.expect(forUser(user, send), Deny, RuleRate)
		f.expect(forUser(user, read), Allow)
		contains(t, f.expect(forUser(user, read), Deny, RuleQuota).Reason, "for this user")
	}
	f.expect(forUser("cy", read), Allow)
	contains(t, f.expect(forUser("di", read), Deny, RuleQuota).Reason, "all of the agent's users")
	f.expect(read, Allow)

	var listed []string
	for _, name := range []string{"", "ada/ann"} {
		for _, usage := range must(f.Usage(t.Context(), name)) {
			listed = append(listed, usage.Agent, usage.Gauges[quota.ToolCalls].Used)
		}
	}
	equal(t, fmt.Sprint(listed), "[ada 1 ada/* 5 ada/ann 2]")

	f.pass(idleTime + 24*time.Hour)
	f.expect(read, Allow)
	equal(t, must(look(t.Context(), f.Store, func(tx store.Tx) (int64, error) {
		return store.Number(tx, "SELECT count(*) FROM counters"), nil
	})), 0)
}

func TestNamingUsersAddsNoMoney(t *testing.T) {
	f := newFixture(t)
	f.settings.Quotas.TotalCostUSDPerDay = new(4 * quota.Dollar)
	price := &quota.Price{Input: new(quota.Dollar), Output: new(quota.Dollar)}
	spend := func(users ...string) (verdicts string) {
		for _, user := range users {
			call := ModelCall{Actor: f.caller(), Price: price, Estimate: quota.Tokens{Input: 1e6}}
			call.User = &operation.User{ID: user}
			r := must(f.Reserve(t.Context(), call))
			if r.Verdict == Allow {
				ok(t, f.Settle(t.Context(), r, Settlement{Tokens: call.Estimate}))
			}
			verdicts += string(r.Verdict[0])
		}
		return verdicts
	}
	equal(t, spend("ann", "ann", "ann", "bob", "", "cy", ""), "aadaadd")
	f.settings.TotalQuotas.TotalCostUSDPerDay = new(100 * quota.Dollar)
	equal(t, spend("ann", "ann", "ann", "cy"), "aada")
}

func TestTheMonitorPausesOnlyTheUser(t *testing.T) {
	f := newFixture(t)
	f.settings.Monitor.Burst = monitor.Burst{Calls: 1, Window: time.Minute, Action: monitor.Pause}
	ann := forUser("ann", f.call(Allow, "read", `{}`))
	f.expect(ann, Allow)
	f.expect(ann, Deny, RulePaused)
	f.expect(forUser("bob", ann), Allow)
	ok(t, f.Resume(t.Context(), "ada/ann", "grace"))
	f.expect(ann, Allow)
	ok(t, f.Pause(t.Context(), "ada", "grace", ""))
	f.expect(forUser("cy", ann), Deny, RulePaused)
}

func TestALimitHoldsAcrossAgentsAndServers(t *testing.T) {
	f := newFixture(t)
	refund := func(agent, key string, amount float64) Admission {
		a := f.call(Allow, "refund", fmt.Sprint(amount))
		a.Agent = agent
		a.Tallies = []quota.Tally{{Name: "refunds", Key: key, Window: 30 * 24 * time.Hour,
			Amount: int64(must(quota.QuantityOf(amount))), Max: int64(quota.One)}}
		return a
	}
	equal(t, f.race(func(f fixture, i int) bool {
		return must(f.Admit(t.Context(), refund(fmt.Sprint("agent", i), "ann", 0.1))).Verdict == Allow
	}), 10)
	f.expect(refund("ada", "ann", -5), Allow)
	f.pass(29 * 24 * time.Hour)
	f.expect(refund("ada", "bob", 1), Allow)
	teams := refund("ada", "bob", 1)
	teams.Tallies[0].Team = "shop"
	f.expect(teams, Allow)
	equal(t, f.expect(refund("ada", "ann", 1e-9), Deny, "refunds").Reason,
		"The limit refunds is 1 in 720h0m0s, of which 1 is used, and this call needs 0.000001. Retry in 24h0m0s.")
	f.pass(24 * time.Hour)
	f.expect(refund("ada", "ann", 1), Allow)

	asking := refund("ada", "bob", 0.5)
	asking.Tallies[0].Asks, asking.Tallies[0].Approvers = true, "finance"
	id := f.expect(asking, Ask, "refunds").RequestID
	must(f.Reply(t.Context(), id, member("fay", approval.Once, "finance")))
	f.expect(asking, Allow, RuleApproved)
	contains(t, f.expect(asking, Ask, "refunds").Reason, "1.5 is used")
}

func TestOnlyAnotherMemberOfTheGroupAnswers(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	call := forUser("Fay", f.scoped(`1`, "refund"))
	f.answer(f.expect(call, Ask).RequestID, approval.Always) // before the policy named a group
	call.Approvers = approval.Groups{"finance"}
	call.OnAsk, call.Answer, call.AnsweredBy = AskHost, approval.Always, "whoever is there"
	id := f.expect(call, Ask).RequestID
	call.OnAsk, call.Answer, call.AnsweredBy = AskFile, "", ""

	for want, reply := range map[error]approval.Reply{
		approval.ErrOtherGroup: member("ian", approval.Once, "interns"),
		approval.ErrOwnRequest: member("fay", approval.Once, "finance"),
	} {
		_, err := f.Reply(ctx, id, reply)
		equal(t, errors.Is(err, want), true)
		equal(t, len(must(f.RequestsFor(ctx, reply.By))), 0)
	}
	no := member("flo", approval.Deny, "finance", "legal")
	no.Reason = "Offer a voucher."
	equal(t, len(must(f.RequestsFor(ctx, no.By))), 1)
	must(f.Reply(ctx, id, no))
	contains(t, f.expect(call, Deny, RuleDeclined).Reason, "Offer a voucher.")

	must(f.Reply(ctx, f.expect(call, Ask).RequestID, member("flo", approval.Once, "finance")))
	call.Approvers = call.Approvers.With("legal")
	f.expect(call, Ask)
}

func TestEachGroupAndTheApplicationHaveTheirOwnChannel(t *testing.T) {
	f, general, deliver := alerting(t)
	finance, application := newReceiver(t), newReceiver(t)
	finance.config.Channels[0].Approvers, application.config.Channels[0].Answers = "finance", true
	f.settings.Alerts = alert.Config{Approvals: true, Channels: []alert.Channel{
		general.config.Channels[0], finance.config.Channels[0], application.config.Channels[0]}}
	ok(t, f.Event(t.Context(), f.caller(), critical))
	var ids []string
	for i := range 12 {
		call := forUser("ann", f.call(Ask, "refund", fmt.Sprint(i)))
		call.Approvers, call.Shown = approval.Groups{"finance"}, &Shown{Arguments: []byte(`{"amount":899}`)}
		ids = append(ids, f.expect(call, Ask).RequestID)
	}
	equal(t, deliver(), 1)
	equal(t, general.next(t).Get("[count,alerts.0.type]").Raw, `[1,"tampering"]`)
	equal(t, finance.next(t).Get("[count,alerts.0.user,alerts.0.arguments]").Raw, `[12,"ann","{\"amount\":899}"]`)

	other := f.another() // it has no policy
	other.courier.retire()
	for _, id := range ids {
		reply := member("flo", approval.Deny, "finance")
		reply.Reason = "No."
		must(other.Reply(t.Context(), id, reply))
	}
	var told []string
	for range 2 {
		equal(t, deliver(), 0)
		for _, item := range application.next(t).Get("alerts").Array() {
			equal(t, item.Get("[type,user,answer,by,reason]").Raw, `["answer","ann","deny","flo","No."]`)
			told = append(told, item.Get("request").Str)
		}
	}
	equal(t, fmt.Sprint(told), fmt.Sprint(ids))
	equal(t, len(finance.posts), 0)
	equal(t, strings.Contains(f.onDisk(), "shared words"), false)
}

func TestAHeldCallIsKeptSealedAndResumedOnce(t *testing.T) {
	f := newFixture(t)
	call := forUser("ann", f.call(Ask, "refund", `{}`))
	call.Held = func() ([]byte, error) { return []byte("the exact call"), nil }
	call.Resumes = f.expect(call, Ask).RequestID
	equal(t, strings.Contains(f.onDisk(), "the exact call"), false)
	f.pass(2 * time.Hour)
	later := f.another()
	equal(t, later.expect(call, Ask).RequestID, call.Resumes)
	later.answer(call.Resumes, approval.Once)
	f.pass(2 * time.Hour)
	_, held, err := later.Held(t.Context(), call.Resumes)
	equal(t, fmt.Sprint(string(held), err), "the exact call<nil>")

	call.Verdict = Allow // even a call that no longer needs the answer runs on it only once
	equal(t, f.race(func(f fixture, _ int) bool { return must(f.Admit(t.Context(), call)).Verdict == Allow }), 1)
	f.expect(call, Deny, RuleNotResumable)
	_, held, err = later.Held(t.Context(), call.Resumes)
	equal(t, fmt.Sprint(len(held), err), "0 <nil>")
}
