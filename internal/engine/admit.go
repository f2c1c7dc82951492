package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/central"
)

// Rules under which a call is denied on its way through approval.
const (
	ruleUnanswered = "approval-unanswered"
	ruleChanged    = "changed-after-approval"
)

// Admit takes a call up to the point of running: it judges it, has a person approve it if need
// be, judges it again, reserves quota and commits the audit record. Run the tool only if the
// decision is [Decision.Allowed], and then report to [Guard.Inspect].
func (g *Guard) Admit(ctx context.Context, call Call) Decision {
	return g.AdmitAll(ctx, []Call{call})[0]
}

// AdmitAll is [Guard.Admit] for calls that will run together. It takes them in their order, and
// puts all those that need a stored request's answer to people at once.
func (g *Guard) AdmitAll(ctx context.Context, calls []Call) []Decision {
	batch, restored := make([]*pendingCall, len(calls)), make([]json.RawMessage, len(calls))
	for i, call := range calls {
		restored[i] = g.restored(call)
		if restored[i] != nil {
			call.Arguments = restored[i]
		}
		batch[i] = g.pending(ctx, call)
	}
	decisions := g.admitAll(ctx, batch)
	for i := range decisions {
		if decisions[i].Allowed() {
			decisions[i].Arguments = restored[i]
		}
	}
	return decisions
}

func (g *Guard) pending(ctx context.Context, call Call) *pendingCall {
	return &pendingCall{guard: g, call: call, judge: func(active *activePolicy) (policy.Judgement, error) {
		judgement, err := g.judge(ctx, active, call)
		judgement.Basis = active.Basis(call.Tool, &judgement)
		return judgement, err
	}}
}

// Refuse records a call as denied for a cause that only its way in can see.
func (g *Guard) Refuse(ctx context.Context, call Call, rule, reason string) Decision {
	deny := func(*activePolicy) (policy.Judgement, error) {
		return policy.Judgement{Verdict: Deny, Rule: rule, Reason: reason}, nil
	}
	return g.admitAll(ctx, []*pendingCall{{guard: g, call: call, judge: deny}})[0]
}

func (g *Guard) admitAll(ctx context.Context, batch []*pendingCall) []Decision {
	for _, p := range batch {
		p.decide(ctx, p.submit)
	}
	g.awaitAnswers(ctx, batch)
	decisions := make([]Decision, len(batch))
	for i, p := range batch {
		p.learn(ctx)
		p.rememberStop()
		p.concealReason()
		decisions[i] = p.decision
		if g.options.OnDecision != nil {
			g.options.OnDecision(p.decision)
		}
	}
	return decisions
}

// A pendingCall is one call on its way through the guard.
type pendingCall struct {
	guard  *Guard
	ledger ledger
	call   Call
	judge  func(*activePolicy) (policy.Judgement, error)
	// resumes is the request that holds the call, if it is being resumed.
	resumes string
	// unmonitored is as in [state.Admission].
	unmonitored bool

	active    *activePolicy
	judgement policy.Judgement
	decision  Decision
	// maskers saves redacting the arguments again on the way through an approval.
	maskers []masker

	// effects, if set, says what the call may change, where its judgement doesn't.
	effects func() []Operation
	// saved is the call's id in the undo history, or 0, and notice what the person should know of that.
	saved      uint64
	notice     string
	leftToHost bool
}

// decide judges the call, has step take it to the ledger, and sets the decision. Any failure is a denial.
func (p *pendingCall) decide(ctx context.Context, step func(context.Context) (state.Outcome, error)) {
	defer p.awaitResult(ctx)
	defer denyOnPanic(&p.decision)
	var outcome state.Outcome
	var err error
	p.ledger, err = p.guard.ledger()
	if err == nil {
		p.rejudge(ctx)
		outcome, err = step(ctx)
	}
	if errors.Is(err, central.ErrStale) && p.guard.fetchPolicy(ctx) == nil {
		p.rejudge(ctx)
		outcome, err = step(ctx)
	}
	if err != nil {
		p.decision = failure(err)
		return
	}
	p.decision = withOutcome(decisionOf(p.judgement), outcome)
	// An assistant's owner is a user too, and has the guard's commands at hand.
	isCustomer := p.call.User != nil && p.call.User.Attributes["owner"] != true
	p.decision.Delegated = outcome.RequestID != "" && (isCustomer || len(outcome.Approvers) > 0)
	if p.decision.Allowed() || p.judgement.Verdict == Allow {
		p.decision.Fix = ""
	}
}

