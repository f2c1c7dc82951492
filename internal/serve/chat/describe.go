package chat

import (
	"fmt"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
)

// Call describes a call in one line that is safe to print.
func Call(guard *trilock.Guard, call trilock.Call) string {
	return show(guard, call.Tool+" "+string(call.Arguments))
}

// Verdict describes a decision in one line that is safe to print.
func Verdict(guard *trilock.Guard, decision trilock.Decision) string {
	switch {
	case decision.Allowed() && decision.ApprovedBy != "":
		return "ALLOW approved by " + terminal.Safe(decision.ApprovedBy)
	case decision.Allowed():
		return "ALLOW without asking"
	case decision.Verdict == trilock.Deny:
		return show(guard, fmt.Sprintf("DENY  %s [%s]", decision.Reason, decision.Rule))
	case decision.RequestID != "":
		return show(guard, fmt.Sprintf("ASK   %s [%s] Answer with: trilock approve %s", decision.Reason, decision.Rule, decision.RequestID))
	}
	return show(guard, fmt.Sprintf("ASK   %s [%s]", decision.Reason, decision.Rule))
}

// show hides what the policy hides from approvers.
func show(guard *trilock.Guard, text string) string {
	hidden, _ := guard.Redact(text, trilock.Class((*engine.Guard)(guard).Policy().Redact.Approvers))
	return terminal.Safe(hidden)
}
