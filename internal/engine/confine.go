package engine

import (
	"context"
	"encoding/json"
	"time"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
)

// A Finish records how something that was allowed has ended.
type Finish func(failed bool, details string) error

// A Command is one that is about to run in a sandbox.
type Command struct {
	Caller
	// Line is the command as a shell would read it.
	Line, Dir string
	// Ephemeral says that the command's writes are thrown away, so nothing need be saved.
	Ephemeral bool
}

func (c Command) call() Call {
	arguments, _ := json.Marshal(map[string]string{"command": c.Line})
	return Call{Tool: "run", Arguments: arguments, Caller: c.Caller, Dir: c.Dir}
}

// AdmitCommand is [Guard.Admit] for a sandboxed command. [policy.Judge.Command] says how it differs.
func (g *Guard) AdmitCommand(ctx context.Context, command Command) (Decision, Finish) {
	call := command.call()
	judge := func(r *activePolicy) (policy.Judgement, error) { return r.Command(r.request(call)), nil }
	effects := func() []Operation {
		if command.Ephemeral {
			return nil
		}
		if ops := g.CommandOperations(command); len(ops) > 0 {
			return ops
		}
		return []Operation{{Verb: operation.ShellExecute, Opaque: true}}
	}
	return g.admitSandboxed(ctx, &pendingCall{guard: g, call: call, judge: judge, effects: effects})
}

// AdmitCode is [Guard.Admit] for code that is to run in a throw-away sandbox. It names the tool itself.
func (g *Guard) AdmitCode(ctx context.Context, call Call) (Decision, Finish) {
	call.Tool = "run_code"
	judge := func(r *activePolicy) (policy.Judgement, error) {
		request := r.request(call)
		request.Declared, request.IsCode = &Tool{Level: policy.Auto}, true
		return r.Judge.Judge(request), nil
	}
	return g.admitSandboxed(ctx, &pendingCall{guard: g, call: call, judge: judge})
}

// CommandOperations returns what a command's own words say that it does. It records nothing.
func (g *Guard) CommandOperations(command Command) []Operation {
	r := g.current.Load()
	return r.CommandOperations(r.request(command.call()))
}

// A Connection is one that a sandboxed command wants to make.
type Connection struct {
	Caller
	policy.Connection
}

// Connect is [Guard.Admit] for a connection.
func (g *Guard) Connect(ctx context.Context, c Connection) (Decision, Finish) {
	arguments, _ := json.Marshal(map[string]string{"host": c.Host})
	call := Call{Tool: "network", Arguments: arguments, Caller: c.Caller}
	judge := func(r *activePolicy) (policy.Judgement, error) {
		who := r.actor(c.Caller)
		return r.Connection(who.Agent, who.Role, c.Connection), nil
	}
	return g.admitSandboxed(ctx, &pendingCall{guard: g, call: call, judge: judge, unmonitored: true})
}

func (g *Guard) admitSandboxed(ctx context.Context, p *pendingCall) (Decision, Finish) {
	// The command has the terminal, so any question is stored.
	p.call.Approver = func(context.Context, Question) (Answer, string, error) { return Decline, "", ErrNobody }
	call, decision := p.call, g.admitAll(ctx, []*pendingCall{p})[0]
	started := time.Now()
	return decision, func(failed bool, details string) error {
		active := g.current.Load()
		result := Result{Call: call, ID: decision.ID, Failed: failed, Duration: time.Since(started)}
		changes := g.noteChanges(ctx, active, call, decision.ID)
		return g.recordEnding(context.WithoutCancel(ctx), active, result, changes, details)
	}
}

// Lifts reports whether a rule with `then: allow` and no tool lifts a built-in protection for
// the caller, such as file:read:secret for one file. A sandbox asks before it hides or locks one.
func (g *Guard) Lifts(caller Caller, protection Operation) bool {
	r := g.current.Load()
	who := r.actor(caller)
	return r.Lifts(who.Agent, who.Role, protection)
}

// Update brings the policy up to date, also where it is a server's. A sandbox that outlasts its
// commands calls it before each.
func (g *Guard) Update(ctx context.Context) error {
	if g.central != nil {
		return g.fetchPolicy(ctx)
	}
	g.refreshed(ctx)
	return nil
}
