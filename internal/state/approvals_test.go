package state

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/quota"
)

func (f fixture) answer(id string, answer approval.Answer) {
	f.t.Helper()
	must(f.Answer(f.t.Context(), id, answer, "grace"))
}

// race runs fn in many goroutines, half of them through a second opening of the store, and counts the winners.
func (f fixture) race(fn func(f fixture, i int) bool) int64 {
	var winners atomic.Int64
	var racers sync.WaitGroup
	stores := []fixture{f, f.another()}
	for i := range 16 {
		racers.Go(func() {
			if fn(stores[i%2], i) {
				winners.Add(1)
			}
		})
	}
	racers.Wait()
	return winners.Load()
}

func TestApprovalIsBoundToTheCallAndUsedOnce(t *testing.T) {
	f := newFixture(t)
	call := f.call(Ask, "send", `{"to":"[REDACTED:email]"}`)
	call.Exact = []byte(`{"to":"bob at example"}`)
	id := f.expect(call, Ask).RequestID
	equal(t, f.expect(call, Ask).RequestID, id)
	f.another().answer(strings.ToUpper(id), approval.Once)

	for _, change := range []func(*Admission){
		func(a *Admission) { a.Agent = "eve" },
		func(a *Admission) { a.Tool = "post" },
		func(a *Admission) { a.Exact = []byte(`{"to":"eve at example"}`) },
		func(a *Admission) { a.Folder = "/srv" },
		func(a *Admission) {
			a.Operations = []operation.Operation{{Verb: operation.FileRead, Target: "/etc/shadow"}}
		},
	} {
		other := call
		change(&other)
		f.expect(other, Ask)
	}
	denied := call
	denied.Verdict = Deny
	f.expect(denied, Deny)

	equal(t, f.race(func(f fixture, _ int) bool { return must(f.Admit(t.Context(), call)).Verdict == Allow }), 1)
	allowed := f.records(audit.Filter{Decision: "allow"})[0]
	equal(t, allowed.ApprovedBy+" "+allowed.Request, "grace "+id)
	equal(t, strings.Contains(f.onDisk(), "bob at example"), false)
}

func TestRequestsAndAnswersExpire(t *testing.T) {
	f := newFixture(t)
	f.settings.Approvals.Expiry = time.Minute
	call := f.call(Ask, "send", `{}`)
	id := f.expect(call, Ask).RequestID
	f.pass(time.Minute)
	_, err := f.Answer(t.Context(), id, approval.Once, "grace")
	contains(t, err, "has expired")
	equal(t, must(f.Wait(t.Context(), id)).Status, approval.Expired)
	equal(t, len(must(f.Requests(t.Context()))), 0)

	for wait, verdict := range map[time.Duration]operation.Verdict{59 * time.Second: Allow, time.Minute: Ask} {
		id = f.expect(call, Ask).RequestID
		f.pass(59 * time.Second)
		f.answer(id, approval.Once)
		f.pass(wait)
		f.expect(call, verdict)
	}
}

func TestWhatHasLapsedStaysSoWhenTheClockStepsBack(t *testing.T) {
	f := newFixture(t)
	unanswered := f.expect(f.call(Ask, "send", `1`), Ask).RequestID
	f.answer(f.expect(f.call(Ask, "send", `2`), Ask).RequestID, approval.Once)
	f.pass(time.Hour)
	f.expect(f.call(Allow, "read", `{}`), Allow)
	f.pass(-time.Hour)
	equal(t, must(f.Request(t.Context(), unanswered)).Status, approval.Expired)
	f.expect(f.call(Ask, "send", `2`), Ask)
}

func TestFirstAnswerWins(t *testing.T) {
	f := newFixture(t)
	id := f.expect(f.call(Ask, "send", `{}`), Ask).RequestID
	equal(t, f.race(func(f fixture, i int) bool {
		_, err := f.Answer(t.Context(), id, approval.Deny, fmt.Sprint("person ", i))
		if closed, late := errors.AsType[*approval.ClosedError](err); err != nil && (!late || !strings.Contains(closed.Error(), "already denied by person")) {
			t.Error(err)
		}
		return err == nil
	}), 1)
	// The no stands, even though the call no longer has to ask.
	f.expect(f.call(Allow, "send", `{}`), Deny, RuleDeclined)
	_, err := f.Answer(t.Context(), "nothing", approval.Once, "grace")
	equal(t, errors.Is(err, ErrNotFound), true)
}

