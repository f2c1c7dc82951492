// Package document reads and redacts the parts of a tool's result, and keeps the shape of its JSON.
package document

import (
	"bytes"
	"encoding/base64"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxWord  = 24
	minMedia = 512
)

var mediaKeys = [...]string{"data", "base64", "blob"}

// A String is one key or string value of a document.
type String struct {
	Text string
	// Key is the one that a value is under, directly or in a list.
	Key           string
	IsKey, InList bool
	// The span includes the quotes.
	start, end int
}

// IsWord reports a short ASCII name, such as a protocol uses: too little for a sentence or a token.
func IsWord(text string) bool {
	const first = "abcdefghijklmnopqrstuvwxyz_$"
	return text != "" && len(text) <= maxWord && strings.IndexByte(first, text[0]) >= 0 &&
		strings.Trim(text, first+"ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-+./") == ""
}

// IsMedia reports a picture or a sound in Base64.
func (s String) IsMedia() bool {
	if len(s.Text) < minMedia || !slices.Contains(mediaKeys[:], s.Key) {
		return false
	}
	decoded, err := base64.StdEncoding.DecodeString(s.Text)
	return err == nil && !utf8.Valid(decoded)
}

// media yields the pictures and sound in a text that is JSON.
func media(document string) iter.Seq[String] {
	return func(yield func(String) bool) {
		mayHave := slices.ContainsFunc(mediaKeys[:], func(key string) bool { return strings.Contains(document, `"`+key+`"`) })
		if len(document) < minMedia || !mayHave {
			return
		}
		for s := range Strings(document) {
			if s.IsMedia() && !yield(s) {
				return
			}
		}
	}
}

// Starts reports whether text starts as an object or a list does.
func Starts(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "[REDACTED")
}

// Tokens reads leniently: JavaScript cuts strings in the middle of a surrogate pair, and two hidden keys may be the same.
func Tokens(document string) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBufferString(document), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// Compact drops spaces and needless escapes. What isn't JSON stays as it is.
func Compact(document string) string {
	value := jsontext.Value(document)
	_ = value.Format(jsontext.PreserveRawStrings(false), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return string(value)
}

// Plain returns a document in which no escape hides a word.
func Plain(document string) string {
	if strings.Contains(document, `\u`) || strings.Contains(document, `\/`) {
		return Compact(document)
	}
	return document
}

// Strings yields the strings of a document, as far as it is JSON.
func Strings(document string) iter.Seq[String] {
	return func(yield func(String) bool) {
		keys := []string{""} // by depth
		for tokens := Tokens(document); ; {
			before := int(tokens.InputOffset())
			token, err := tokens.ReadToken()
			if err != nil {
				return
			}
			depth := tokens.StackDepth()
			switch token.Kind() {
			case '{', '[':
				keys = append(keys[:depth], keys[depth-1])
			case '"':
				parent, count := tokens.StackIndex(depth)
				s := String{Text: token.String(), Key: keys[depth], InList: parent == '[', end: int(tokens.InputOffset())}
				s.start = before + strings.IndexByte(document[before:], '"')
				if parent == '{' && count%2 == 1 {
					s.IsKey, s.Key, keys[depth] = true, "", s.Text
				}
				if !yield(s) {
					return
				}
			}
		}
	}
}

// Rewrite puts what change returns in place of each string. All else stays byte for byte.
func Rewrite(document string, change func(String) string) string {
	var out []byte
	done := 0
	for s := range Strings(document) {
		if text := change(s); text != s.Text {
			out, _ = jsontext.AppendQuote(append(out, document[done:s.start]...), text) // invalid UTF-8 is replaced
			done = s.end
		}
	}
	if done == 0 {
		return document
	}
	return string(out) + document[done:]
}
