package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Run takes a call the whole way: [Guard.Admit], the tool, [Guard.Inspect]. The tool gets the very
// bytes that were judged. Its result, or its error's text, comes back redacted and marked as
// outside content. A call that wasn't allowed gives a [*Refusal].
func (g *Guard) Run(ctx context.Context, call Call, tool func(context.Context, json.RawMessage) (string, error)) (string, Decision, error) {
	if call.Arguments = append(json.RawMessage(nil), call.Arguments...); len(call.Arguments) == 0 {
		call.Arguments = json.RawMessage("{}")
	}
	decision := g.Admit(ctx, call)
	if !decision.Allowed() {
		return "", decision, &Refusal{decision}
	}
	if decision.Arguments != nil {
		call.Arguments = decision.Arguments
	}
	started := time.Now()
	text, failed := tool(ctx, call.Arguments)
	if failed != nil {
		text = failed.Error()
	}
	inspection, err := g.Inspect(context.WithoutCancel(ctx), Result{
		Call: call, Parts: Text(text), ID: decision.ID, Operations: decision.Operations,
		Failed: failed != nil, Duration: time.Since(started),
	})
	switch {
	case err != nil:
		return "", decision, fmt.Errorf("the tool ran, and its result is withheld: %w", err)
	case failed != nil:
		return "", decision, &toolError{inspection.ForModel(), failed}
	}
	return inspection.ForModel(), decision, nil
}

// A toolError is a tool's error with its text inspected.
type toolError struct {
	text  string
	cause error
}

func (e *toolError) Error() string { return e.text }
func (e *toolError) Unwrap() error { return e.cause }
