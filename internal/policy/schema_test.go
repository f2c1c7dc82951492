package policy

import (
	"encoding"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

var update = flag.Bool("update", false, "rewrite the published JSON Schema")

const schemaFile = "../../docs/policy.schema.json"

type object = map[string]any

// schemaOf describes what decode accepts for a type.
func schemaOf(t reflect.Type) object {
	zero := reflect.New(t).Interface()
	if known, ok := zero.(vocabulary); ok {
		if takesCustomVerbs(known) {
			return object{"anyOf": []object{{"enum": known.Words()}, {"type": "string", "pattern": customVerbPattern}}}
		}
		return object{"enum": known.Words()}
	}
	if _, ok := zero.(encoding.TextUnmarshaler); ok {
		return object{"type": []string{"string", "number"}}
	}
	switch t {
	case reflect.TypeFor[*Schema]():
		return object{"type": []string{"object", "boolean"}}
	case reflect.TypeFor[Reference]():
		return object{"type": []string{"string", "object"}}
	case reflect.TypeFor[time.Duration]():
		return object{"type": "string", "pattern": `^([0-9.]+(ns|us|ms|s|m|h))+$`}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return object{"anyOf": []object{schemaOf(t.Elem()), {"type": "null"}}}
	case reflect.Struct:
		properties := object{}
		for key, field := range keysOf(t) {
			property := schemaOf(field.Type)
			property["description"] = field.Tag.Get("doc")
			properties[key] = property
		}
		return object{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
	case reflect.Map:
		return object{"type": []string{"object", "null"}, "additionalProperties": schemaOf(t.Elem())}
	case reflect.Slice:
		return object{"type": []string{"array", "null"}, "items": schemaOf(t.Elem())}
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Float64:
		return object{"type": "number"}
	}
	return object{"type": "integer"}
}

func TestPublishedSchemaIsCurrent(t *testing.T) {
	schema := schemaOf(reflect.TypeFor[Policy]())
	schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", "Trilock policy"
	want, err := json.MarshalIndent(schema, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	want = append(want, '\n')
	if *update {
		if err := os.WriteFile(schemaFile, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if have, _ := os.ReadFile(schemaFile); string(have) != string(want) {
		t.Fatal("the schema is out of date; run go test ./internal/policy -update")
	}
}

func TestPublishedSchemaAgreesWithTheLoader(t *testing.T) {
	source, err := os.ReadFile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	schema, err := NewSchema(source)
	if err != nil {
		t.Fatal(err)
	}
	policies := []string{Starter, "tool: {}", "tools: {a: {level: sometimes}}", "files: {read: .}", "quotas: {tokens_per_hour: null}"}
	for _, preset := range Default.Words() {
		text, _ := presets.ReadFile("presets/" + preset + ".yaml")
		policies = append(policies, string(text))
	}
	for _, text := range policies {
		var value object
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		_, loadErr := Parse([]byte(text), "", Default)
		if schemaErr := schema.validate(value); (loadErr == nil) != (schemaErr == nil) {
			t.Errorf("%s\nloader: %v\nschema: %v", text, loadErr, schemaErr)
		}
	}
}
