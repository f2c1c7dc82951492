package state

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/trilock-project/trilock/internal/state/store"
)

// A polled value is one that many callers keep asking for. The store is asked about once in each interval.
type polled[T any] struct {
	interval time.Duration
	query    func(store.Tx) (T, error)
	last     atomic.Pointer[reading[T]]
}

type reading[T any] struct {
	value T
	at    time.Time
}

func (p *polled[T]) get(ctx context.Context, s *Store) (T, error) {
	last, now := p.last.Load(), time.Now()
	if last != nil && now.Sub(last.at) < p.interval {
		return last.value, nil
	}
	value, err := look(ctx, s, p.query)
	if err == nil {
		p.last.CompareAndSwap(last, &reading[T]{value, now})
	}
	return value, err
}

// forget makes the next get ask the store, whatever a get that is under way finds.
func (p *polled[T]) forget() { p.last.Store(new(reading[T])) }
