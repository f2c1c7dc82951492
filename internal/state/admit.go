package state

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/monitor"
	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
)

// limitCalm is how long an agent must stay within its limits before passing one is news again.
const limitCalm = 10 * time.Minute

// Admit gives a call its final verdict and records it, in one atomic step: pause, monitor, rate,
// quota and limits, then approvals. Only a call that comes out allowed uses quota.
func (s *Store) Admit(ctx context.Context, a Admission) (Outcome, error) {
	if a.Verdict != Allow && a.Verdict != Ask && a.Verdict != Deny {
		return Outcome{}, fmt.Errorf("%q is not a verdict", a.Verdict)
	}
	if a.Answer != "" || a.AnsweredBy != "" {
		reply := approval.Reply{Answer: a.Answer, By: approval.Person{Name: a.AnsweredBy}}
		if err := reply.Validate(); err != nil {
			return Outcome{}, err
		}
	}
	record := a.record(audit.KindCall)
	record.Call, record.Tool, record.Arguments = s.callID(a.Actor, a.HostID), store.Name(a.Tool), audit.Arguments(a.Arguments)
	record.Folder = a.Folder
	record.Basis, record.Fix, record.Hidden = a.Basis, a.Fix, s.log.Hashes(a.Hidden...)
	record.SetOperations(a.Operations)
	call := monitored(record)
	accounts := a.accounts()
	for _, tally := range a.Tallies {
		accounts = append(accounts, s.tallyAccount(tally))
	}
	return change(ctx, s, accounts, func(b *batch) (Outcome, error) {
		step := admitting{Admission: a, b: b, account: b.seen(a.Actor), record: record}
		step.out = Outcome{Verdict: a.Verdict, Rule: a.Rule, Reason: a.Reason}
		step.run(call)
		return step.out, nil
	})
}

// callID is derived from the host's id where there is one, so that another process needs no table to find
// it. Otherwise it starts with the time, which keeps its index compact.
func (s *Store) callID(c Actor, hostID string) string {
	if hostID != "" {
		return fmt.Sprintf("c_%x", store.MAC(s.callKey, c.Agent, c.Session, hostID)[:12])
	}
	return fmt.Sprintf("c_%012x%012x", s.now().UnixMilli(), rand.Uint64()>>16)
}

func monitored(r audit.Record) monitor.Call {
	return monitor.Call{Tool: r.Tool, Identity: store.Tag(r.Tool, string(r.Arguments))}
}

// admitting is one call on its way through [Store.Admit].
type admitting struct {
	Admission
	b       *batch
	account *account
	record  audit.Record
	out     Outcome
	// filed is the question of a request that this call has made.
	filed *approval.Question
	// denialReason is an approver's own words, which go to the model and not to the log.
	denialReason string
}

func (a *admitting) run(call monitor.Call) {
	b, settings, history := a.b, a.settings(), &a.account.History
	if a.Unmonitored {
		history = new(monitor.History)
	}
	if refusal, paused := b.paused(a.Actor); paused {
		a.out = refusal
		a.write(nil)
		return
	}
	judged := a.out
	findings := history.Assess(b.now, settings.Monitor, call)
	a.askIfMonitorDoes(findings)
	events := b.react(a.Actor, findings)
	use := quota.Use{Rate: a.Rate, FileWrites: a.FileWrites, NetworkRequests: a.NetworkRequests}
	demands := b.callDemands(a.Actor, a.record.Tool, use)
	firm, asking := a.limitDemands()
	if refusal := slices.Concat(demands, firm).Check(b.now); refusal != nil && a.out.Verdict != Deny {
		a.out, events = b.limited(a.account, refusal, events)
	}
	if settings.Observe {
		a.onlyObserve(judged)
	}
	if refusal, paused := b.paused(a.Actor); paused {
		a.out = refusal
	} else if a.out.Verdict != Deny {
		a.consult()
	}
	if a.out.Verdict == Ask && a.OnAsk == AskReturn {
		return
	}
	history.Observe(b.now, settings.Monitor, call, findings)
	switch {
	case a.out.Verdict == Allow:
		slices.Concat(demands, firm, asking).Charge(b.now)
	case a.out.Verdict == Deny:
		events = append(events, b.react(a.Actor, history.Fail(settings.Monitor, call))...)
	case a.OnAsk == AskHost:
		a.record.Uses = use
		demands.HoldForPrompt(b.now, a.record.Call)
		slices.Concat(firm, asking).Charge(b.now)
	}
	mayChange := a.out.Verdict != Deny && !a.ReadsOnly
	b.mustSync = b.mustSync || mayChange || a.out.RequestID != "" || a.out.ApprovedBy != ""
	a.write(events)
}

