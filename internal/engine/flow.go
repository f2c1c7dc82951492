package engine

import (
	"context"
	"slices"

	"github.com/trilock-project/trilock/internal/content/flow"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
)

// judgeFlow tightens a judgement by what the conversation has held.
func (g *Guard) judgeFlow(ctx context.Context, config policy.Injection, caller Caller, judgement *policy.Judgement) error {
	ops := judgement.Operations
	outward := config.DataFlow != Allow && flow.ActsOutward(ops)
	changes := config.FlaggedInput != Allow && hasSideEffects(judgement)
	if !outward && !changes {
		return nil
	}
	logs := []state.SessionLog{fromUser}
	if outward {
		logs = append(logs, fromOutside)
	}
	return g.recall(ctx, caller, func(session *flow.Session) {
		// Opening a link exactly as it was given carries nothing out.
		isOther := func(link string) bool { return !session.LinkGiven(link) }
		if outward {
			judgement.Know(ruleDataFlow, false)
		}
		if changes {
			judgement.Know(ruleFlaggedInput, session.UserFlagged())
		}
		if outward && (len(judgement.Links) == 0 || slices.ContainsFunc(judgement.Links, isOther)) {
			if reason, tainted := session.Check(judgement.Arguments, ops); tainted {
				note := "Name the value in your own message, or mark the tool that it came from as `trusted: true`."
				judgement.Know(ruleDataFlow, true)
				judgement.Object(config.DataFlow, ruleDataFlow, "The call may follow outside text: "+reason+".",
					&policy.Fix{Notes: []string{note}})
				return
			}
		}
		if changes && session.UserFlagged() {
			judgement.Object(Ask, ruleFlaggedInput, "The user's last message looks like a prompt injection, and the call has side effects.",
				policy.SetKey("allow", "injection", "flagged_input"))
		}
	}, logs...)
}

// hasSideEffects assumes them of a tool of which nothing is known.
func hasSideEffects(judgement *policy.Judgement) bool {
	return len(judgement.Operations) == 0 && judgement.Applied.Does == nil ||
		slices.ContainsFunc(judgement.Operations, func(op Operation) bool { return !op.Verb.OnlyReads() && op.Verb != operation.NetworkOutbound })
}

// Rules that follow from the conversation rather than from the call.
const (
	ruleDataFlow     = "data-flow"
	ruleFlaggedInput = "flagged-input"
)
