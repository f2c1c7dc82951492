package state

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/monitor"
	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
)

// An account is one row, with all the counters that an agent's call reads and writes. Its times are Unix milliseconds.
type account struct {
	SeenAt int64 `json:"seen_at,omitzero"`
	// LimitedAt is when a limit last refused a call.
	LimitedAt int64 `json:"limited_at,omitzero"`
	// AskingUntil is when the last of its requests must have closed, which spares most calls a query.
	AskingUntil int64           `json:"asking_until,omitzero"`
	Ledger      quota.Ledger    `json:"ledger"`
	History     monitor.History `json:"history,omitzero"`
}

func (a *account) read(row []byte) error {
	if !bytes.HasPrefix(row, []byte("{")) {
		return a.readSchema1(row)
	}
	return json.Unmarshal(row, a)
}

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
	for row := range b.QueryEach("SELECT name, counters FROM agents WHERE name = ANY($1)", names) {
		b.stored[row.Text(0)] = row.Bytes(1)
	}
	for row := range b.QueryEach(selectPauses+" WHERE agent = ANY($1)", append(names, Everyone)) {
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
	var rows [][]any
	for name, a := range b.accounts {
		a.Ledger.Compact(b.now)
		row, err := json.Marshal(a, json.Deterministic(true))
		b.Fail(err)
		if !bytes.Equal(row, b.stored[name]) {
			rows = append(rows, []any{name, row})
		}
	}
	b.ExecEach("INSERT INTO agents VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET counters = excluded.counters", rows)
	b.signed = b.log.Flush()
}

// accounts names the accounts that an actor's calls use.
func (c Actor) accounts() []string { return []string{store.Name(c.Agent)} }

// seen returns an actor's account, and notes that it is active.
func (b *batch) seen(c Actor) *account {
	a := b.account(store.Name(c.Agent))
	if a.SeenAt == 0 {
		b.announceRestart(c)
	}
	a.SeenAt, a.Ledger.Limits = b.now.UnixMilli(), c.settings().Quotas.ByMeter()
	return a
}

// demands returns what some amounts ask of an actor's quotas.
func (b *batch) demands(c Actor, amounts quota.Amounts) quota.Demands {
	return b.account(store.Name(c.Agent)).Ledger.Demands(c.settings().Quotas, amounts)
}

// callDemands returns what a call of a tool asks of an actor's quotas, and of the tool's rate.
func (b *batch) callDemands(c Actor, tool string, use quota.Use) quota.Demands {
	return append(b.demands(c, use.Amounts()), b.account(store.Name(c.Agent)).Ledger.RateDemands(tool, use.Rate)...)
}

// release ends what is held for one of an actor's calls.
func (b *batch) release(c Actor, callID string) {
	for _, name := range c.accounts() {
		b.account(name).Ledger.Release(callID)
	}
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
		b.mustSync = b.mustSync || r.Severity == audit.Critical
	}
}

// admin records what a person did.
func (b *batch) admin(by, what string, r audit.Record) {
	r.Kind, r.By, r.Type = audit.KindAdmin, by, what
	b.log.Append(r)
	b.mustSync = true
}
