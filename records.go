package trilock

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"time"

	strict "github.com/go-json-experiment/json"

	"github.com/trilock-project/trilock/internal/state/audit"
)

// A Record is one line of the audit log, with its text redacted. docs/audit.md describes the fields.
type Record struct {
	Time time.Time `json:"time"`
	// Kind is "call", "model", "event" or "admin".
	Kind string `json:"kind"`
	// Call is the [Decision.ID] of the call that the record is about.
	Call    string `json:"call"`
	Agent   string `json:"agent"`
	User    string `json:"user"`
	Session string `json:"session"`

	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Verdict   Verdict         `json:"decision"`
	Rule      string          `json:"rule"`
	Reason    string          `json:"reason"`
	// Status is "ok" or "error" once the call has ended.
	Status string `json:"status"`

	// JSON is the whole record, as `trilock audit --json` prints it.
	JSON json.RawMessage `json:"-"`
}

func recordOf(stored audit.Record) (record Record, err error) {
	if record.JSON, err = strict.Marshal(stored); err == nil {
		err = json.Unmarshal(record.JSON, &record)
	}
	return record, err
}

// A Filter selects records. Empty fields select everything.
type Filter struct {
	Kind, Agent, User, Session, Tool string
	Verdict                          Verdict
	Since, Until                     time.Time
}

// Records yields the audit log, newest first. It ends at the first error.
func (g *Guard) Records(ctx context.Context, f Filter) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		filter := audit.Filter{
			Kind: f.Kind, Agent: f.Agent, User: f.User, Session: f.Session, Tool: f.Tool,
			Decision: f.Verdict, Since: f.Since, Until: f.Until,
		}
		store, err := g.inner().Store()
		if err != nil {
			yield(Record{}, err)
			return
		}
		for stored, unread := range store.NewestFirst(ctx, filter) {
			record, err := recordOf(stored)
			if err = cmp.Or(unread, err); !yield(record, err) || err != nil {
				return
			}
		}
	}
}
