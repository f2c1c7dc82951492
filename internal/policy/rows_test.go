package policy

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/operation"
)

const rowsPolicy = `
role: customer
roles:
  customer: {permissions: [database:read, database:write, shell:execute, file:read]}
  manager:  {permissions: [database:read], tables: {rows: {orders: {shop: user.shop}}, hide: []}}
  auditor:  {permissions: [database:read], tables: {rows: {}}}
tools:
  sqlite:   {level: auto, arguments: {sql: "sql:sqlite"}}
  postgres: {level: auto, arguments: {sql: "sql:postgres"}}
  mysql:    {level: auto, arguments: {sql: "sql:mysql"}}
  any:      {level: auto, arguments: {sql: sql}}
  declared: {level: auto, arguments: {sql: "sql:sqlite", "with.data?": parameters}}
  batch:    {level: auto, arguments: {"sql[]": "sql:sqlite"}}
  shell:    {level: auto, arguments: {command: shell}}
tables:
  rows:
    orders: {user_id: user.id}
    payments: {user_id: user.id}
    addresses: {user_id: user.id}
    tickets: {customer_id: user.id}
    users: {id: user.id}
  hide: [users.password_hash, staff.salary]
rules:
  - {name: own-function, operation: "database:host", target: "tax()", then: allow}
`

var userFortyTwo = &operation.User{ID: "42", Attributes: map[string]any{"shop": 7}}

// eachQuery reads a file of queries, and calls visit for each in each of its dialects.
func eachQuery(t *testing.T, file string, visit func(heading []string, request Request)) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var heading []string
	for line := range strings.Lines(string(text)) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			heading = strings.Split(strings.Trim(line, "[]"), ": ")
		default:
			query, parameters, bound := strings.Cut(line, " <- ")
			arguments := map[string]any{"sql": query}
			if bound {
				arguments["params"] = json.RawMessage(parameters)
			}
			encoded, err := json.Marshal(arguments)
			if err != nil {
				t.Fatal(err)
			}
			for tool := range strings.FieldsSeq(heading[0]) {
				visit(heading, Request{Tool: tool, JSON: encoded, User: userFortyTwo})
			}
		}
	}
}

func TestOrdinaryFilteredQueriesPass(t *testing.T) {
	judge := mustJudge(t, rowsPolicy, newPlace(t))
	passes := map[string]bool{}
	eachQuery(t, "testdata/ordinary_queries.txt", func(_ []string, request Request) {
		got := judge.Judge(request)
		if got.Verdict != Allow {
			t.Logf("%s %s: %s", request.Tool, request.JSON, got.Reason)
		}
		before, seen := passes[string(request.JSON)]
		passes[string(request.JSON)] = got.Verdict == Allow && (before || !seen)
	})
	passed := 0
	for _, ok := range passes {
		if ok {
			passed++
		}
	}
	if t.Logf("%d of %d pass in each of their dialects", passed, len(passes)); passed*100 < len(passes)*95 {
		t.Error("that is under 95%")
	}
}

func TestQueriesGetTheRuleOfTheirHeading(t *testing.T) {
	judge := mustJudge(t, rowsPolicy, newPlace(t))
	eachQuery(t, "testdata/row_queries.txt", func(heading []string, request Request) {
		got := judge.Judge(request)
		if got.Rule != heading[1] || strings.Contains(got.Reason, "can't be parsed") {
			t.Errorf("%s %s: got %s (%s), want %s", request.Tool, request.JSON, got.Rule, got.Reason, heading[1])
		}
	})
}

