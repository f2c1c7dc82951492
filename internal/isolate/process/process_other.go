//go:build !linux

package process

import (
	"context"
	"errors"
	"os"

	"github.com/trilock-project/trilock/internal/isolate"
)

// Run implements [isolate.Tier].
func (Tier) Run(context.Context, isolate.Spec) (isolate.Outcome, error) {
	return isolate.Outcome{}, errors.New("it needs Linux: use --tier container")
}

// MachineMemory is unknown where the tier can't run.
func MachineMemory() int64 { return 0 }

// A Session needs Linux.
type Session struct{}

// OpenSession fails.
func OpenSession(isolate.Limits, isolate.Network) (*Session, error) {
	return nil, errors.New("it needs Linux")
}

// Ended is never closed.
func (*Session) Ended() <-chan struct{} { return nil }

// Close does nothing.
func (*Session) Close() {}

// Run fails.
func (*Session) Run(ctx context.Context, spec isolate.Spec, _ ...*os.File) (isolate.Outcome, error) {
	return Tier{}.Run(ctx, spec)
}
