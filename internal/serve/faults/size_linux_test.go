package faults

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
	"github.com/trilock-project/trilock/internal/testenv"
)

const manyAgents = 10_000

// BenchmarkCheck counts recorded calls a second from 128 connections and 10,000 agents, each in turn.
func BenchmarkCheck(b *testing.B) {
	for _, kind := range []struct {
		name    string
		open    func(testing.TB) string
		servers int
	}{{"SQLite", sqlite, 1}, {"PostgreSQL", postgres, 2}} {
		b.Run(kind.name, func(b *testing.B) {
			f := newFleet(b, kind.open(b), setup{servers: kind.servers, agents: manyAgents})
			var allowed atomic.Int64
			started := time.Now().Add(-time.Minute)
			run := func(b *testing.B, calls int, call string) {
				first := int(allowed.Load())
				f.spread(128, func(c *caller, n int) bool {
					if n >= calls {
						return false
					}
					reply := c.post((first+n)%manyAgents, "/v1/check", call)
					if reply.Get("decision").Str != "allow" {
						b.Error("not allowed:", reply.Raw)
						return false
					}
					allowed.Add(1)
					return true
				})
			}
			run(b, manyAgents, readCall)
			for _, call := range [][2]string{{"read", readCall}, {"shell", shellCall}} {
				b.Run(call[0], func(b *testing.B) {
					serversBefore, databaseBefore := f.cpu()
					run(b, b.N, call[1])
					b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
					servers, database := f.cpu()
					b.ReportMetric((servers-serversBefore)*1e6/float64(b.N), "server-µs/call")
					b.ReportMetric((database-databaseBefore)*1e6/float64(b.N), "postgres-µs/call")
				})
			}
			var recorded int64
			for _, step := range must(f.store.Summary(b.Context(), started, time.Minute)).Steps {
				recorded += step.Allow
			}
			equal(b, recorded, allowed.Load())
		})
	}
}

// cpu is the seconds that the servers and PostgreSQL's processes have used, which a busy machine changes little.
func (f *fleet) cpu() (servers, database float64) {
	for _, s := range f.servers {
		servers += s.metric("process_cpu_seconds_total")
	}
	if store.IsPostgres(f.location) {
		for pid := range strings.FieldsSeq(testenv.SQL(f.t, f.location, "SELECT pid FROM pg_stat_activity")) {
			var nanoseconds float64
			text, _ := os.ReadFile("/proc/" + pid + "/schedstat") // the one that answered has gone
			_, _ = fmt.Sscan(string(text), &nanoseconds)
			database += nanoseconds / 1e9
		}
	}
	return servers, database
}

// BenchmarkApproval times from the start of an answer in one process to the allowed call in another.
func BenchmarkApproval(b *testing.B) {
	f := newFleet(b, postgres(b), setup{servers: 1})
	var times []time.Duration
	for b.Loop() {
		id, reply := f.servers[0].awaitApproval(0)
		time.Sleep(20 * time.Millisecond)
		start := time.Now()
		must(f.store.Answer(b.Context(), id, approval.Once, "grace"))
		equal(b, (<-reply).Get("decision").Str, "allow")
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, "slowest-ms")
}

// TestMemoryIsFlat gives 10,000 agents a new conversation each time round: a message, calls and a result.
func TestMemoryIsFlat(t *testing.T) {
	onlyLong(t)
	const minutes, turnsPerSecond = 10, 100
	f := newFleet(t, postgres(t), setup{agents: manyAgents})
	start := time.Now()
	var turns atomic.Int64
	var running sync.WaitGroup
	running.Go(func() {
		f.spread(32, func(c *caller, n int) bool {
			time.Sleep(time.Until(start.Add(time.Duration(n) * time.Second / turnsPerSecond)))
			agent, session := n%manyAgents, fmt.Sprintf(`{"session":"s%d",`, n)
			c.post(agent, "/v1/input", session+`"text":"Read the notes, run the tests and tell the team."}`)
			id := c.post(agent, "/v1/check", session+readCall[1:]).Get("id").Str
			c.post(agent, "/v1/result", fmt.Sprintf(`%s"id":%q,"tool":"read_file","text":"Build %d is described at https://wiki.example/%[3]d."}`, session, id, n))
			if reply := c.post(agent, "/v1/check", session+sendCall[1:]); reply.Get("decision").Str != "allow" {
				t.Error("not allowed:", reply.Raw)
				return false
			}
			turns.Add(1)
			return time.Since(start) < minutes*time.Minute
		})
	})
	peaks := make([]float64, minutes)
	for minute := range peaks {
		for time.Since(start) < time.Duration(minute+1)*time.Minute {
			for _, s := range f.servers {
				peaks[minute] = max(peaks[minute], s.metric("process_resident_memory_bytes")/(1<<20))
			}
			time.Sleep(2 * time.Second)
		}
		t.Logf("minute %d: %d turns, at most %.1f MiB resident, %.0f goroutines", minute+1, turns.Load(), peaks[minute], f.servers[0].metric("go_goroutines"))
	}
	running.Wait()
	equal(t, len(f.records(audit.Filter{Kind: audit.KindCall, Tool: "send"})), int(turns.Load()))
	// A server learns an agent's key at its first call there, which takes some rounds.
	if middle, last := slices.Max(peaks[3:6]), slices.Max(peaks[7:]); last > 1.1*middle || turns.Load() < 3*manyAgents {
		t.Errorf("after %d turns, memory went from %.1f to %.1f MiB", turns.Load(), middle, last)
	}
}
