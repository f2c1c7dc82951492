package audit

import (
	"crypto/ed25519"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state/store"
)

// A Report describes an intact log.
type Report struct {
	Records int64 `json:"records"`
	// Chains counts the chains that have been written to.
	Chains int `json:"chains"`
	// Unsigned counts records newer than their chain's last signed head.
	Unsigned int64 `json:"unsigned"`
	Pruned   int64 `json:"pruned"`
	// Restarted is when this log took the place of one that had gone, if it did.
	Restarted time.Time `json:"restarted,omitzero"`
}

// A TamperError names the first place where a log is not what was written.
type TamperError struct {
	// Seq is 0 for a fault of a whole chain, and Line is set for an export.
	Chain, Seq, Line int64
	Problem          string
}

func (e *TamperError) Error() string {
	place := fmt.Sprintf("chain %d", e.Chain)
	switch {
	case e.Seq > 0 && e.Line > 0:
		place = fmt.Sprintf("at line %d, record %d of %s", e.Line, e.Seq, place)
	case e.Seq > 0:
		place = fmt.Sprintf("record %d of %s", e.Seq, place)
	case e.Line > 0:
		place = fmt.Sprintf("line %d", e.Line)
	}
	return fmt.Sprintf("the audit log is not intact: %s %s", place, e.Problem)
}

// A walk follows all chains from their bases to their tips.
type walk struct {
	spans [Chains]span
	at    [Chains]link
	// marks are signed places that each chain must pass through.
	marks     [Chains][]link
	restarted time.Time

	// A walk of stored rows also checks their seals, and has room for a body.
	sealer *sealer
	body   []byte
}

func newWalk(spans [Chains]span) *walk {
	w := &walk{spans: spans}
	for chain, s := range spans {
		w.at[chain], w.marks[chain] = s.Base, []link{s.Tip}
	}
	return w
}

func (w *walk) step(chain, seq int64, body []byte, hash digest) *TamperError {
	next := w.at[chain].next(body)
	fault := func(problem string) *TamperError { return &TamperError{Chain: chain, Seq: next.Seq, Problem: problem} }
	switch {
	case next.Seq > w.spans[chain].Tip.Seq:
		return fault("was added after the chain's head")
	case seq != next.Seq:
		return fault(fmt.Sprintf("is missing or was moved: record %d stands in its place", seq))
	case hash != next.Hash:
		return fault("was changed")
	}
	for _, mark := range w.marks[chain] {
		if mark.Seq == next.Seq && mark.Hash != next.Hash {
			return fault("doesn't match a signed head: it, or a record before it, was rewritten")
		}
	}
	if next.Seq == 1 && gjson.GetBytes(body, "rule").Str == RuleRestarted {
		w.restarted = gjson.GetBytes(body, "time").Time()
	}
	w.at[chain] = next
	return nil
}

func (w *walk) end() (report Report, err error) {
	report.Restarted = w.restarted
	for chain, at := range w.at {
		for _, mark := range w.marks[chain] {
			if at.Seq < mark.Seq {
				return Report{}, &TamperError{Chain: int64(chain), Seq: at.Seq + 1,
					Problem: fmt.Sprintf("is missing: the chain was cut off, and its head is at record %d", mark.Seq)}
			}
		}
		report.Records += at.Seq - w.spans[chain].Base.Seq
		report.Pruned += w.spans[chain].Base.Seq
		report.Chains += int(min(at.Seq, 1))
	}
	return report, nil
}

func (l *Log) startWalk(tx store.Tx, lock string) (*walk, [Chains]*head, error) {
	heads, err := l.heads(tx, lock)
	if err != nil {
		return nil, heads, err
	}
	var spans [Chains]span
	for chain, h := range heads {
		if h.signed.Seq > 0 && !ed25519.Verify(l.PublicKey(), h.statement(), h.signature[:]) {
			return nil, heads, &TamperError{Chain: h.chain, Problem: "has a head with a false signature"}
		}
		spans[chain] = h.span
	}
	w := newWalk(spans)
	w.sealer = l.sealer()
	for chain, h := range heads {
		w.marks[chain] = append(w.marks[chain], h.signed)
	}
	return w, heads, nil
}

// stepRow takes a row of selectStored.
func (w *walk) stepRow(row store.Row) error {
	chain, body := row.Int(idColumn)&(Chains-1), row.Text(bodyColumn)
	seq, outline := w.at[chain].Seq+1, outlineOf(body)
	var hash digest
	copy(hash[:], row.Bytes(hashColumn))
	w.body = append(w.body[:0], body...)
	if outline.seq != 0 { // or else it is no record at all
		if err := w.step(chain, outline.seq, w.body, hash); err != nil {
			return err
		}
		if outline.agrees(row) && row.Int(sealColumn) == w.sealer.seal(hash) {
			return nil
		}
	}
	return &TamperError{Chain: chain, Seq: seq, Problem: "was changed"}
}

// Verify checks every record and head. The log must also contain the heads of each earlier export given.
func (l *Log) Verify(tx store.Tx, earlier ...Heads) (Report, error) {
	w, heads, err := l.startWalk(tx, "")
	if err != nil {
		return Report{}, err
	}
	for _, export := range earlier {
		for chain, s := range export.Chains {
			w.marks[chain] = append(w.marks[chain], s.Tip)
		}
	}
	if err := whileReading(tx.Query(selectStored+"ORDER BY id"), w.stepRow); err != nil {
		return Report{}, err
	}
	report, err := w.end()
	for _, h := range heads {
		report.Unsigned += h.Tip.Seq - max(h.signed.Seq, h.Base.Seq)
	}
	return report, err
}
