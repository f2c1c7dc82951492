package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
)

const pageSize = 50

func (c *console) records(r *http.Request, _ approval.Person) (any, error) {
	now := time.Now()
	filter, err := filterOf(r.URL.Query(), now)
	if err != nil {
		return nil, badRequest(err)
	}
	page, err := c.Store.Records(r.Context(), filter)
	return struct {
		Records []line    `json:"records"`
		Next    int64     `json:"next,string,omitzero"`
		Now     time.Time `json:"now"`
	}{linesOf(page), page.Next, now}, err
}

func (c *console) record(r *http.Request, _ approval.Person) (any, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		return nil, state.ErrNotFound
	}
	page, err := c.Store.Records(r.Context(), audit.Filter{Before: id + 1, Limit: 1})
	if err != nil || len(page.Records) == 0 || page.Records[0].ID != id {
		return nil, cmp.Or(err, state.ErrNotFound)
	}
	return recordOf(page.Records[0]), nil
}

func filterOf(query url.Values, now time.Time) (audit.Filter, error) {
	f := audit.Filter{
		Kind: query.Get("kind"), Agent: query.Get("agent"), Tool: query.Get("tool"), Rule: query.Get("rule"),
		Decision: operation.Verdict(query.Get("decision")), User: query.Get("user"),
		Session: query.Get("session"), Call: query.Get("call"), Type: query.Get("type"), Text: query.Get("text"), Limit: pageSize,
	}
	var badSince, badSeverity, badCursor error
	if since := query.Get("since"); since != "" {
		f.Since, badSince = audit.ParseTime(since, now)
	}
	if severity := query.Get("severity"); severity != "" {
		badSeverity = f.Severity.UnmarshalText([]byte(severity))
	}
	f.Before, badCursor = strconv.ParseInt(cmp.Or(query.Get("before"), "0"), 10, 64)
	return f, errors.Join(badSince, badSeverity, badCursor, f.Validate())
}
