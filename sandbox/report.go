package sandbox

import (
	"fmt"
	"strings"

	"github.com/trilock-project/trilock/internal/content/terminal"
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
func (r Result) Report() string {
	var out strings.Builder
	say := func(format string, args ...any) {
		out.WriteString("trilock: " + terminal.Safe(fmt.Sprintf(format, args...)) + "\n")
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
	for _, blocked := range r.Blocked {
		say("Blocked a connection to %s [%s]. %s", blocked.Host, blocked.Rule, blocked.Reason)
		if blocked.RequestID != "" {
			say("To allow it, run: trilock approve %s", blocked.RequestID)
		}
		var yaml string
		for line := range strings.Lines(blocked.Fix) {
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
	return out.String()
}
