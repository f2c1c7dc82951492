package state

import (
	"fmt"
	"testing"

	"github.com/trilock-project/trilock/internal/state/audit"
)

func TestSearchCrossesItsStretches(t *testing.T) {
	if testing.Short() {
		t.Skip("it fills a long log")
	}
	f := newFixture(t)
	tamper(t, f.location, `WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < 110000)
		INSERT INTO records (id, kind, call_id, body)
		SELECT id, 'event', '', CASE WHEN id % 10000 < 2 THEN '{"details":"Needle"}' ELSE '{}' END FROM ids`)
	want := []int64{1}
	for id := int64(10000); id <= 110000; id += 10000 {
		want = append(want, id, id+1)
	}
	want = want[:len(want)-1]
	for _, limit := range []int{3, 15, len(want), 100} {
		var got []int64
		for _, r := range must(f.Latest(t.Context(), audit.Filter{Text: "needle", Limit: limit})) {
			got = append(got, r.ID)
		}
		equal(t, fmt.Sprint(got), fmt.Sprint(want[max(len(want)-limit, 0):]))
	}
}
