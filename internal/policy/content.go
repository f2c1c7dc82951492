package policy

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/content/standin"
	"github.com/trilock-project/trilock/internal/operation"
)

// inContent returns the protections that follow from what the arguments say, wherever in them.
func (j *Judge) inContent(c *judging) (found []operation.Operation) {
	if len(c.Arguments) == 0 {
		return nil
	}
	// A tool of which nothing is known may well send its arguments somewhere.
	outward, host := len(c.Operations) == 0 && c.Applied.Does == nil, ""
	marked := operation.Any(c.Operations, operation.FileWrite) && anyString(c.Arguments, redact.HasMarker)
	for _, op := range c.Operations {
		switch {
		case op.Verb == operation.NetworkOutbound:
			outward, host = true, cmp.Or(host, op.Target)
		case op.Verb.In("api"), op.Verb.IsCustom():
			outward = true
		case op.Verb == operation.FileWrite && marked && j.holdsHidden(op.Target):
			found = append(found, operation.Operation{Verb: operation.WriteMarker, Target: op.Target})
		}
	}
	outward = outward && (host == "" || !j.staysLocal(c))
	if outward && j.hasSecret(c) {
		found = append(found, operation.Operation{Verb: operation.SendSecret, Target: cmp.Or(host, c.Tool)})
	}
	return found
}

// RuleMarker denies a call that gives a tool a redaction marker, or a stand-in that isn't its user's, for a value.
const RuleMarker = "redacted-value"

// markerAsValue matches a marker that is a whole argument, a quoted literal or a parameter. In a sentence it is only text.
var markerAsValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*\[REDACTED:[\w-]+\]\s*$|'\[REDACTED:[\w-]+\]'|[?&]\w+=\[REDACTED:`)
})

// refuseMarkers leaves files and commands alone: there a marker may be what is searched for or written about.
func (j *Judge) refuseMarkers(c *judging) error {
	if operation.Any(c.Operations, operation.FileRead, operation.FileWrite, operation.ShellExecute) {
		return nil
	}
	if anyString(c.Arguments, func(text string) bool { return redact.HasMarker(text) && markerAsValue().MatchString(text) }) {
		return operation.Refuse(RuleMarker, "an argument is a redaction marker, not the real value; ask the user for it")
	}
	if j.policy.Hiding().StandIns && anyString(c.Arguments, standin.In) {
		return operation.Refuse(RuleMarker, "an argument holds a stand-in that is cut short, or isn't this user's; copy it exactly")
	}
	return nil
}

// hasSecret reads the JSON, where a key may give a secret away, and then each string, where an
// escape could have hidden one.
func (j *Judge) hasSecret(c *judging) bool {
	secret := func(text string) bool {
		return slices.ContainsFunc(j.redactor.Find(text, redact.Secrets), func(found redact.Finding) bool {
			return !j.ordinary(c).LocalServers || !j.isLocalPassword(text[found.Start:found.End], text[found.End:])
		})
	}
	return secret(string(c.JSON)) || slices.Contains(c.JSON, '\\') && anyString(c.Arguments, secret)
}

// isLocalPassword reports the password of a loopback URL, unless it would be a secret anywhere.
func (j *Judge) isLocalPassword(value, after string) bool {
	host, inURL := strings.CutPrefix(after[:min(len(after), 32)], "@")
	host = host[:strings.IndexAny(host+"/", ":/?\"'\\ ")]
	return inURL && urls.IsLoopback(host) && len(j.redactor.Find(value, redact.Secrets)) == 0
}

// holdsHidden reports whether a file may hold a value that the agent saw only as a marker. In any
// other file a marker is only text.
func (j *Judge) holdsHidden(file string) bool {
	if file == "" {
		return true
	}
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	content, err := readAtMost(file, analyze.MaxSize)
	return err != nil || len(j.ResultRedactor().Find(string(content), redact.All)) > 0
}
