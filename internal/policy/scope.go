package policy

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock/internal/operation"
)

// A Scope is what the answer "always" covers, for one agent and tool.
type Scope struct {
	// Keys must all have been granted for a later call to be covered.
	Keys []string
	// Text tells the person, completing "Always allow …".
	Text string
}

// scope is the call's operations where they tell all that it does, and else its very arguments.
// A shell's don't: `shell:execute python` would cover every script.
func (c *judging) scope() *Scope {
	scope := &Scope{}
	exact := c.exactOnly || len(c.Operations) == 0 || !c.allUnderstood() || c.runsShell()
	for _, op := range c.Operations {
		scope.Keys = append(scope.Keys, op.String())
		writesFile := op.Target != "" && op.Verb.In("file")
		exact = exact || !op.Verb.OnlyReads() && !writesFile && op.Verb != operation.NetworkOutbound
	}
	if !exact {
		scope.Text = c.Tool + " to do " + strings.Join(scope.Keys, ", ")
		return scope
	}
	// One key for the whole, so that the parts of two grants can't add up to a third call.
	scope.Keys = []string{strings.Join(slices.Concat([]string{"exactly", string(Canonical(c.JSON)), c.Dir}, scope.Keys), " ")}
	scope.Text = c.Tool + " with exactly these arguments"
	return scope
}

// Canonical returns arguments in a form that doesn't depend on spacing, escapes, the order of keys or
// the zeros that end a fraction. Numbers keep their other digits: two long ids may be one float.
func Canonical(arguments []byte) []byte {
	value := jsontext.Value(slices.Clone(arguments))
	if value.Format(jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(false)) != nil {
		return arguments
	}
	return withoutTrailingZeros(value)
}

func withoutTrailingZeros(value []byte) (trimmed []byte) {
	if !bytes.ContainsRune(value, '.') {
		return value
	}
	done := 0
	for tokens := jsontext.NewDecoder(bytes.NewBuffer(value)); ; {
		token, err := tokens.ReadToken()
		if err != nil {
			return append(trimmed, value[done:]...)
		}
		if token.Kind() != '0' {
			continue
		}
		if digits := token.String(); strings.Contains(digits, ".") && !strings.ContainsAny(digits, "eE") {
			end := int(tokens.InputOffset())
			trimmed = append(trimmed, bytes.TrimSuffix(bytes.TrimRight(value[done:end], "0"), []byte("."))...)
			done = end
		}
	}
}
