package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
)

const noPrice = "The model %s has no price, so the quota total_cost_usd_per_day can't be kept. " +
	"Add this line to its entry under models, with its prices in USD per million tokens: " +
	"price: {input: 3.00, output: 15.00} (and model: ID, if the entry's name is not the provider's id)"

// Reserve holds quota for a model call. A refusal is a verdict of deny, not an error.
func (s *Store) Reserve(ctx context.Context, m ModelCall) (Reservation, error) {
	record, limits := m.record(audit.KindModel), m.settings().Quotas
	record.Call, record.Model = s.callID(m.Actor, ""), m.Model
	// With no estimate, a call still needs some room.
	estimate := m.Estimate
	if estimate.Total() == 0 {
		estimate.Input = 1
	}
	return change(ctx, s, m.accounts(), func(b *batch) (Reservation, error) {
		r, account := Reservation{call: m}, b.seen(m.Actor)
		demands := account.Ledger.Demands(limits, m.amounts(estimate))
		var events []Event
		if m.Price == nil && !m.Local && limits.TotalCostUSDPerDay != nil {
			r.Outcome = Outcome{Verdict: Deny, Rule: RuleNoPrice, Reason: fmt.Sprintf(noPrice, m.Model)}
		} else if refusal, paused := b.paused(record.Agent); paused {
			r.Outcome = refusal
		} else if refusal := demands.Check(b.now); refusal != nil {
			r.Outcome, events = b.limited(account, refusal, nil)
		} else {
			r.Verdict, r.settled = Allow, new(atomic.Bool)
			demands.Hold(b.now, record.Call)
		}
		r.CallID = record.Call
		b.events(m.Actor, b.log.Append(r.fill(record)), events...)
		return r, nil
	})
}

func (m ModelCall) amounts(tokens quota.Tokens) quota.Amounts {
	return quota.Amounts{quota.LLMCalls: 1, quota.TokenCount: tokens.Total(), quota.Cost: int64(m.Price.Cost(tokens))}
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
	err := s.write(context.WithoutCancel(ctx), r.call.accounts(), func(b *batch) error {
		ledger := &b.seen(r.call.Actor).Ledger
		ledger.Release(r.CallID)
		if record.Status == StatusOK || used.Tokens.Total() > 0 {
			ledger.Demands(r.call.settings().Quotas, r.call.amounts(used.Tokens)).Charge(b.now)
		}
		b.log.Append(record)
		return nil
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
			var a account
			tx.Fail(a.read(row.Bytes(1)))
			if a.SeenAt > 0 {
				usage = append(usage, Usage{row.Text(0), time.UnixMilli(a.SeenAt).UTC(), a.Ledger.Gauges(s.now())})
			}
		}
		return usage, nil
	})
}
