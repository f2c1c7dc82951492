package sandbox

import (
	"fmt"
	"strings"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/operation"
)

const maxNamed = 20

// Summary returns lines for a person who asks what held.
func (r Result) Summary() string {
	summary := fmt.Sprintf("trilock: Ran in the %s tier. Limits: %s.\n", r.Tier, r.Limits)
	for _, file := range r.Hidden {
		summary += "trilock: Hid " + terminal.Safe(file) + "\n"
	}
	return summary
}

// Report returns lines for a person on what the command's own output doesn't tell, or "" if there
// is nothing. Blocked connections are among them only if the command failed.
func (r Result) Report() string { return r.report(true) }

// ReportForModel is [Result.Report] without the changes to the policy, which a model shouldn't learn.
func (r Result) ReportForModel() string { return r.report(false) }

func (r Result) report(forPerson bool) string {
	var out strings.Builder
	say := func(format string, args ...any) {
		out.WriteString("trilock: " + terminal.Safe(fmt.Sprintf(format, args...)) + "\n")
	}
	advise := func(fix string) {
		var yaml string
		for line := range strings.Lines(fix) {
			line = strings.TrimSuffix(line, "\n")
			if advice, ok := strings.CutPrefix(line, "# "); ok && yaml == "" {
				say("%s", advice)
			} else {
				yaml += "    " + terminal.Safe(line) + "\n"
			}
		}
		if yaml != "" {
			say("This in the policy would allow it:")
			out.WriteString(yaml)
		}
	}
	if !forPerson {
		advise = func(fix string) {
			if fix != "" {
				say("If the command needs that, tell the user: only they can allow it, in Trilock's policy.")
			}
		}
	}
	for _, note := range r.Notes {
		say("%s", note)
	}
	for _, file := range r.NewFiles[:min(len(r.NewFiles), maxNamed)] {
		say("The command made %s, which a program may run later, outside the sandbox. Look at it first.", file)
	}
	if len(r.NewFiles) > maxNamed {
		say("It made %d more such files.", len(r.NewFiles)-maxNamed)
	}
	if r.Status == 0 {
		return out.String()
	}
	for _, cause := range r.Causes {
		say("%s", cause.Text)
		advise(cause.Fix)
	}
	for _, blocked := range r.Blocked {
		say("Blocked a connection to %s [%s]. %s", blocked.Host, blocked.Rule, blocked.Reason)
		if blocked.RequestID != "" {
			say("%s", howToApprove(blocked.Decision))
		}
		if forPerson || blocked.RequestID == "" {
			advise(blocked.Fix)
		}
	}
	return out.String()
}

func howToApprove(decision trilock.Decision) string {
	text := "The user can allow it with `trilock approve " + decision.RequestID + "`"
	if decision.Rule == string(operation.UnknownHost) {
		text += `, and answer "always" to keep that for this project`
	}
	return text + "."
}
