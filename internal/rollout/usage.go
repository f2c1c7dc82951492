package rollout

import (
	"time"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// usage finds the most that one agent, or one of its users, has used within a quota's window.
// It must be given each meter's records in their order.
type usage struct {
	windows map[meterOf]*window
	peak    quota.Amounts
}

type meterOf struct {
	meter       quota.Meter
	agent, user string
}

// A window is a rolling sum, by the minute.
type window struct {
	minutes []minute
	sum     int64
}

type minute struct {
	start  time.Time
	amount int64
}

func (u *usage) addCall(record *audit.Record, ops []operation.Operation) {
	use := quota.UseOf(ops)
	u.add(record, quota.Amounts{quota.ToolCalls: 1, quota.FileWrites: use.FileWrites, quota.NetworkRequests: use.NetworkRequests})
}

func (u *usage) addModelCall(record *audit.Record) {
	if record.Decision == policy.Allow {
		u.add(record, quota.Amounts{quota.LLMCalls: 1, quota.TokenCount: record.Tokens.Total(), quota.Cost: int64(record.Cost)})
	}
}

func (u *usage) add(record *audit.Record, amounts quota.Amounts) {
	if u.windows == nil {
		u.windows = map[meterOf]*window{}
	}
	for meter, amount := range amounts {
		if amount == 0 {
			continue
		}
		key, length := meterOf{quota.Meter(meter), record.Agent, record.User}, time.Hour
		if key.meter == quota.Cost {
			key.user, length = "", 24*time.Hour // cost is an agent's total
		}
		if u.windows[key] == nil {
			u.windows[key] = &window{}
		}
		u.peak[meter] = max(u.peak[meter], u.windows[key].add(record.Time.Truncate(time.Minute), length, amount))
	}
}

func (w *window) add(now time.Time, length time.Duration, amount int64) (sum int64) {
	for len(w.minutes) > 0 && now.Sub(w.minutes[0].start) > length {
		w.sum, w.minutes = w.sum-w.minutes[0].amount, w.minutes[1:]
	}
	if len(w.minutes) == 0 || !w.minutes[len(w.minutes)-1].start.Equal(now) {
		w.minutes = append(w.minutes, minute{start: now})
	}
	w.minutes[len(w.minutes)-1].amount += amount
	w.sum += amount
	return w.sum
}
