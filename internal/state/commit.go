package state

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	maxBatch      = 512
	commitTimeout = 15 * time.Second
)

// A job is one caller's part of a transaction. If run returns an error, which only its caller gets,
// it must have changed nothing. It may be run again.
type job struct {
	ctx      context.Context
	accounts []string
	run      func(*batch) error
	err      error
	done     chan struct{}
}

// A queue makes group commits with no timer and no goroutine of its own. Whichever caller holds the
// turn commits all the jobs that wait, and those that arrive meanwhile share the next transaction.
type queue struct {
	turn chan struct{}
	mu   sync.Mutex
	jobs []*job
}

// write runs a job with some accounts locked, and returns once it is committed.
func (s *Store) write(ctx context.Context, accounts []string, run func(*batch) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	j, q := &job{ctx: ctx, accounts: accounts, run: run, done: make(chan struct{})}, &s.queue
	q.mu.Lock()
	q.jobs = append(q.jobs, j)
	q.mu.Unlock()
	for cancelled := ctx.Done(); ; {
		select {
		case <-j.done:
			return j.err
		case q.turn <- struct{}{}:
			s.takeTurn()
		case <-cancelled:
			if q.withdraw(j) {
				return ctx.Err()
			}
			cancelled = nil
		}
	}
}

// withdraw fails for a job that is already being committed.
func (q *queue) withdraw(j *job) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting := len(q.jobs)
	q.jobs = slices.DeleteFunc(q.jobs, func(other *job) bool { return other == j })
	return len(q.jobs) < waiting
}

func (s *Store) takeTurn() {
	q := &s.queue
	runtime.Gosched() // callers who are ready to run get to join, even on a single free core
	q.mu.Lock()
	size := min(len(q.jobs), maxBatch)
	jobs := q.jobs[:size:size]
	q.jobs = q.jobs[size:]
	q.mu.Unlock()
	if size == 0 {
		<-q.turn
		return
	}
	b, err := s.commit(jobs)
	s.health.note(err)
	if err == nil && b.alerted {
		s.StartAlerts()
	}
	for _, j := range jobs {
		j.err = cmp.Or(err, j.err)
		close(j.done)
	}
	<-q.turn
	if err == nil && b.signed {
		s.sweep(context.Background())
	}
}

func (s *Store) commit(jobs []*job) (b *batch, err error) {
	// One caller's cancellation must not fail the others.
	ctx := jobs[0].ctx
	if len(jobs) > 1 {
		ctx = context.Background()
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("bug in the store: %v", panicked)
		}
	}()
	err = s.db.Write(ctx, func(tx store.Tx) error {
		var names []string
		for _, j := range jobs {
			names = append(names, j.accounts...)
		}
		b = s.begin(tx, names)
		for _, j := range jobs {
			j.err = j.run(b)
		}
		b.flush()
		return nil
	})
	if err == nil && b.mustSync {
		err = s.db.Sync()
	}
	return b, err
}
