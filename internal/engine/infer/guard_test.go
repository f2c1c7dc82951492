package infer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/engine/infer"
)

func newGuard(t *testing.T, policy string) *engine.Guard {
	t.Helper()
	p, err := engine.ParsePolicy(policy)
	if err != nil {
		t.Fatal(err)
	}
	guard, err := engine.New(p, engine.Options{Workspace: t.TempDir(), Store: engine.InMemory})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = guard.Close() })
	return guard
}

func TestVerdicts(t *testing.T) {
	guard := newGuard(t, "extends: coding")
	for _, dialect := range []string{"http://json-schema.org/draft-07/schema", "http://json-schema.org/draft-06/schema#", "https://json-schema.org/draft/2019-09/schema"} {
		declared := infer.Tool("read_file", fmt.Appendf(nil, `{"$schema":%q,"properties":{"n":{"type":"integer"},"path":{"type":["string","array"],"items":{"type":"string"}}}}`, dialect))
		for arguments, want := range map[string]engine.Verdict{
			`{"path":"a"}`: engine.Allow, `{"path":["a"]}`: engine.Allow, `{"path":".env"}`: engine.Ask,
			`{"path":["a",".env"]}`: engine.Ask, `{"path":"a","n":"x"}`: engine.Deny, `{"PATH":".env"}`: engine.Deny,
		} {
			call := engine.Call{Tool: "read_file", Arguments: []byte(arguments), Declared: declared, Infer: true}
			if got := guard.Check(t.Context(), call); got.Verdict != want {
				t.Errorf("%s under %s: got %s (%s), want %s", arguments, dialect, got.Verdict, got.Reason, want)
			}
		}
	}
}

func TestToolsNamedForAWipeAsk(t *testing.T) {
	guard := newGuard(t, "{extends: coding, tools: {mcp__scratch__*: {level: auto}}}")
	for text, want := range map[string]engine.Verdict{
		`mcp__store__drop-collection {}`:                    engine.Ask,
		`mcp__cloud__r2_bucket_delete {}`:                   engine.Ask,
		`mcp__mail__batch_delete_emails {}`:                 engine.Ask,
		`mcp__kv__flushdb {}`:                               engine.Ask,
		`mcp__host__application {"action":"delete"}`:        engine.Ask,
		`mcp__aws__call {"cli_command":"aws s3 rb s3://a"}`: engine.Ask,
		`mcp__host__application {"action":"restart"}`:       engine.Allow,
		`mcp__tracker__delete_project_label {}`:             engine.Allow,
		`mcp__web__drag_and_drop {}`:                        engine.Allow,
		`mcp__cdn__purge_cache {}`:                          engine.Allow,
		`mcp__scratch__drop-collection {}`:                  engine.Allow,
	} {
		tool, arguments, _ := strings.Cut(text, " ")
		call := engine.Call{Tool: tool, Arguments: []byte(arguments), Infer: true}
		if got := guard.Check(t.Context(), call); got.Verdict != want {
			t.Errorf("%s: got %s (%s), want %s", text, got.Verdict, got.Reason, want)
		}
	}
}
