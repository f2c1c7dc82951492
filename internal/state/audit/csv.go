package audit

import (
	"bufio"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/trilock-project/trilock/internal/state/store"
)

// ExportCSV writes the records that a filter selects, oldest first, each call with its result.
func ExportCSV(tx store.Tx, f Filter, to io.Writer) error {
	out := bufio.NewWriter(to)
	// Without the byte order mark, Excel garbles whatever isn't ASCII.
	_, err := out.WriteString("\ufefftime,chain,seq,kind,call,trace,session,agent,role,source,tool,arguments,folder," +
		"operations,decision,rule,reason,request,approved_by,policy,status,duration_ms,model,tokens,cost_usd," +
		"severity,type,action,details,by,user,would,denied_by,fix,excerpt\r\n")
	for after := int64(0); err == nil; {
		records := After(tx, f, after, true)
		if len(records) == 0 {
			return out.Flush()
		}
		for _, r := range records {
			_, err = out.WriteString(csvLine(r))
			after = r.ID
		}
	}
	return err
}

func csvLine(r Record) string {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	cells := []string{
		r.Time.Format(time.RFC3339Nano), number(r.Chain), number(r.Seq), r.Kind, r.Call, r.Trace, r.Session, r.Agent,
		r.Role, r.Source, r.Tool, string(r.Arguments), r.Folder, strings.Join(r.Operations, "\n"), string(r.Decision),
		r.Rule, r.Reason, r.Request, r.ApprovedBy, r.Policy, r.Status, strconv.FormatFloat(r.DurationMS, 'f', -1, 64),
		r.Model, number(r.Tokens.Total()), r.Cost.String(), r.Severity.String(), r.Type, r.Action, r.Details, r.By,
		r.User, string(r.Would), r.DeniedBy, r.Fix, r.Excerpt,
	}
	isBlank := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }
	for i, cell := range cells {
		first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(cell, isBlank))
		if strings.ContainsRune("=+-@＝＋－＠", first) {
			cell = "'" + cell
		}
		// Always quoted, unlike encoding/csv: a spreadsheet may split on semicolons or tabs too.
		cells[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	return strings.Join(cells, ",") + "\r\n"
}
