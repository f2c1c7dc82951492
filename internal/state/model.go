package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sort"
	"sync/atomic"
	"time"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/quota"
)

const (
	// leastOutput is the room that a request with no output limit needs to run at all.
	leastOutput = 4096
	// maxQueueTime is how long a model call waits for room that other calls have only set aside.
	maxQueueTime = 2 * time.Minute

	noPrice = "The model %s has no price, so the quota total_cost_usd_per_day can't be kept. " +
		"Add this line to its entry under models, with its prices in USD per million tokens: " +
		"price: {input: 3.00, output: 15.00} (and model: ID, if the entry's name is not the provider's id)"
)

// A ModelCall is a call to a model that is about to be made.
type ModelCall struct {
	Actor
	Model string
	// Price is nil for a model that has none. Under a cost quota such a model is refused, unless it is Local.
	Price *quota.Price
	// Local says that the model is on loopback, where it costs nothing unless it has a price.
	Local    bool
	Estimate quota.Tokens
	// NoLimit says that the request has no output limit, and that Estimate has the most that a model may write.
	NoLimit bool
}

// A Reservation holds quota for a model call, when its verdict is allow, until it is settled or expires.
type Reservation struct {
	Outcome
	// OutputLimit, if set, is all the output for which the quota has room. The request must be given that limit.
	OutputLimit int64

	call    ModelCall
	settled *atomic.Bool
}

// A Settlement is what a model call really used.
type Settlement struct {
	Tokens quota.Tokens
	// Status is [StatusOK] or a word for the failure. A failed call that used no tokens isn't counted.
	Status   string
	Duration time.Duration
}

var errHeldUp = errors.New("calls with no output limit hold the quota")

// Reserve holds quota for a model call. A refusal is a verdict of deny, not an error.
//
// Calls with no output limit set far more aside than they are likely to use, so a call for which they
// leave no room waits for them to end.
func (s *Store) Reserve(ctx context.Context, m ModelCall) (Reservation, error) {
	if m.Estimate.Total() == 0 {
		m.Estimate.Input = 1 // with no estimate, a call still needs some room
	}
	started := time.Now()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second/2) {
		mayWait := time.Since(started) < maxQueueTime
		r, err := change(ctx, s, m.accounts(), func(b *batch) (Reservation, error) { return b.reserve(m, mayWait) })
		if !errors.Is(err, errHeldUp) {
			return r, err
		}
		sleep(ctx, pause)
	}
}

func (b *batch) reserve(m ModelCall, mayWait bool) (Reservation, error) {
	r, record, account := Reservation{call: m}, m.record(audit.KindModel), b.seen(m.Actor)
	record.Call, record.Model = b.s.callID(m.Actor, ""), m.Model
	least := m.Estimate
	if m.NoLimit {
		least.Output = min(least.Output, leastOutput)
	}
	var events []Event
	observes := m.settings().Observe
	r.Verdict = Allow
	if m.Price == nil && !m.Local && m.settings().agentQuotas().TotalCostUSDPerDay != nil {
		r.Outcome = Outcome{Verdict: Deny, Rule: RuleNoPrice, Reason: fmt.Sprintf(noPrice, m.Model)}
	} else if mayWait && !observes && b.modelDemands(m, 1, m.Estimate).HeldUp(b.now) {
		return r, errHeldUp
	} else if refusal := b.modelDemands(m, 1, least).Check(b.now); refusal != nil {
		r.Outcome, events = b.limited(account, refusal, nil)
	}
	if observes && r.Verdict == Deny {
		r.Verdict, r.Would = Allow, Deny
	}
	if refusal, paused := b.paused(m.Actor); paused {
		r.Outcome = refusal
	}
	if r.Verdict == Allow {
		r.settled = new(atomic.Bool)
		b.modelDemands(m, 1, least).Hold(b.now, record.Call)
	}
	if r.Verdict == Allow && !observes {
		spare := b.holdSpareOutput(m, record.Call, m.Estimate.Output-least.Output)
		if least.Output+spare < m.Estimate.Output {
			r.OutputLimit = least.Output + spare
		}
	}
	r.CallID = record.Call
	b.events(m.Actor, b.log.Append(r.fill(record)), events...)
	return r, nil
}

// holdSpareOutput sets aside as many of the wanted output tokens as there is room for, and returns their number.
func (b *batch) holdSpareOutput(m ModelCall, id string, wanted int64) int64 {
	demands := func(output int64) quota.Demands { return b.modelDemands(m, 0, quota.Tokens{Output: output}) }
	if demands(wanted).Check(b.now) != nil {
		wanted = int64(sort.Search(int(wanted), func(n int) bool { return demands(int64(n)+1).Check(b.now) != nil }))
	}
	demands(wanted).HoldSpare(b.now, id)
	return wanted
}

func (b *batch) modelDemands(m ModelCall, calls int64, tokens quota.Tokens) quota.Demands {
	cost := int64(m.Price.Cost(tokens))
	return b.demands(m.Actor, quota.Amounts{quota.LLMCalls: calls, quota.TokenCount: tokens.Total(), quota.Cost: cost})
}

// Settle replaces a reservation by real use, even if ctx is cancelled. Settling twice counts once.
func (s *Store) Settle(ctx context.Context, r Reservation, used Settlement) error {
	if r.settled == nil {
		return errors.New("a refused model call has nothing to settle")
	}
	if r.settled.Swap(true) {
		return nil
	}
	m := r.call
	record := m.record(audit.KindResult)
	record.Call, record.Model = r.CallID, m.Model
	record.Status, record.DurationMS = cmp.Or(used.Status, StatusOK), milliseconds(used.Duration)
	record.Tokens, record.Cost = used.Tokens, min(m.Price.Cost(used.Tokens), quota.MaxMoney)
	err := s.write(context.WithoutCancel(ctx), m.accounts(), func(b *batch) error {
		b.seen(m.Actor)
		b.release(m.Actor, r.CallID)
		if record.Status == StatusOK || used.Tokens.Total() > 0 {
			b.modelDemands(m, 1, used.Tokens).Charge(b.now)
		}
		b.log.Append(record)
		return nil
	})
	r.settled.Store(err == nil)
	return err
}
