package console

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
)

const (
	shownAgents = 50
	shownEvents = 8
	day         = 24 * time.Hour
)

type overview struct {
	audit.Summary
	// Agents are the most recently seen of AgentCount, by name.
	Agents     []state.Usage `json:"agents"`
	AgentCount int           `json:"agent_count"`
	Events     []line        `json:"events"`
}

func (c *console) overview(r *http.Request, _ approval.Person) (any, error) {
	period, known := map[string]struct{ length, step time.Duration }{
		"1h": {time.Hour, time.Minute}, "24h": {day, 30 * time.Minute}, "7d": {7 * day, 3 * time.Hour}, "30d": {30 * day, 12 * time.Hour},
	}[r.URL.Query().Get("period")]
	if !known {
		return nil, refusal{http.StatusBadRequest, "`period` is 1h, 24h, 7d or 30d."}
	}
	ctx, since := r.Context(), time.Now().Add(-period.length)
	summary, noSummary := c.Store.Summary(ctx, since, period.step)
	events, noEvents := c.Store.Records(ctx, audit.Filter{Severity: audit.Medium, Since: since, Limit: shownEvents})
	usage, noUsage := c.Store.Usage(ctx, "")
	slices.SortFunc(usage, func(a, b state.Usage) int { return b.Seen.Compare(a.Seen) })
	agents := usage[:min(len(usage), shownAgents)]
	slices.SortFunc(agents, func(a, b state.Usage) int { return strings.Compare(a.Agent, b.Agent) })
	return overview{summary, agents, len(usage), linesOf(events)}, cmp.Or(noSummary, noEvents, noUsage)
}

type pauseChange struct {
	Agent  string `json:"agent"`
	Reason string `json:"reason"`
}

func (c *console) pause(r *http.Request, approver approval.Person, in pauseChange) (any, error) {
	if in.Agent == "" {
		return nil, refusal{http.StatusBadRequest, "`agent` is an agent's name, or * for all."}
	}
	reason, _ := c.Guard.Redactor().Text(in.Reason, redact.All)
	return nil, c.Store.Pause(r.Context(), in.Agent, approver.Name, reason)
}

func (c *console) resume(r *http.Request, approver approval.Person, in pauseChange) (any, error) {
	return nil, c.Store.Resume(r.Context(), in.Agent, approver.Name)
}
