package console

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
)

const (
	// beat is how often a stream checks its session and passes on a change. With the half second
	// for which the store trusts a key, a revoked approver is signed out within a second.
	beat = 100 * time.Millisecond
	// keepAlive holds a stream open through proxies, and shows pages what has expired meanwhile.
	keepAlive = 5 * time.Second
)

// changes streams a notice whenever the store has changed, and ends with the session.
func (c *console) changes(w http.ResponseWriter, r *http.Request) {
	if _, err := c.viewer(r); err != nil {
		c.reply(w, nil, err)
		return
	}
	ctx, release := c.UntilShutdown(r.Context())
	defer release()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	var told audit.Position
	for due := (time.Time{}); ctx.Err() == nil; <-ticker.C {
		if _, err := c.viewer(r); err != nil {
			return
		}
		position, _ := c.Store.Position(ctx) // an error reads as a change, and the page meets it in its own request
		if position == told && time.Now().Before(due) {
			continue
		}
		told, due = position, time.Now().Add(keepAlive)
		if _, err := io.WriteString(w, "data: changed\n\n"); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}

// A waiter is what the inbox needs of a request to filter it, and to keep its card up to date.
type waiter struct {
	ID     string `json:"id"`
	Agent  string `json:"agent"`
	User   string `json:"user,omitempty"`
	Tool   string `json:"tool"`
	Paused bool   `json:"paused,omitzero"`
}

// status is what every page shows, and is fetched after each change.
func (c *console) status(r *http.Request, who viewer) (any, error) {
	pauses, err := c.Store.Pauses(r.Context())
	var requests []approval.Request
	if err == nil && !who.ReadOnly {
		requests, err = c.Store.RequestsFor(r.Context(), who.Person)
	}
	waiting := make([]waiter, len(requests))
	for i, request := range requests {
		call := request.Call
		caller := operation.Caller{Agent: call.Agent, User: &operation.User{ID: call.User}}
		paused := slices.ContainsFunc(pauses, func(pause state.Pause) bool { return pause.Holds(caller) })
		waiting[i] = waiter{request.ID, call.Agent, call.User, call.Tool, paused}
	}
	policy := c.Guard.Policy()
	return map[string]any{
		"viewer": who, "now": time.Now(), "waiting": waiting, "pauses": pauses,
		"observe": map[string]any{"all": policy.Observes(), "rules": policy.ObservingRules()},
		"role":    policy.Role, "roles": slices.Sorted(maps.Keys(policy.Roles)),
	}, err
}
