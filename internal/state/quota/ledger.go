package quota

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/trilock-project/trilock/internal/state/store"
)

// The rules of a refusal.
const (
	RuleRate  = "rate"
	RuleQuota = "quota"
)

// HoldTime is how long a reservation outlives a caller that never settles it.
const HoldTime = 30 * time.Minute

// Amounts has an amount for each [Meter].
type Amounts [meters]int64

// Use is what one call of a tool counts against.
type Use struct {
	Rate            Rate  `json:"rate,omitzero"`
	FileWrites      int64 `json:"file_writes,omitzero"`
	NetworkRequests int64 `json:"network_requests,omitzero"`
}

// Amounts returns what the call asks of the quotas.
func (u Use) Amounts() Amounts {
	return Amounts{ToolCalls: 1, FileWrites: u.FileWrites, NetworkRequests: u.NetworkRequests}
}

// A Ledger is one account's use. Its caller holds the account's lock from a check to the charge.
type Ledger struct {
	Windows map[string]*Window `json:"windows,omitempty"`
	// Limits are the last that applied, for [Ledger.Gauges].
	Limits [meters]*int64 `json:"limits,omitzero"`
}

// Window returns the window of that name, which starts empty.
func (l *Ledger) Window(name string, period time.Duration) *Window {
	if l.Windows == nil {
		l.Windows = map[string]*Window{}
	}
	if l.Windows[name] == nil {
		l.Windows[name] = new(Window)
	}
	l.Windows[name].Period = period.Milliseconds()
	return l.Windows[name]
}

// RateWindow returns the window of the rate of the tool that a [store.Tag] stands for.
func (l *Ledger) RateWindow(tool int64, period time.Duration) *Window {
	return l.Window(fmt.Sprintf("rate %x/%s", tool, period), period)
}

// MeterWindow returns the window of a quota.
func (l *Ledger) MeterWindow(meter Meter) *Window { return l.Window(meter.String(), meter.period()) }

// Compact drops the windows that are empty.
func (l *Ledger) Compact(now time.Time) {
	maps.DeleteFunc(l.Windows, func(_ string, w *Window) bool { return w.Sum(now) == 0 })
}

// EmptyAt is when all that the ledger counts will have left it, in Unix milliseconds.
func (l *Ledger) EmptyAt() (at int64) {
	for _, w := range l.Windows {
		for _, entry := range w.Entries {
			at = max(at, entry[0]+w.Period)
		}
		for _, hold := range w.Holds {
			at = max(at, hold.Expires)
		}
	}
	return at
}

// Release ends one hold with that id in each window, and the spare room that goes with it.
// Some hosts give a repeated call the same id, and each of its prompts counts.
func (l *Ledger) Release(id string) {
	for _, w := range l.Windows {
		w.Holds = slices.DeleteFunc(w.Holds, func(hold Hold) bool { return hold.ID == id && hold.Spare })
		if i := slices.IndexFunc(w.Holds, func(hold Hold) bool { return hold.ID == id }); i >= 0 {
			w.Holds = slices.Delete(w.Holds, i, i+1)
		}
	}
}

// Demands returns what some amounts ask of the quotas.
func (l *Ledger) Demands(limits Limits, amounts Amounts) (demands Demands) {
	for meter, limit := range limits.ByMeter() {
		meter, amount := Meter(meter), amounts[meter]
		if amount <= 0 {
			continue
		}
		demands = append(demands, Demand{l.MeterWindow(meter), amount, limit, RuleQuota, func(used int64) string {
			return fmt.Sprintf("The quota %s is %s, of which %s is used, and this call needs %s.",
				meter, meter.format(*limit), meter.format(used), meter.format(amount))
		}})
	}
	return demands
}

// RateDemands returns what a call of a tool asks of the tool's rate.
func (l *Ledger) RateDemands(tool string, rate Rate) Demands {
	if rate.Calls == 0 {
		return nil
	}
	return Demands{{l.RateWindow(store.Tag(tool), rate.Per), 1, &rate.Calls, RuleRate, func(used int64) string {
		return fmt.Sprintf("The rate of %s is %s, of which %d is used.", tool, rate, used)
	}}}
}

// Gauges reads every meter against the limit that last applied.
func (l *Ledger) Gauges(now time.Time) (gauges []Gauge) {
	for meter := range meters {
		used, limit := l.MeterWindow(meter).Sum(now), l.Limits[meter]
		gauge := Gauge{Name: meter.String(), Used: meter.format(used)}
		if limit != nil {
			gauge.Limit, gauge.Share = meter.format(*limit), 1
			if *limit > 0 {
				gauge.Share = float64(used) / float64(*limit)
			}
		}
		gauges = append(gauges, gauge)
	}
	return gauges
}
