package audit

import "github.com/trilock-project/trilock/internal/state/store"

// After returns the next records that a filter selects after an id, oldest first. It returns none at the end.
func After(tx store.Tx, f Filter, id int64, withResults bool) []Record {
	records := f.query().and("id > ?", id).records(tx, "ASC", maxPage)
	if withResults {
		joinResults(tx, records)
	}
	return records
}
