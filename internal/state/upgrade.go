package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"

	"github.com/trilock-project/trilock/internal/state/monitor"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// readSchema1 reads an agent's row as schema 1 packed it: a run of varints, with a length before each list.
// The row turns into JSON when it is next written.
func (a *account) readSchema1(packed []byte) (err error) {
	in := bytes.NewReader(packed)
	next := func() int64 {
		n, failure := binary.ReadVarint(in)
		if failure != nil {
			err = errors.New("a stored row is damaged")
		}
		return n
	}
	each := func(read func()) {
		for n := next(); n > 0 && err == nil; n-- {
			read()
		}
	}
	fill := func(w *quota.Window) { each(func() { w.Entries = append(w.Entries, [2]int64{next(), next()}) }) }

	a.SeenAt, a.LimitedAt, a.AskingUntil = next(), next(), next()
	for meter := range a.Ledger.Limits {
		fill(a.Ledger.MeterWindow(quota.Meter(meter)))
		if limit := next() - 1; limit >= 0 {
			a.Ledger.Limits[meter] = &limit
		}
	}
	each(func() {
		_, expires := next(), next()
		held := quota.Amounts{quota.LLMCalls: next(), quota.TokenCount: next(), quota.Cost: next()}
		a.Ledger.Demands(quota.Limits{}, held).Hold(time.UnixMilli(expires).Add(-quota.HoldTime), "")
	})
	each(func() { fill(a.Ledger.RateWindow(next(), time.Duration(next()))) })
	h := &a.History
	fill(&h.Recent)
	h.BurstAt, h.Failing, h.Repeats = next(), next(), next()
	h.Tools = map[int64]monitor.ToolUse{}
	each(func() {
		tag := next()
		h.Tools[tag] = monitor.ToolUse{Calls: next(), RareAt: next()}
	})
	return err
}
