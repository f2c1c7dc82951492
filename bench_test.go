package trilock_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trilock-project/trilock"
)

// fiftyRules has five rules with conditions for each of ten tools; those of two tools are evaluated below.
func fiftyRules() string {
	var policy strings.Builder
	policy.WriteString("quotas: {tool_calls_per_hour: 1000000000, network_requests_per_hour: 1000000000}\ntools:\n")
	policy.WriteString("  tool0: {level: auto, arguments: {sql: 'sql:sqlite'}}\n")
	for i := 1; i < 10; i++ {
		fmt.Fprintf(&policy, "  tool%d: {level: auto, does: [api:get]}\n", i)
	}
	policy.WriteString("rules:\n")
	for i := range 50 {
		fmt.Fprintf(&policy, "  - {name: rule%d, tool: tool%d, when: \"agent == 'intern%d'\", then: deny}\n", i, i%10, i)
	}
	return policy.String()
}

func BenchmarkCheck(b *testing.B) {
	guard := newGuard(b, fiftyRules(), trilock.Options{})
	for name, call := range map[string]trilock.Call{
		"no-arguments":   {Tool: "tool1"},
		"plain-argument": {Tool: "tool1", Arguments: json.RawMessage(`{"city":"Shanghai"}`)},
		"query": {Tool: "tool0", Arguments: json.RawMessage(
			`{"sql":"SELECT name, salary FROM employees WHERE department = 'sales' ORDER BY salary DESC LIMIT 10"}`)},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if decision := guard.Check(context.Background(), call); !decision.Allowed() {
					b.Fatal(decision)
				}
			}
		})
	}
}

// BenchmarkRows checks the same queries with and without rules for rows and columns.
func BenchmarkRows(b *testing.B) {
	const rules = "tables: {rows: {orders: {user_id: user.id}, users: {id: user.id}}, hide: [users.password_hash]}"
	queries := map[string]string{
		"simple": `{"sql": "SELECT id, status, total FROM orders WHERE user_id = 42 ORDER BY created_at DESC LIMIT 10"}`,
		"join": `{"sql": "SELECT u.name, o.id, sum(i.price) FROM users u JOIN orders o ON o.user_id = u.id LEFT JOIN items i ` +
			`ON i.order_id = o.id WHERE u.id = :id AND o.status IN ('paid', 'sent') GROUP BY u.name, o.id", "params": {"id": 42}}`,
	}
	for _, dialect := range []string{"sqlite", "postgres", "mysql"} {
		for name, arguments := range queries {
			for label, tables := range map[string]string{"plain": "", "rows": rules} {
				b.Run(dialect+"/"+name+"/"+label, func(b *testing.B) {
					guard := newGuard(b, "tools: {query: {level: auto, arguments: {sql: 'sql:"+dialect+"'}}}\n"+tables, trilock.Options{})
					call := trilock.Call{Tool: "query", Arguments: json.RawMessage(arguments), Caller: trilock.Caller{User: &trilock.User{ID: "42"}}}
					b.ReportAllocs()
					for b.Loop() {
						if decision := guard.Check(context.Background(), call); !decision.Allowed() {
							b.Fatal(decision)
						}
					}
				})
			}
		}
	}
}

func BenchmarkAdmit(b *testing.B) {
	guard := newGuard(b, fiftyRules(), trilock.Options{Store: filepath.Join(b.TempDir(), "trilock.db")})
	call := trilock.Call{Tool: "tool1", Arguments: json.RawMessage(`{"city":"Shanghai"}`)}
	b.SetParallelism(64)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if decision := guard.Admit(context.Background(), call); !decision.Allowed() {
				b.Error(decision)
				return
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}
