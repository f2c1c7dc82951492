// Package replay judges calls and recorded conversations that are given as data.
package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/operation"
)

// A Line is a call, with its result if it was recorded, or a message of the user's.
type Line struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Role      string          `json:"role"`
	Agent     string          `json:"agent"`
	Cwd       string          `json:"cwd"`

	Session string `json:"session"`
	// User is the end user as an object. In a line with no tool it may be that user's message, as a string.
	User    json.RawMessage `json:"user"`
	Message *string         `json:"message"`
	Result  json.RawMessage `json:"result"`

	// Others holds the line's other keys, such as a log's timestamps.
	Others map[string]json.RawMessage `json:",embed"` //nolint:staticcheck // an option of go-json-experiment
}

// misnamed refuses a line that lacks key and has unknown ones. One of them may hold its value, and
// the line would then be judged as if it were empty.
func (l Line) misnamed(key string, value json.RawMessage) error {
	if value != nil || len(l.Others) == 0 {
		return nil
	}
	return fmt.Errorf("`%s` is missing, and the keys %q are unknown; rename one, or add an empty `%[1]s`", key, slices.Sorted(maps.Keys(l.Others)))
}

// Call returns the line as a call that belongs to no conversation.
func (l Line) Call() (engine.Call, error) {
	if l.Tool == "" {
		return engine.Call{}, errors.New("`tool` is missing")
	}
	if err := l.misnamed("arguments", l.Arguments); err != nil {
		return engine.Call{}, err
	}
	// OpenAI's logs hold the arguments as a string of JSON.
	arguments := json.RawMessage(textOf(l.Arguments))
	user, err := l.user()
	return engine.Call{Tool: l.Tool, Arguments: arguments, Dir: l.Cwd, Caller: engine.Caller{Agent: l.Agent, Role: l.Role, User: user}}, err
}

func (l Line) user() (*engine.User, error) {
	if string(l.User) == "null" {
		return nil, nil
	}
	return operation.ParseUser(textOf(l.User))
}

func textOf(value json.RawMessage) string {
	if len(value) > 0 && value[0] == '"' {
		return gjson.ParseBytes(value).Str
	}
	return string(value)
}
