package quota

import (
	"cmp"
	"slices"
	"time"
)

// A Window sums amounts over a rolling period, in bounded space. Amounts within a sixtieth of the
// period share an entry, which leaves with its newest: use may be freed that much late, never early.
//
// Its times are Unix milliseconds.
type Window struct {
	Period int64 `json:"period"`
	// Entries are pairs of a time and an amount, oldest first.
	Entries [][2]int64 `json:"entries,omitempty"`
	Holds   []Hold     `json:"holds,omitempty"`
}

// A Hold is an amount that is set aside for a call whose real use isn't known yet.
type Hold struct {
	ID      string `json:"id"`
	Amount  int64  `json:"amount"`
	Expires int64  `json:"expires"`
	// Spare marks room for the worst case, most of which is likely to come back.
	Spare bool `json:"spare,omitzero"`
	// Prompt marks a call that a person has been asked about, and may yet let run.
	Prompt bool `json:"prompt,omitzero"`
}

const slots = 60

// Sum returns the total of the period that ends now, holds included. It forgets what has left the window.
func (w *Window) Sum(now time.Time) (total int64) {
	at := now.UnixMilli()
	w.Entries = slices.DeleteFunc(w.Entries, func(entry [2]int64) bool { return entry[0] <= at-w.Period })
	w.Holds = slices.DeleteFunc(w.Holds, func(hold Hold) bool { return hold.Expires <= at })
	// After the clock steps back, use from the future still counts, but not for ever.
	for i, entry := range w.Entries {
		w.Entries[i][0] = min(entry[0], at+w.Period)
		total = sum(total, entry[1])
	}
	for i, hold := range w.Holds {
		w.Holds[i].Expires = min(hold.Expires, at+2*max(w.Period, HoldTime.Milliseconds()))
		total = sum(total, hold.Amount)
	}
	return total
}

// Add counts an amount now. A negative one frees nothing.
func (w *Window) Add(now time.Time, amount int64) {
	at, slot, last := now.UnixMilli(), max(w.Period/slots, 1), len(w.Entries)-1
	switch {
	case amount <= 0:
	case last >= 0 && w.Entries[last][0]/slot >= at/slot:
		w.Entries[last] = [2]int64{max(at, w.Entries[last][0]), sum(w.Entries[last][1], amount)}
	default:
		w.Entries = append(w.Entries, [2]int64{at, amount})
	}
}

// frees says how long it takes for an amount to leave the window. What neither entries nor prompts
// can free is held by calls in flight, which may end at any moment.
func (w *Window) frees(now time.Time, amount int64) time.Duration {
	leaving := slices.Clone(w.Entries)
	for _, hold := range w.Holds {
		if hold.Prompt {
			leaving = append(leaving, [2]int64{hold.Expires - w.Period, hold.Amount})
		}
	}
	slices.SortFunc(leaving, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	for _, entry := range leaving {
		amount -= entry[1]
		if amount <= 0 {
			return (time.UnixMilli(entry[0]+w.Period).Sub(now) + time.Second - 1).Truncate(time.Second)
		}
	}
	return time.Second
}
