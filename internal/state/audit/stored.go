package audit

import (
	"context"
	"iter"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/trilock-project/trilock/internal/state/store"
)

const selectStored = "SELECT id, hash, body, seal, severity, ahead, " +
	"kind, agent, tool, decision, rule, type, session, call_id, user_id, would FROM records "

// The places in a row of selectStored. From firstText on, each column repeats a text of the body.
const (
	idColumn = iota
	hashColumn
	bodyColumn
	sealColumn
	severityColumn
	aheadColumn
	firstText
)

// An outline is the members of a body that its row repeats.
type outline struct {
	id, seq        int64
	time, severity string
	texts          [10]string
}

// outlineOf skips over all else, which takes a fraction of the time of decoding it.
func outlineOf(body string) (o outline) {
	gjson.Parse(body).ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "id":
			o.id = value.Int()
		case "seq":
			o.seq = value.Int()
		case "time":
			o.time = value.Str
		case "severity":
			o.severity = value.Str
		default:
			for i, member := range [...]string{"kind", "agent", "tool", "decision", "rule", "type", "session", "call", "user", "would"} {
				if name.Str == member {
					o.texts[i] = value.Str
				}
			}
		}
		return true
	})
	return o
}

// agrees holds the columns that searches use to the body, or a record could be hidden from them.
func (o *outline) agrees(row store.Row) bool {
	for i, text := range o.texts {
		if row.Text(firstText+i) != text {
			return false
		}
	}
	if ahead := row.Int(aheadColumn); ahead != 0 { // schema 1 had no such column
		r := Record{ID: o.id, Chain: o.id & (Chains - 1)}
		if r.Time.UnmarshalText([]byte(o.time)) != nil || r.ahead() != ahead {
			return false
		}
	}
	severity := Severity(row.Int(severityColumn))
	return row.Int(idColumn) == o.id && severity >= 0 && severity <= Critical && severity.String() == o.severity
}

// whileReading gives stored rows to take in their order, on another core than the one that reads them.
func whileReading(rows iter.Seq[store.Row], take func(store.Row) error) error {
	const batchBytes = 128 << 10
	batches := make(chan []store.Row, 2)
	taking, failed := errgroup.WithContext(context.Background())
	taking.Go(func() error {
		for batch := range batches {
			for _, row := range batch {
				if err := take(row); err != nil {
					return err
				}
			}
		}
		return nil
	})
	var batch []store.Row
	size := 0
	send := func() {
		select {
		case batches <- batch:
		case <-failed.Done():
		}
		batch, size = make([]store.Row, 0, len(batch)), 0
	}
	for row := range rows {
		batch, size = append(batch, row), size+len(row.Text(bodyColumn))+1
		if size >= batchBytes {
			send()
		}
		if failed.Err() != nil {
			break
		}
	}
	send()
	close(batches)
	return taking.Wait()
}
