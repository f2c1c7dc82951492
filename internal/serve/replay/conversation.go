package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/jsonl"
)

// Answer replays the lines of in, and answers each with one JSON object.
func Answer(ctx context.Context, guard *engine.Guard, in io.Reader, out io.Writer) error {
	return jsonl.Answer(in, out, func(line Line) (any, error) {
		decision, err := step(ctx, guard, line)
		if decision == nil {
			return struct{}{}, err
		}
		return decision, err
	})
}

// Show replays the lines of in, and writes a row for each decision. It stops at a bad line.
func Show(ctx context.Context, guard *engine.Guard, in io.Reader, out io.Writer) error {
	return jsonl.Each(in, func(number int, line Line, err error) error {
		var decision *engine.Decision
		if err == nil {
			decision, err = step(ctx, guard, line)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		} else if decision == nil {
			return nil
		}
		row := fmt.Sprintf("%4d  %-5s  %s", number, decision.Verdict, cmp.Or(line.Tool, "(user)"))
		if !decision.Allowed() {
			row += fmt.Sprintf("  [%s] %s", decision.Rule, decision.Reason)
		}
		_, err = fmt.Fprintln(out, terminal.Safe(row))
		return err
	}, nil)
}

// step takes a line into its session. For a call it returns the decision, and then takes in the
// result whatever the verdict; for a user's message it returns nil.
func step(ctx context.Context, guard *engine.Guard, line Line) (*engine.Decision, error) {
	caller := engine.Caller{Agent: line.Agent, Role: line.Role, Session: line.Session}
	if line.User != nil && line.Tool == "" {
		_, err := guard.UserInput(ctx, caller, *line.User)
		if refusal := (*engine.Refusal)(nil); errors.As(err, &refusal) {
			return &refusal.Decision, nil
		}
		return nil, err
	}
	if line.Tool == "" {
		return nil, errors.New("a line needs `user` or `tool`")
	}
	call, err := line.Call()
	if err = cmp.Or(err, line.misnamed("result", line.Result)); err != nil {
		return nil, err
	}
	call.Caller = caller
	decision := guard.Check(ctx, call)
	_, err = guard.Inspect(ctx, engine.Result{Call: call, Parts: engine.Text(textOf(line.Result)), Operations: decision.Operations})
	return &decision, err
}
