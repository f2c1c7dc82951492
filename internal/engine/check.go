package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/engine/infer"
	"github.com/trilock-project/trilock/internal/policy"
)

// Check judges a call by the policy and by its conversation so far. It asks nobody, records
// nothing, and applies no approvals, rates or quotas.
func (g *Guard) Check(ctx context.Context, call Call) (decision Decision) {
	defer denyOnPanic(&decision)
	if restored := g.restored(call); restored != nil {
		call.Arguments = restored
	}
	judgement, err := g.judge(ctx, g.refreshed(ctx), call)
	if err != nil {
		return failure(err)
	}
	return decisionOf(judgement)
}

// request is the call as the judge sees it, with the kinds of arguments that nobody has declared inferred.
func (g *Guard) request(active *activePolicy, call Call) policy.Request {
	caller := active.actor(call.Caller)
	request := policy.Request{
		Tool: call.Tool, Agent: caller.Agent, Role: caller.Role, User: caller.User, Dir: call.Dir,
		JSON: call.Arguments, Declared: g.declaration(call), Implied: slices.Clip(call.Implied),
	}
	if !call.Infer && request.Declared != nil || len(call.Arguments) > analyze.MaxSize {
		return request
	}
	infer.Complete(&request, active.Policy())
	if listed, _ := active.Policy().Tool(call.Tool, nil); !call.Infer && len(listed.Arguments) > 0 {
		// Only the policy knows this tool, so its arguments stay required, and its word on what the tool does stands.
		maps.Copy(request.Declared.Arguments, listed.Arguments)
		request.Declared.Does = nil
	}
	return request
}

func (g *Guard) declaration(call Call) *Tool { return cmp.Or(call.Declared, g.tools[call.Tool]) }

func (g *Guard) judge(ctx context.Context, active *activePolicy, call Call) (policy.Judgement, error) {
	request := g.request(active, call)
	request.Session, request.Undo = sessionView{ctx, g, call.Caller}, g.judgedAsSaved(active)
	judgement := active.Judge.Judge(request)
	if judgement.Verdict != Deny {
		if err := g.judgeFlow(ctx, active.Policy().Injection, call.Caller, &judgement); err != nil {
			return judgement, err
		}
	}
	return judgement, ctx.Err()
}

func decisionOf(judgement policy.Judgement) Decision {
	decision := Decision{
		Verdict: judgement.Verdict, Would: judgement.Would, Rule: judgement.Rule, Reason: judgement.Reason,
		Operations: judgement.Operations, Fix: judgement.Fix.YAML(),
	}
	if decision.Operations == nil {
		decision.Operations = []Operation{}
	}
	return decision
}
