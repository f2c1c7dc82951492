package hosts

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze"
)

// Kinds that only a loose argument has: a patch for apply_patch, the URI of an MCP resource, and a file or a URL.
const (
	patch     analyze.Kind = "patch"
	resource  analyze.Kind = "resource"
	fileOrURL analyze.Kind = "file or URL"
)

// valuesOf reads a loose argument. The hosts mend a model's slips, so a list may also come as JSON in a string.
func valuesOf(kind analyze.Kind, argument gjson.Result) (values []analyze.Value, _ error) {
	if list := gjson.ParseBytes(unquoted(argument)); list.IsArray() {
		for _, item := range list.Array() {
			found, err := valuesOf(kind, item)
			if err != nil {
				return nil, err
			}
			values = append(values, found...)
		}
	}
	text := argument.Str
	switch {
	case text == "":
		return values, nil
	case kind == resource:
		return resourceFile(text)
	case kind == fileOrURL && isURL(text):
		return append(values, analyze.Value{Kind: analyze.URL, Text: text}), nil
	case kind == fileOrURL:
		return append(values, reads(text)), nil
	case kind != patch:
		return append(values, analyze.Value{Kind: kind, Text: text}), nil
	}
	if files := Patch(text); files != nil {
		return files, nil
	}
	return nil, errors.New("the patch names no file in the form `*** Update File: PATH`")
}

func isURL(text string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	return scheme == "http" || scheme == "https"
}

// quoteWords returns a command line that has exactly these words.
func quoteWords(words []gjson.Result) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, "'"+strings.ReplaceAll(word.String(), "'", `'\''`)+"'")
	}
	return strings.Join(quoted, " ")
}

// asObject returns a call's input as a JSON object. Any other value is put under key.
func asObject(raw, key string) []byte {
	input := unquoted(gjson.Parse(raw))
	if raw == "" || gjson.ParseBytes(input).IsObject() {
		return input
	}
	return []byte(`{"` + key + `":` + string(input) + "}")
}

// unquoted returns a value as JSON, where a host may send JSON inside a string.
func unquoted(value gjson.Result) []byte {
	if jsontext.Value(value.Str).IsValid(jsontext.AllowInvalidUTF8(true)) {
		return []byte(value.Str)
	}
	return []byte(value.Raw)
}

// resourceFile returns the file that the URI of an MCP resource names, if it does. A server's name may come first.
func resourceFile(uri string) ([]analyze.Value, error) {
	uri = strings.NewReplacer("\t", "", "\n", "", "\r", "", `\`, "/").Replace(uri) // as URL parsers do
	for range 2 {
		scheme, rest, _ := strings.Cut(uri, ":")
		if strings.EqualFold(strings.TrimSpace(scheme), "file") {
			address, err := url.Parse("file:" + strings.TrimSpace(rest))
			if err != nil {
				return nil, err
			}
			// Many servers only cut the scheme off, and so take a host for the start of a relative path.
			name, err := url.PathUnescape(address.Opaque + address.Host + address.EscapedPath())
			return []analyze.Value{reads(name), reads(cmp.Or(address.Path, name))}, err
		}
		uri = rest
	}
	return nil, nil
}
