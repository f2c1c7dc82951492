package engine_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/engine"
)

func TestAQuerysErrorQuotesNoValue(t *testing.T) {
	const tools = "tools: {query: {arguments: {sql: sql}}}\n"
	guard := newGuard(t, tools+"tables: {hide: [users.secret]}", engine.Options{})
	shown := func(guard *engine.Guard, tool, text string, failed bool) string {
		arguments, _ := json.Marshal(map[string]string{"sql": "select o.totl, email\nFORM orders o"})
		result := engine.Result{Call: callFor("ann", tool, string(arguments)), Parts: engine.Text(text), Failed: failed}
		if tool == "mail" {
			result.Arguments = nil
		}
		inspection, err := guard.Inspect(t.Context(), result)
		if err != nil {
			t.Fatal(err)
		}
		return inspection.Parts[0].Text
	}
	for text, want := range map[string]string{
		`invalid input syntax for type integer: "canary"`:                                          "invalid input syntax.",
		`ERROR: invalid input syntax for type integer: "no such column canary" (SQLSTATE 22P02)`:   "invalid input syntax.",
		`relation "canary" does not exist`:                                                         "does not exist.",
		"duplicate key value violates unique constraint \"k\"\nDETAIL: Key (a)=(canary) exists.":   "duplicate key.",
		"Error: null value violates not-null constraint\nDETAIL: Failing row contains (1, canary)": "not-null constraint.",
		`(1062, "Duplicate entry 'canary' for key 'email'")`:                                       "duplicate entry (email)",
		`ERROR 1105 (HY000): XPATH syntax error: '~canary'`:                                        "xpath syntax error.",
		`sqlite3.OperationalError: bad JSON path: 'canary'`:                                        "json path.",
		`{"rows": [], "error": "something new about canary"}`:                                      "The query failed.",
		`查询失败：canary`:                       "The query failed.",
		`time zone "canary" not recognized`: "not recognized.",
		"invalid input syntax for type json\nDETAIL:  Token \"canary\" is invalid.": "invalid input syntax.",
		`no such column: o.totl`:              "no such column (totl)",
		`column o.totl does not exist at "x"`: "does not exist (totl)",
		`near "FORM": syntax error`:           "syntax error (FORM)",
	} {
		for _, tool := range []string{"query", "run_sql"} {
			if got := shown(guard, tool, text, false); !strings.Contains(got, want) || strings.Contains(got, "canary") {
				t.Errorf("%s gave %s: got %s, want %s", tool, text, got, want)
			}
		}
	}
	if got := shown(guard, "query", "canary", true); strings.Contains(got, "canary") {
		t.Error(got)
	}
	for _, rows := range []string{
		`[{"status": "failed", "note": "Error: timeout"}]`, `{"error": null, "rows": [{"error": "x"}]}`, "id,error\n1,timeout: yes",
		`[(1, 'Error: it does not exist')]`, `(1042, 'lamp', 'failed')`, "| id | error |\n| 1 | too long: no |", "timeout",
		"note: I cannot find it", "status: failed\nid: 7",
	} {
		if got := shown(guard, "query", rows, false); got != rows {
			t.Errorf("%s became %s", rows, got)
		}
	}
	const other = `Error: no such mailbox "canary"`
	if shown(guard, "mail", other, true) != other || shown(newGuard(t, tools, engine.Options{}), "query", other, true) != other {
		t.Error("an error that no rule on rows or columns concerns was changed")
	}
}
