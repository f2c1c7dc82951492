package alert

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/state/audit"
)

const (
	// Ten items of this size stay under the 20 KB that Feishu and DingTalk take.
	maxShown   = 10
	maxDetails = 600

	typeApproval = "approval"
)

// An Item is one event or waiting approval.
type Item struct {
	Time     time.Time      `json:"time"`
	Type     string         `json:"type"`
	Severity audit.Severity `json:"severity,omitzero"`
	Agent    string         `json:"agent,omitempty"`
	Session  string         `json:"session,omitempty"`
	Tool     string         `json:"tool,omitempty"`
	Call     string         `json:"call,omitempty"`
	Rule     string         `json:"rule,omitempty"`
	Action   string         `json:"action,omitempty"`
	Details  string         `json:"details,omitempty"`
	Request  string         `json:"request,omitempty"`
	Link     string         `json:"link,omitempty"`
}

func newItem(r audit.Record, config Config) Item {
	item := Item{Time: r.Time, Type: r.Type, Severity: r.Severity, Agent: r.Agent, Session: r.Session, Tool: r.Tool, Call: r.Call,
		Rule: r.Rule, Action: r.Action, Details: audit.Cut(terminal.Safe(audit.Cut(cmp.Or(r.Details, r.Reason), 2*maxDetails)), maxDetails)}
	if r.Kind == audit.KindCall {
		item.Type, item.Request = typeApproval, r.Request
		if config.ConsoleURL != "" {
			item.Link = strings.TrimRight(config.ConsoleURL, "/") + "/#/inbox/" + r.Request
		}
	}
	return item
}

// A Message is one delivery: the first few of Count items.
type Message struct {
	// ID stays the same when a delivery is retried.
	ID    string `json:"id"`
	Count int64  `json:"count"`
	Items []Item `json:"alerts"`
}

// text starts with "Trilock", for chat robots that are set to require a keyword.
func (m Message) text() string {
	var out strings.Builder
	out.WriteString("Trilock")
	if m.Count > 1 {
		fmt.Fprintf(&out, ": %d alerts", m.Count)
	}
	for _, item := range m.Items {
		line := fmt.Sprintf("%s %s", item.Severity, item.Type)
		if item.Request != "" {
			line = "waiting for approval"
		}
		for _, field := range [][2]string{{"agent", item.Agent}, {"tool", item.Tool}, {"rule", item.Rule}, {"action", item.Action}} {
			if field[1] != "" {
				line += fmt.Sprintf(", %s %s", field[0], audit.Cut(terminal.Safe(field[1]), 100))
			}
		}
		// Feishu would show [label](address) as a link that says something other than where it goes.
		line = strings.ReplaceAll(terminal.Safe(line)+": "+item.Details, "](", "] (")
		fmt.Fprintf(&out, "\n%s %s", item.Time.Format(time.RFC3339), line)
		if item.Request != "" {
			fmt.Fprintf(&out, "\nAnswer: %s", cmp.Or(item.Link, "trilock approve "+item.Request))
		}
	}
	if more := m.Count - int64(len(m.Items)); more > 0 {
		fmt.Fprintf(&out, "\n… and %d more: see `trilock audit`", more)
	}
	return out.String()
}
