package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/content/terminal"
)

// A Report is the outcome of all checks. It holds no secret.
type Report struct {
	// Policy names what was examined.
	Policy string  `json:"policy,omitempty"`
	Checks []Check `json:"checks"`
}

func (c Check) failed() bool { return !c.OK && !c.Skipped }

// Failed reports whether any check failed.
func (r Report) Failed() bool { return slices.ContainsFunc(r.Checks, Check.failed) }

// String is the report for a terminal.
func (r Report) String() string {
	var out strings.Builder
	if r.Policy != "" {
		out.WriteString("Checked " + terminal.Safe(r.Policy) + ".\n\n")
	}
	tally := map[string]int{}
	for _, check := range r.Checks {
		word := "FAIL"
		if check.OK {
			word = "ok"
		} else if check.Skipped {
			word = "skip"
		}
		tally[word]++
		fmt.Fprintf(&out, "%-4s  %-20s  %s\n", word, check.Name, terminal.Safe(strings.ReplaceAll(check.Detail, "\n", "; ")))
		if check.Fix != "" {
			fmt.Fprintf(&out, "%26s  %s\n", "->", terminal.Safe(check.Fix))
		}
	}
	fmt.Fprintf(&out, "\n%d passed, %d failed", tally["ok"], tally["FAIL"])
	if tally["skip"] > 0 {
		fmt.Fprintf(&out, ", %d not checked", tally["skip"])
	}
	return out.String() + ".\n"
}

func list(items []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), ", ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func sentence(err error) string {
	text := strings.TrimRight(err.Error(), ".\n")
	if text != "" && 'a' <= text[0] && text[0] <= 'z' {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return text
}
