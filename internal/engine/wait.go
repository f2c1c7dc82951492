package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// Await reports whether a person answers a stored request within the given time.
func (g *Guard) Await(ctx context.Context, requestID string, wait time.Duration) (answered bool, err error) {
	ledger, err := g.ledger()
	if err != nil {
		return false, err
	}
	ctx, stop := context.WithTimeout(ctx, wait)
	defer stop()
	defer context.AfterFunc(g.stopping, stop)()
	request, err := ledger.Wait(ctx, requestID)
	if ctx.Err() != nil {
		return false, nil
	}
	return err == nil && request.Status != approval.Expired, err
}

// StopWaiting ends every wait for an answer, now and later. Those calls stay held. A server does this before it stops.
func (g *Guard) StopWaiting() { g.stopWaiting() }

// awaitAnswers waits for all the stored requests of a batch at once, and then decides again on the calls that got an answer.
func (g *Guard) awaitAnswers(ctx context.Context, batch []*pendingCall) {
	waiting := slices.DeleteFunc(slices.Clone(batch), func(p *pendingCall) bool {
		return p.decision.Verdict != Ask || p.decision.RequestID == "" || p.call.Wait <= 0
	})
	if len(waiting) == 0 {
		return
	}
	answered := make([]bool, len(waiting))
	var group sync.WaitGroup
	for i, p := range waiting {
		if g.options.OnWait != nil {
			g.options.OnWait(p.call, p.decision)
		}
		group.Go(func() {
			var err error
			if answered[i], err = g.Await(ctx, p.decision.RequestID, p.call.Wait); err != nil {
				p.decision = failure(err)
			}
		})
	}
	group.Wait()
	for _, p := range batch {
		if p.decision.Allowed() {
			p.withdrawIfPaused(ctx)
		}
	}
	for i, p := range waiting {
		if answered[i] {
			p.decide(ctx, p.file)
		}
	}
}

// withdrawIfPaused takes back a call that was allowed before a wait, during which the agent was paused.
func (p *pendingCall) withdrawIfPaused(ctx context.Context) {
	var pauses []state.Pause
	store, err := p.guard.Store()
	if err == nil {
		pauses, err = store.Pauses(ctx)
	}
	holds := func(pause state.Pause) bool { return pause.Holds(p.active.actor(p.call.Caller).Caller) }
	if err == nil && slices.ContainsFunc(pauses, holds) {
		d := &p.decision
		d.Verdict, d.Rule, d.Reason = Deny, state.RulePaused, "The agent was paused while the reply waited for an approval."
		event := Event{Type: audit.TypeSystem, Action: audit.ActionDeny, Rule: d.Rule, Details: d.Reason, Tool: p.call.Tool, CallID: d.ID}
		err = p.guard.Raise(ctx, p.call.Caller, event)
	}
	if err != nil {
		p.decision = failure(err)
	}
}
