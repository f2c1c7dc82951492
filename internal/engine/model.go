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
	// An Estimate is what a model call may use.
	Estimate = quota.Estimate
	// A Reservation is quota that is set aside for one model call.
	Reservation = quota.Reservation
)

// ReserveModel sets quota aside for one call of a model, or gives a [*Refusal].
func (g *Guard) ReserveModel(ctx context.Context, caller Caller, model Model, estimate Estimate) (Reservation, error) {
	store, err := g.Store()
	if err != nil {
		return Reservation{}, &Refusal{failure(err)}
	}
	reservation, err := store.Reserve(ctx, state.ModelCall{
		Actor: g.refreshed(ctx).actor(caller), Model: model.Name, Price: model.Price, Local: model.Loopback(),
		Estimate: estimate.Tokens, NoLimit: estimate.NoLimit,
	})
	if err != nil {
		return Reservation{}, &Refusal{failure(err)}
	}
	if decision := withOutcome(Decision{}, reservation.Outcome); !decision.Allowed() {
		return Reservation{}, &Refusal{decision}
	}
	started := time.Now()
	settle := func(used *Tokens) error {
		settlement := state.Settlement{Status: state.StatusError, Duration: time.Since(started)}
		if used != nil {
			settlement.Status, settlement.Tokens = state.StatusOK, *used
		}
		return store.Settle(ctx, reservation, settlement)
	}
	return Reservation{OutputLimit: reservation.OutputLimit, Settle: settle}, nil
}
