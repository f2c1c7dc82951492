//go:build !linux

package keeper

import (
	"context"
	"errors"

	"github.com/trilock-project/trilock/internal/engine"
)

// Run fails: a session has the process tier.
func Run(context.Context, Request, engine.Caller, func() (*engine.Guard, error)) (int, error) {
	return 0, errors.New("a session's sandbox needs Linux")
}

// End does nothing.
func End(string) {}
