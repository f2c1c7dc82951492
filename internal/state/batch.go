package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/monitor"
	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
)

// An agent is one row, with all the counters that a call reads and writes.
type agent struct {
	name    string
	ledger  quota.Ledger
	history monitor.History
	// When it was last seen, last refused by a limit, and until when a request of its may be open.
	seenAt, limitedAt, askingUntil int64

	changed bool
}

func (a *agent) code(c *store.Codec) {
	c.Ints(&a.seenAt, &a.limitedAt, &a.askingUntil)
	a.ledger.Code(c)
	a.history.Code(c)
}

func (a *agent) touch(now time.Time) { a.seenAt, a.changed = now.UnixMilli(), true }

// A batch is one transaction. It reads its agents once, lets its jobs work on them in memory, and
// writes once, so the usual call adds no statement but its record's.
type batch struct {
	store.Tx
	s      *Store
	now    time.Time
	names  []string
	agents map[string]*agent
	pauses map[string]Pause
	log    *audit.Writer

	alerted, signed bool
}

func (s *Store) begin(tx store.Tx, names []string) *batch {
	slices.Sort(names)
	b := &batch{Tx: tx, s: s, names: slices.Compact(names), agents: map[string]*agent{}, pauses: map[string]Pause{}}
	if len(b.names) > 0 {
		b.lockAgents()
		for row := range tx.QueryEach(selectPauses+" WHERE agent = ANY($1)", append(slices.Clip(b.names), Everyone)) {
			b.pauses[row.Text(0)] = scanPause(row)
		}
	}
	b.now = s.now()
	b.log = s.log.Writer(tx, b.now)
	return b
}

func (b *batch) lockAgents() {
	for _, name := range b.names {
		b.agents[name] = &agent{name: name}
	}
	b.Lock(b.names) // by name, since a new agent has no row to lock
	for row := range b.QueryEach("SELECT name, counters FROM agents WHERE name = ANY($1)", b.names) {
		b.Fail(store.Unpack(row.Bytes(1), b.agents[row.Text(0)].code))
	}
}

func (b *batch) flush() {
	var rows [][]any
	for _, name := range b.names {
		if a := b.agents[name]; a.changed {
			rows = append(rows, []any{name, store.Pack(a.code)})
		}
	}
	b.ExecEach("INSERT INTO agents VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET counters = excluded.counters", rows)
	b.signed = b.log.Flush()
}

func (c Actor) settings() *Settings {
	if c.Settings == nil {
		return new(Settings)
	}
	return c.Settings
}

func (c Actor) record(kind string) audit.Record {
	return audit.Record{Kind: kind, Agent: store.Name(c.Agent), Role: c.Role, Session: c.Session, Trace: c.Trace, Source: c.Source, Policy: c.settings().PolicyHash}
}

// events records events and queues their alerts. They take what they leave out from the record that they are about.
func (b *batch) events(c Actor, about audit.Record, events ...Event) {
	action := audit.ActionWarn
	switch about.Decision {
	case Deny:
		action = audit.ActionDeny
	case Ask:
		action = audit.ActionEscalate
	}
	for _, event := range events {
		r := c.record(audit.KindEvent)
		r.Severity, r.Type, r.Action, r.Rule, r.Details = max(event.Severity, audit.Low), event.Type, cmp.Or(event.Action, action), event.Rule, event.Details
		r.Tool, r.Call = cmp.Or(event.Tool, about.Tool), cmp.Or(event.CallID, about.Call)
		b.alert(c, b.log.Append(r))
	}
}

// admin records what a person did.
func (b *batch) admin(by, what string, r audit.Record) {
	r.Kind, r.By, r.Type = audit.KindAdmin, by, what
	b.log.Append(r)
}
