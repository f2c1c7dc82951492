package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
)

// The rules of the three checks.
const (
	RuleBurst    = "monitor-burst"
	RuleRepeats  = "monitor-repeats"
	RuleRareTool = "monitor-rare-tool"
)

const (
	// An episode ends once its condition hasn't held for this long.
	burstCalm = time.Minute
	rareCalm  = 24 * time.Hour
	// Counts are halved at this total, so that habits can change.
	memory   = 10_000
	maxTools = 256
)

// A Finding is a check that a call trips.
type Finding struct {
	Rule, Details string
	Severity      audit.Severity
	Action        Action
	// New says that the finding starts an episode.
	New bool
}

// A Call is a tool, and a tag that identical calls share.
type Call struct {
	Tool     string
	Identity int64
}

// History is what the monitor remembers of one agent.
type History struct {
	Recent  quota.Window `json:"recent,omitzero"`
	BurstAt int64        `json:"burst_at,omitzero"`
	// Failing is the identity of the call that has failed the last Repeats times.
	Failing int64 `json:"failing,omitzero"`
	Repeats int64 `json:"repeats,omitzero"`
	// Tools are keyed by the [store.Tag] of their names.
	Tools map[int64]ToolUse `json:"tools,omitempty"`
}

// ToolUse counts the calls of a tool, and says when it was last found rare.
type ToolUse struct {
	Calls  int64 `json:"calls"`
	RareAt int64 `json:"rare_at,omitzero"`
}

// Assess returns what a call would trip, without remembering the call.
func (h *History) Assess(now time.Time, config Config, call Call) (findings []Finding) {
	h.Recent.Period = config.Burst.Window.Milliseconds()
	if burst := config.Burst; h.Recent.Sum(now) >= burst.Calls && burst.Calls > 0 {
		findings = append(findings, Finding{RuleBurst, fmt.Sprintf("The agent made more than %d calls in %s.", burst.Calls, burst.Window),
			audit.High, burst.Action, now.Sub(time.UnixMilli(h.BurstAt)) > max(burstCalm, burst.Window)})
	}
	if config.Repeats.Count > 0 && h.Failing == call.Identity && h.Repeats >= config.Repeats.Count {
		findings = append(findings, h.loop(config, call, false))
	}
	if rare := config.RareTool; rare.Percent > 0 {
		use := h.Tools[store.Tag(call.Tool)]
		if total := h.total(); total >= rare.History && use.Calls*100 < total*rare.Percent {
			findings = append(findings, Finding{RuleRareTool, fmt.Sprintf("%s is unusual for this agent: %d of its %d recent calls.", call.Tool, use.Calls, total),
				audit.Low, rare.Action, now.Sub(time.UnixMilli(use.RareAt)) > rareCalm})
		}
	}
	return findings
}

// Observe remembers a call, with what [History.Assess] found.
func (h *History) Observe(now time.Time, config Config, call Call, findings []Finding) {
	if config.Burst.Calls > 0 {
		h.Recent.Add(now, 1)
	}
	if h.Failing != call.Identity {
		h.Succeed()
	}
	tag := store.Tag(call.Tool)
	h.makeRoom(tag, max(memory, 4*config.RareTool.History))
	use := h.Tools[tag]
	use.Calls++
	for _, finding := range findings {
		switch finding.Rule {
		case RuleBurst:
			h.BurstAt = now.UnixMilli()
		case RuleRareTool:
			use.RareAt = now.UnixMilli()
		}
	}
	h.Tools[tag] = use
}

// Fail remembers a failure or denial, and returns a finding when it completes a loop.
func (h *History) Fail(config Config, call Call) []Finding {
	if h.Failing != call.Identity {
		h.Failing, h.Repeats = call.Identity, 0
	}
	if h.Repeats++; h.Repeats != config.Repeats.Count {
		return nil
	}
	return []Finding{h.loop(config, call, true)}
}

// Succeed ends a run of failures.
func (h *History) Succeed() { h.Failing, h.Repeats = 0, 0 }

// Calm forgets bursts and loops, so that a resumed agent starts afresh.
func (h *History) Calm() { *h = History{Tools: h.Tools} }

func (h *History) loop(config Config, call Call, starts bool) Finding {
	return Finding{RuleRepeats, fmt.Sprintf("The same call of %s failed or was denied %d times in a row.", call.Tool, h.Repeats),
		audit.Medium, config.Repeats.Action, starts}
}

// makeRoom halves all counts once they add up to memory, and drops the rarest tool when a new one has no place.
func (h *History) makeRoom(tag, memory int64) {
	if h.Tools == nil {
		h.Tools = map[int64]ToolUse{}
	}
	if h.total() >= memory {
		for tag, use := range h.Tools {
			h.Tools[tag] = ToolUse{use.Calls / 2, use.RareAt}
		}
	}
	if _, known := h.Tools[tag]; !known && len(h.Tools) >= maxTools {
		byCalls := func(a, b int64) int { return cmp.Compare(h.Tools[a].Calls, h.Tools[b].Calls) }
		delete(h.Tools, slices.MinFunc(slices.Collect(maps.Keys(h.Tools)), byCalls))
	}
}

func (h *History) total() (calls int64) {
	for _, tool := range h.Tools {
		calls += tool.Calls
	}
	return calls
}