// onlyObserve goes back to the verdict from before the monitor and the limits, and notes theirs.
func (a *admitting) onlyObserve(judged Outcome) {
	if a.out.Verdict.Beats(judged.Verdict) && a.out.Verdict.Beats(a.Would) {
		a.Would = a.out.Verdict
		if judged.Verdict == Allow {
			judged.Rule, judged.Reason = a.out.Rule, a.out.Reason
		}
	}
	a.out = judged
}

// limitDemands returns what the call asks of the limits that deny, and of those that ask. It lets the latter ask.
func (a *admitting) limitDemands() (firm, asking quota.Demands) {
	for _, tally := range a.Tallies {
		demand := a.b.account(a.b.s.tallyAccount(tally)).Ledger.TallyDemand(tally)
		if !tally.Asks {
			firm = append(firm, demand)
			continue
		}
		asking = append(asking, demand)
		excess, passed := demand.Excess(a.b.now)
		if !passed {
			continue
		}
		// No standing grant answers a limit's question.
		a.Scopes, a.Approvers = nil, a.Approvers.With(approval.Group(tally.Approvers))
		switch a.out.Verdict {
		case Allow:
			a.out = Outcome{Verdict: Ask, Rule: tally.Name, Reason: excess}
		case Ask:
			a.out.Rule, a.out.Reason = tally.Name, excess+" "+a.out.Reason
		}
	}
	return firm, asking
}

// askIfMonitorDoes lets the monitor ask. No standing grant answers its question.
func (a *admitting) askIfMonitorDoes(findings []monitor.Finding) {
	i := slices.IndexFunc(findings, func(finding monitor.Finding) bool { return finding.Action == monitor.Ask })
	if i < 0 {
		return
	}
	a.Scopes = nil
	if a.out.Verdict == Allow {
		a.out = Outcome{Verdict: Ask, Rule: findings[i].Rule, Reason: findings[i].Details}
	}
}

// react returns an event for each episode that starts, and pauses the actor where the policy says so.
func (b *batch) react(c Actor, findings []monitor.Finding) (events []Event) {
	for _, finding := range findings {
		if !finding.New {
			continue
		}
		event := Event{Severity: finding.Severity, Type: audit.TypeAnomaly, Action: audit.ActionWarn,
			Rule: finding.Rule, Details: finding.Details}
		switch {
		case c.settings().Observe:
		case finding.Action == monitor.Ask:
			event.Action = audit.ActionEscalate
		case finding.Action == monitor.Pause:
			event.Action = audit.ActionDeny
			// An agent that happens to be named * must not pause the others.
			if c.subject() != Everyone {
				b.pause(c.subject(), "the monitor", finding.Details)
			}
		}
		events = append(events, event)
	}
	return events
}

// limited denies a call that passes a limit, and adds an event the first time.
func (b *batch) limited(account *account, refusal *quota.Refusal, events []Event) (Outcome, []Event) {
	if b.now.Sub(time.UnixMilli(account.LimitedAt)) > limitCalm {
		events = append(events, Event{Severity: audit.Medium, Type: audit.TypeQuota, Rule: refusal.Rule, Details: refusal.Reason})
	}
	account.LimitedAt = b.now.UnixMilli()
	return Outcome{Verdict: Deny, Rule: refusal.Rule, Reason: refusal.Reason, RetryAfter: refusal.RetryAfter}, events
}

func (a *admitting) write(events []Event) {
	a.out.CallID = a.record.Call
	if a.Would.Beats(a.out.Verdict) {
		a.out.Would = a.Would
	}
	record := a.b.log.Append(a.out.fill(a.record))
	if q := a.filed; q != nil {
		queued := a.b.s.alerts().AddRequest(a.b, a.settings().Alerts, record, q.Call, q.Approvers)
		a.b.alerted = a.b.alerted || queued
	}
	if a.denialReason != "" {
		a.out.Reason += " Their reason: " + a.denialReason
	}
	a.b.events(a.Actor, record, slices.Concat(a.Events, events)...)
}

func (o Outcome) fill(r audit.Record) audit.Record {
	r.Decision, r.Rule, r.Reason, r.Request, r.ApprovedBy = o.Verdict, o.Rule, o.Reason, o.RequestID, o.ApprovedBy
	r.Would = o.Would
	if o.Verdict == Allow && o.Would == "" || o.Rule == RulePaused {
		r.Fix = ""
	}
	return r
}