func TestStandingGrants(t *testing.T) {
	f := newFixture(t)
	f.settings.Approvals.GrantExpiry = 24 * time.Hour
	scoped := func(arguments string, keys ...string) Admission {
		a := f.call(Ask, "read", arguments)
		for _, key := range keys {
			a.Scopes = append(a.Scopes, approval.Scope{Key: "hunter2 " + key, Description: "read " + key})
		}
		return a
	}
	_, err := f.Answer(t.Context(), f.expect(scoped(`1`), Ask).RequestID, approval.Always, "grace")
	equal(t, err, approval.ErrNotGrantable)

	f.answer(f.expect(scoped(`2`, "a", "b"), Ask).RequestID, approval.Always)
	equal(t, f.expect(scoped(`3`, "b"), Allow, RuleGranted).ApprovedBy, "grace")
	f.expect(scoped(`4`, "c", "a"), Ask)
	f.expect(scoped(`5`), Ask)
	other := scoped(`6`, "a")
	other.Agent = "eve"
	f.expect(other, Ask)
	equal(t, strings.Contains(f.onDisk(), "hunter2"), false)

	grants := must(f.Grants(t.Context()))
	equal(t, grants[0].Scope, "read a")
	ok(t, f.RevokeGrant(t.Context(), grants[0].ID, "grace"))
	f.expect(scoped(`7`, "a"), Ask)
	f.expect(scoped(`8`, "b"), Allow)
	f.pass(24 * time.Hour)
	f.expect(scoped(`9`, "b"), Ask)
}

func TestAskingOnTheSpot(t *testing.T) {
	f := newFixture(t)
	call := f.call(Ask, "read", `{}`)
	call.OnAsk, call.Scopes = AskReturn, []approval.Scope{{Key: "a"}}
	equal(t, fmt.Sprint(f.expect(call, Ask)), fmt.Sprint(Outcome{Verdict: Ask, Rule: call.Rule, Reason: call.Reason, Grantable: true}))
	equal(t, len(f.records(audit.Filter{})), 0)

	answered := call
	answered.Answer, answered.AnsweredBy = approval.Deny, "grace"
	f.expect(answered, Deny, RuleDeclined)
	answered.Answer, answered.Verdict = approval.Always, Deny
	f.expect(answered, Deny, call.Rule)
	f.expect(call, Ask)
	answered.Verdict = Ask
	f.expect(answered, Allow, RuleApproved)
	f.expect(call, Allow, RuleGranted)

	answered.Answer = "maybe"
	_, err := f.Admit(t.Context(), answered)
	contains(t, err, "not an answer")
}

func TestOpenHostPromptsCountAgainstARate(t *testing.T) {
	f := newFixture(t)
	call := f.call(Ask, "send", `{}`)
	call.OnAsk, call.HostID, call.Rate = AskHost, "toolu_1", quota.Rate{Calls: 2, Per: time.Minute}
	equal(t, f.expect(call, Ask).RequestID, "")
	call.HostID = "toolu_2"
	f.expect(call, Ask)
	call.HostID = "toolu_3"
	equal(t, f.expect(call, Deny, RuleRate).RetryAfter, time.Minute)

	f.pass(3 * time.Second)
	result := Result{Actor: f.caller(), HostID: "toolu_2"}
	ok(t, f.another().Finish(t.Context(), result))
	f.expect(call, Deny, RuleRate)
	f.pass(58 * time.Second) // the prompt that nobody approved has left the window, and the call that ran has not
	f.expect(call, Ask)
	f.expect(call, Deny, RuleRate)
	ran := f.records(audit.Filter{Decision: "ask"})[1]
	equal(t, fmt.Sprint(ran.Status, ran.DurationMS, ran.ApprovedBy), "ok3000"+approvedAtHost)

	result = Result{Actor: Actor{Caller: operation.Caller{Agent: "eve"}}, CallID: ran.Call}
	equal(t, errors.Is(f.Finish(t.Context(), result), ErrNotFound), true)
}

