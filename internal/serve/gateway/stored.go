package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/engine/cache"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state"
)

// With the Responses API the provider may keep the history, under one account for all agents. So
// the store keeps whose each response is, and the data flow that led to it.
const (
	storedResponses = "gateway responses"
	storedItems     = "gateway items"
	storedFor       = 30 * 24 * time.Hour // as long as OpenAI keeps a response
)

// A trail is what a later request needs to know of a response. It holds no text of the conversation.
type trail struct {
	// Notes are kept apart, under these names, since each turn has most of the last one's.
	Notes []cache.Key `json:"notes"`
	// Tools names the tool of each call, by its id.
	Tools map[string]string `json:"tools"`
	// Verbs are those of each call's operations.
	Verbs map[string][]operation.Verb `json:"verbs,omitempty"`
	// Refused are results for the calls that the provider knows and the client never saw.
	Refused []raw `json:"refused"`
}

// remember stores the trail of a response, as the provider gave it.
func (x *exchange) remember(response gjson.Result) error {
	id := response.Get("id").Str
	if !x.stored || id == "" {
		return nil
	}
	var writes errgroup.Group // which the store commits together
	writes.SetLimit(64)
	t := trail{Tools: map[string]string{}, Verbs: map[string][]operation.Verb{}}
	var err error
	if t.Notes, err = x.Guard.SaveTranscript(x.ctx); err != nil {
		return err
	}
	for item := range elements(response.Get("output")) {
		writes.Go(func() error {
			return x.Store.Values(storedItems).Put(x.ctx, x.nameOf(item.Get("id").Str), []byte(callID(item)+" "+x.toolOf(item)), storedFor)
		})
	}
	for _, c := range x.judged {
		if c.allowed() {
			t.Tools[c.id] = c.Tool
			for _, op := range c.decision.Operations {
				t.Verbs[c.id] = append(t.Verbs[c.id], op.Verb)
			}
			continue
		}
		note := fmt.Sprintf("Trilock didn't allow this call [%s], and the user has been told why.", c.decision.Rule)
		if result := refusalResult(c, note); result != nil {
			t.Refused = append(t.Refused, raw(encode(result)))
		}
	}
	writes.Go(func() error {
		return x.Store.Values(storedResponses).Put(x.ctx, x.nameOf(id), []byte(encode(t)), storedFor)
	})
	return writes.Wait()
}

// refusalResult answers a refused call, for the provider goes on only when each has a result.
func refusalResult(c *call, note string) object {
	kind := gjson.Get(c.wire, "type").Str
	result := object{"type": kind + "_output", "call_id": c.id, "output": note}
	switch kind {
	case "function_call", "custom_tool_call", "local_shell_call":
	case "apply_patch_call":
		result["status"] = "failed"
	case "shell_call":
		result["output"] = []object{{"stdout": "", "stderr": note, "outcome": object{"type": "exit", "exit_code": 1}}}
	case "tool_search_call":
		return object{"type": "tool_search_output", "call_id": c.id, "execution": "client", "tools": []any{}}
	case "mcp_approval_request":
		return object{"type": "mcp_approval_response", "approval_request_id": c.id, "approve": false}
	default:
		return nil
	}
	return result
}

// resume goes on from one of the agent's own responses.
func (x *exchange) resume(id string, request record) error {
	stored, err := x.Store.Values(storedResponses).Get(x.ctx, x.nameOf(id))
	if errors.Is(err, state.ErrNotFound) {
		return &problem{status: http.StatusBadRequest, code: "previous_response_not_found",
			message: fmt.Sprintf("This agent got no stored response %.100q through the gateway.", id)}
	} else if err != nil {
		return err
	}
	var t trail
	if err := json.Unmarshal(stored, &t); err != nil {
		return err
	}
	for id, tool := range t.Tools {
		call := earlier{tool: tool}
		for _, verb := range t.Verbs[id] {
			call.operations = append(call.operations, engine.Operation{Verb: verb})
		}
		x.called[id] = call
	}
	if len(t.Refused) > 0 {
		x.prependInput(request, strings.Trim(encode(t.Refused), "[]"))
	}
	return x.Guard.ResumeTranscript(x.ctx, t.Notes)
}

// prependInput puts items, which are joined by commas, before the request's own.
func (x *exchange) prependInput(request record, items string) {
	insert := func(at int, text string) { x.changes.splice(at, at, text) }
	switch input := request.Get("input"); {
	case input.Type == gjson.String:
		insert(input.Index, "["+items+`,{"role":"user","content":`)
		insert(input.Index+len(input.Raw), "}]")
	case input.Get("0").Exists() && input.IsArray():
		insert(input.Index+1, items+",")
	case input.Exists():
		x.changes.replace(input, raw("["+items+"]"))
	default:
		insert(request.Index+1, `"input":[`+items+"],")
	}
}

// checkReference refuses an item that the provider keeps for another agent.
func (x *exchange) checkReference(id string) error {
	x.addAssistant()
	stored, err := x.Store.Values(storedItems).Get(x.ctx, x.nameOf(id))
	if errors.Is(err, state.ErrNotFound) {
		return badRequest(fmt.Sprintf("This agent got no stored item %.100q through the gateway. Send the item itself.", id))
	}
	callID, tool, _ := strings.Cut(string(stored), " ")
	x.called[callID] = earlier{tool: tool}
	return err
}
