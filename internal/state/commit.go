package state

import (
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
	ctx    context.Context
	agents []string
	run    func(*batch) error
	err    error
	// turn gets true when the job's caller is to commit the queue, and false when another has.
	turn chan bool
}

// A queue makes group commits with no timer and no goroutine of its own. A caller who finds nobody
// committing commits at once, and those who arrive meanwhile share the next transaction.
type queue struct {
	mu     sync.Mutex
	jobs   []*job
	leader *job
	// crowded says that the last commit had company. Only the leader uses it.
	crowded bool
}

// write runs a job with the rows of some agents locked, and returns once it is committed.
func (s *Store) write(ctx context.Context, agents []string, run func(*batch) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	j := &job{ctx: ctx, agents: agents, run: run, turn: make(chan bool, 1)}
	if s.queue.join(j) {
		jobs := s.queue.take()
		b := s.commit(jobs)
		s.queue.handOver(jobs)
		if b.alerted {
			s.StartAlerts()
		}
		if b.signed {
			s.sweep(ctx)
		}
	}
	return j.err
}

// writeFor returns what a job for one agent produced, or nothing but an error.
func writeFor[T any](ctx context.Context, s *Store, c Actor, run func(*batch, *agent) (T, error)) (result T, err error) {
	name := store.Name(c.Agent)
	err = s.write(ctx, []string{name}, func(b *batch) (err error) {
		result, err = run(b, b.agents[name])
		return err
	})
	if err != nil {
		var nothing T
		return nothing, err
	}
	return result, nil
}

// join waits until the job is done or withdrawn, or its caller is to lead.
func (q *queue) join(j *job) (leads bool) {
	q.mu.Lock()
	q.jobs = append(q.jobs, j)
	if leads = q.leader == nil; leads {
		q.leader = j
	}
	q.mu.Unlock()
	if leads {
		return true
	}
	select {
	case leads = <-j.turn:
		return leads
	case <-j.ctx.Done():
		return !q.withdraw(j) && <-j.turn
	}
}

func (q *queue) withdraw(j *job) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.jobs, j)
	if i < 0 || q.leader == j {
		return false
	}
	q.jobs, j.err = slices.Delete(q.jobs, i, i+1), j.ctx.Err()
	return true
}

func (q *queue) take() (jobs []*job) {
	if q.crowded {
		runtime.Gosched() // callers who are ready to run get to join, even on a single free core
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	size := min(len(q.jobs), maxBatch)
	jobs, q.jobs = q.jobs[:size:size], q.jobs[size:]
	return jobs
}

func (q *queue) handOver(done []*job) {
	for _, j := range done[1:] {
		j.turn <- false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.leader, q.crowded = nil, len(done)+len(q.jobs) > 1
	if len(q.jobs) > 0 {
		q.leader = q.jobs[0]
		q.leader.turn <- true
	}
}

// commit gives each job its error, and returns the batch if it was committed.
func (s *Store) commit(jobs []*job) (committed batch) {
	// One caller's cancellation must not fail the others.
	ctx := jobs[0].ctx
	if len(jobs) > 1 {
		ctx = context.Background()
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	var b *batch
	var err error
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("bug in the store: %v", panicked)
		}
		if s.health.note(err); err == nil {
			committed = *b
			return
		}
		for _, j := range jobs {
			j.err = err
		}
	}()
	err = s.db.Write(ctx, func(tx store.Tx) error {
		var names []string
		for _, j := range jobs {
			names = append(names, j.agents...)
		}
		b = s.begin(tx, names)
		for _, j := range jobs {
			j.err = j.run(b)
		}
		b.flush()
		return nil
	})
	return committed
}
