package engine

import (
	"context"
	"errors"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
)

// A ledger is where calls are recorded, approved and counted: the store, or a server in front of one.
type ledger interface {
	Admit(context.Context, state.Admission) (state.Outcome, error)
	Wait(ctx context.Context, requestID string) (approval.Request, error)
	Finish(context.Context, state.Result) error
	Event(context.Context, state.Actor, ...state.Event) error
}

func (g *Guard) ledger() (ledger, error) {
	if g.closed.Load() {
		return nil, errClosed
	}
	if g.central != nil {
		return g.central, nil
	}
	return g.Store()
}

// Store returns the guard's audit log, approvals and quotas. A failure to open them isn't
// remembered, so the guard recovers when the disk does.
func (g *Guard) Store() (store *state.Store, err error) {
	if store = g.store.Load(); store != nil {
		return store, nil
	}
	g.opening.Lock()
	defer g.opening.Unlock()
	if store = g.store.Load(); store != nil {
		return store, nil
	}
	if g.closed.Load() {
		return nil, errClosed
	}
	if g.options.Store == InMemory {
		store, err = state.OpenMemory()
	} else {
		store, err = state.Open(g.options.Store)
	}
	if err == nil {
		g.store.Store(store)
	}
	return store, err
}

var errClosed = errors.New("the guard is closed")

// Close releases the store. No call is admitted after it.
func (g *Guard) Close() error {
	g.opening.Lock()
	defer g.opening.Unlock()
	g.closed.Store(true)
	store := g.store.Load()
	if store == nil {
		return nil
	}
	if g.options.AlertCourier != "" {
		store.DetachAlerts(g.options.AlertCourier)
	}
	return store.Close()
}
