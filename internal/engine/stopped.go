package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"time"

	"github.com/trilock-project/trilock/internal/policy"
)

// A Stop is the last call that the policy didn't allow in a workspace, as a person may see it.
type Stop struct {
	Time      time.Time `json:"time"`
	Workspace string    `json:"workspace"`
	Tool      string    `json:"tool"`
	Arguments string    `json:"arguments"`
	Rule      string    `json:"rule"`
	Reason    string    `json:"reason"`
	Denied    bool      `json:"denied"`
	// Policy is the file in force. It is empty for a preset.
	Policy string      `json:"policy"`
	Fix    *policy.Fix `json:"fix"`
}

// stopName is what a stop is remembered under. With no workspace it names the last one anywhere.
func stopName(workspace string) string { return "stopped " + workspace }

// rememberStop keeps the call for `trilock allow`, if the policy stopped it. A server's policy isn't the user's to change.
func (p *pendingCall) rememberStop() {
	g := p.guard
	if !g.options.RemembersPolicy || g.central != nil || p.active == nil || p.judgement.Verdict == Allow {
		return
	}
	const longest = 2000
	shown := p.question(decisionOf(p.judgement), false)
	data, _ := json.Marshal(Stop{
		Time: time.Now(), Workspace: g.Workspace(), Tool: shown.Tool, Arguments: shown.Arguments[:min(len(shown.Arguments), longest)],
		Rule: shown.Rule, Reason: shown.Reason, Policy: p.active.Policy().File(), Fix: p.judgement.Fix,
		Denied: p.judgement.Verdict == Deny,
	})
	for _, workspace := range []string{g.Workspace(), ""} {
		_ = remember(stopName(workspace), string(data)) // the audit log has the call in any case
	}
}

// LastStop returns the last stop in the nearest workspace at or above dir, or else the last one anywhere.
func LastStop(dir string) (stop Stop, err error) {
	data := ""
	for ; data == "" && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		data = remembered(stopName(dir))
	}
	data = cmp.Or(data, remembered(stopName("")))
	if data == "" {
		return stop, errors.New("no hook or MCP proxy of yours has stopped a call yet")
	}
	err = json.Unmarshal([]byte(data), &stop)
	return stop, err
}
