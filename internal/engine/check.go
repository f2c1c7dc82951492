package engine

import (
	"context"
	"slices"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/engine/infer"
	"github.com/trilock-project/trilock/internal/policy"
)

// Check judges a call by the policy and by its conversation so far. It asks nobody, records
// nothing, and applies no approvals, rates or quotas.
func (g *Guard) Check(ctx context.Context, call Call) (decision Decision) {
	defer denyOnPanic(&decision)
	judgement, err := g.judge(ctx, g.current.Load(), call)
	if err != nil {
		return failure(err)
	}
	return decisionOf(judgement)
}

func (g *Guard) judge(ctx context.Context, r *activePolicy, call Call) (policy.Judgement, error) {
	caller := r.actor(call.Caller)
	request := policy.Request{
		Tool: call.Tool, Agent: caller.Agent, Role: caller.Role, Dir: call.Dir,
		JSON: call.Arguments, Declared: call.Declared, Implied: slices.Clip(call.Implied),
	}
	if (call.Infer || undeclared(r.Policy(), call)) && len(call.Arguments) <= analyze.MaxSize {
		infer.Complete(&request, r.Policy())
	}
	judgement := r.Judge.Judge(request)
	if judgement.Verdict != Deny {
		if err := g.judgeFlow(ctx, r.Policy().Injection, call.Caller, &judgement); err != nil {
			return judgement, err
		}
	}
	return judgement, ctx.Err()
}

func undeclared(p *Policy, call Call) bool {
	if call.Declared != nil {
		return false
	}
	listed, _ := p.Tool(call.Tool, nil)
	return len(listed.Arguments) == 0 && listed.Does == nil
}

func decisionOf(judgement policy.Judgement) Decision {
	decision := Decision{
		Verdict: judgement.Verdict, Rule: judgement.Rule, Reason: judgement.Reason,
		Operations: judgement.Operations, Fix: judgement.Fix.YAML(),
	}
	if decision.Operations == nil {
		decision.Operations = []Operation{}
	}
	return decision
}
