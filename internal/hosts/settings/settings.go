// Package settings edits another program's JSON settings file. What an edit doesn't name stays
// byte for byte: order, layout, comments and line ends.
package settings

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
)

// Limits on a settings file.
const (
	MaxSize  = 64 << 20
	maxDepth = 1000
)

const byteOrderMark = "\ufeff"

// A File is a settings file in memory. A path names a value in it, by keys and decimal indexes.
type File struct {
	// Path is where it is saved.
	Path string

	original        []byte
	prefix          string
	newline, indent string
	root            hujson.Value
	// unedited is the text of root as it was loaded.
	unedited []byte
}

// Load reads a JSON object, which may have comments. A missing or blank file is an empty object.
func Load(path string) (*File, error) {
	original, err := read(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, original: original, newline: "\n", indent: "  "}
	if err := f.parse(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) parse() (err error) {
	text, marked := bytes.CutPrefix(f.original, []byte(byteOrderMark))
	if marked {
		f.prefix = byteOrderMark
	}
	if bytes.Contains(text, []byte("\r\n")) {
		f.newline = "\r\n"
	}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}" + f.newline)
	}
	if nestsTooDeep(text) {
		return fmt.Errorf("brackets nest deeper than %d levels", maxDepth)
	}
	if f.root, err = hujson.Parse(bytes.Clone(text)); err != nil {
		return fmt.Errorf("not valid JSON in UTF-8: %w", err)
	}
	object, ok := f.root.Value.(*hujson.Object)
	if !ok {
		return errors.New("the settings are not a JSON object")
	}
	if len(object.Members) > 0 {
		if indent, ownLine := indentAfter(object.Members[0].Name.BeforeExtra); ownLine {
			f.indent = indent
		}
	}
	f.unedited = f.root.Pack()
	// Of a repeated key, the file's program might read another than the one that is edited.
	return new(jsontext.Value(standard(f.root))).Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false))
}

// nestsTooDeep keeps the recursive parser's stack small. It also counts brackets in strings.
func nestsTooDeep(text []byte) bool {
	depth := 0
	for _, c := range text {
		switch c {
		case '[', '{':
			if depth++; depth > maxDepth {
				return true
			}
		case ']', '}':
			depth = max(depth-1, 0)
		}
	}
	return false
}

func standard(value hujson.Value) []byte {
	value = value.Clone()
	value.Minimize()
	return value.Pack()
}

// Get returns the value at path, without comments. With no path it is the whole file.
func (f *File) Get(path ...string) gjson.Result {
	value, depth := f.walk(path)
	if depth < len(path) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(standard(*value))
}

// Bytes returns the file as it now reads.
func (f *File) Bytes() []byte { return append([]byte(f.prefix), f.root.Pack()...) }

// Edited returns the file with its edits, to be shown or saved.
func (f *File) Edited() *Text {
	text := &Text{Path: f.Path, Content: f.original, Mode: 0o600, original: f.original}
	if !bytes.Equal(f.root.Pack(), f.unedited) {
		text.Content = f.Bytes()
	}
	return text
}
