package engine

import (
	"slices"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
)

// admission is the call as the store may keep it.
func (p *passage) admission(mode state.AskMode) state.Admission {
	r, judgement := p.activePolicy, p.judgement
	v := p.veil(r.Policy().Redact.Audit)
	admission := state.Admission{
		Actor: r.actor(p.call.Caller), HostID: p.call.HostID, Tool: p.call.Tool, Folder: v.hide(p.call.Dir),
		Arguments: []byte(v.arguments), Operations: v.hideOperations(judgement.Operations),
		Verdict: judgement.Verdict, Rule: judgement.Rule, Reason: v.hide(judgement.Reason),
		Rate: judgement.Applied.Rate, OnAsk: mode,
	}
	if judgement.Verdict != Deny {
		// A model that repeats a call may reorder its keys.
		admission.Exact = slices.Concat(policy.Canonical(p.call.Arguments), []byte{0}, []byte(p.call.Dir))
	}
	if judgement.Verdict == Ask && mode == state.AskFile {
		shown := p.question(decisionOf(judgement), false)
		admission.Shown = &state.Shown{Arguments: []byte(shown.Arguments), Operations: shown.Operations, Reason: shown.Reason}
	}
	for _, op := range judgement.Operations {
		switch op.Verb {
		case operation.FileWrite, operation.FileDelete:
			admission.FileWrites++
		case operation.NetworkOutbound:
			admission.NetworkRequests++
		case operation.APIGet, operation.APIPost, operation.APIPut, operation.APIDelete:
			if op.Target == "" { // with a target it comes from a URL, whose connection is counted
				admission.NetworkRequests++
			}
		}
	}
	if judgement.Scope != nil {
		for _, key := range judgement.Scope.Keys {
			admission.Scopes = append(admission.Scopes, approval.Scope{Key: key, Description: v.hide(key)})
		}
	}
	if event, notable := eventOf(judgement); notable {
		event.Rule, event.Details = admission.Rule, admission.Reason
		admission.Events = []state.Event{event}
	}
	return admission
}

// question is the call as a person may see it.
func (p *passage) question(decision Decision, grantable bool) Question {
	v := p.veil(p.activePolicy.Policy().Redact.Approvers)
	question := Question{
		Agent: agentOf(p.call.Caller), Tool: p.call.Tool, Dir: p.call.Dir, Arguments: v.arguments,
		Operations: operation.Strings(v.hideOperations(decision.Operations)), Rule: decision.Rule, Reason: v.hide(decision.Reason),
	}
	if grantable {
		question.Always = v.hide(p.judgement.Scope.Text)
	}
	return question
}
