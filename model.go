package trilock

import (
	"context"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state/quota"
)

type (
	// A Model is an entry of the policy's `models`. Quotas need its Name and its Price; one with a loopback URL is free.
	Model = policy.Model
	// Retry is the policy's `retry` section.
	Retry = policy.Retry
	// A Price has the [Money] that a million Input, Output, CachedRead and CacheWrite tokens cost.
	Price = quota.Price
	// Money is an exact amount, of which [Dollar] is one USD.
	Money = quota.Money
	// Tokens counts a model call's Input, Output, CachedRead and CacheWrite tokens, which don't overlap.
	Tokens = quota.Tokens
	// An Estimate has the Tokens that a call may use. NoLimit says that the request doesn't limit its output.
	Estimate = quota.Estimate
	// A Reservation is quota that is set aside. Give the request its OutputLimit, if that is set. Call
	// Settle once: with what was really used, or with nil if the model did no work.
	Reservation = quota.Reservation
)

// Dollar is one USD.
const Dollar = quota.Dollar

// Models returns the policy's `models` and `retry` sections.
func (g *Guard) Models() ([]Model, Retry) {
	p := g.inner().Policy()
	return p.Models, p.Retry
}

// ReserveModel sets quota aside for one call of a model, or gives a [*Refusal].
func (g *Guard) ReserveModel(ctx context.Context, caller Caller, model Model, estimate Estimate) (Reservation, error) {
	reservation, err := g.inner().ReserveModel(ctx, caller, model, estimate)
	return reservation, public(err)
}
