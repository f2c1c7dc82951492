package console

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/quota"
)

const shownUses = 50

// A use is one row of quotas: those of an agent, of all its users together, or of one user.
type use struct {
	// Name is the one that a pause takes.
	Name     string        `json:"name"`
	Agent    string        `json:"agent"`
	User     string        `json:"user,omitempty"`
	Together bool          `json:"together,omitzero"`
	Seen     time.Time     `json:"seen"`
	Gauges   []quota.Gauge `json:"gauges"`
}

func agentUses(usage []state.Usage) (uses []use) {
	for _, row := range usage {
		agent, together := strings.CutSuffix(row.Agent, state.AllUsers)
		uses = append(uses, use{Name: agent, Agent: agent, Together: together, Seen: row.Seen, Gauges: row.Gauges})
	}
	return uses
}

func userUses(usage []state.Usage) (uses []use) {
	for _, row := range usage {
		slash := strings.LastIndex(row.Agent, "/") // one in the user's id is escaped
		user, _ := url.PathUnescape(row.Agent[slash+1:])
		uses = append(uses, use{Name: row.Agent, Agent: row.Agent[:max(slash, 0)], User: user, Seen: row.Seen, Gauges: row.Gauges})
	}
	return uses
}

// mostPressing picks those who are near a quota, and then the most recently seen. It lists the former
// first, and each part by name, so that rows seldom move.
func mostPressing(usage []state.Usage) []state.Usage {
	slices.SortFunc(usage, func(a, b state.Usage) int { return cmp.Or(pressure(b)-pressure(a), b.Seen.Compare(a.Seen)) })
	picked := usage[:min(len(usage), shownUses)]
	slices.SortFunc(picked, func(a, b state.Usage) int {
		return cmp.Or(pressure(b)-pressure(a), strings.Compare(a.Agent, b.Agent))
	})
	return picked
}

// pressure is 2 at a quota, 1 near one, and else 0.
func pressure(usage state.Usage) (level int) {
	const near = 0.8
	for _, gauge := range usage.Gauges {
		switch {
		case gauge.Limit == "0": // a ban, which is always full
		case gauge.Share >= 1:
			return 2
		case gauge.Share >= near:
			level = 1
		}
	}
	return level
}
