//go:build trilock_nosql && trilock_nopostgres

package trilock_test

import (
	"strings"
	"testing"

	"github.com/trilock-project/trilock"
)

func TestWhatABuildLeavesOutAllowsNothing(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	policy, err := trilock.ParsePolicy("unlisted_tools: auto")
	if err != nil {
		t.Fatal(err)
	}
	guard, err := trilock.New(policy, trilock.Options{Store: "postgres://db.example/trilock"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = guard.Close() }()
	query := guard.Check(t.Context(), trilock.Call{Tool: "query", Arguments: []byte(`{"sql": "select 1"}`)})
	if query.Allowed() || query.Operations[0].Verb != "database:unparsed" {
		t.Errorf("a query got %+v", query)
	}
	if call := guard.Admit(t.Context(), trilock.Call{Tool: "weather"}); call.Allowed() || !strings.Contains(call.Reason, "trilock_nopostgres") {
		t.Errorf("a call got %+v", call)
	}
}
