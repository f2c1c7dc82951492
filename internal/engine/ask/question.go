// Package ask puts a question about a call to the person at the terminal.
package ask

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/state/approval"
)

// A Question asks a person about one call. Secrets in its text are already hidden.
type Question struct {
	Agent, Tool string
	// Dir is the folder that the call runs in, if it names one.
	Dir string
	// Arguments is the whole of the call's JSON.
	Arguments  string
	Operations []string
	// Rule and Reason say why the guard asks.
	Rule, Reason string
	// Always is what that answer would allow from now on. It is empty where the answer isn't offered.
	Always string
}

// String describes the call in lines that are safe to print.
func (q Question) String() string {
	var out strings.Builder
	row := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				fmt.Fprintf(&out, "  %-10s %s\n", label, terminal.Safe(line))
				label = ""
			}
		}
	}
	arguments := jsontext.Value(q.Arguments)
	_ = arguments.Indent(jsontext.WithIndent("  ")) // what isn't JSON is shown as it is
	fmt.Fprintf(&out, "%s wants to call %s\n", terminal.Safe(q.Agent), terminal.Safe(q.Tool))
	row("arguments", strings.Split(string(arguments), "\n")...)
	row("in", q.Dir)
	row("does", q.Operations...)
	row("why", q.Reason+" ["+q.Rule+"]")
	row("always", q.Always)
	return out.String()
}

// Ask puts the question to the person at the terminal. Enter alone, or an unknown answer, denies.
func (q Question) Ask(ctx context.Context, timeout time.Duration) (approval.Answer, error) {
	choices := "[o]nce, [D]eny"
	if q.Always != "" {
		choices = "[o]nce, [a]lways, [D]eny"
	}
	line, err := prompt(ctx, fmt.Sprintf("\n%sAllow? %s: ", q, choices), timeout)
	switch strings.ToLower(line) {
	case "o", "once", "y", "yes", "是", "允许":
		return approval.Once, err
	case "a", "always", "总是":
		if q.Always != "" {
			return approval.Always, err
		}
	}
	return approval.Deny, err
}
