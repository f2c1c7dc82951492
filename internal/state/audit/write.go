package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	signInterval = time.Minute
	signRecords  = 1000

	maxArguments  = 1 << 20
	maxText       = 8 << 10
	maxOperations = 1000
)

// A Writer appends to one chain within one transaction.
type Writer struct {
	log     *Log
	tx      store.Tx
	now     time.Time
	head    *head
	rows    [][]any
	tallies map[[2]string]int64
}

// Writer starts a batch of records.
func (l *Log) Writer(tx store.Tx, now time.Time) *Writer {
	return &Writer{log: l, tx: tx, now: now, tallies: map[[2]string]int64{}}
}

// firstID is the lowest id of a record written at t. Ids are the time in microseconds and the chain,
// which makes them unique and ordered with no shared counter, and a period a range of the primary key.
func firstID(t time.Time) int64 { return min(max(t.UnixMicro(), 0), math.MaxInt64/Chains) * Chains }

// ahead says how far a record's id lies after its time. Ids never fall, so after a record from a fast clock
// they run ahead until the time catches up. Less than a second counts as nothing.
func (r *Record) ahead() int64 {
	if r.ID < firstID(r.Time.Add(time.Second)) {
		return 0
	}
	return r.ID - r.Chain - firstID(r.Time)
}

// Append adds a record, and returns it as stored.
func (w *Writer) Append(r Record) Record {
	if w.head == nil {
		w.lockChain()
	}
	h := w.head
	h.lastID = max(firstID(w.now)+h.chain, h.lastID+Chains)
	r.ID, r.Chain, r.Seq, r.Time = h.lastID, h.chain, h.Tip.Seq+1, w.now.UTC().Truncate(time.Microsecond)
	r.bound()
	body, err := json.Marshal(&r, jsontext.AllowInvalidUTF8(true))
	w.tx.Fail(err)
	h.Tip = h.Tip.next(body)
	w.rows = append(w.rows, []any{r.ID, r.Kind, r.Agent, r.Tool, string(r.Decision), r.Rule, r.Type, int64(r.Severity), r.Session, r.Call,
		w.log.sealer().seal(h.Tip.Hash), slices.Clone(h.Tip.Hash[:]), string(body), r.ahead(), r.User, string(r.Would)})
	w.count(r)
	return r
}

// count takes a person's no when it is given, since the agent may never come back to hear it.
func (w *Writer) count(r Record) {
	switch {
	case r.Kind == KindCall && !r.repeatsDenial():
		w.tallies[[2]string{string(r.Decision), r.Rule}]++
	case r.isDenial():
		w.tallies[[2]string{"deny", RuleDeclined}]++
	}
}

// lockChain refuses a head that isn't ours: extending it would put our seal on a forgery.
func (w *Writer) lockChain() {
	err := error(&TamperError{Problem: "has lost its head"})
	for _, skip := range []string{" SKIP LOCKED", ""} {
		for row := range w.tx.Query("SELECT chain, head FROM heads ORDER BY chain LIMIT 1 FOR UPDATE" + skip) {
			w.head, err = w.log.unpack(row)
		}
		if w.head != nil {
			return
		}
	}
	w.head = new(head)
	w.tx.Fail(fmt.Errorf("%w; restore the store and its key, or move both aside to start anew", err))
}

// Flush writes the batch, and says whether it signed the head, which it does about once a minute or more.
func (w *Writer) Flush() (signed bool) {
	if len(w.rows) == 0 {
		return false
	}
	h := w.head
	if signed = h.Tip.Seq-h.signed.Seq >= signRecords || w.now.Sub(time.UnixMilli(h.signedAt)).Abs() >= signInterval; signed {
		w.log.sign(h, w.now)
	}
	w.tx.ExecEach("INSERT INTO records VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)", w.rows)
	w.log.save(w.tx, h)
	var tallies [][]any
	for key, calls := range w.tallies {
		tallies = append(tallies, []any{w.now.Unix() / 60, key[0], key[1], h.chain, calls})
	}
	w.tx.ExecEach(`INSERT INTO tallies VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (minute, decision, rule, chain) DO UPDATE SET calls = tallies.calls + excluded.calls`, tallies)
	return signed
}

// bound keeps whatever an agent sends recordable.
func (r *Record) bound() {
	for _, name := range []*string{&r.Call, &r.Trace, &r.Session, &r.Agent, &r.User, &r.Role,
		&r.Tool, &r.Rule, &r.Type, &r.Model, &r.Status, &r.By, &r.ApprovedBy} {
		*name = store.Name(*name)
	}
	r.Reason, r.Details, r.Folder = Cut(r.Reason, maxText), Cut(r.Details, maxText), Cut(r.Folder, maxText)
	r.Fix, r.Excerpt = Cut(r.Fix, maxText), Cut(r.Excerpt, maxText)
	r.Severity = min(max(r.Severity, 0), Critical)
	if len(r.Arguments) > maxArguments {
		r.Arguments = quote(Cut(string(r.Arguments), maxArguments))
	}
	for i, size := 0, 0; i < len(r.Operations); i++ {
		if size += len(r.Operations[i]); i == maxOperations || size > maxArguments {
			r.Operations = append(r.Operations[:i:i], fmt.Sprintf("… and %d more", len(r.Operations)-i))
			r.Parsed = r.Parsed[:min(i, len(r.Parsed))]
			break
		}
	}
}

// Cut shortens text to about limit bytes, visibly.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s… (%d more bytes)", strings.ToValidUTF8(text[:limit], ""), len(text)-limit)
}

// Arguments returns raw as compact JSON for a record, or as a JSON string if it isn't strictly valid.
func Arguments(raw []byte) jsontext.Value {
	if len(raw) == 0 {
		return nil
	}
	value, err := jsontext.AppendFormat(nil, raw)
	// JSON may nest 10,000 deep, and a record is itself nested in pages and requests.
	const deepest = 10_000
	if len(value) > deepest && !jsontext.Value("[[[[[[[["+string(value)+"]]]]]]]]").IsValid() || err != nil {
		return quote(string(raw))
	}
	return value
}

func quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // it reports invalid UTF-8, which it has replaced
	return quoted
}

func byID(a, b Record) int { return cmp.Compare(a.ID, b.ID) }
