package policy

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// A vocabulary is a string type with a set of values, which is closed unless it [takesCustomVerbs].
type vocabulary interface{ Words() []string }

type validator interface{ Validate() error }

// A lineError is a fault in the policy file at a known line.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return fmt.Sprintf("%d: %v", e.line, e.err) }

func at(node *yaml.Node, err error) error {
	if err == nil {
		return nil
	}
	return &lineError{node.Line, err}
}

// decode lays node over what target holds: mappings key by key, anything else whole. The YAML
// library's own decoder would replace map entries, and can't give our errors their lines.
func decode(node *yaml.Node, target reflect.Value) error {
	node = cmp.Or(node.Alias, node)
	var err error
	switch kind := target.Kind(); {
	case node.Tag == "!!null" && (kind == reflect.Struct || kind == reflect.Map) && !decodesItself(target):
		// A section whose lines are all commented out changes nothing.
	case node.Tag == "!!null" && kind == reflect.Slice:
		target.Set(reflect.MakeSlice(target.Type(), 0, 0))
	case node.Tag == "!!null" && kind == reflect.Pointer && node.Value != "": // only a written null lifts a limit
		target.SetZero()
	case node.Tag == "!!null":
		err = at(node, errors.New("a value is missing"))
	case kind == reflect.Pointer:
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		return decode(node, target.Elem())
	case decodesItself(target):
		err = decodeLeaf(node, target)
	case kind == reflect.Struct:
		err = decodeStruct(node, target)
	case kind == reflect.Map:
		err = decodeMap(node, target)
	case kind == reflect.Slice:
		err = decodeList(node, target)
	default:
		err = decodeLeaf(node, target)
	}
	if checked, ok := target.Addr().Interface().(validator); ok && err == nil {
		return at(node, checked.Validate())
	}
	return err
}

func decodesItself(target reflect.Value) bool {
	switch target.Addr().Interface().(type) {
	case yaml.Unmarshaler, encoding.TextUnmarshaler:
		return true
	}
	return false
}

func decodeLeaf(node *yaml.Node, target reflect.Value) error {
	if _, custom := target.Addr().Interface().(yaml.Unmarshaler); !custom && node.Kind != yaml.ScalarNode {
		return at(node, errors.New("expected a single value here"))
	}
	if known, ok := target.Addr().Interface().(vocabulary); ok && !accepts(known, node.Value) {
		return at(node, unknown("value", node.Value, known.Words()))
	}
	if target.Kind() == reflect.String && node.Tag == "!!str" && !decodesItself(target) {
		target.SetString(node.Value) // most values are, and the library would set up a decoder for each
		return nil
	}
	err := node.Decode(target.Addr().Interface())
	if mismatch := (*yaml.TypeError)(nil); errors.As(err, &mismatch) && !decodesItself(target) {
		err = fmt.Errorf("expected %s, not %q", expected(target), node.Value)
	}
	return at(node, err)
}

func expected(target reflect.Value) string {
	switch {
	case target.Type() == reflect.TypeFor[time.Duration]():
		return "a duration such as 30s or 15m"
	case target.Kind() == reflect.Bool:
		return "true or false"
	case target.CanFloat():
		return "a number"
	}
	return "a whole number"
}

func decodeStruct(node *yaml.Node, target reflect.Value) error {
	fields := keysOf(target.Type())
	return eachEntry(node, func(key, value *yaml.Node) error {
		field, ok := fields[key.Value]
		if !ok {
			return at(key, unknown("key", key.Value, slices.Sorted(maps.Keys(fields))))
		}
		return decode(value, target.FieldByIndex(field.Index))
	})
}

// sectionKeys remembers keysOf's answers, as a list of rules asks once for each rule.
var sectionKeys sync.Map

// keysOf maps a section's YAML keys to its fields, those of embedded structs included.
func keysOf(section reflect.Type) map[string]reflect.StructField {
	if fields, found := sectionKeys.Load(section); found {
		return fields.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(section) {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
			fields[key] = field
		}
	}
	sectionKeys.Store(section, fields)
	return fields
}

func decodeMap(node *yaml.Node, target reflect.Value) error {
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	return eachEntry(node, func(keyNode, valueNode *yaml.Node) error {
		key, value := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
		if err := decode(keyNode, key); err != nil {
			return err
		}
		if old := target.MapIndex(key); old.IsValid() {
			value.Set(old)
		}
		err := decode(valueNode, value)
		target.SetMapIndex(key, value)
		return err
	})
}

func decodeList(node *yaml.Node, target reflect.Value) error {
	if node.Kind != yaml.SequenceNode {
		return at(node, errors.New("expected a list here, such as [a, b]"))
	}
	target.Set(reflect.MakeSlice(target.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		if err := decode(item, target.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func eachEntry(node *yaml.Node, visit func(key, value *yaml.Node) error) error {
	if node.Kind != yaml.MappingNode {
		return at(node, errors.New("expected keys and values here, such as {key: value}"))
	}
	seen := make(map[string]int, len(node.Content)/2)
	for entry := range slices.Chunk(node.Content, 2) {
		key, value := entry[0], entry[1]
		if key.Tag == "!!merge" {
			return at(key, errors.New("merge keys (<<) are not supported; an alias can stand for a whole value"))
		}
		if line, repeated := seen[key.Value]; repeated {
			return at(key, fmt.Errorf("%q is already set on line %d", key.Value, line))
		}
		seen[key.Value] = key.Line
		if err := visit(key, value); err != nil {
			return err
		}
	}
	return nil
}

func unknown(what, word string, valid []string) error {
	distance := func(other string) int { return levenshtein.ComputeDistance(strings.ToLower(word), other) }
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	if len(valid) <= 4 && distance(nearest) > 2 { // a far guess may be the opposite, as auto is of ask
		return fmt.Errorf("unknown %s %q; write one of %s", what, word, strings.Join(valid, ", "))
	}
	if len(valid) <= 4 {
		return fmt.Errorf("unknown %s %q; did you mean %q? (one of %s)", what, word, nearest, strings.Join(valid, ", "))
	}
	return fmt.Errorf("unknown %s %q; did you mean %q?", what, word, nearest)
}
