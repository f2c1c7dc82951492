package engine

import (
	"slices"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// admission is the call as the store may keep it.
func (p *pendingCall) admission(mode state.AskMode) state.Admission {
	r, judgement := p.active, p.judgement
	m := p.masker(r.Policy().Redact.Audit)
	admission := state.Admission{
		Actor: r.actor(p.call.Caller), HostID: p.call.HostID, Tool: p.call.Tool, Folder: m.hide(p.call.Dir),
		Arguments: []byte(m.arguments), Operations: m.hideOperations(judgement.Operations),
		Verdict: judgement.Verdict, Rule: judgement.Rule, Reason: m.hide(judgement.Reason),
		Fix: m.hide(judgement.Fix.YAML()), Hidden: m.digests, Would: judgement.Would, Basis: m.hideBasis(judgement.Basis),
		Rate: judgement.Applied.Rate, OnAsk: mode, ReadsOnly: readsOnly(judgement.Operations),
		Tallies: judgement.Tallies, Approvers: judgement.Approvers, Held: p.held, Resumes: p.resumes,
		Unmonitored: p.unmonitored,
	}
	if judgement.Verdict != Deny {
		// A model that repeats a call may reorder its keys.
		admission.Exact = slices.Concat(policy.Canonical(p.call.Arguments), []byte{0}, []byte(p.call.Dir))
	}
	limitMayAsk := slices.ContainsFunc(judgement.Tallies, func(t quota.Tally) bool { return t.Asks })
	if (judgement.Verdict == Ask || limitMayAsk) && mode == state.AskFile {
		shown := p.question(decisionOf(judgement), false)
		admission.Shown = &state.Shown{Arguments: []byte(shown.Arguments), Operations: shown.Operations, Reason: shown.Reason}
	}
	use := quota.UseOf(judgement.Operations)
	admission.FileWrites, admission.NetworkRequests = use.FileWrites, use.NetworkRequests
	if judgement.Scope != nil && judgement.Verdict == Ask {
		shown := p.masker(r.Policy().Redact.Approvers)
		for _, key := range judgement.Scope.Keys {
			scope := approval.Scope{Key: key, Description: shown.hide(key), Logged: m.hide(key)}
			admission.Scopes = append(admission.Scopes, scope)
		}
	}
	if event, notable := eventOf(judgement); notable {
		event.Rule, event.Details = admission.Rule, admission.Reason
		admission.Events = []state.Event{event}
	}
	return admission
}

// readsOnly reports whether a call is known to change nothing.
func readsOnly(ops []Operation) bool {
	gets := operation.Any(ops, operation.APIGet)
	changes := func(op Operation) bool {
		runsKnownProgram := op.Verb == operation.ShellExecute && op.Target != ""
		return !op.Verb.OnlyReads() && !runsKnownProgram && (op.Verb != operation.NetworkOutbound || !gets)
	}
	return len(ops) > 0 && operation.Complete(ops) && !slices.ContainsFunc(ops, changes)
}

// question is the call as a person may see it.
func (p *pendingCall) question(decision Decision, grantable bool) Question {
	m := p.masker(p.active.Policy().Redact.Approvers)
	question := Question{
		Agent: agentOf(p.call.Caller), Tool: p.call.Tool, Dir: p.call.Dir, Arguments: m.arguments,
		Operations: operation.Strings(m.hideOperations(decision.Operations)), Rule: decision.Rule, Reason: m.hide(decision.Reason),
	}
	if grantable {
		question.Always = m.hide(p.judgement.Scope.Text)
	}
	return question
}
