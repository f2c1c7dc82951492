package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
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
	return g.admit(ctx, call, func(r *activePolicy) (policy.Judgement, error) { return g.judge(ctx, r, call) })
}

// A passage is one call on its way through the guard.
type passage struct {
	guard  *Guard
	ledger ledger
	call   Call
	judge  func(*activePolicy) (policy.Judgement, error)

	activePolicy *activePolicy
	judgement    policy.Judgement
	// veils saves redacting the arguments again on the way through an approval.
	veils []veil
}

func (g *Guard) admit(ctx context.Context, call Call, judge func(*activePolicy) (policy.Judgement, error)) (decision Decision) {
	if g.options.OnDecision != nil {
		defer func() { g.options.OnDecision(decision) }()
	}
	defer denyOnPanic(&decision)
	ledger, err := g.ledger()
	if err != nil {
		return failure(err)
	}
	p := passage{guard: g, ledger: ledger, call: call, judge: judge}
	outcome, err := p.run(ctx)
	if errors.Is(err, central.ErrStale) {
		if err = g.fetchPolicy(ctx); err == nil {
			outcome, err = p.run(ctx)
		}
	}
	if err != nil {
		return failure(err)
	}
	decision = withOutcome(decisionOf(p.judgement), outcome)
	if decision.Allowed() || p.judgement.Verdict == Allow {
		decision.Fix = ""
	}
	return decision
}

func withOutcome(decision Decision, outcome state.Outcome) Decision {
	// The store repeats a verdict that it left alone with its reason redacted; the caller gets the original.
	if outcome.Rule != decision.Rule {
		decision.Rule, decision.Reason = outcome.Rule, outcome.Reason
	}
	decision.Verdict, decision.ID, decision.RequestID = outcome.Verdict, outcome.CallID, outcome.RequestID
	decision.ApprovedBy, decision.RetryAfter = outcome.ApprovedBy, outcome.RetryAfter
	return decision
}

func (p *passage) run(ctx context.Context) (state.Outcome, error) {
	p.rejudge()
	approver := p.call.Approver
	if approver == nil {
		approver = p.guard.options.Approver
	}
	if approver == nil || p.guard.central != nil { // on a server, only its own approvers answer
		return p.fileRequest(ctx)
	}
	outcome, err := p.ledger.Admit(ctx, p.admission(state.AskReturn))
	if err != nil || outcome.Verdict != Ask {
		return outcome, err
	}
	answer, by, err := approver(ctx, p.question(withOutcome(decisionOf(p.judgement), outcome), outcome.Grantable))
	switch {
	case errors.Is(err, ErrNobody):
		return p.fileRequest(ctx)
	case errors.Is(err, ErrLeftToHost):
		return p.ledger.Admit(ctx, p.admission(state.AskHost))
	case err != nil || ctx.Err() != nil:
		p.judgement.Overrule(Deny, ruleUnanswered, "Nobody approved the call: "+cmp.Or(err, ctx.Err()).Error()+".", nil)
		return p.ledger.Admit(context.WithoutCancel(ctx), p.admission(state.AskFile))
	}
	if answer != Once && answer != Always {
		answer = Decline
	}
	shown := p.judgement
	if p.rejudge(); p.judgement.Verdict == Ask && (p.judgement.Rule != shown.Rule || !slices.Equal(p.judgement.Operations, shown.Operations)) {
		p.judgement.Overrule(Deny, ruleChanged, "What the call would do changed while the person was deciding. Make it again.", nil)
	}
	admission := p.admission(state.AskFile)
	admission.Answer, admission.AnsweredBy = answer, cmp.Or(by, "approver")
	if answer == Decline && admission.Verdict == Allow {
		admission.Verdict = Ask // a no stands, even if the policy has been loosened since
	}
	return p.ledger.Admit(ctx, admission)
}

// rejudge judges the call as the policy and the files stand now. An error becomes a denial, so that it is recorded.
func (p *passage) rejudge() {
	var err error
	p.activePolicy = p.guard.current.Load()
	if p.judgement, err = p.judge(p.activePolicy); err != nil {
		failed := failure(err)
		p.judgement.Overrule(failed.Verdict, failed.Rule, failed.Reason, nil)
	}
}

// fileRequest admits a call that nobody can be asked about on the spot.
func (p *passage) fileRequest(ctx context.Context) (state.Outcome, error) {
	outcome, err := p.ledger.Admit(ctx, p.admission(state.AskFile))
	if err != nil || outcome.Verdict != Ask || p.call.Wait <= 0 {
		return outcome, err
	}
	waiting, stop := context.WithTimeout(ctx, p.call.Wait)
	defer stop()
	request, err := p.ledger.Wait(waiting, outcome.RequestID)
	if waiting.Err() != nil || err == nil && request.Status == approval.Expired {
		return outcome, nil
	} else if err != nil {
		return outcome, err
	}
	p.rejudge()
	return p.ledger.Admit(ctx, p.admission(state.AskFile))
}

// Refuse records a call as denied for a cause that only its way in can see.
func (g *Guard) Refuse(ctx context.Context, call Call, rule, reason string) Decision {
	return g.admit(ctx, call, func(*activePolicy) (policy.Judgement, error) {
		return policy.Judgement{Verdict: Deny, Rule: rule, Reason: reason}, nil
	})
}
