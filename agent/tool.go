package agent

import (
	"context"
	"encoding/json"

	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock"
)

// maxResult is the most that a ready-made tool returns, in bytes.
const maxResult = 256 << 10

// A Tool is something that the model may ask for.
type Tool struct {
	// Name and Description are shown to the model.
	Name, Description string
	// Parameters is the JSON Schema of the arguments. The guard denies a call that doesn't fit it.
	Parameters json.RawMessage

	// These four are as in the policy's entry for a tool, and apply where that doesn't say. Level is
	// "auto", "confirm" or "deny", Does has verbs such as "api:get", and Arguments gives the kind of
	// each argument to parse, such as {"path": "file:read"}.
	Level     string
	Does      []string
	Arguments map[string]string
	Trusted   bool

	// Run is called only for an allowed call, with the bytes that were judged. trilock.CallerFrom
	// gives the caller.
	Run func(ctx context.Context, arguments json.RawMessage) (string, error)
}

// Typed makes a [Tool.Run] of a function that takes its arguments as a struct. Keys must match
// the struct's JSON names exactly, as they do for the guard.
func Typed[In any](run func(context.Context, In) (string, error)) func(context.Context, json.RawMessage) (string, error) {
	return trilock.Typed(run)
}

func (t Tool) parameters() json.RawMessage {
	if t.Parameters == nil {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return t.Parameters
}

func encode(value any) (string, error) {
	text, err := strict.Marshal(value, jsontext.AllowInvalidUTF8(true))
	return string(text), err
}
