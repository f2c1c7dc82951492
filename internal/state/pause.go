package state

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

// Everyone stands for all agents in a pause.
const Everyone = "*"

// A Pause denies every call of an agent, or, under the name AGENT/USER, those that it makes for one user.
type Pause struct {
	Agent  string    `json:"agent"`
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
}

// Holds reports whether the pause stops a caller.
func (p Pause) Holds(c operation.Caller) bool {
	return slices.Contains(Actor{Caller: c}.pauseNames(), p.Agent)
}

func (c Actor) pauseNames() []string { return []string{Everyone, store.Name(c.Agent), c.subject()} }

const selectPauses = "SELECT agent, author, reason, since FROM pauses"

func scanPause(row store.Row) Pause {
	return Pause{row.Text(0), row.Text(1), row.Text(2), time.UnixMilli(row.Int(3)).UTC()}
}

func (b *batch) paused(c Actor) (refusal Outcome, paused bool) {
	for _, name := range c.pauseNames() {
		if pause, ok := b.pauses[name]; ok {
			return Outcome{Verdict: Deny, Rule: RulePaused, Reason: strings.TrimSpace(fmt.Sprintf(
				"This agent was paused by %s. Stop and tell the user, who can end the pause with `trilock resume`. %s", pause.By, pause.Reason))}, true
		}
	}
	return Outcome{}, false
}

func (b *batch) pause(agent, by, reason string) {
	pause := Pause{agent, store.Name(by), store.Text(reason), b.now}
	b.pauses[agent] = pause
	b.Exec("INSERT INTO pauses VALUES ($1, $2, $3, $4) ON CONFLICT (agent) DO UPDATE SET author = excluded.author, reason = excluded.reason",
		agent, pause.By, pause.Reason, b.now.UnixMilli())
	b.admin(by, "pause", audit.Record{Agent: agent, Details: reason})
}

// Pause stops an agent, or [Everyone].
func (s *Store) Pause(ctx context.Context, agent, by, reason string) error {
	return s.write(ctx, nil, func(b *batch) error {
		b.pause(store.Name(strings.TrimSuffix(agent, AllUsers)), by, reason)
		return nil
	})
}

// Resume lifts one pause: an agent's own, or that of [Everyone], which leaves the agents' own in force.
// With none to lift, the error is [ErrNotFound].
func (s *Store) Resume(ctx context.Context, agent, by string) error {
	return s.resume(ctx, agent, by, func(pause Pause) bool { return pause.Agent == store.Name(agent) })
}

// ResumeAll lifts every pause.
func (s *Store) ResumeAll(ctx context.Context, by string) error {
	return s.resume(ctx, Everyone, by, func(Pause) bool { return true })
}

func (s *Store) resume(ctx context.Context, agent, by string, lifts func(Pause) bool) error {
	pauses, err := s.Pauses(ctx)
	if err != nil {
		return err
	}
	var names, accounts []string
	for _, pause := range pauses {
		if lifts(pause) {
			names, accounts = append(names, pause.Agent), append(accounts, pause.Agent, userAccount(pause.Agent))
		}
	}
	if len(names) == 0 {
		if slices.ContainsFunc(pauses, func(p Pause) bool { return p.Agent == Everyone }) {
			return fmt.Errorf("all agents are paused together, and can only be resumed together; a pause of %q alone: %w", agent, ErrNotFound)
		}
		return fmt.Errorf("a pause of %q: %w", agent, ErrNotFound)
	}
	return s.write(ctx, accounts, func(b *batch) error {
		for _, name := range names {
			delete(b.pauses, name)
			b.Exec("DELETE FROM pauses WHERE agent = $1", name)
			b.account(name).History.Calm()
			b.account(userAccount(name)).History.Calm()
			b.admin(by, "resume", audit.Record{Agent: name})
		}
		return nil
	})
}

// Pauses lists the pauses in force.
func (s *Store) Pauses(ctx context.Context) ([]Pause, error) {
	return look(ctx, s, func(tx store.Tx) (pauses []Pause, err error) {
		for row := range tx.Query(selectPauses + " ORDER BY agent") {
			pauses = append(pauses, scanPause(row))
		}
		return pauses, nil
	})
}
