package hosts

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/operation"
)

// A Stage is the point in a session at which a hook is called.
type Stage int

// The stages. An Unwatched event gets no opinion.
const (
	Unwatched Stage = iota
	UserPrompt
	BeforeCall
	AfterCall
	SettingsChange
	// SessionEnd is watched only by a hook with a sandbox, which has processes to end.
	SessionEnd
)

// An EventType is one of the points at which a host calls its hooks.
type EventType struct {
	Name   string
	Stage  Stage
	Answer Answer
	// Matcher narrows the event to some tools. sandboxMatcher, if set, does so for a hook with a sandbox.
	Matcher, sandboxMatcher string
	// AfterRewrite says that a command comes here again, once an earlier event has rewritten it.
	AfterRewrite bool
}

// An Event is a hook's input in no host's terms.
type Event struct {
	Host *Host
	EventType
	// fields is the host's own object.
	fields fields

	Session, Prompt string
	// User is the person whom the agent serves, where a host has several.
	User *operation.User
	// Project is the folder that the host names, if it does. The call starts in Dir.
	Project, Dir string
	Tool, ID     string
	Input        []byte
	// Response is JSON. If it is Shortened, the host's own must not reach the model.
	Response  []byte
	Shortened bool
	// Pictures says that the result also has pictures or sound, which were left out of Response.
	Pictures bool
	Failed   bool
	Duration time.Duration
	// Attended says that a person is known to see the host's prompts.
	Attended bool
}

type fields = map[string]gjson.Result

// Read parses an event that came to the host's hook.
func (h *Host) Read(input string) (*Event, error) {
	input = strings.TrimPrefix(input, "\ufeff") // PowerShell adds one to a pipe
	// JavaScript cuts long output in the middle of a surrogate pair. The guard is strict about the arguments.
	if !jsontext.Value(input).IsValid(jsontext.AllowInvalidUTF8(true)) || !gjson.Parse(input).IsObject() {
		return nil, errors.New("the event is not one JSON object with each key once")
	}
	f := gjson.Parse(input).Map()
	e := &Event{
		Host: h.sender(f), fields: f, Session: f["session_id"].Str, Prompt: f["prompt"].Str, Dir: f["cwd"].Str,
		Tool: f["tool_name"].Str, ID: f["tool_use_id"].Str,
		Input: []byte(f["tool_input"].Raw), Response: []byte(f["tool_response"].Raw),
	}
	if e.Host != h && e.Host.hasOwnHook() {
		e.EventType = e.Host.eventType("")
		return e, nil // that one judges the call
	}
	e.EventType = e.Host.eventType(f["hook_event_name"].Str)
	if user := f["user"]; user.IsObject() {
		if err := json.Unmarshal([]byte(user.Raw), &e.User); err != nil {
			return nil, err
		}
	}
	e.Host.decode(e)
	if strings.EqualFold(e.Name, claudeFailure) {
		e.Response, e.Failed = []byte(f["error"].Raw), true
	}
	switch {
	case e.Name == "":
		return nil, errors.New("the event has no hook_event_name")
	case e.Stage == Unwatched && e.Tool != "":
		return nil, fmt.Errorf("`trilock hook %s` doesn't know the event %.50q; run `trilock init` for this host", h.Name, e.Name)
	case e.Stage == BeforeCall && (e.Tool == "" || len(e.Input) == 0):
		return nil, errors.New("the event lacks the tool's name or its input")
	}
	return e, nil
}

// sender returns the host that sent an event to this one's hook.
func (h *Host) sender(f fields) *Host {
	for _, other := range All {
		if other.borrows == h.Name && other.sent(f) {
			return other
		}
	}
	return h
}

func (h *Host) eventType(name string) EventType {
	for _, known := range h.Events {
		if strings.EqualFold(known.Name, name) {
			known.Name = name // an answer repeats it as it came
			return known
		}
	}
	return EventType{Name: name, Answer: Answer{Silence: h.Events[0].Answer.Silence}}
}

// Argument returns one of the call's arguments, if it is a string.
func (e *Event) Argument(path string) string { return gjson.GetBytes(e.Input, path).Str }

// IsMCP reports a tool of an MCP server.
func IsMCP(tool string) bool {
	return strings.HasPrefix(tool, "mcp_") || strings.HasPrefix(tool, "MCP:")
}
