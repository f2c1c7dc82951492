package quota

import (
	"fmt"
	"slices"
	"time"
)

// A Demand is an amount that a call wants from one window.
type Demand struct {
	window *Window
	amount int64
	// limit is nil where use is only counted.
	limit *int64
	rule  string
	// explain starts the reason of a refusal.
	explain func(used int64) string
}

func (d Demand) fitsBeside(used int64) bool {
	return d.limit == nil || d.amount <= 0 || sum(used, d.amount) <= *d.limit
}

// Demands are all that one call wants. They are met together or not at all.
type Demands []Demand

// A Refusal says which limit a call would pass.
type Refusal struct {
	Rule, Reason string
	// RetryAfter is 0 when waiting won't help.
	RetryAfter time.Duration
}

// Check refuses demands that don't all fit. It names the limit that frees its room last.
func (demands Demands) Check(now time.Time) (refusal *Refusal) {
	for _, d := range demands {
		used := d.window.Sum(now)
		if d.fitsBeside(used) {
			continue
		}
		if d.amount > *d.limit {
			return &Refusal{d.rule, d.explain(used) + " Waiting won't help: that is more than is ever allowed.", 0}
		}
		wait := d.window.frees(now, sum(used, d.amount)-*d.limit)
		if refusal == nil || wait > refusal.RetryAfter {
			refusal = &Refusal{d.rule, fmt.Sprintf("%s Retry in %s.", d.explain(used), wait), wait}
		}
	}
	return refusal
}

// Excess says how the demand would pass its limit, if it would.
func (d Demand) Excess(now time.Time) (reason string, passed bool) {
	used := d.window.Sum(now)
	if d.fitsBeside(used) {
		return "", false
	}
	return d.explain(used), true
}

// Noting adds a sentence to the reasons for refusing the demands.
func (demands Demands) Noting(note string) Demands {
	for i, d := range demands {
		demands[i].explain = func(used int64) string { return d.explain(used) + " " + note }
	}
	return demands
}

// HeldUp says that the demands don't fit, but may once spare holds have ended.
func (demands Demands) HeldUp(now time.Time) (heldUp bool) {
	for _, d := range demands {
		if d.fitsBeside(d.window.Sum(now)) {
			continue
		}
		heldUp = slices.ContainsFunc(d.window.Holds, func(hold Hold) bool { return hold.Spare })
		if !heldUp {
			break
		}
	}
	return heldUp
}

// Charge counts the amounts as used.
func (demands Demands) Charge(now time.Time) {
	for _, d := range demands {
		d.window.Add(now, d.amount)
	}
}

// Hold sets the amounts aside until [Ledger.Release], or for [HoldTime].
func (demands Demands) Hold(now time.Time, id string) {
	for _, d := range demands {
		d.hold(Hold{ID: id, Expires: now.Add(HoldTime).UnixMilli()})
	}
}

// HoldSpare is [Demands.Hold] for what the call is unlikely to use.
func (demands Demands) HoldSpare(now time.Time, id string) {
	for _, d := range demands {
		d.hold(Hold{ID: id, Expires: now.Add(HoldTime).UnixMilli(), Spare: true})
	}
}

// HoldForPrompt counts the amounts as if the call had run now, until [Ledger.Release].
func (demands Demands) HoldForPrompt(now time.Time, id string) {
	for _, d := range demands {
		if d.limit != nil {
			d.hold(Hold{ID: id, Expires: now.UnixMilli() + d.window.Period, Prompt: true})
		}
	}
}

func (d Demand) hold(hold Hold) {
	hold.Amount = d.amount
	d.window.Holds = append(d.window.Holds, hold)
}
