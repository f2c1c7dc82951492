package hosts

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/policy"
)

// A Reply is a hook's answer in no host's terms. The zero value is no opinion.
type Reply struct {
	// Verdict is Deny, Ask or empty, and Reason is for the model.
	Verdict policy.Verdict
	Reason  string
	// Notice is for the person, and Label goes beside a result. Aside does so where Output can't be used.
	Notice, Label, Aside string
	// Input replaces a call's arguments. Output replaces a result in its own shape, and Text as plain text.
	Input, Output []byte
	Text          string
}

// An Answer says how a host takes a [Reply] to one type of event. What is left empty, the host can't do there.
type Answer struct {
	// Silence is the JSON for no opinion, if the host needs any.
	Silence string
	// These are the paths in the answer for the parts of a reply. Several have spaces between them.
	Verdict, Reason, Notice, Label, Input, Output string
	// These are the JSON at Verdict. Rewrite is for an allowed call whose input is replaced.
	Deny, Ask, Rewrite string
	// WholeMCP says that Output takes a whole MCP result, and not only its content.
	WholeMCP bool
	// TextOnly says that a result comes, and is replaced, as one string.
	TextOnly bool
	// WithOutput is the JSON that an answer with an output starts from, if that needs any.
	WithOutput string
}

// specific starts the paths of the part that is particular to an event, in Claude Code and the hosts that follow it.
const specific = "hookSpecificOutput."

// Encode returns the host's form of a reply to the event, which is empty for silence.
func (e *Event) Encode(r Reply) string {
	a := e.Answer
	if a.Output == "" {
		r.Label = cmp.Or(r.Label, r.Aside)
	}
	switch {
	case r.Text == "" || a.Output != "":
	case a.Deny != "": // only a denial replaces the result
		r.Verdict, r.Reason, r.Label = policy.Deny, strings.TrimSpace(r.Label+"\n"+r.Text), ""
	default:
		r.Notice = "Trilock can't change this result in " + e.Host.Title + ", so the model saw it whole, with any secret in it."
	}
	verdict := ""
	switch {
	case r.Verdict == policy.Deny:
		verdict = a.Deny
	case r.Verdict == policy.Ask:
		verdict = a.Ask
	case r.Input != nil:
		verdict = a.Rewrite
	}
	answer := a.Silence
	if r.Output != nil {
		answer = cmp.Or(a.WithOutput, answer)
	}
	for _, part := range [][2]string{
		{a.Verdict, verdict}, {a.Reason, document.Quote(r.Reason)}, {a.Notice, document.Quote(r.Notice)}, {a.Label, document.Quote(r.Label)},
		{a.Input, string(r.Input)}, {a.Output, string(r.Output)},
	} {
		for path := range strings.FieldsSeq(part[0]) {
			if value := part[1]; value != "" && value != `""` {
				answer, _ = sjson.SetRaw(answer, path, value) // the paths are plain
			}
		}
	}
	if gjson.Get(answer, "hookSpecificOutput").Exists() {
		answer, _ = sjson.SetRaw(answer, specific+"hookEventName", document.Quote(e.Name))
	}
	return answer
}
