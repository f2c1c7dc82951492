package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
)

// A Connection is one that a sandboxed command wants to make.
type Connection struct {
	Caller
	// Host may have a port.
	Host  string
	Reach policy.Reach
	// Wait is how long to wait for the approval of an unlisted host.
	Wait time.Duration
}

// Connect is [Guard.Admit] for a connection. If it is allowed, call done when it has closed.
func (g *Guard) Connect(ctx context.Context, c Connection) (decision Decision, done func(sent, received int64) error) {
	arguments, _ := json.Marshal(map[string]string{"host": c.Host})
	call := Call{Tool: "network", Arguments: arguments, Caller: c.Caller, Wait: c.Wait}
	call.Approver = func(context.Context, Question) (Answer, string, error) { return Decline, "", ErrNobody } // the command has the terminal
	decision = g.admit(ctx, call, func(r *activePolicy) (policy.Judgement, error) {
		caller := r.actor(c.Caller)
		return r.Connection(caller.Agent, caller.Role, c.Host, c.Reach), nil
	})
	started := time.Now()
	return decision, func(sent, received int64) error {
		ledger, err := g.ledger()
		if err != nil {
			return err
		}
		return ledger.Finish(context.WithoutCancel(ctx), state.Result{
			Actor: g.current.Load().actor(c.Caller), CallID: decision.ID, Tool: call.Tool, Status: state.StatusOK,
			Duration: time.Since(started), Details: fmt.Sprintf("%d bytes sent, %d received", sent, received),
		})
	}
}

// Lifts reports whether a rule with `then: allow` and no tool lifts a built-in protection for
// the caller, such as file:read:secret for one file. A sandbox asks before it hides or locks one.
func (g *Guard) Lifts(caller Caller, protection Operation) bool {
	r := g.current.Load()
	who := r.actor(caller)
	return r.Lifts(who.Agent, who.Role, protection)
}
