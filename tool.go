package trilock

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	strict "github.com/go-json-experiment/json"

	"github.com/trilock-project/trilock/internal/engine"
)

// A Tool says what a tool does and how its arguments are read, as an entry of the policy's `tools`
// does. Key by key, the policy goes first. Every field may be left out.
type Tool struct {
	// Level is "auto", "confirm" or "deny".
	Level string `json:"level,omitzero"`
	// Does has the verbs that every call uses, such as "api:post".
	Does []string `json:"does,omitzero"`
	// Arguments gives the kind of each argument to parse, such as {"path": "file:read"}.
	Arguments map[string]string `json:"arguments,omitzero"`
	// Schema is a JSON Schema that the arguments must fit.
	Schema json.RawMessage `json:"schema,omitzero"`
	// Trusted results are redacted, but not scanned or wrapped.
	Trusted bool `json:"trusted,omitzero"`
}

// WithTools returns a guard that knows these tools by name. It shares all else with g, so close only one of them.
func (g *Guard) WithTools(tools map[string]Tool) (*Guard, error) {
	declared := make(map[string]*engine.Tool, len(tools))
	for name, tool := range tools {
		entry, err := json.Marshal(tool)
		if err != nil {
			return nil, fmt.Errorf("tool %q: its JSON Schema is not JSON: %w", name, err)
		}
		parsed, err := engine.ParsePolicy(`{"tools": {"tool": ` + string(entry) + "}}")
		if err != nil {
			return nil, fmt.Errorf("tool %q: %s", name, strings.TrimPrefix(err.Error(), "policy:1: "))
		}
		declared[name] = new(parsed.Tools["tool"])
	}
	return (*Guard)(g.inner().WithTools(declared)), nil
}

// Wrap returns tool under guard: it takes the model's JSON arguments, and decodes them as [Typed]
// does and runs tool only if the call is allowed. The text, or the error's text, is what the model
// should read. A call that wasn't allowed gives a [*Refusal].
func Wrap[In any](g *Guard, name string, tool func(context.Context, In) (string, error)) func(context.Context, json.RawMessage) (string, error) {
	return func(ctx context.Context, arguments json.RawMessage) (string, error) {
		text, _, err := g.Run(ctx, Call{Tool: name, Arguments: arguments, Caller: CallerFrom(ctx)}, Typed(tool))
		return text, err
	}
}

// Typed adapts a function that takes its arguments as a struct. Keys must match the names in
// its `json` tags exactly, so that the function gets no value under a name that the guard didn't
// read. A struct that leaves a field without a name takes keys in any letter case.
func Typed[In any](run func(context.Context, In) (string, error)) func(context.Context, json.RawMessage) (string, error) {
	anyCase := strict.MatchCaseInsensitiveNames(hasUnnamedField(reflect.TypeFor[In](), map[reflect.Type]bool{}))
	return func(ctx context.Context, arguments json.RawMessage) (string, error) {
		var in In
		if err := strict.Unmarshal(arguments, &in, anyCase); err != nil {
			return "", fmt.Errorf("read the arguments: %w", err)
		}
		return run(ctx, in)
	}
}

func hasUnnamedField(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return hasUnnamedField(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			decoded := field.IsExported() || field.Anonymous
			if decoded && (name == "" && !field.Anonymous || hasUnnamedField(field.Type, seen)) {
				return true
			}
		}
	}
	return false
}

// ReadRoots returns the folder from which relative paths start, and those that the policy lets an
// agent read. A tool that opens files can keep to them, whatever the verdict.
func (g *Guard) ReadRoots() (start string, roots []string) {
	files := g.inner().Files()
	return files.Resolver.Dir, files.ReadRoots()
}
