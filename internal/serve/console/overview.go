package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/state/audit"
)

const (
	shownEvents = 8
	day         = 24 * time.Hour
)

type overview struct {
	audit.Summary
	// Agents are the most pressing of AgentCount, by name.
	Agents     []use  `json:"agents"`
	AgentCount int    `json:"agent_count"`
	Events     []line `json:"events"`
}

func (c *console) overview(r *http.Request, _ viewer) (any, error) {
	since, step, err := periodOf(r)
	if err != nil {
		return nil, err
	}
	summary, noSummary := c.Store.Summary(r.Context(), since, step)
	events, noEvents := c.gravestEvents(r.Context(), since)
	usage, noUsage := c.Store.Usage(r.Context(), "")
	return overview{summary, agentUses(mostPressing(usage)), len(usage), linesOf(events)}, cmp.Or(noSummary, noEvents, noUsage)
}

// periodOf returns the start of the period that a request names, and the step in which a chart shows it.
func periodOf(r *http.Request) (since time.Time, step time.Duration, err error) {
	period, known := map[string]struct{ length, step time.Duration }{
		"1h": {time.Hour, time.Minute}, "24h": {day, 30 * time.Minute}, "7d": {7 * day, 3 * time.Hour}, "30d": {30 * day, 12 * time.Hour},
	}[r.URL.Query().Get("period")]
	if !known {
		return since, 0, refusal{http.StatusBadRequest, "`period` is 1h, 24h, 7d or 30d."}
	}
	return time.Now().Add(-period.length), period.step, nil
}

// gravestEvents goes by severity first, so that many ordinary denials can't push one attack out of sight.
func (c *console) gravestEvents(ctx context.Context, since time.Time) (events []audit.Record, err error) {
	for severity := audit.Critical; severity >= audit.Medium && len(events) < shownEvents; severity-- {
		page, err := c.Store.Records(ctx, audit.Filter{Severity: severity, Since: since, Limit: shownEvents})
		if err != nil {
			return nil, err
		}
		events = append(events, slices.DeleteFunc(page.Records, func(r audit.Record) bool { return r.Severity > severity })...)
	}
	return events[:min(len(events), shownEvents)], nil
}

type pauseChange struct {
	Agent  string `json:"agent"`
	Reason string `json:"reason"`
}

func (c *console) pause(r *http.Request, who viewer, in pauseChange) (any, error) {
	if in.Agent == "" {
		return nil, refusal{http.StatusBadRequest, "`agent` is an agent's name, or * for all."}
	}
	reason, _ := c.Guard.Redactor().Text(in.Reason, redact.All)
	return nil, c.Store.Pause(r.Context(), in.Agent, who.Name, reason)
}

func (c *console) resume(r *http.Request, who viewer, in pauseChange) (any, error) {
	return nil, c.Store.Resume(r.Context(), in.Agent, who.Name)
}
