package state

import (
	"context"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

// RecordsAfter returns a bounded run of the records of every kind between two positions, and the position that it reaches.
func (s *Store) RecordsAfter(ctx context.Context, from, to audit.Position) (lines []audit.Line, reached audit.Position, err error) {
	err = s.db.Read(ctx, func(tx store.Tx) error {
		lines, reached = audit.Tail(tx, from, to)
		return nil
	})
	return lines, reached, err
}
