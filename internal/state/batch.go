package state

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/match"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

// A batch is one transaction. It reads its accounts once, lets its jobs work on them in memory, and
// writes once, so the usual call adds no statement but its record's.
type batch struct {
	store.Tx
	s        *Store
	now      time.Time
	accounts map[string]*account
	// stored has each account's row as it was read.
	stored map[string][]byte
	pauses map[string]Pause
	log    *audit.Writer

	// mustSync says that the batch has to be on the disk before any of its callers goes on.
	mustSync        bool
	alerted, signed bool
}

func (s *Store) begin(tx store.Tx, names []string) *batch {
	b := &batch{Tx: tx, s: s, accounts: map[string]*account{}, stored: map[string][]byte{}, pauses: map[string]Pause{}}
	if len(names) > 0 {
		slices.Sort(names)
		b.load(slices.Compact(names))
	}
	b.now = s.now()
	b.log = s.log.Writer(tx, b.now)
	return b
}

func (b *batch) load(names []string) {
	b.Lock(names) // by name, since a new account has no row to lock
	var agents, others, subjects []string
	for _, name := range names {
		if other, is := strings.CutPrefix(name, temporary); is {
			others = append(others, other)
		} else {
			agents = append(agents, name)
		}
		if subject, is := strings.CutPrefix(name, userAccount("")); is {
			subjects = append(subjects, subject)
		}
	}
	for row := range b.QueryEach("SELECT name, counters FROM agents WHERE name = ANY($1)", agents) {
		b.stored[row.Text(0)] = row.Bytes(1)
	}
	if len(others) > 0 {
		for row := range b.QueryEach("SELECT name, counters FROM counters WHERE name = ANY($1)", others) {
			b.stored[temporary+row.Text(0)] = row.Bytes(1)
		}
	}
	for row := range b.QueryEach(selectPauses+" WHERE agent = ANY($1)", slices.Concat(agents, subjects, []string{Everyone})) {
		b.pauses[row.Text(0)] = scanPause(row)
	}
}

// account returns one of the accounts that the job has locked. What is changed in it is saved.
func (b *batch) account(name string) *account {
	if b.accounts[name] == nil {
		b.accounts[name] = new(account)
		if row, exists := b.stored[name]; exists {
			b.Fail(b.accounts[name].read(row))
		}
	}
	return b.accounts[name]
}

func (b *batch) flush() {
	var agents, others [][]any
	for name, a := range b.accounts {
		a.Ledger.Compact(b.now)
		a.AllUsers.Compact(b.now)
		row, err := json.Marshal(a, json.Deterministic(true))
		b.Fail(err)
		switch other, isOther := strings.CutPrefix(name, temporary); {
		case bytes.Equal(row, b.stored[name]):
		case isOther:
			others = append(others, []any{other, row, a.expires()})
		default:
			agents = append(agents, []any{name, row})
		}
	}
	b.ExecEach("INSERT INTO agents VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET counters = excluded.counters", agents)
	b.ExecEach(`INSERT INTO counters VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET counters = excluded.counters, expires = excluded.expires`, others)
	b.signed = b.log.Flush()
}

// settings are those of the first override that fits the actor, or else the policy's own.
func (c Actor) settings() *Settings {
	if c.Settings == nil {
		return new(Settings)
	}
	for _, override := range c.Settings.Overrides {
		if match.Match(c.Agent, cmp.Or(override.Agent, "*")) && cmp.Or(override.Role, c.Role) == c.Role {
			return override.Settings
		}
	}
	return c.Settings
}

func (c Actor) record(kind string) audit.Record {
	return audit.Record{
		Kind: kind, Agent: store.Name(c.Agent), User: store.Name(c.UserID()), Role: c.Role,
		Session: c.Session, Trace: c.Trace, Span: store.Name(c.Span), Source: c.Source, Policy: c.settings().PolicyHash,
	}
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
		r.Severity, r.Action = max(event.Severity, audit.Low), cmp.Or(event.Action, action)
		r.Type, r.Rule, r.Details = event.Type, event.Rule, event.Details
		r.Tool, r.Call = cmp.Or(event.Tool, about.Tool), cmp.Or(event.CallID, about.Call)
		if event.CallID == "" && event.HostID != "" {
			r.Call = b.s.callID(c, event.HostID)
		}
		r.Excerpt, r.Hidden = event.Excerpt, b.s.log.Hashes(event.Hidden...)
		b.alert(c, b.log.Append(r))
		b.mustSync = b.mustSync || r.Severity == audit.Critical
	}
}

// admin records what a person did.
func (b *batch) admin(by, what string, r audit.Record) audit.Record {
	r.Kind, r.By, r.Type = audit.KindAdmin, by, what
	b.mustSync = true
	return b.log.Append(r)
}
