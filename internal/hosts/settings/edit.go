package settings

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

// End as a step of a path given to [File.Set] is a new last item of a list.
const End = "\x00end"

// Set puts value, encoded as JSON, at path, and makes the objects and lists that lead to it.
// A jsontext.Value is taken as JSON text.
func (f *File) Set(value any, path ...string) error {
	parent, depth := f.walk(path)
	for _, step := range slices.Backward(path[min(depth+1, len(path)):]) {
		if step == End {
			value = []any{value}
		} else {
			value = map[string]any{step: value}
		}
	}
	if depth == len(path) {
		encoded, err := f.encode(value, depth)
		if err == nil && !bytes.Equal(standard(encoded), standard(*parent)) {
			parent.Value = encoded.Value
		}
		return err
	}
	item, err := f.encode(value, depth+1)
	if err != nil {
		return err
	}
	object, isObject := parent.Value.(*hujson.Object)
	list, isList := parent.Value.(*hujson.Array)
	switch {
	case isObject && path[depth] != End:
		item.BeforeExtra = hujson.Extra(" ")
		object.Members = append(object.Members, hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(path[depth])}, Value: item})
	case isList && path[depth] == End:
		list.Elements = append(list.Elements, item)
	case path[depth] == End:
		return fmt.Errorf("%s: %s is not a list", f.Path, strings.Join(path[:depth], "."))
	default:
		return fmt.Errorf("%s: %s is not an object", f.Path, strings.Join(path[:depth], "."))
	}
	f.placeLast(parent, depth)
	return nil
}

// Prune deletes the value at path, and each list and object that this leaves empty.
func (f *File) Prune(path ...string) {
	for empty := f.Get(path...).Exists(); empty && len(path) > 0; {
		f.Delete(path...)
		path = path[:len(path)-1]
		parent := f.Get(path...).Raw
		empty = parent == "[]" || parent == "{}"
	}
}

// Delete removes the value at path, if there is one. The comments before it stay.
func (f *File) Delete(path ...string) {
	if len(path) == 0 {
		return
	}
	parent, depth := f.walk(path[:len(path)-1])
	i := index(parent, path[len(path)-1])
	if depth < len(path)-1 || i < 0 {
		return
	}
	items, closing := itemsOf(parent)
	next := closing
	if i+1 < len(items) {
		next = items[i+1].before
	} else if i > 0 && items[i].value.AfterExtra == nil { // on a last item, any other value stands for a comma
		*items[i].before = slices.Concat(items[i-1].value.AfterExtra, *items[i].before)
		items[i-1].value.AfterExtra = nil
	} else if i > 0 {
		items[i-1].value.AfterExtra = append(hujson.Extra{}, items[i-1].value.AfterExtra...)
	}
	if comments := trimEnd(*items[i].before); len(comments) > 0 {
		if !bytes.HasPrefix(*next, []byte(f.newline)) {
			comments = append(comments, f.newline...)
		}
		*next = slices.Concat(comments, *next)
	} else if len(items) == 1 && len(trimEnd(*closing)) == 0 {
		*closing = nil
	}
	switch container := parent.Value.(type) {
	case *hujson.Object:
		container.Members = slices.Delete(container.Members, i, i+1)
	case *hujson.Array:
		container.Elements = slices.Delete(container.Elements, i, i+1)
	}
}

// walk follows path as far as it exists, and says how many steps that was.
func (f *File) walk(path []string) (value *hujson.Value, depth int) {
	for value = &f.root; depth < len(path); depth++ {
		i := index(value, path[depth])
		if i < 0 {
			break
		}
		items, _ := itemsOf(value)
		value = items[i].value
	}
	return value, depth
}

func index(parent *hujson.Value, step string) int {
	switch container := parent.Value.(type) {
	case *hujson.Object:
		return slices.IndexFunc(container.Members, func(m hujson.ObjectMember) bool { return m.Name.Value.(hujson.Literal).String() == step })
	case *hujson.Array:
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(container.Elements) {
			return i
		}
	}
	return -1
}

// An item is a member of an object or an element of a list, with the space and comments before it.
type item struct {
	before *hujson.Extra
	value  *hujson.Value
}

// itemsOf also returns the space and comments before the closing bracket.
func itemsOf(parent *hujson.Value) (items []item, closing *hujson.Extra) {
	switch container := parent.Value.(type) {
	case *hujson.Object:
		for i := range container.Members {
			items = append(items, item{&container.Members[i].Name.BeforeExtra, &container.Members[i].Value})
		}
		closing = &container.AfterExtra
	case *hujson.Array:
		for i := range container.Elements {
			items = append(items, item{&container.Elements[i].BeforeExtra, &container.Elements[i]})
		}
		closing = &container.AfterExtra
	}
	return items, closing
}

// placeLast gives a newly appended item a line of its own, after any comment on its neighbour.
func (f *File) placeLast(parent *hujson.Value, depth int) {
	items, closing := itemsOf(parent)
	last, comments := items[len(items)-1], trimEnd(*closing)
	*closing = (*closing)[len(comments):]
	*last.before = append(comments, f.newline+strings.Repeat(f.indent, depth+1)...)
	if len(items) == 1 {
		*closing = hujson.Extra(f.newline + strings.Repeat(f.indent, depth))
	} else if items[len(items)-2].value.AfterExtra != nil {
		last.value.AfterExtra = hujson.Extra{} // the file's style is a comma after the last item
	}
}

func (f *File) encode(value any, depth int) (hujson.Value, error) {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent(f.indent))
	if err != nil {
		return hujson.Value{}, err
	}
	return hujson.Parse(bytes.ReplaceAll(text, []byte("\n"), []byte(f.newline+strings.Repeat(f.indent, depth))))
}

func trimEnd(extra hujson.Extra) hujson.Extra { return slices.Clip(bytes.TrimRight(extra, " \t\r\n")) }

func indentAfter(extra hujson.Extra) (indent string, ownLine bool) {
	space := extra[len(trimEnd(extra)):]
	i := bytes.LastIndexByte(space, '\n')
	return string(bytes.Trim(space[i+1:], "\r")), i >= 0
}
