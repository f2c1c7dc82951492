package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/operation"
)

// A Schema validates a tool's arguments. It never fetches a remote reference.
type Schema struct{ resolved *jsonschema.Resolved }

// NewSchema reads a JSON Schema of draft 2020-12 or draft 7.
func NewSchema(source []byte) (*Schema, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(source, &schema); err != nil {
		return nil, fmt.Errorf("read the JSON Schema: %w", err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("read the JSON Schema: %w", err)
	}
	return &Schema{resolved}, nil
}

// UnmarshalYAML reads a schema written in the policy.
func (s *Schema) UnmarshalYAML(node *yaml.Node) error {
	var value any
	if err := node.Decode(&value); err != nil {
		return err
	}
	source, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("the schema is not JSON: %w", err)
	}
	schema, err := NewSchema(source)
	if err != nil {
		return err
	}
	*s = *schema
	return misspeltKeyword(s.resolved.Schema())
}

// misspeltKeyword catches `maximun`, which JSON Schema would pass over in silence.
func misspeltKeyword(schema *jsonschema.Schema) error {
	if schema == nil {
		return nil
	}
	for keyword := range schema.Extra {
		if !strings.HasPrefix(keyword, "x-") {
			return fmt.Errorf("%q is not a JSON Schema keyword", keyword)
		}
	}
	errs := []error{misspeltKeyword(schema.Items), misspeltKeyword(schema.AdditionalProperties)}
	for _, child := range slices.Concat(slices.Collect(maps.Values(schema.Properties)),
		slices.Collect(maps.Values(schema.Defs)), schema.AllOf, schema.AnyOf, schema.OneOf) {
		errs = append(errs, misspeltKeyword(child))
	}
	return errors.Join(errs...)
}

func (s *Schema) validate(arguments analyze.Arguments) error {
	if s == nil {
		return nil
	}
	if arguments == nil {
		arguments = analyze.Arguments{}
	}
	if err := s.resolved.Validate(arguments); err != nil {
		return operation.Refuse(RuleSchema, "the arguments don't fit the tool's schema: %.300s", err)
	}
	return spelledAsIn(s.resolved.Schema(), arguments)
}

// spelledAsIn keeps `Amount` from passing as a key of which the schema says nothing.
func spelledAsIn(schema *jsonschema.Schema, value any) (err error) {
	if schema == nil {
		return nil
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			err = cmp.Or(err, spelledAsIn(schema.Items, item))
		}
	case analyze.Arguments:
		for key, member := range value {
			if property, known := schema.Properties[key]; known {
				err = cmp.Or(err, spelledAsIn(property, member))
				continue
			}
			for name := range schema.Properties {
				if strings.EqualFold(key, name) {
					err = cmp.Or(err, analyze.Spelled(value, name))
				}
			}
		}
	}
	return err
}

// Fits reports whether a decoded JSON value fits the schema. Anything fits a nil one.
func (s *Schema) Fits(value any) bool { return s == nil || s.resolved.Validate(value) == nil }
