package audit

import "github.com/trilock-project/trilock/internal/state/store"

// Limits on one answer of [Tail]. It has at least one record, however long.
const (
	tailRecords = 500
	tailBytes   = 512 << 10
)

// A Line is a record with the JSON that it is stored as.
type Line struct {
	Record
	JSON string
}

// Tail returns the next records between two positions, each chain's in order, and the position that they reach.
// A chain's records commit in the order of their ids, so a reader that goes on from there misses none.
func Tail(tx store.Tx, from, to Position) (lines []Line, reached Position) {
	const next = "SELECT id, body FROM records WHERE id > $1 AND id <= $2 AND id % 16 = $3 ORDER BY id LIMIT $4"
	size := 0
	for chain, last := range to {
		if last <= from[chain] {
			continue
		}
		for row := range tx.Query(next, from[chain], last, int64(chain), int64(tailRecords-len(lines))) {
			line := Line{decode(row), row.Text(1)}
			if size += len(line.JSON); size > tailBytes && len(lines) > 0 {
				return lines, from
			}
			lines, from[chain] = append(lines, line), line.ID
		}
		if len(lines) == tailRecords {
			return lines, from
		}
		from[chain] = last // past any that were pruned
	}
	return lines, from
}
