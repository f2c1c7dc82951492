package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/operation"
)

// Line sums a record up for a person. It holds an agent's text, so make it safe before showing it.
func (r Record) Line() string {
	var verdict, what, why string
	switch r.Kind {
	case KindEvent:
		verdict, what, why = r.Severity.String(), r.Type+" "+r.Tool, r.Action+": "+r.Details
		if r.Excerpt != "" {
			why += " " + strconv.Quote(r.Excerpt)
		}
	case KindAdmin:
		verdict, what, why = r.Type, r.Request+" "+r.Tool+" "+r.Details, "by "+r.By
	default:
		verdict, what = cmp.Or(string(r.Decision), r.Kind), r.Subject()
		switch {
		case r.DeniedBy != "":
			why = "denied by " + r.DeniedBy
		case r.ApprovedBy != "":
			why = "approved by " + r.ApprovedBy
		case r.Decision == "allow" && r.Would != "":
			why = "would " + string(r.Would) + ": " + r.Rule
		case r.Decision != "allow":
			why = strings.TrimSpace(r.Rule + " " + r.Request)
		}
	}
	who := cmp.Or(r.Agent, "-")
	if r.User != "" {
		who += "/" + r.User
	}
	line := fmt.Sprintf("%s  %-8s %s  %s", r.Time.Local().Format(time.DateTime), verdict, who, strings.TrimSpace(what))
	if why != "" {
		line += "  [" + why + "]"
	}
	if r.Status != "" {
		line += fmt.Sprintf("  → %s in %s", r.Status, time.Duration(r.DurationMS*float64(time.Millisecond)).Round(time.Millisecond))
	}
	if tokens := r.Tokens.Total(); tokens > 0 {
		line += fmt.Sprintf(", %d tokens, %s USD", tokens, r.Cost)
	}
	return line
}

// command returns a shell call's command on one line, or "".
func (r Record) command() string {
	runs := func(op string) bool { return strings.HasPrefix(op, string(operation.ShellExecute)) }
	if !slices.ContainsFunc(r.Operations, runs) {
		return ""
	}
	for _, argument := range gjson.GetManyBytes(r.Arguments, "command", "cmd", "commands", "script") {
		var words []string
		for _, word := range argument.Array() { // which takes a string for a list of one
			words = append(words, strings.ReplaceAll(strings.TrimSpace(word.String()), "\n", " ⏎ "))
		}
		if words != nil {
			return strings.Join(words, " ")
		}
	}
	return ""
}

func (r Report) String() string {
	state := "The audit log is intact."
	if !r.Restarted.IsZero() {
		state = fmt.Sprintf("The audit log was restarted on %s, and all earlier records are gone. The rest is unchanged.",
			r.Restarted.Local().Format(time.DateTime))
	}
	return fmt.Sprintf("%s Records: %d. Newer than the last signed head: %d. Pruned: %d.",
		state, r.Records, r.Unsigned, r.Pruned)
}

// ParseTime reads an age, such as 90m, 24h or 30d, or a date or time, which is local unless it says otherwise.
func ParseTime(text string, now time.Time) (time.Time, error) {
	if digits, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(digits, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 && text != "0" {
		return now.Add(-age), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04"} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time: write an age such as 24h or 30d, or a date such as 2027-01-31", text)
}

// Validate refuses a filter that could only ever select nothing, which would pass for a clean log.
func (f Filter) Validate() error {
	switch f.Decision {
	case "", "allow", "ask", "deny":
	default:
		return fmt.Errorf("unknown decision %q: write allow, ask or deny", f.Decision)
	}
	switch f.Kind {
	case "", KindCall, KindResult, KindModel, KindEvent, KindAdmin:
		return nil
	}
	return fmt.Errorf("unknown kind %q: write call, result, model, event or admin", f.Kind)
}