func withOutcome(decision Decision, outcome state.Outcome) Decision {
	// The store repeats a verdict that it left alone with its reason redacted; the caller gets the original.
	if outcome.Rule != decision.Rule {
		decision.Rule, decision.Reason = outcome.Rule, outcome.Reason
	}
	decision.Verdict, decision.ID, decision.RequestID = outcome.Verdict, outcome.CallID, outcome.RequestID
	decision.Would, decision.ApprovedBy, decision.RetryAfter = outcome.Would, outcome.ApprovedBy, outcome.RetryAfter
	return decision
}

// rejudge judges the call as the policy and the files stand now, and saves those. An error becomes a
// denial, so that it is recorded.
func (p *pendingCall) rejudge(ctx context.Context) {
	var err error
	p.active = p.guard.refreshed(ctx)
	p.judgement, err = p.judge(p.active)
	if err != nil {
		failed := failure(err)
		p.judgement.Overrule(failed.Verdict, failed.Rule, failed.Reason, nil)
	}
	p.save(ctx)
}

// submit takes the call to the ledger. If it needs a person, an approver is asked on the spot, where there is one.
func (p *pendingCall) submit(ctx context.Context) (state.Outcome, error) {
	approver := p.call.Approver
	if approver == nil {
		approver = p.guard.options.Approver
	}
	// On a server, only its own approvers answer.
	if approver == nil || p.guard.central != nil || p.resumes != "" {
		return p.file(ctx)
	}
	outcome, err := p.ledger.Admit(ctx, p.admission(state.AskReturn))
	if err != nil || outcome.Verdict != Ask {
		return outcome, err
	}
	if len(outcome.Approvers) > 0 { // whoever is on the spot may be the requester
		return p.file(ctx)
	}
	question := p.question(withOutcome(decisionOf(p.judgement), outcome), outcome.Grantable)
	answer, by, err := approver(ctx, question)
	switch {
	case errors.Is(err, ErrNobody):
		return p.file(ctx)
	case errors.Is(err, ErrLeftToHost):
		p.leftToHost = true
		return p.ledger.Admit(ctx, p.admission(state.AskHost))
	case err != nil || ctx.Err() != nil:
		p.judgement.Overrule(Deny, ruleUnanswered, "Nobody approved the call: "+cmp.Or(err, ctx.Err()).Error()+".", nil)
		return p.file(context.WithoutCancel(ctx))
	case answer != Once && answer != Always:
		answer = Decline
	}
	return p.submitAnswer(ctx, answer, cmp.Or(by, "approver"))
}

// submitAnswer holds the answer to what the person was shown.
func (p *pendingCall) submitAnswer(ctx context.Context, answer Answer, by string) (state.Outcome, error) {
	shown := p.judgement
	p.rejudge(ctx)
	same := p.judgement.Rule == shown.Rule && slices.Equal(p.judgement.Operations, shown.Operations)
	if p.judgement.Verdict == Ask && !same {
		p.judgement.Overrule(Deny, ruleChanged, "What the call would do changed while the person was deciding. Make it again.", nil)
	}
	admission := p.admission(state.AskFile)
	admission.Answer, admission.AnsweredBy = answer, by
	if answer == Decline && admission.Verdict == Allow {
		admission.Verdict = Ask // a no stands, even if the policy has been loosened since
	}
	return p.ledger.Admit(ctx, admission)
}

// file records the call. If it needs a person, that spends a stored request's answer, or files one.
func (p *pendingCall) file(ctx context.Context) (state.Outcome, error) {
	return p.ledger.Admit(ctx, p.admission(state.AskFile))
}
