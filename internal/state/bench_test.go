package state

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/monitor"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// typical is a coding agent's call under a policy with every check on.
func typical(agent string, n int) Admission {
	arguments := fmt.Appendf(nil, `{"command":"go test ./internal/package%d/...","description":"Run the package's tests"}`, n)
	return Admission{
		Actor: Actor{Caller: operation.Caller{Agent: agent, Role: "developer", Session: "6f1c2b9e-session-of-" + agent, Source: "library"}, Settings: typicalSettings},
		Tool:  "shell", Arguments: arguments, Exact: arguments, Folder: "/home/ada/project", Operations: []operation.Operation{{Verb: operation.ShellExecute, Target: "go"}},
		Verdict: Allow, Rule: "tool-level", ReadsOnly: true,
	}
}

var typicalSettings = &Settings{PolicyHash: "9f86d081884c7d65", Quotas: quota.Limits{ToolCallsPerHour: new(int64(1e12))}, Monitor: usualMonitor}

var usualMonitor = monitor.Config{Burst: monitor.Burst{Calls: 10, Window: 10 * time.Second}, Repeats: monitor.Repeats{Count: 3}, RareTool: monitor.RareTool{Percent: 10, History: 100}}

func benchStore(b *testing.B) *Store {
	s := must(Open(newLocation(b)))
	b.Cleanup(func() { ok(b, s.Close()) })
	return s
}

// concurrently makes n calls from 64 callers.
func concurrently(b *testing.B, s *Store, n, agents int, finish bool) {
	var next atomic.Int64
	var callers sync.WaitGroup
	for range 64 {
		callers.Go(func() {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				a := typical(fmt.Sprint("agent-", i%agents), i)
				if out := must(s.Admit(b.Context(), a)); finish {
					must(0, s.Finish(b.Context(), Result{Actor: a.Actor, CallID: out.CallID, Tool: a.Tool, Duration: time.Millisecond}))
				}
			}
		})
	}
	callers.Wait()
}

func BenchmarkConcurrent(b *testing.B) {
	for _, load := range []struct {
		agents int
		finish bool
	}{{1, false}, {1, true}, {64, false}, {10_000, false}} {
		b.Run(fmt.Sprintf("agents=%d/result=%t", load.agents, load.finish), func(b *testing.B) {
			s := benchStore(b)
			b.ResetTimer()
			concurrently(b, s, b.N, load.agents, load.finish)
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
		})
	}
}

// BenchmarkStored times one caller, a whole short process, and the console's queries, by the size of the log.
func BenchmarkStored(b *testing.B) {
	sizes := []int{1000}
	if *long {
		sizes = append(sizes, 1_000_000)
	}
	for _, size := range sizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			s := benchStore(b)
			concurrently(b, s, size, 16, false)
			for name, filter := range map[string]audit.Filter{"all": {}, "session": {Session: "none"}, "tool": {Tool: "none"}, "text": {Text: "none such"}} {
				b.Run("page/"+name, func(b *testing.B) {
					for b.Loop() {
						must(s.Records(b.Context(), filter))
					}
				})
			}
			b.Run("admit", func(b *testing.B) {
				withMedian(b, func(i int) { must(s.Admit(b.Context(), typical("ada", i))) })
			})
			b.Run("admit-and-sync", func(b *testing.B) {
				withMedian(b, func(i int) {
					a := typical("ada", i)
					a.ReadsOnly = false
					must(s.Admit(b.Context(), a))
				})
			})
			ok(b, s.Close())
			b.Run("open-admit-close", func(b *testing.B) {
				withMedian(b, func(i int) {
					s, a := must(Open(s.location)), typical("ada", i)
					a.HostID = fmt.Sprint("call-", i)
					must(s.Admit(b.Context(), a))
					ok(b, s.Close())
				})
			})
		})
	}
}

func withMedian(b *testing.B, step func(i int)) {
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		step(len(times))
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2]), "median-ns")
}

// BenchmarkUsers times one caller's check, under a limit for each user, by how many users the store knows.
func BenchmarkUsers(b *testing.B) {
	for _, users := range []int{10, 100_000} {
		b.Run(fmt.Sprint(users), func(b *testing.B) {
			s := benchStore(b)
			check := func(i int) {
				user := fmt.Sprint("user-", i*7919%users)
				a := forUser(user, typical("support", i))
				a.Tallies = []quota.Tally{{Name: "refunds", Key: user, Amount: 1, Max: 1e18, Window: 24 * time.Hour}}
				must(s.Admit(b.Context(), a))
			}
			// Both stores get as many records.
			var callers sync.WaitGroup
			for first := range 64 {
				callers.Go(func() {
					for i := first; i < 100_000; i += 64 {
						check(i)
					}
				})
			}
			callers.Wait()
			withMedian(b, check)
		})
	}
}
