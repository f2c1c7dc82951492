package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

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

// request is the call as the judge sees it.
func (r *activePolicy) request(call Call) policy.Request {
	who := r.actor(call.Caller)
	return policy.Request{
		Tool: call.Tool, Agent: who.Agent, Role: who.Role, User: who.User, Dir: call.Dir, JSON: call.Arguments,
	}
}

// request adds what the tool declares, and infers the kinds of the arguments that nobody has declared.
func (g *Guard) request(active *activePolicy, call Call) policy.Request {
	request := active.request(call)
	request.Declared, request.Implied = g.declaration(call), slices.Clip(call.Implied)
	if !call.Infer && request.Declared != nil || len(call.Arguments) > analyze.MaxSize {
		return request
	}
	listed, _ := active.Policy().Tool(call.Tool, nil)
	// Under `unlisted_tools: auto`, a tool's name may still call for a stricter level.
	onlyPolicyKnows := !call.Infer && active.Policy().UnlistedTools != policy.Auto
	if onlyPolicyKnows && leavesNothingToInfer(listed, call.Arguments) {
		return request
	}
	infer.Complete(&request, active.Policy())
	if !call.Infer && len(listed.Arguments) > 0 {
		// Only the policy knows this tool, so its arguments stay required, and its word on what the tool does stands.
		maps.Copy(request.Declared.Arguments, listed.Arguments)
		request.Declared.Does = nil
	}
	return request
}

// leavesNothingToInfer reports whether a policy's entry describes the tool, and each argument but for numbers and the like.
func leavesNothingToInfer(listed Tool, arguments []byte) bool {
	for key, value := range gjson.ParseBytes(arguments).ForEach {
		field := analyze.Field(key.Str)
		if value.IsArray() {
			field += "[]"
		}
		mayHoldText := value.Type == gjson.String || value.Type == gjson.JSON
		if mayHoldText && listed.Arguments[field] == "" && listed.Arguments[field+"?"] == "" {
			return false
		}
	}
	return listed.Does != nil || len(listed.Arguments) > 0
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

// Offers reports whether the call's tool belongs in its caller's list of tools. The arguments are not read.
func (g *Guard) Offers(ctx context.Context, call Call) bool {
	active := g.refreshed(ctx)
	request := active.request(call)
	request.Declared = g.declaration(call)
	return active.Offers(request)
}
