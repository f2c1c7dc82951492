package gateway

import (
	"io"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock/internal/content/document"
)

type (
	object = map[string]any
	raw    = jsontext.Value
)

// isObject also refuses a key that is given twice, which two readers might take differently.
func isObject(data []byte) bool {
	return raw(data).Kind() == '{' && raw(data).IsValid(jsontext.AllowInvalidUTF8(true))
}

// encode, set and remove work on JSON that has been validated, so an error is a bug. Going on
// could send what should have been taken out.
func encode(value any) string {
	return string(must(json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))))
}

func set(text, path string, value any) string {
	return must(sjson.SetRaw(text, path, encode(value)))
}

func remove(text, path string) string { return must(sjson.Delete(text, path)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func list(values []string) raw { return raw("[" + strings.Join(values, ",") + "]") }

// elements yields the objects in an array, each of which knows its place in the document.
func elements(array gjson.Result) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		if array.IsArray() {
			array.ForEach(func(_, element gjson.Result) bool { return !element.IsObject() || yield(element) })
		}
	}
}

// A record is an object whose members were found in one pass. A [gjson.Result] reads its text again for
// each member asked of it, and a request's objects hold the whole conversation.
type record struct {
	gjson.Result
	members []member
}

type member struct {
	name  string
	value gjson.Result
}

func newRecord(object gjson.Result) record {
	r := record{object, make([]member, 0, 4)}
	object.ForEach(func(key, value gjson.Result) bool {
		r.members = append(r.members, member{key.Str, value})
		return true
	})
	return r
}

// Get takes a member's name, or a path that starts with one.
func (r record) Get(path string) gjson.Result {
	name, rest, nested := strings.Cut(path, ".")
	switch at := slices.IndexFunc(r.members, func(m member) bool { return m.name == name }); {
	case at < 0:
		return gjson.Result{}
	case nested:
		return r.members[at].value.Get(rest)
	default:
		return r.members[at].value
	}
}

// records is [elements] for long objects.
func records(array gjson.Result) (found []record) {
	for element := range elements(array) {
		found = append(found, newRecord(element))
	}
	return found
}

// texts returns the strings of a message's or a result's content, in any of the APIs' forms.
func texts(content gjson.Result) []gjson.Result { return appendTexts(nil, content, 8) }

func joinLines(values []gjson.Result) string {
	lines := make([]string, len(values))
	for i, value := range values {
		lines[i] = value.Str
	}
	return strings.Join(lines, "\n")
}

func appendTexts(found []gjson.Result, content gjson.Result, depth int) []gjson.Result {
	switch {
	case content.Type == gjson.String:
		return append(found, content)
	case content.Type != gjson.JSON || depth == 0:
		return found
	}
	isArray := content.IsArray()
	content.ForEach(func(key, value gjson.Result) bool {
		switch {
		case isArray, key.Str == "text", key.Str == "content", key.Str == "stdout", key.Str == "stderr",
			key.Str == "source" && value.IsObject(), key.Str == "data" && content.Get("type").Str == "text":
			found = appendTexts(found, value, depth-1)
		}
		return true
	})
	return found
}

// stringOrJSON reads arguments, which some servers give as an object in place of its text.
func stringOrJSON(value gjson.Result) string {
	if value.Type == gjson.JSON {
		return value.Raw
	}
	return value.String()
}

// edits change places in one document.
type edits struct{ document.Edits }

func (e *edits) replace(old gjson.Result, value any) { e.Replace(old, encode(value)) }

func (e *edits) splice(start, end int, with string) {
	e.Edits = append(e.Edits, document.Edit{Start: start, End: end, With: with})
}

func writeJSON(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // the client has gone
}
