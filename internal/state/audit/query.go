package audit

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	defaultPage = 100
	maxPage     = 1000
	// searchStretch is how many records one page of a text search reads.
	searchStretch = 50_000
	maxSteps      = 2000
	topRules      = 10
)

// A query is a WHERE clause with its arguments.
type query struct {
	where string
	args  []any
}

func (q query) and(condition string, args ...any) query {
	for i := range args {
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(q.args)+i+1), 1)
	}
	return query{q.where + " AND " + condition, append(slices.Clip(q.args), args...)}
}

// query spells out the conditions of the partial indexes, or the database wouldn't use them.
func (f Filter) query() query {
	q := query{where: "kind <> 'result'"}
	if f.Kind == KindResult {
		q.where = "TRUE"
	}
	for _, column := range [][2]string{
		{"kind", f.Kind}, {"agent", f.Agent}, {"tool", f.Tool}, {"decision", string(f.Decision)}, {"rule", f.Rule},
		{"type", f.Type}, {"session <> '' AND session", f.Session}, {"call_id <> '' AND call_id", f.Call},
		{"user_id <> '' AND user_id", f.User}, {"would", string(f.Would)},
	} {
		switch column {
		case [2]string{column[0], ""}:
		case [2]string{"decision", "deny"}, [2]string{"rule", RuleDeclined}:
			q = q.and("("+column[0]+" = ? OR "+deniedByPerson+")", column[1])
		default:
			q = q.and(column[0]+" = ?", store.Name(column[1]))
		}
	}
	if f.AgentPart != "" {
		q = q.and(`agent ILIKE ? ESCAPE '\'`, store.Containing(f.AgentPart))
	}
	if f.Observed {
		q.where += " AND would <> ''"
	}
	if f.Severity > 0 {
		q = q.and("severity >= ?", int64(f.Severity))
	}
	if f.Severity > Low {
		q.where += " AND severity > 1"
	}
	// A record's time is its id less ahead. The id gets one bound on each side, since a database seeks by only one.
	if from := max(f.from, firstID(f.Since)); from > 0 {
		q = q.and("id >= ?", from)
	}
	if !f.Since.IsZero() {
		q = q.and("id - ahead >= ?", firstID(f.Since))
	}
	if !f.Until.IsZero() {
		const mostAhead = "(SELECT coalesce(max(ahead), 0) FROM records WHERE ahead > 0)"
		until := firstID(f.Until)
		q = q.and("id < LEAST(?, ? + "+mostAhead+") AND id - ahead < ?", cmp.Or(f.Before, math.MaxInt64), until, until)
	} else if f.Before != 0 {
		q = q.and("id < ?", f.Before)
	}
	if f.Text != "" {
		quoted := quote(f.Text)
		asStored := string(quoted[1 : len(quoted)-1])
		q = q.and("(strpos(lower(body), lower(?)) > 0 OR strpos(body, ?) > 0)", asStored, cmp.Or(f.hidden, asStored))
	}
	return q
}

// records finds the ids first, which mostly needs only an index, and then reads those few bodies.
func (q query) records(tx store.Tx, order string, limit int) (records []Record) {
	ids := fmt.Sprintf("SELECT id FROM records WHERE %s ORDER BY id %s LIMIT $%d", q.where, order, len(q.args)+1)
	sql := "SELECT id, body FROM records WHERE id IN (" + ids + ") ORDER BY id " + order
	for row := range tx.Query(sql, append(slices.Clip(q.args), int64(limit))...) {
		records = append(records, decode(row))
	}
	return records
}

// decode shows a damaged record as such, so that one can't hide the rest.
func decode(row store.Row) (r Record) {
	if json.Unmarshal(row.Bytes(1), &r) != nil {
		r = Record{Kind: KindEvent, Severity: Critical, Type: TypeTampering, Details: "This record is damaged: run `trilock audit verify`."}
	}
	r.ID = row.Int(0)
	return r
}