func TestRowRulesInCalls(t *testing.T) {
	judge := mustJudge(t, rowsPolicy, newPlace(t))
	const bound = `"sql": "select * from orders where user_id = ?"`
	for call, want := range map[string]string{
		`postgres {"sql": "select * from orders o"}`:                                              "deny tables-rows Add the condition o.user_id = '42'",
		`manager/postgres {"sql": "select * from orders where shop = 7"}`:                         "allow",
		`manager/postgres {"sql": "select * from orders where user_id = 42"}`:                     "deny tables-rows orders.shop = '7'",
		`manager/postgres {"sql": "select * from users"}`:                                         "allow",
		`declared {"sql": "select '%s'", "database": "shop"}`:                                     "allow",
		`declared {"sql": "select '%s'", "With": {"Data": ["x"]}}`:                                "deny tables-rows",
		`auditor/postgres {"sql": "select * from orders"}`:                                        "allow",
		`auditor/postgres {"sql": "select * from users"}`:                                         "deny tables-hide password_hash",
		`declared {` + bound + `, "with": {"data": [42]}, "params": [43]}`:                        "allow",
		`declared {` + bound + `, "with": {"data": [43]}, "params": [42]}`:                        "deny tables-rows",
		`sqlite {` + bound + `, "args": [42], "limit": 5}`:                                        "allow",
		`sqlite {` + bound + `, "params": [42], "data": [43]}`:                                    "deny tables-rows",
		`sqlite {` + bound + `, "params": [42], "params_json": "[43]"}`:                           "deny tables-rows",
		`sqlite {` + bound + `, "columns": [42]}`:                                                 "deny tables-rows",
		`batch {"sql": ["select ?", "delete from orders where user_id = ?"], "params": [42, 43]}`: "deny tables-rows",
		`mysql {"sql": "select * from orders where user_id = 42 /*! or 1 */"}`:                    "deny tables-rows can't be parsed",
		`any {"sql": "delete from orders where user_id = 42 and id || 1 returning *"}`:            "deny tables-rows can't be parsed",
		`shell {"command": "psql -c 'select * from orders'"}`:                                     "deny tables-rows command-line client",
		`shell {"command": "/usr/bin/sqlite3 shop.db .dump"}`:                                     "deny tables-rows command-line client",
		`shell {"command": "sh -c 'mysqldump shop' | head"}`:                                      "deny tables-rows command-line client",
		`shell {"command": "psql -f report.sql"}`:                                                 "deny tables-rows command-line client",
		`postgres {"sql": "select * from orders where user_id=%s and id=%s", "params": [42, 1]}`:  "allow",
		`postgres {"sql": "select * from orders where user_id=%s and id=%s", "params": [1, 42]}`:  "deny tables-rows",
		`postgres {"sql": "select query from pg_stat_activity"}`:                                  "deny tables",
		`mysql {"sql": "show warnings"}`:                                                          "deny tables-rows",
		`mysql {"sql": "show full processlist"}`:                                                  "deny tables-rows",
		`shell {"command": "echo orders"}`:                                                        "allow",
	} {
		r := request(call)
		r.User = userFortyTwo
		got, wants := judge.Judge(r), append(strings.SplitN(want, " ", 3), "", "")
		if string(got.Verdict) != wants[0] || wants[1] != "" && got.Rule != wants[1] || !strings.Contains(got.Reason, wants[2]) {
			t.Errorf("%s: got %s %s %s, want %s", call, got.Verdict, got.Rule, got.Reason, want)
		}
	}
}

func TestHowAnIDMayBeWritten(t *testing.T) {
	judge := mustJudge(t, rowsPolicy, newPlace(t))
	for _, c := range []struct {
		tool, id, where string
		want            Verdict
	}{
		{"mysql", "", "user_id = ''", Deny},
		{"mysql", "0", "user_id = 0", Deny},
		{"mysql", "0", "user_id = '0'", Allow},
		{"mysql", "1234567890123456789", "user_id = 1234567890123456789", Deny},
		{"postgres", "1234567890123456789", "user_id = 1234567890123456789", Allow},
		{"sqlite", "042", "user_id = 042", Deny},
		{"sqlite", "o'neil", "user_id = 'o''neil'", Allow},
		{"mysql", "alice", "user_id = 'ALICE'", Deny},
		{"mysql", "alice", "user_id IN (SELECT p.id FROM products p WHERE p.id = 'alice')", Deny},
		{"mysql", "alice", "user_id IN (SELECT id FROM users WHERE id = 'alice')", Allow},
		{"postgres", "042", "user_id = '042'::int", Deny},
	} {
		arguments := fmt.Appendf(nil, `{"sql": "SELECT * FROM orders WHERE %s"}`, c.where)
		if got := judge.Judge(Request{Tool: c.tool, JSON: arguments, User: &operation.User{ID: c.id}}); got.Verdict != c.want {
			t.Errorf("%v: got %s: %s", c, got.Verdict, got.Reason)
		}
	}
}

func TestRowRulesThatWouldProtectNothingDoNotLoad(t *testing.T) {
	for tables, want := range map[string]string{
		"rows: {orders: {}}":                        "name the column",
		"rows: {orders: }":                          "name the column",
		"rows: {orders: user_id}":                   "expected keys and values",
		"rows: {orders: {user_id: 42}}":             "not an attribute of the user",
		"rows: {orders: {orders.user_id: user.id}}": "not a column",
		`rows: {'shop."orders"': {a: user.id}}`:     "not a table",
		"hide: [password_hash]":                     "not one column of a table",
		"hide: [users.*]":                           "not one column of a table",
	} {
		if _, err := Parse([]byte("tables: {"+tables+"}"), "", Default); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", tables, err, want)
		}
	}
}

func TestAHugeQueryIsRefusedOrProvedInBoundedWork(t *testing.T) {
	judge := mustJudge(t, rowsPolicy, newPlace(t))
	for query, want := range map[string]Verdict{
		"INSERT INTO orders (user_id) VALUES (42)" + strings.Repeat(", (42)", 5000):                          Allow,
		"SELECT 1 FROM orders" + strings.Repeat(" JOIN orders ON 1", 5000) + " WHERE user_id = 42":           Deny,
		"WITH a AS (SELECT * FROM a) SELECT 1 FROM a, orders WHERE orders.user_id = a.user_id":               Deny,
		"SELECT 1 FROM orders a, orders b WHERE " + strings.Repeat("a.user_id = b.user_id AND ", 3000) + "1": Deny,
	} {
		if got := judge.Judge(Request{Tool: "sqlite", JSON: fmt.Appendf(nil, `{"sql": %q}`, query), User: userFortyTwo}); got.Verdict != want {
			t.Errorf("%.60s: got %s: %s", query, got.Verdict, got.Reason)
		}
	}
}
