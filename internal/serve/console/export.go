package console

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/trilock-project/trilock/internal/state/audit"
)

// export sends the whole log as signed JSON Lines, or what a filter selects as CSV. The log notes who took it.
func (c *console) export(w http.ResponseWriter, r *http.Request) {
	filter, err := c.beginExport(r)
	if err != nil {
		c.reply(w, nil, err)
		return
	}
	if r.PathValue("format") == "csv" {
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		err = c.Store.ExportCSV(r.Context(), filter, w)
	} else {
		w.Header().Set("Content-Type", "application/jsonl")
		err = c.Store.Export(r.Context(), w)
	}
	// A log that was tampered with is sent whole and unsigned, as evidence.
	if _, tampered := errors.AsType[*audit.TamperError](err); err != nil && !tampered {
		c.Log.Error("an export failed", "error", err)
		panic(http.ErrAbortHandler) // or the browser would save a part as if it were all
	}
}

func (c *console) beginExport(r *http.Request) (audit.Filter, error) {
	who, err := c.viewer(r)
	if err != nil {
		return audit.Filter{}, err
	}
	query, format := r.URL.Query(), r.PathValue("format")
	filter, err := filterOf(query, time.Now())
	switch {
	case err != nil:
		return filter, badRequest(err)
	case format != "csv" && (format != "jsonl" || len(query) > 0):
		return filter, refusal{http.StatusBadRequest, "An export is csv, or jsonl with no filter."}
	}
	details := format
	for _, name := range slices.Sorted(maps.Keys(query)) {
		value := query.Get(name)
		if name == "text" {
			value = "…" // it may be the very data that the log must not hold
		}
		details += " " + name + "=" + value
	}
	return filter, c.Store.Admin(r.Context(), who.Name, "export", "", details)
}
