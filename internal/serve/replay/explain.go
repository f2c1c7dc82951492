package replay

import (
	"fmt"
	"strings"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
)

// Explain describes a decision to a person, in lines that are safe to print.
func Explain(decision engine.Decision, policy *engine.Policy) string {
	var out strings.Builder
	verdict := strings.ToUpper(string(decision.Verdict))
	if decision.Would != "" {
		verdict += ", but only because of observe mode: it would " + strings.ToUpper(string(decision.Would))
	}
	fmt.Fprintf(&out, "%s  [%s]\n%s\n", verdict, terminal.Safe(decision.Rule), terminal.Safe(decision.Reason))
	if len(decision.Operations) > 0 {
		out.WriteString("\nOperations:\n")
	}
	for _, op := range decision.Operations {
		fmt.Fprintf(&out, "  %s\n", terminal.Safe(op.String()))
	}
	if decision.Fix == "" {
		return out.String()
	}
	fmt.Fprintf(&out, "\nTo allow it, merge this into %s:\n", terminal.Safe(policy.Editable()))
	for line := range strings.Lines(decision.Fix) {
		fmt.Fprintf(&out, "  %s", terminal.SafeLines(line))
	}
	return out.String()
}
