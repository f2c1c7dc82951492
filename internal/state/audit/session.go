package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/operation"
)

// mostShown is how many different lines each part of a [SessionSummary] keeps.
const mostShown = 30

// A SessionSummary says what a session ran, changed and asked. Give it the session's calls, newest first.
type SessionSummary struct {
	first, last                 Record
	ran, changed, asked, denied tally
}

// A tally counts lines, and keeps the first few different ones.
type tally struct {
	total, left int
	lines       []string
	counts      map[string]int
}

func (t *tally) add(line string) {
	t.total++
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	if t.counts[line] == 0 {
		if len(t.lines) == mostShown {
			t.left++
			return
		}
		t.lines = append(t.lines, line)
	}
	t.counts[line]++
}

// section lists the lines oldest first.
func (t *tally) section(heading string) []string {
	lines := []string{"", fmt.Sprintf("%s: %d", heading, t.total)}
	if t.left > 0 {
		lines = append(lines, fmt.Sprintf("  … %d earlier", t.left))
	}
	for _, line := range slices.Backward(t.lines) {
		if count := t.counts[line]; count > 1 {
			line += fmt.Sprintf("  (%d times)", count)
		}
		lines = append(lines, "  "+line)
	}
	return lines
}

// Add counts a call that is older than those before it.
func (s *SessionSummary) Add(call Record) {
	if s.first = call; s.last.Time.IsZero() {
		s.last = call
	}
	what := call.Subject()
	if call.Decision == operation.Allow || call.ApprovedBy != "" {
		s.ran.add(what)
	}
	switch {
	case call.Decision == operation.Deny:
		s.denied.add(what + "  [" + call.Rule + "]")
	case call.Decision == operation.Ask && call.ApprovedBy != "":
		s.asked.add(what + "  [" + call.Rule + ", approved]")
	case call.Decision == operation.Ask:
		s.asked.add(what + "  [" + call.Rule + "]")
	case call.ApprovedBy != "" && call.Request == "": // a request has its own record
		s.asked.add(what + "  [approved by " + call.ApprovedBy + "]")
	}
	for _, change := range slices.Backward(call.Changes) {
		s.changed.add(change)
	}
}

// Lines hold an agent's text, so make each safe before showing it.
func (s *SessionSummary) Lines() []string {
	if s.last.Time.IsZero() {
		return []string{"No calls."}
	}
	heading := fmt.Sprintf("Session %s of %s, from %s to %s", cmp.Or(s.last.Session, "-"), cmp.Or(s.last.Agent, "-"),
		s.first.Time.Local().Format(time.DateTime), s.last.Time.Local().Format(time.DateTime))
	return slices.Concat([]string{heading},
		s.ran.section("Ran"), s.changed.section("Changed"), s.asked.section("Asked"), s.denied.section("Denied"))
}

// Subject names a call by its tool, and its command if it has one, or else its operations.
func (r Record) Subject() string {
	what := cmp.Or(r.command(), strings.Join(r.Operations, ", "), string(r.Arguments))
	return strings.TrimSpace(cmp.Or(r.Tool, r.Model) + " " + Cut(what, 200))
}
