package policy

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/content/redact"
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
		case strings.HasPrefix(string(op.Verb), "api:"):
			outward = true
		case op.Verb == operation.FileWrite && marked && j.holdsHidden(op.Target):
			found = append(found, operation.Operation{Verb: operation.WriteMarker, Target: op.Target})
		}
	}
	outward = outward && (host == "" || !j.staysLocal(c))
	if outward && hasSecret(j.redactor, c.JSON, c.Arguments) {
		found = append(found, operation.Operation{Verb: operation.SendSecret, Target: cmp.Or(host, c.Tool)})
	}
	return found
}

// hasSecret reads the JSON, where a key may give a secret away, and then each string, where an
// escape could have hidden one.
func hasSecret(redactor *redact.Redactor, raw []byte, arguments analyze.Arguments) bool {
	secret := func(text string) bool { return len(redactor.Find(text, redact.Secrets)) > 0 }
	return secret(string(raw)) || slices.Contains(raw, '\\') && anyString(arguments, secret)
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
	secrets, _ := j.secrets.Current()
	return err != nil || len(j.redactor.With(secrets).Find(string(content), redact.All)) > 0
}
