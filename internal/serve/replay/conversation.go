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
	player := player{guard, map[[2]string][]string{}}
	return jsonl.Answer(in, out, func(line Line) (any, error) {
		decision, err := player.step(ctx, line)
		if decision == nil {
			return struct{}{}, err
		}
		return decision, err
	})
}

// Show replays the lines of in, and writes a row for each decision. It stops at a bad line.
func Show(ctx context.Context, guard *engine.Guard, in io.Reader, out io.Writer) error {
	player := player{guard, map[[2]string][]string{}}
	return jsonl.Each(in, func(number int, line Line, err error) error {
		var decision *engine.Decision
		if err == nil {
			decision, err = player.step(ctx, line)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		} else if decision == nil {
			return nil
		}
		row := fmt.Sprintf("%4d  %-5s  %s", number, decision.Verdict, cmp.Or(line.Tool, "(user)"))
		if !decision.Allowed() || decision.Would != "" {
			row += fmt.Sprintf("%s  [%s] %s", observed(decision.Would), decision.Rule, decision.Reason)
		}
		_, err = fmt.Fprintln(out, terminal.Safe(row))
		return err
	}, nil)
}

// A player takes lines into their sessions.
type player struct {
	guard *engine.Guard
	// unclaimed has, by agent and session, the messages that named no end user. They are also those of the next call's.
	unclaimed map[[2]string][]string
}

// step returns the decision on a call, and then takes in its result whatever the verdict. For a
// message that isn't refused it returns nil.
func (p player) step(ctx context.Context, line Line) (*engine.Decision, error) {
	if line.Tool == "" {
		return p.message(ctx, line)
	}
	call, err := line.Call()
	if err = cmp.Or(err, line.misnamed("result", line.Result)); err != nil {
		return nil, err
	}
	call.Session = line.Session
	session := [2]string{line.Agent, line.Session}
	for i := 0; call.User != nil && i < len(p.unclaimed[session]); i++ {
		if _, err := p.say(ctx, call.Caller, p.unclaimed[session][i]); err != nil {
			return nil, err
		}
	}
	delete(p.unclaimed, session)
	decision := p.guard.Check(ctx, call)
	_, err = p.guard.Inspect(ctx, engine.Result{Call: call, Parts: engine.Text(textOf(line.Result)), Operations: decision.Operations})
	return &decision, err
}

func (p player) message(ctx context.Context, line Line) (_ *engine.Decision, err error) {
	caller := engine.Caller{Agent: line.Agent, Role: line.Role, Session: line.Session}
	switch {
	case line.Message != nil:
		caller.User, err = line.user()
	case len(line.User) > 0 && line.User[0] == '"':
		line.Message = new(textOf(line.User))
	default:
		err = errors.New("a line needs `user` or `tool`, or a `message`")
	}
	if err != nil {
		return nil, err
	}
	if session := [2]string{line.Agent, line.Session}; caller.User == nil {
		p.unclaimed[session] = append(p.unclaimed[session], *line.Message)
	}
	return p.say(ctx, caller, *line.Message)
}

func (p player) say(ctx context.Context, caller engine.Caller, text string) (*engine.Decision, error) {
	_, err := p.guard.UserInput(ctx, caller, text)
	if refusal, refused := errors.AsType[*engine.Refusal](err); refused {
		return &refusal.Decision, nil
	}
	return nil, err
}
