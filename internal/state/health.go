package state

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

// probeInterval is how long a commit vouches for the store, so that probes can't flood it with writes.
const probeInterval = time.Second

// health is how this process's commits have gone.
type health struct {
	committedAt atomic.Pointer[time.Time]
	// failed stays set until a probe has added a record.
	failed atomic.Bool
}

func (h *health) note(err error) {
	if err == nil {
		h.committedAt.Store(new(time.Now()))
	} else if !errors.Is(err, context.Canceled) {
		h.failed.Store(true)
	}
}

// Probe returns an error unless calls can be recorded. It needs no call to find that they can again.
func (s *Store) Probe(ctx context.Context) error {
	// A full disk may still let a row be replaced, so after a failure only a new record is proof.
	if s.health.failed.Load() {
		err := s.write(ctx, nil, func(b *batch) error {
			b.events(Actor{}, audit.Record{}, Event{Type: audit.TypeSystem, Rule: "store-recovered",
				Details: "The store takes records again, after a write had failed."})
			return nil
		})
		if err == nil {
			s.health.failed.Store(false)
		}
		return err
	}
	if last := s.health.committedAt.Load(); last != nil && time.Since(*last) < probeInterval {
		_, err := s.Pauses(ctx)
		return err
	}
	return s.Values("health").Put(ctx, "probe", []byte(store.NewID()), time.Minute)
}
