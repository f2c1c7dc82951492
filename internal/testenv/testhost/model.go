package testhost

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// An Object is a JSON object.
type Object = map[string]any

// A Step is one tool call of a [Model].
type Step struct {
	Tool string
	// Input is an Object, or a string for a tool that takes free text.
	Input any
}

// Shell returns the step that runs command in the CLI's shell tool.
func (c *CLI) Shell(command string) Step { return stepOf(setups[c.Name].shell, "$COMMAND", command) }

// Write returns the step that makes a file in the project with the CLI's own tool.
func (c *CLI) Write(name string) Step {
	return stepOf(setups[c.Name].write, "$FILE", filepath.Join(c.Project, name))
}

func stepOf(template, placeholder, value string) Step {
	quoted := encode(value)
	step := gjson.Parse(strings.Replace(template, placeholder, quoted[1:len(quoted)-1], 1))
	return Step{step.Get("0").Str, step.Get("1").Value()}
}

// MCP returns the step that calls a tool of an MCP server.
func (c *CLI) MCP(server, tool string, input Object) Step {
	switch c.Name {
	case Codex:
		return Step{"mcp__" + server + "." + tool, input}
	case Gemini:
		return Step{"mcp_" + server + "_" + tool, input}
	}
	return Step{"mcp__" + server + "__" + tool, input}
}

// A Model streams its steps one a turn, and then says "done". It speaks the Messages, Responses, Chat
// Completions and Gemini APIs.
type Model struct {
	URL   string
	steps []Step

	mu      sync.Mutex
	last    string
	results []string
}

// NewModel serves a model on loopback until the test ends.
func NewModel(t *testing.T, steps ...Step) *Model {
	m := &Model{steps: steps}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

// Results returns what the model was told of each step, as JSON, and the whole of the request that told it.
func (m *Model) Results() (results []string, request string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.results, m.last
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var events []Object
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/v1/messages"):
		events = messagesEvents(m.next(body, `messages.#.content.#(type=="tool_result")#.content|@flatten`))
	case strings.HasSuffix(path, "/v1/responses"):
		events = responsesEvents(m.next(body, `input.#(type%"*_call_output")#.output`))
	case strings.HasSuffix(path, "/v1/chat/completions"):
		step, id := m.next(body, `messages.#(role=="tool")#.content`)
		events = chatEvents(step, id, gjson.GetBytes(body, "tools"))
	case strings.HasSuffix(path, ":streamGenerateContent"):
		events = geminiEvents(m.next(body, `contents.#.parts.#.functionResponse.response|@flatten`))
	default:
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if kind, named := event["type"]; named {
			_, _ = fmt.Fprintf(w, "event: %s\n", kind)
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

// next returns the step that follows the results in a request, or nil after the last.
func (m *Model) next(request []byte, query string) (step *Step, id string) {
	var results []string
	for _, result := range gjson.GetBytes(request, query).Array() {
		results = append(results, result.Raw)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(results) >= len(m.results) {
		m.results, m.last = results, string(request)
	}
	if len(results) < len(m.steps) {
		step = &m.steps[len(results)]
	}
	return step, fmt.Sprint("call_", len(results))
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func messagesEvents(step *Step, id string) []Object {
	block, delta, stop := Object{"type": "text", "text": ""}, Object{"type": "text_delta", "text": "done"}, "end_turn"
	if step != nil {
		block = Object{"type": "tool_use", "id": id, "name": step.Tool, "input": Object{}}
		delta, stop = Object{"type": "input_json_delta", "partial_json": encode(step.Input)}, "tool_use"
	}
	usage := Object{"input_tokens": 1, "output_tokens": 1}
	return []Object{
		{"type": "message_start", "message": Object{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "mock", "content": []any{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": Object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}
}

func responsesEvents(step *Step, id string) []Object {
	item := Object{"type": "message", "role": "assistant", "content": []Object{{"type": "output_text", "text": "done"}}}
	if step != nil {
		item = Object{"type": "function_call", "call_id": id, "name": step.Tool, "arguments": encode(step.Input)}
		if namespace, name, found := strings.Cut(step.Tool, "."); found {
			item["namespace"], item["name"] = namespace, name
		}
		if text, free := step.Input.(string); free {
			item = Object{"type": "custom_tool_call", "call_id": id, "name": step.Tool, "input": text}
		}
	}
	usage := Object{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
	return []Object{
		{"type": "response.created", "response": Object{"id": "resp_" + id}},
		{"type": "response.output_item.done", "output_index": 0, "item": item},
		{"type": "response.completed", "response": Object{"id": "resp_" + id, "output": []Object{item}, "usage": usage}},
	}
}

func chatEvents(step *Step, id string, tools gjson.Result) []Object {
	if step == nil && tools.Get(`#(function.name=="submit_and_exit")`).Exists() { // Cline goes on until it is called
		step = &Step{"submit_and_exit", Object{"summary": "All steps are done.", "verified": true}}
	}
	delta, stop := Object{"role": "assistant", "content": "done"}, "stop"
	if step != nil && tools.Exists() { // a request for a title has none
		function := Object{"name": step.Tool, "arguments": encode(step.Input)}
		delta, stop = Object{"role": "assistant", "tool_calls": []Object{{"index": 0, "id": id, "type": "function", "function": function}}}, "tool_calls"
	}
	return []Object{
		{"id": id, "choices": []Object{{"index": 0, "delta": delta}}},
		{"id": id, "choices": []Object{{"index": 0, "delta": Object{}, "finish_reason": stop}}},
	}
}

func geminiEvents(step *Step, _ string) []Object {
	part := Object{"text": "done"}
	if step != nil {
		part = Object{"functionCall": Object{"name": step.Tool, "args": step.Input}}
	}
	return []Object{{"candidates": []Object{{"content": Object{"role": "model", "parts": []Object{part}}, "finishReason": "STOP"}}}}
}