// List returns one page of records, each call with its result.
func List(tx store.Tx, f Filter) (page Page) {
	limit := min(cmp.Or(max(f.Limit, 0), defaultPage), maxPage)
	f.from = StretchStart(tx, f)
	page = Page{f.query().records(tx, "DESC", limit+1), f.from}
	if len(page.Records) > limit {
		page.Records, page.Next = page.Records[:limit], page.Records[limit-1].ID
	}
	joinResults(tx, page.Records)
	if f.Decision == "deny" || f.Rule == RuleDeclined {
		page.Records = withoutRepeatedDenials(page.Records)
	}
	return page
}

// After returns the next records that a filter selects after an id, oldest first. It returns none at the end.
func After(tx store.Tx, f Filter, id int64, withResults bool) []Record {
	records := f.query().and("id > ?", id).records(tx, "ASC", maxPage)
	if withResults {
		joinResults(tx, records)
	}
	return records
}

// StretchStart is the lowest id that one page of a text search reads. It is 0 where the page reads to the log's start.
func StretchStart(tx store.Tx, f Filter) int64 {
	if f.Text == "" {
		return 0
	}
	f.Text = ""
	stretch := f.query()
	sql := fmt.Sprintf("SELECT id FROM records WHERE %s ORDER BY id DESC LIMIT 1 OFFSET %d", stretch.where, searchStretch)
	return store.Number(tx, sql, stretch.args...)
}

// ByID returns those of some records that are there, each call with its result.
func ByID(tx store.Tx, ids []int64) (records []Record) {
	for _, id := range ids {
		for row := range tx.Query("SELECT id, body FROM records WHERE id = $1", id) {
			records = append(records, decode(row))
		}
	}
	joinResults(tx, records)
	return records
}

// Between returns the records that a filter selects after one position and up to another, oldest first.
func Between(tx store.Tx, f Filter, from, to Position) (records []Record) {
	for chain, last := range to {
		if last > from[chain] {
			q := f.query().and("id > ?", from[chain]).and("id <= ?", last).and(fmt.Sprintf("id %% %d = ?", Chains), int64(chain))
			records = append(records, q.records(tx, "ASC", math.MaxInt32)...)
		}
	}
	slices.SortFunc(records, byID)
	joinResults(tx, records)
	return records
}

// FindCall returns the last verdict on one of an agent's calls.
func FindCall(tx store.Tx, agent, id string) (Record, error) {
	const sql = `SELECT id, body FROM records
		WHERE call_id <> '' AND call_id = $1 AND agent = $2 AND kind = 'call' ORDER BY id DESC LIMIT 1`
	for row := range tx.Query(sql, store.Name(id), store.Name(agent)) {
		return decode(row), nil
	}
	return Record{}, fmt.Errorf("call %q of the agent %q: %w", id, agent, store.ErrNotFound)
}

// Summarize counts the verdicts on tool calls from since to now.
func Summarize(tx store.Tx, since, now time.Time, step time.Duration) (summary Summary, err error) {
	minutes := max(int64(step/time.Minute), 1)
	first, last := since.Unix()/60/minutes, now.Unix()/60/minutes
	if last-first >= maxSteps {
		return summary, errors.New("the period has too many steps: choose longer ones")
	}
	for at := first; at <= last; at++ {
		summary.Steps = append(summary.Steps, Step{Start: time.Unix(at*minutes*60, 0).UTC()})
	}
	const period = " FROM tallies WHERE minute >= $1 AND minute < $2 "
	from, to := first*minutes, (last+1)*minutes
	for row := range tx.Query("SELECT minute / $3, decision, CAST(sum(calls) AS BIGINT)"+period+"GROUP BY 1, 2", from, to, minutes) {
		switch at := &summary.Steps[row.Int(0)-first]; row.Text(1) {
		case "allow":
			at.Allow = row.Int(2)
		case "ask":
			at.Ask = row.Int(2)
		case "deny":
			at.Deny = row.Int(2)
		}
	}
	const busiest = "AND decision <> 'allow' GROUP BY 1, 2 ORDER BY 3 DESC, 1 LIMIT $3"
	for row := range tx.Query("SELECT rule, decision, CAST(sum(calls) AS BIGINT)"+period+busiest, from, to, int64(topRules)) {
		summary.Rules = append(summary.Rules, RuleCount{row.Text(0), operation.Verdict(row.Text(1)), row.Int(2)})
	}
	return summary, nil
}
