package state

import (
	"cmp"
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

// Admit gives a call its final verdict and records it, in one atomic step: pause, monitor, rate and
// quota, then approvals. Only a call that comes out allowed uses quota.
func (s *Store) Admit(ctx context.Context, a Admission) (Outcome, error) {
	if a.Verdict != Allow && a.Verdict != Ask && a.Verdict != Deny {
		return Outcome{}, fmt.Errorf("%q is not a verdict", a.Verdict)
	}
	if a.Answer != "" || a.AnsweredBy != "" {
		if err := checkAnswer(a.Answer, a.AnsweredBy); err != nil {
			return Outcome{}, err
		}
	}
	record := a.record(audit.KindCall)
	record.Call, record.Tool, record.Arguments = s.callID(a.Actor, a.HostID), store.Name(a.Tool), audit.Arguments(a.Arguments)
	record.Folder = a.Folder
	record.SetOperations(a.Operations)
	call := monitored(record)
	return change(ctx, s, a.accounts(), func(b *batch) (Outcome, error) {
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
	filed   bool
}

func (a *admitting) run(call monitor.Call) {
	b, settings, history := a.b, a.settings(), &a.account.History
	if refusal, paused := b.paused(a.record.Agent); paused {
		a.out = refusal
		a.write(nil)
		return
	}
	findings := history.Assess(b.now, settings.Monitor, call)
	a.askIfMonitorDoes(findings)
	events := b.react(a.record.Agent, findings)
	use := quota.Use{Rate: a.Rate, FileWrites: a.FileWrites, NetworkRequests: a.NetworkRequests}
	demands := b.callDemands(a.Actor, a.record.Tool, use)
	if refusal, paused := b.paused(a.record.Agent); paused {
		a.out = refusal
	} else if refusal := demands.Check(b.now); refusal != nil && a.out.Verdict != Deny {
		a.out, events = b.limited(a.account, refusal, events)
	} else if a.out.Verdict != Deny {
		a.consult()
	}
	if a.out.Verdict == Ask && a.OnAsk == AskReturn {
		return
	}
	history.Observe(b.now, settings.Monitor, call, findings)
	switch {
	case a.out.Verdict == Allow:
		demands.Charge(b.now)
	case a.out.Verdict == Deny:
		events = append(events, b.react(a.record.Agent, history.Fail(settings.Monitor, call))...)
	case a.OnAsk == AskHost:
		a.record.Uses = use
		demands.HoldForPrompt(b.now, a.record.Call)
	}
	mayChange := a.out.Verdict != Deny && !a.ReadsOnly
	b.mustSync = b.mustSync || mayChange || a.out.RequestID != "" || a.out.ApprovedBy != ""
	a.write(events)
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

// react returns an event for each episode that starts, and pauses the agent where the policy says so.
func (b *batch) react(agent string, findings []monitor.Finding) (events []Event) {
	for _, finding := range findings {
		if !finding.New {
			continue
		}
		event := Event{Severity: finding.Severity, Type: audit.TypeAnomaly, Action: audit.ActionWarn,
			Rule: finding.Rule, Details: finding.Details}
		switch finding.Action {
		case monitor.Ask:
			event.Action = audit.ActionEscalate
		case monitor.Pause:
			event.Action = audit.ActionDeny
			// An agent that happens to be named * must not pause the others.
			if agent != Everyone {
				b.pause(agent, "the monitor", finding.Details)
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

// consult applies what people have said. A no holds even if the call, judged again, needn't have asked.
func (a *admitting) consult() {
	b := a.b
	var open approval.Request
	if a.account.AskingUntil > b.now.UnixMilli() {
		open = approval.Find(b, b.now, a.record.Agent, a.fingerprint())
	}
	// An answer of always is only as good as the grants that it made.
	if open.Answer == approval.Always && approval.GrantedBy(b, b.now, a.bound()) == "" {
		approval.Lapse(b, open.ID)
		open = approval.Request{}
	}
	answer, by := cmp.Or(a.Answer, open.Answer), cmp.Or(a.AnsweredBy, open.AnsweredBy)
	if open.Answer == approval.Deny {
		answer, by = open.Answer, open.AnsweredBy
	}
	switch {
	case answer == approval.Deny:
		a.out = Outcome{Verdict: Deny, Rule: RuleDeclined, Reason: by + " denied this call. Don't try it again unless the user asks you to."}
		a.record.By = by
	case answer != "":
		if a.Answer == approval.Always && a.out.Verdict == Ask && len(a.Scopes) > 0 {
			b.grantOnTheSpot(a.question(), by)
		}
		a.approve(RuleApproved, by)
	case a.out.Verdict == Allow:
		return
	default:
		if by = approval.GrantedBy(b, b.now, a.bound()); by == "" {
			a.ask(open.ID)
			return
		}
		answer = approval.Always
		a.approve(RuleGranted, by)
	}
	if a.out.RequestID = open.ID; open.ID != "" {
		approval.Spend(b, open.ID, answer, by)
	}
}

func (a *admitting) approve(rule, by string) {
	a.out = Outcome{Verdict: Allow, Rule: rule, ApprovedBy: by, Reason: fmt.Sprintf("Approved by %s (%s: %s)", by, a.out.Rule, a.out.Reason)}
}

// ask files a request, unless one is waiting or the caller has its own way to ask.
func (a *admitting) ask(waiting string) {
	if a.out.Grantable = len(a.Scopes) > 0; a.OnAsk != AskFile {
		return
	}
	if a.out.RequestID = waiting; waiting != "" {
		return
	}
	b, question := a.b, a.question()
	id, ok := approval.File(b, b.now, a.fingerprint(), question)
	if !ok {
		a.out = Outcome{Verdict: Deny, Rule: RuleTooManyWaiting,
			Reason: fmt.Sprintf("%d calls of this agent already wait for approval. Stop, and ask the user to answer them.", approval.MaxWaiting)}
		return
	}
	// It may be answered at the last moment, and the answer lasts as long again.
	a.out.RequestID, a.account.AskingUntil = id, max(a.account.AskingUntil, b.now.UnixMilli()+2*question.Expiry)
	a.filed = true
}

func (a *admitting) fingerprint() []byte {
	arguments := cmp.Or(string(a.Exact), string(a.Arguments))
	return store.MAC(a.b.s.approvalKey, slices.Concat([]string{"call", a.Agent, a.Tool, arguments, a.Folder}, a.record.Operations)...)
}

func (a *admitting) bound() []approval.Bound {
	return approval.Bind(a.b.s.approvalKey, a.Agent, a.Tool, a.Scopes)
}

func (a *admitting) question() approval.Question {
	call := a.out.fill(a.record)
	if shown := a.Shown; shown != nil {
		call.Arguments, call.Operations, call.Parsed = audit.Arguments(shown.Arguments), shown.Operations, nil
		if call.Rule == a.Rule {
			call.Reason = shown.Reason
		}
	}
	return approval.NewQuestion(call, a.bound(), a.settings().Approvals)
}

func (a *admitting) write(events []Event) {
	a.out.CallID = a.record.Call
	record := a.b.log.Append(a.out.fill(a.record))
	if a.filed {
		a.b.alert(a.Actor, record)
	}
	a.b.events(a.Actor, record, slices.Concat(a.Events, events)...)
}

func (o Outcome) fill(r audit.Record) audit.Record {
	r.Decision, r.Rule, r.Reason, r.Request, r.ApprovedBy = o.Verdict, o.Rule, o.Reason, o.RequestID, o.ApprovedBy
	return r
}
