package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

const (
	pageSize   = 50
	maxAwaited = 200
)

func (c *console) records(r *http.Request, _ viewer) (any, error) {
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
	}{linesOf(page.Records), page.Next, now}, err
}

// endings returns those of the named calls that have got a result or a denial, however long ago they were made.
func (c *console) endings(r *http.Request, _ viewer) (any, error) {
	var ids []int64
	for text := range strings.SplitSeq(r.URL.Query().Get("ids"), ",") {
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil || len(ids) == maxAwaited {
			return nil, badRequest(fmt.Errorf("`ids` is a list of up to %d ids of records", maxAwaited))
		}
		ids = append(ids, id)
	}
	records, err := c.Store.RecordsByID(r.Context(), ids...)
	isOpen := func(call audit.Record) bool { return call.Status == "" && call.DeniedBy == "" }
	return linesOf(slices.DeleteFunc(records, isOpen)), err
}

func (c *console) record(r *http.Request, _ viewer) (any, error) {
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64)
	records, err := c.Store.RecordsByID(r.Context(), id)
	if len(records) == 0 {
		return nil, cmp.Or(err, state.ErrNotFound)
	}
	found := records[0]
	shown := recordOf(found)
	if found.Kind == audit.KindCall || found.Call == "" {
		return shown, nil
	}
	itsCall := audit.Filter{Kind: audit.KindCall, Call: found.Call, Agent: found.Agent, Before: id, Limit: 1}
	calls, err := c.Store.Records(r.Context(), itsCall)
	if len(calls.Records) > 0 {
		shown.About = &linesOf(calls.Records)[0]
	}
	return shown, err
}

// agents names the agents that have made a call.
func (c *console) agents(r *http.Request, _ viewer) (any, error) {
	usage, err := c.Store.Usage(r.Context(), "")
	var names []string
	for _, row := range usage {
		if !strings.HasSuffix(row.Agent, state.AllUsers) {
			names = append(names, row.Agent)
		}
	}
	return names, err
}

// filterOf refuses a parameter that it doesn't know, since the whole log would then pass for a selection.
func filterOf(query url.Values, now time.Time) (audit.Filter, error) {
	f := audit.Filter{Limit: pageSize}
	texts := map[string]*string{
		"kind": &f.Kind, "agent": &f.Agent, "agent_part": &f.AgentPart, "user": &f.User, "tool": &f.Tool, "rule": &f.Rule,
		"decision": (*string)(&f.Decision), "session": &f.Session, "call": &f.Call, "type": &f.Type, "text": &f.Text,
	}
	var faults []error
	for name := range query {
		var err error
		switch value := query.Get(name); {
		case value == "":
		case texts[name] != nil:
			*texts[name] = value
		case name == "since", name == "after": // a live page asks only for what came after its last look
			var since time.Time
			since, err = audit.ParseTime(value, now)
			if since.After(f.Since) {
				f.Since = since
			}
		case name == "would" && value == "any":
			f.Observed = true
		case name == "would" && (value == "ask" || value == "deny"):
			f.Observed, f.Would = true, operation.Verdict(value)
		case name == "until":
			f.Until, err = audit.ParseTime(value, now)
		case name == "severity":
			err = f.Severity.UnmarshalText([]byte(value))
		case name == "before":
			f.Before, err = strconv.ParseInt(value, 10, 64)
		default:
			err = fmt.Errorf("there is no filter %s=%.40s", name, value)
		}
		faults = append(faults, err)
	}
	if !query.Has("after") && !f.Until.IsZero() && !f.Until.After(f.Since) {
		faults = append(faults, errBackwards)
	}
	return f, errors.Join(append(faults, f.Validate())...)
}

var errBackwards = refusal{http.StatusBadRequest, "The period ends before it starts."}
