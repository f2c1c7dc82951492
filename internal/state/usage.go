package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
)

// Reserve holds quota for a model call. A refusal is a verdict of deny, not an error.
func (s *Store) Reserve(ctx context.Context, m ModelCall) (Reservation, error) {
	record, limits := m.record(audit.KindModel), m.settings().Quotas
	record.Call, record.Model = s.callID(m.Actor, ""), m.Model
	// With no estimate, a call still needs some room.
	estimate := m.Estimate
	if estimate.Total() == 0 {
		estimate.Input = 1
	}
	want := m.amounts(estimate)
	return writeFor(ctx, s, m.Actor, func(b *batch, agent *agent) (Reservation, error) {
		r := Reservation{call: m}
		agent.ledger.Note(limits)
		var events []Event
		if m.Price == nil && !m.Local && limits.TotalCostUSDPerDay != nil {
			r.Outcome = Outcome{Verdict: Deny, Rule: RuleNoPrice, Reason: fmt.Sprintf("The model %s has no price, so the quota total_cost_usd_per_day can't be kept. "+
				"Add this line to its entry under models, with its prices in USD per million tokens: price: {input: 3.00, output: 15.00} "+
				"(and model: ID, if the entry's name is not the provider's id)", record.Model)}
		} else {
			r.Outcome, events = b.check(agent, limits, want)
		}
		if r.CallID = record.Call; r.Verdict == Allow {
			r.hold, r.settled = rand.Int64(), new(atomic.Bool)
			agent.ledger.Hold(b.now, r.hold, want)
		}
		agent.touch(b.now)
		b.events(m.Actor, b.log.Append(r.fill(record)), events...)
		return r, nil
	})
}

func (m ModelCall) amounts(tokens quota.Tokens) quota.Amounts {
	return quota.Amounts{quota.LLMCalls: 1, quota.TokenCount: tokens.Total(), quota.Cost: int64(m.Price.Cost(tokens))}
}

func (b *batch) check(agent *agent, limits quota.Limits, want quota.Amounts) (Outcome, []Event) {
	if refusal, paused := b.paused(agent); paused {
		return refusal, nil
	}
	if refusal := agent.ledger.Check(b.now, limits, want); refusal != nil {
		return b.limited(agent, refusal, nil)
	}
	return Outcome{Verdict: Allow}, nil
}

// Settle replaces a reservation by real use, even if ctx is cancelled. Settling twice counts once.
func (s *Store) Settle(ctx context.Context, r Reservation, used Settlement) error {
	if r.settled == nil {
		return errors.New("a refused model call has nothing to settle")
	}
	if r.settled.Swap(true) {
		return nil
	}
	record := r.call.record(audit.KindResult)
	record.Call, record.Model, record.Status, record.DurationMS = r.CallID, r.call.Model, cmp.Or(used.Status, StatusOK), milliseconds(used.Duration)
	record.Tokens, record.Cost = used.Tokens, min(r.call.Price.Cost(used.Tokens), quota.MaxMoney)
	_, err := writeFor(context.WithoutCancel(ctx), s, r.call.Actor, func(b *batch, agent *agent) (any, error) {
		agent.ledger.Release(r.hold)
		if record.Status == StatusOK || used.Tokens.Total() > 0 {
			agent.ledger.Charge(b.now, r.call.amounts(used.Tokens))
		}
		agent.touch(b.now)
		b.log.Append(record)
		return nil, nil
	})
	r.settled.Store(err == nil)
	return err
}

// Usage is one agent's use of its quotas.
type Usage struct {
	Agent  string        `json:"agent"`
	Seen   time.Time     `json:"seen"`
	Gauges []quota.Gauge `json:"gauges"`
}

// Usage reads the meters of one agent, or of all for "", against the limits of each one's last call.
func (s *Store) Usage(ctx context.Context, name string) ([]Usage, error) {
	return read(ctx, s, func(tx store.Tx) (usage []Usage, err error) {
		for row := range tx.Query("SELECT name, counters FROM agents WHERE $1 = '' OR name = $1 ORDER BY name", store.Name(name)) {
			var a agent
			if tx.Fail(store.Unpack(row.Bytes(1), a.code)); a.seenAt > 0 {
				usage = append(usage, Usage{row.Text(0), time.UnixMilli(a.seenAt).UTC(), a.ledger.Gauges(s.now())})
			}
		}
		return usage, nil
	})
}
