package state

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Two servers append to the same two sessions in opposite orders, each in one batch.
func TestSessionsDoNotDeadlock(t *testing.T) {
	f := newFixture(t)
	var runs atomic.Int64
	var servers sync.WaitGroup
	for s, order := range map[*Store][2]string{f.Store: {"a", "b"}, f.another().Store: {"b", "a"}} {
		var callers sync.WaitGroup
		s.queue.turn <- struct{}{} // so that the callers queue
		for i, session := range order {
			callers.Go(func() {
				if err := s.AppendSession(t.Context(), SessionName{Agent: "ada", Session: session}, UserLog, []byte("note"), false); err != nil {
					t.Error(err)
				}
			})
			for queued := 0; queued <= i; time.Sleep(time.Millisecond) {
				s.queue.mu.Lock()
				queued = len(s.queue.jobs)
				s.queue.mu.Unlock()
			}
		}
		first, run := s.queue.jobs[0], s.queue.jobs[0].run
		first.run = func(b *batch) error {
			runs.Add(1)
			defer time.Sleep(200 * time.Millisecond) // the other server gets its first row meanwhile, if it can
			return run(b)
		}
		servers.Go(func() {
			<-s.queue.turn
			callers.Wait()
		})
	}
	servers.Wait()
	equal(t, runs.Load(), 2) // a deadlock's victim would run again
	equal(t, len(must(f.ReadSession(t.Context(), SessionName{Agent: "ada", Session: "a"}, UserLog, 0))), 2)
}
