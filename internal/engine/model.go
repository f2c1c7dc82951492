package engine

import (
	"context"
	"time"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/quota"
)

type (
	// A Model is an entry of the policy's `models`.
	Model = policy.Model
	// Tokens counts what a model call uses.
	Tokens = quota.Tokens
)

// ReserveModel sets quota aside for one call of a model, or gives a [*Refusal]. Call settle once,
// with what was really used, or with nil if the model did no work.
func (g *Guard) ReserveModel(ctx context.Context, caller Caller, model Model, estimate Tokens) (settle func(used *Tokens) error, err error) {
	store, err := g.Store()
	if err != nil {
		return nil, &Refusal{failure(err)}
	}
	reservation, err := store.Reserve(ctx, state.ModelCall{
		Actor: g.refreshed(ctx).actor(caller), Model: model.Name, Price: model.Price, Local: model.Loopback(), Estimate: estimate,
	})
	if err != nil {
		return nil, &Refusal{failure(err)}
	}
	if decision := withOutcome(Decision{}, reservation.Outcome); !decision.Allowed() {
		return nil, &Refusal{decision}
	}
	started := time.Now()
	return func(used *Tokens) error {
		settlement := state.Settlement{Status: state.StatusError, Duration: time.Since(started)}
		if used != nil {
			settlement.Status, settlement.Tokens = state.StatusOK, *used
		}
		return store.Settle(ctx, reservation, settlement)
	}, nil
}
