package audit

import (
	"cmp"
	"slices"

	"github.com/trilock-project/trilock/internal/state/store"
)

// deniedByPerson is the condition for a call that asked, and got a no.
const deniedByPerson = `(decision = 'ask' AND EXISTS (SELECT 1 FROM records answer
	WHERE answer.call_id <> '' AND answer.call_id = records.call_id AND answer.id > records.id
	AND answer.kind = 'admin' AND answer.body LIKE '%"details":"deny"%'))`

// isDenial reports a person's no to a stored request.
func (r *Record) isDenial() bool {
	return r.Kind == KindAdmin && r.Type == TypeAnswer && r.Details == "deny"
}

// repeatsDenial reports a call that came back for such a no.
func (r *Record) repeatsDenial() bool { return r.Rule == RuleDeclined && r.Request != "" }

// withoutRepeatedDenials leaves one record for each no: that of the call which heard it, if any did.
func withoutRepeatedDenials(records []Record) []Record {
	heard := map[string]bool{}
	for _, r := range records {
		heard[r.Request] = heard[r.Request] || r.repeatsDenial()
	}
	return slices.DeleteFunc(records, func(r Record) bool { return r.Decision == "ask" && heard[r.Request] })
}

// joinResults gives a result or a denial to the last call before it with its id: some hosts use one
// id for a repeated command.
func joinResults(tx store.Tx, records []Record) {
	shown, ids := map[int64]*Record{}, []string(nil)
	for i := range records {
		if r := &records[i]; (r.Kind == KindCall || r.Kind == KindModel) && r.Decision != "deny" {
			shown[r.ID], ids = r, append(ids, r.Call)
		}
	}
	slices.Sort(ids)
	const sql = `SELECT id, CASE WHEN decision = '' THEN body ELSE '' END, decision, call_id, agent FROM records
		WHERE call_id <> '' AND call_id = ANY($1) AND kind <> 'event' AND decision <> 'deny' ORDER BY id`
	last := map[string]*Record{} // nil where that call isn't among the records
	for row := range tx.QueryEach(sql, slices.Compact(ids)) {
		if row.Text(2) != "" {
			last[row.Text(3)] = shown[row.Int(0)]
		} else if call := last[row.Text(3)]; call != nil && call.Agent == row.Text(4) {
			call.take(decode(row))
		}
	}
}

func (r *Record) take(ending Record) {
	switch {
	case ending.isDenial() && r.Decision == "ask":
		r.DeniedBy = ending.By
	case ending.Kind == KindResult && r.Status == "":
		r.Status, r.DurationMS, r.Tokens, r.Cost = ending.Status, ending.DurationMS, ending.Tokens, ending.Cost
		r.ApprovedBy, r.Details, r.Changes = cmp.Or(r.ApprovedBy, ending.ApprovedBy), ending.Details, ending.Changes
	}
}
