package audit

import (
	"time"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/store"
)

// An Observation counts the calls that one rule would have stopped, had it been enforced.
type Observation struct {
	Rule   string            `json:"rule"`
	Would  operation.Verdict `json:"would"`
	Calls  int64             `json:"calls"`
	Agents int64             `json:"agents"`
	// Latest is the id of the newest such record.
	Latest int64 `json:"latest,string"`
}

// Observations lists what observe mode has let pass since a time, the busiest rule first.
func Observations(tx store.Tx, since time.Time) (all []Observation) {
	q := Filter{Observed: true, Since: since}.query()
	const columns = "SELECT rule, would, count(*), count(DISTINCT agent), max(id) FROM records WHERE "
	for row := range tx.Query(columns+q.where+" GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2", q.args...) {
		all = append(all, Observation{row.Text(0), operation.Verdict(row.Text(1)), row.Int(2), row.Int(3), row.Int(4)})
	}
	return all
}