func TestApproversSeeWhatTheLogHides(t *testing.T) {
	f := newFixture(t)
	call := f.call(Ask, "send", `{"to":"[REDACTED:email]"}`)
	call.Shown = &Shown{Arguments: []byte(`{"to":"bob"}`), Reason: "It goes to bob."}
	request := must(f.Request(t.Context(), f.expect(call, Ask).RequestID))
	equal(t, string(request.Call.Arguments)+request.Call.Reason, `{"to":"bob"}It goes to bob.`)
	f.answer(request.ID, approval.Once)
	f.expect(call, Allow)
	equal(t, len(f.records(audit.Filter{Text: "bob"})), 0)
}

func TestWaitWakesOnAnotherProcessesAnswer(t *testing.T) {
	f := newFixture(t)
	id := f.expect(f.call(Ask, "send", `{}`), Ask).RequestID
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := f.Wait(impatient, id)
	equal(t, err, context.DeadlineExceeded)

	other := f.another()
	var answering sync.WaitGroup
	defer answering.Wait()
	answering.Go(func() {
		time.Sleep(100 * time.Millisecond)
		other.answer(id, approval.Once)
	})
	equal(t, must(f.Wait(t.Context(), id)).AnsweredBy, "grace")
}

func TestBacklogIsBounded(t *testing.T) {
	f := newFixture(t)
	for i := range 100 {
		f.expect(f.call(Ask, "send", fmt.Sprint(i)), Ask)
	}
	f.expect(f.call(Ask, "send", `"one more"`), Deny, RuleTooManyWaiting)
	f.expect(f.call(Ask, "send", `7`), Ask)
}

func (f fixture) scoped(arguments string, keys ...string) Admission {
	a := f.call(Ask, "read", arguments)
	for _, key := range keys {
		a.Scopes = append(a.Scopes, approval.Scope{Key: key, Description: "to " + key, Logged: "to someone"})
	}
	return a
}

func TestARevokedGrantTakesItsUnspentYes(t *testing.T) {
	f := newFixture(t)
	call := f.scoped(`1`, "bob")
	id := f.expect(call, Ask).RequestID
	f.answer(id, approval.Always)
	grant := must(f.Grants(t.Context()))[0]
	equal(t, grant.Scope, "to bob")
	ok(t, f.RevokeGrant(t.Context(), grant.ID, "grace"))
	equal(t, f.expect(call, Ask).RequestID != id, true)
	equal(t, len(f.records(audit.Filter{Text: "bob"})), 0)
}

func TestAGrantReleasesTheCallsThatItCovers(t *testing.T) {
	f := newFixture(t)
	covered, wider := f.scoped(`2`, "a"), f.scoped(`3`, "a", "b")
	waiting := f.expect(covered, Ask).RequestID
	f.expect(wider, Ask)
	f.expect(f.scoped(`4`), Ask)
	f.answer(f.expect(f.scoped(`1`, "a"), Ask).RequestID, approval.Always)
	equal(t, must(f.Wait(t.Context(), waiting)).AnsweredBy, "grace")
	f.expect(covered, Allow)
	equal(t, len(must(f.Requests(t.Context()))), 2)

	onTheSpot := f.scoped(`5`, "b")
	onTheSpot.Answer, onTheSpot.AnsweredBy = approval.Always, "grace"
	f.expect(onTheSpot, Allow)
	equal(t, len(must(f.Requests(t.Context()))), 1)
}

func TestGrantsAndAnswersEndWithAnAgentsLastKey(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	addKey := func() { must(f.AddCredential(ctx, Credential{Kind: KindAgent, Name: "ada"}, "grace")) }
	addKey()
	f.answer(f.expect(f.scoped(`1`, "a"), Ask).RequestID, approval.Always)
	f.answer(f.expect(f.scoped(`2`), Ask).RequestID, approval.Once)
	f.expect(f.scoped(`3`), Ask)

	old := must(f.Credentials(ctx))[0].ID
	addKey()
	ok(t, f.RevokeCredential(ctx, old, "grace")) // a key is rotated
	f.expect(f.scoped(`4`, "a"), Allow, RuleGranted)

	ok(t, f.RevokeCredential(ctx, "ada", "grace"))
	equal(t, len(must(f.Requests(ctx))), 0)
	addKey()
	f.expect(f.scoped(`1`, "a"), Ask)
	f.expect(f.scoped(`2`), Ask)
}
