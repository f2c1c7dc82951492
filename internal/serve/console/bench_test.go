package console_test

import (
	"flag"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state"
)

var storedRecords = flag.Int("records", 10_000, "how many records the benchmark's log holds")

// BenchmarkPages times what Activity and Overview fetch, over HTTP. Filters that match nothing are the slowest.
func BenchmarkPages(b *testing.B) {
	s := newSite(b)
	const callers = 64
	var filling sync.WaitGroup
	for caller := range callers {
		filling.Go(func() {
			for i := caller; i < *storedRecords; i += callers {
				arguments := fmt.Appendf(nil, `{"command":"go test ./internal/package%d/..."}`, i)
				must(s.Store.Admit(b.Context(), state.Admission{
					Actor: state.Actor{Caller: operation.Caller{Agent: fmt.Sprint("agent-", i%16), Session: fmt.Sprint("session-", i/1000)}},
					Tool:  "shell", Arguments: arguments, Exact: arguments, Operations: []operation.Operation{{Verb: operation.ShellExecute, Target: "go"}}, Verdict: state.Allow, Rule: "allowed",
				}))
			}
		})
	}
	filling.Wait()
	s.pastMonth()
	ada := s.signedIn("ada")
	for _, path := range []string{"status", "records", "records?agent=agent-3", "records?session=session-2", "records?tool=none", "records?text=none", "overview?period=30d"} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				ada.api(path, "", http.StatusOK)
			}
		})
	}
	b.Run("chain", func(b *testing.B) {
		for b.Loop() {
			ada.api("chain", `{"again":true}`, http.StatusOK)
		}
	})
}
