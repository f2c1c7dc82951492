package audit

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/trilock-project/trilock/internal/state/store"
)

// Before returns the last record of each chain that a pruning of what is older than a time takes.
//
// A chain loses only its start, so pruning stops at the first record that is too new. One that is dated
// after now came from a fast clock: it goes if an old record follows it.
func (l *Log) Before(tx store.Tx, before, now time.Time) (last Position, err error) {
	const firstKept = `SELECT id FROM records WHERE id >= $1 AND id <= $2 AND id % 16 = $3
		AND id - ahead >= $1 AND id - ahead <= $4 ORDER BY id LIMIT 1`
	const lastOld = "SELECT id FROM records WHERE id < $1 AND id % 16 = $2 AND id - ahead < $3 ORDER BY id DESC LIMIT 1"
	ends, err := l.Position(tx)
	for chain, end := range ends {
		kept := store.Number(tx, firstKept, firstID(before), end, int64(chain), firstID(now.Add(time.Minute)))
		last[chain] = store.Number(tx, lastOld, cmp.Or(kept, end+1), int64(chain), firstID(before))
	}
	return last, err
}

// Prune looks at up to limit records after an id, deletes those up to a position, and moves the chains'
// bases past them. It verifies them first, so that pruning can't be used to bury tampering.
// It returns the last id that it looked at, which is 0 when none was left.
func (l *Log) Prune(tx store.Tx, last Position, after, limit int64) (pruned, reached int64, err error) {
	w, heads, err := l.startWalk(tx, " FOR UPDATE")
	if err != nil {
		return 0, 0, err
	}
	var ids [][]any
	const next = selectStored + "WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3"
	for row := range tx.Query(next, after, slices.Max(last[:]), limit) {
		reached = row.Int(0)
		if reached > last[reached&(Chains-1)] {
			continue
		}
		if err := w.stepRow(row); err != nil {
			return 0, 0, errors.Join(err, errors.New("it is kept as evidence, and was not pruned"))
		}
		ids = append(ids, []any{reached})
	}
	for chain, h := range heads {
		if h.Base != w.at[chain] {
			h.Base = w.at[chain]
			l.save(tx, h)
		}
	}
	tx.ExecEach("DELETE FROM records WHERE id = $1", ids)
	return int64(len(ids)), reached, nil
}

// PruneTallies deletes the counts of verdicts from before a time.
func PruneTallies(tx store.Tx, before time.Time) {
	tx.Exec("DELETE FROM tallies WHERE minute < $1", before.Unix()/60)
}
