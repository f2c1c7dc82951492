package console

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state/audit"
)

const gistLength = 200

// A record has its arguments as text, since a browser's JSON would round numbers and reorder members.
type record struct {
	audit.Record
	Arguments []argument `json:"arguments"`
	// About is the call that an event or an answer belongs to.
	About *line `json:"about,omitempty"`
}

type argument struct {
	Name string `json:"name"`
	Text string `json:"text"`
	// JSON says that Text is a value other than a string.
	JSON bool `json:"json,omitzero"`
}

func recordOf(r audit.Record) record {
	shown := record{Record: r}
	add := func(name, value gjson.Result) bool {
		text := value.Str
		if value.Type != gjson.String {
			text = laidOut(value.Raw)
		}
		shown.Arguments = append(shown.Arguments, argument{name.Str, text, value.Type != gjson.String})
		return true
	}
	if arguments := gjson.ParseBytes(r.Arguments); arguments.IsObject() {
		arguments.ForEach(add)
	} else if arguments.Exists() {
		add(gjson.Result{}, arguments)
	}
	return shown
}

// laidOut indents JSON that is too long for a line. A large value stays as it is, since deep
// nesting would grow it by the square.
func laidOut(compact string) string {
	if value := jsontext.Value(compact); len(compact) > 60 && len(compact) < 2000 && value.Indent(jsontext.WithIndent("  ")) == nil {
		return string(value)
	}
	return compact
}

// A line stands for a record in a list, without the arguments, which may be a megabyte each.
type line struct {
	audit.Record
	Gist string `json:"gist"`
}

func linesOf(records []audit.Record) (lines []line) {
	for _, r := range records {
		var values []string
		gjson.ParseBytes(r.Arguments).ForEach(func(_, value gjson.Result) bool {
			values = append(values, fmt.Sprintf("%.*s", gistLength, value.String()))
			return len(values) < gistLength
		})
		if len(values) == 0 {
			values = r.Operations
		}
		r.Arguments, r.Operations, r.Parsed, r.Basis, r.Fix = nil, nil, nil, nil, ""
		lines = append(lines, line{r, fmt.Sprintf("%.*s", gistLength, strings.Join(values, " "))})
	}
	return lines
}
