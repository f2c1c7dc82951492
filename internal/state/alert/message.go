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
	maxDetails = 450

	typeApproval = "approval"
)

// An Item is one event, waiting approval or answer.
type Item struct {
	Time     time.Time      `json:"time"`
	Type     string         `json:"type"`
	Severity audit.Severity `json:"severity,omitzero"`
	Agent    string         `json:"agent,omitempty"`
	User     string         `json:"user,omitempty"`
	Session  string         `json:"session,omitempty"`
	Tool     string         `json:"tool,omitempty"`
	Call     string         `json:"call,omitempty"`
	Rule     string         `json:"rule,omitempty"`
	Action   string         `json:"action,omitempty"`
	Details  string         `json:"details,omitempty"`
	Request  string         `json:"request,omitempty"`
	Link     string         `json:"link,omitempty"`
	// Arguments is set in the channel of a group of approvers.
	Arguments string `json:"arguments,omitempty"`

	Answer string `json:"answer,omitempty"`
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func newItem(r audit.Record) Item {
	return Item{
		Time: r.Time, Type: r.Type, Severity: r.Severity, Agent: r.Agent, User: r.User, Session: r.Session,
		Tool: r.Tool, Call: r.Call, Rule: r.Rule, Action: r.Action, Details: excerpt(cmp.Or(r.Details, r.Reason)),
	}
}

func excerpt(text string) string {
	return audit.Cut(terminal.Safe(audit.Cut(text, 2*maxDetails)), maxDetails)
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
		for _, field := range [][2]string{
			{"agent", item.Agent}, {"user", item.User}, {"tool", item.Tool}, {"rule", item.Rule}, {"action", item.Action},
		} {
			if field[1] != "" {
				line += fmt.Sprintf(", %s %s", field[0], audit.Cut(terminal.Safe(field[1]), 100))
			}
		}
		// Feishu would show [label](address) as a link that says something other than where it goes.
		line = strings.ReplaceAll(terminal.Safe(line)+": "+strings.TrimSpace(item.Details+" "+item.Arguments), "](", "] (")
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
