package infer

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze"
)

// Bounds on the walk of a schema, whose references may loop.
const (
	maxDepth = 12
	maxNodes = 10_000
)

// A parameter is one place in a tool's arguments.
type parameter struct {
	field analyze.Field
	name  words
	// about is the schema's description in lower case, and sample a call's value.
	about, sample string
	// text is set for a string that the model chooses freely.
	text, optional bool
	// ofCall is set where the model, not the tool, chose the name.
	ofCall bool
}

func (p parameter) nested() bool { return strings.Contains(string(p.field), ".") }

func (p parameter) declared() analyze.Field {
	if p.optional {
		return p.field + "?"
	}
	return p.field
}

func (p parameter) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(p.about, phrase) })
}

// member returns the parameter under a key, unless a field can't spell that key.
func (p parameter) member(key string) (parameter, bool) {
	field := analyze.Field(key)
	if p.field != "" {
		field = p.field + "." + field
	}
	return parameter{field: field, name: split(key), optional: p.optional, ofCall: p.ofCall}, key != "" && !strings.ContainsAny(key, ".[]?*")
}

func (p parameter) item() parameter {
	p.field += "[]"
	return p
}

// A walk collects parameters, each field once.
type walk struct {
	root  gjson.Result
	found []parameter
	seen  map[analyze.Field]bool
	nodes int
}

func (w *walk) add(p parameter) {
	if p.field != "" && !w.seen[p.field] {
		w.seen[p.field], w.found = true, append(w.found, p)
	}
}

func parametersOfSchema(schema gjson.Result) []parameter {
	w := walk{root: schema, seen: map[analyze.Field]bool{}}
	w.schema(parameter{}, schema, 0)
	return w.found
}

func (w *walk) schema(p parameter, node gjson.Result, depth int) {
	if w.nodes++; depth > maxDepth || w.nodes > maxNodes {
		return
	}
	if about := node.Get("description").Str; about != "" {
		p.about = strings.ToLower(about)
	}
	if pointer, local := strings.CutPrefix(node.Get("$ref").Str, "#/"); local {
		target := w.root
		for step := range strings.SplitSeq(pointer, "/") {
			target = target.Get(gjson.Escape(step))
		}
		w.schema(p, target, depth+1)
		return
	}
	leaf := true
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branch := p
		branch.optional = p.optional || keyword != "allOf"
		for _, alternative := range node.Get(keyword).Array() {
			leaf = false
			w.schema(branch, alternative, depth+1)
		}
	}
	if items := node.Get("items"); items.IsObject() && p.field != "" {
		leaf = false
		w.schema(p.item(), items, depth+1)
	}
	required := node.Get("required").Array()
	node.Get("properties").ForEach(func(key, property gjson.Result) bool {
		if member, ok := p.member(key.Str); ok {
			member.optional = p.optional || !slices.ContainsFunc(required, func(name gjson.Result) bool { return name.Str == key.Str })
			w.schema(member, property, depth+1)
		}
		leaf = false
		return true
	})
	types := node.Get("type")
	p.text = (strings.Contains(types.Raw, `"string"`) || leaf && !types.Exists()) && !node.Get("enum").Exists() && !node.Get("const").Exists()
	p.optional = p.optional || strings.Contains(types.Raw, `"null"`) || p.nested() // its parent may be null, or an empty list
	if p.text || leaf && types.Str != "null" {
		w.add(p)
	}
}

func parametersOfCall(arguments gjson.Result) []parameter {
	w := walk{seen: map[analyze.Field]bool{}}
	if arguments.IsObject() {
		w.value(parameter{optional: true, ofCall: true}, arguments, 0)
	}
	return w.found
}

func (w *walk) value(p parameter, value gjson.Result, depth int) {
	switch {
	case depth > maxDepth:
	case value.IsArray():
		item := p.item()
		for _, element := range value.ForEach {
			w.value(item, element, depth+1)
		}
	case value.IsObject():
		for key, element := range value.ForEach {
			if member, ok := p.member(key.Str); ok {
				w.value(member, element, depth+1)
			}
		}
	case value.Type == gjson.String || !strings.Contains(string(p.field), "[]"):
		// In a list, a first item of another type must not hide the strings after it.
		p.text, p.sample = value.Type == gjson.String, value.Str
		w.add(p)
	}
}
