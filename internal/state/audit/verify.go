package audit

import (
	"crypto/ed25519"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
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
	for chain, h := range heads {
		w.marks[chain] = append(w.marks[chain], h.signed)
	}
	return w, heads, nil
}

const selectStored = "SELECT id, hash, body, seal, severity, ahead, " +
	"kind, agent, tool, decision, rule, type, session, call_id, user_id, would FROM records "

// stepRow also holds the columns that searches use to the body, or a record could be hidden from them.
func (l *Log) stepRow(w *walk, row store.Row) error {
	id, body := row.Int(0), row.Bytes(2)
	chain := id & (Chains - 1)
	changed := &TamperError{Chain: chain, Seq: w.at[chain].Seq + 1, Problem: "was changed"}
	var r Record
	var hash digest
	if copy(hash[:], row.Bytes(1)); json.Unmarshal(body, &r) != nil {
		return changed
	}
	if err := w.step(chain, r.Seq, body, hash); err != nil {
		return err
	}
	for i, field := range []string{r.Kind, r.Agent, r.Tool, string(r.Decision), r.Rule, r.Type, r.Session, r.Call, r.User, string(r.Would)} {
		if row.Text(6+i) != field {
			return changed
		}
	}
	dated := row.Int(5) == r.ahead() || row.Int(5) == 0 // schema 1 had no such column
	if id != r.ID || row.Int(3) != l.seal(hash) || row.Int(4) != int64(r.Severity) || !dated {
		return changed
	}
	return nil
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
	for row := range tx.Query(selectStored + "ORDER BY id") {
		if err := l.stepRow(w, row); err != nil {
			return Report{}, err
		}
	}
	report, err := w.end()
	for _, h := range heads {
		report.Unsigned += h.Tip.Seq - max(h.signed.Seq, h.Base.Seq)
	}
	return report, err
}
