package analyze

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/operation"
)

func ruleOf(err error) string {
	if refusal := (*operation.Refusal)(nil); errors.As(err, &refusal) {
		return refusal.Rule
	}
	return ""
}

func TestDecodeRefuses(t *testing.T) {
	for raw, want := range map[string]string{
		`{"a": {"k": 1, "K": 2}}`:   RuleAmbiguous,
		`{"a": [{"s": 1, "ſ": 2}]}`: RuleAmbiguous,
		`{"a": 1} {"a": 2}`:         operation.RuleInvalid,
		`{"a": "\ud800"}`:           operation.RuleInvalid,
		"{\"a\": \"\xff\"}":         operation.RuleInvalid,
		`"text"`:                    operation.RuleInvalid,
		`{"a":` + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + `}`: operation.RuleLimit,
		`{"a":"` + strings.Repeat("x", MaxSize) + `"}`:                                operation.RuleLimit,
	} {
		if _, err := Decode([]byte(raw)); ruleOf(err) != want {
			t.Errorf("%.40s: got %v, want %s", raw, err, want)
		}
	}
}

func TestFieldValues(t *testing.T) {
	arguments, err := Decode([]byte(`{"a": "1", "b": {"x": "2", "y": "3"}, "c": [{"p": ["4"]}, {}, {"p": ["5"]}], "d": null}`))
	if err != nil {
		t.Fatal(err)
	}
	for field, want := range map[Field][]string{"a?": {"1"}, "b.x": {"2"}, "b.*": {"2", "3"}, "c[].p[]?": {"4", "5"}, "d?": nil, "e.f?": nil} {
		if got, err := field.Values(arguments); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", field, got, err)
		}
	}
	for _, field := range []Field{"a[]", "a.x", "b", "c.p", "c[].p", "B.x?", "c[].p[]", "d", "e"} {
		if _, err := field.Values(arguments); err == nil {
			t.Errorf("%s: no refusal", field)
		}
	}
}

// Whatever is accepted, the standard decoder, as a tool would use it, reads the same.
func FuzzDecode(f *testing.F) {
	f.Add(`{"a": [1.5e3, true, null, {"b\n": "\u4e2d\ud83d\ude00"}], "": {}}`)
	f.Fuzz(func(t *testing.T, raw string) {
		ours, err := Decode([]byte(raw))
		if err != nil || len(ours) == 0 {
			return
		}
		var theirs Arguments
		if err := json.Unmarshal([]byte(raw), &theirs); err == nil && !reflect.DeepEqual(ours, theirs) {
			t.Errorf("got %v, want %v", ours, theirs)
		}
	})
}

func TestAPathIsAlsoJudgedAsAForgivingToolReadsIt(t *testing.T) {
	files := paths.Resolver{Dir: "/nowhere/project", Home: "/nowhere/home"}
	for _, name := range []string{" /nowhere/home/a\n", "file:///nowhere/home/%61", "FILE://localhost/nowhere/home/a", "$HOME/a", "${HOME}/a"} {
		ops, err := Operations([]Value{{Kind: FileRead, Text: name}}, files)
		if err != nil || len(ops) != 2 || ops[1].Target != "/nowhere/home/a" {
			t.Errorf("%q: got %v, %v", name, ops, err)
		}
	}
	if ops, err := Operations([]Value{{Kind: FileRead, Text: "$id/my file"}}, files); err != nil || len(ops) != 1 {
		t.Errorf("an ordinary name: got %v, %v", ops, err)
	}
}
