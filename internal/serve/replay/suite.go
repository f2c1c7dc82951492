package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
)

// An Example is a call with the verdict that a policy should give it.
type Example struct {
	Name      string         `yaml:"name"`
	Tool      string         `yaml:"tool"`
	Arguments yaml.Node      `yaml:"arguments"`
	User      any            `yaml:"user"`
	Role      string         `yaml:"role"`
	Agent     string         `yaml:"agent"`
	Cwd       string         `yaml:"cwd"`
	Expect    engine.Verdict `yaml:"expect"`
	// Rule, if set, must be the one that decides, and Would the verdict that is only observed.
	Rule  string         `yaml:"rule"`
	Would engine.Verdict `yaml:"would"`

	call engine.Call
}

// ReadExamples reads YAML lists of examples. A file with none is an error, since it could never fail.
func ReadExamples(in io.Reader) (examples []Example, err error) {
	documents := yaml.NewDecoder(in)
	documents.KnownFields(true)
	for err == nil {
		var list []Example
		err = documents.Decode(&list)
		examples = append(examples, list...)
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(examples) == 0 {
		return nil, errors.New("it has no examples")
	}
	for i := range examples {
		if err := examples[i].prepare(); err != nil {
			return nil, fmt.Errorf("example %d: %w", i+1, err)
		}
	}
	return examples, nil
}

func (e *Example) prepare() (err error) {
	if !slices.Contains(e.Expect.Words(), string(e.Expect)) {
		return fmt.Errorf("`expect` is %q, and must be allow, ask or deny", e.Expect)
	}
	line := Line{Tool: e.Tool, Role: e.Role, Agent: e.Agent, Cwd: e.Cwd}
	if !e.Arguments.IsZero() {
		var arguments any
		keepDatesAsText(&e.Arguments)
		if err := e.Arguments.Decode(&arguments); err != nil {
			return err
		}
		if line.Arguments, err = json.Marshal(arguments); err != nil {
			return fmt.Errorf("the arguments are not JSON: %w", err)
		}
	}
	if line.User, err = json.Marshal(e.User); err != nil {
		return fmt.Errorf("the user is not JSON: %w", err)
	}
	e.call, err = line.Call()
	return err
}

func keepDatesAsText(node *yaml.Node) {
	if node.Tag == "!!timestamp" {
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		keepDatesAsText(child)
	}
}

// A Tally counts how examples came out.
type Tally struct{ Passed, Failed int }

// Try checks the examples in the named file, and describes each failure on out.
func (t *Tally) Try(ctx context.Context, guard *engine.Guard, name string, in io.Reader, out io.Writer) error {
	examples, err := ReadExamples(in)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for i, example := range examples {
		if fault := example.try(ctx, guard); fault == "" {
			t.Passed++
		} else {
			t.Failed++
			_, _ = fmt.Fprintf(out, "FAIL %s, example %d: %s", terminal.Safe(name), i+1, fault) // the count tells it too
		}
	}
	return nil
}

// try returns what is wrong with the guard's verdict on the example, in lines that are safe to print, or "".
func (e Example) try(ctx context.Context, guard *engine.Guard) string {
	decision := guard.Check(ctx, e.call)
	if decision.Verdict == e.Expect && cmp.Or(e.Rule, decision.Rule) == decision.Rule && cmp.Or(e.Would, decision.Would) == decision.Would {
		return ""
	}
	name, want := e.Name, string(e.Expect)+observed(e.Would)
	if name == "" {
		name = e.Tool + " " + string(e.call.Arguments)
	}
	if e.Rule != "" {
		want += " [" + e.Rule + "]"
	}
	got := fmt.Sprintf("%s%s [%s] %s", decision.Verdict, observed(decision.Would), decision.Rule, decision.Reason)
	return fmt.Sprintf("%s\n  want %s\n  got  %s\n", terminal.Safe(name), terminal.Safe(want), terminal.Safe(got))
}

func observed(would engine.Verdict) string {
	if would == "" {
		return ""
	}
	return " (would " + string(would) + ")"
}
