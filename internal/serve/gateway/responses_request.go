package gateway

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func (responses) read(x *exchange, request record) error {
	switch {
	case request.Get("conversation").Type != gjson.Null:
		return badRequest("The gateway can't see a conversation that the provider keeps. Use previous_response_id, or send the history.")
	case request.Get("background").Bool():
		return badRequest("The gateway can't guard a response that is fetched later. Leave out background.")
	}
	x.stored = request.Get("store").Type != gjson.False
	x.addTools(request.Get("tools"), "")
	x.addPrompt(request.Get("instructions"))
	input := request.Get("input")
	if id := request.Get("previous_response_id"); id.Type != gjson.Null {
		if err := x.resume(id.String(), request); err != nil {
			return err
		}
	}
	if input.Type == gjson.String {
		x.addUser(texts(input))
	}
	items := records(input)
	for _, item := range items {
		if err := x.readItem(item); err != nil {
			return err
		}
	}
	x.mendHistory(items)
	return nil
}

// mendHistory makes notes fit to go back. The provider knows no note's id, and takes its reasoning
// only with the item that followed it, and the later items of that turn by id only with the reasoning.
func (x *exchange) mendHistory(items []record) {
	reasoningAt, orphaned := 0, false // where the reasoning right before this item starts
	for _, item := range items {
		switch {
		case isReasoning(item):
			reasoningAt, orphaned = cmp.Or(reasoningAt, item.Index), false
			continue
		case isNote(item):
			if reasoningAt > 0 {
				x.changes.splice(reasoningAt, item.Index, "")
				orphaned = true
			}
			x.changes.replace(item.Result, noteAsInput(item.Get("content.0.text").Str))
		case orphaned && needsNoID(item):
			x.changes.replace(item.Result, raw(remove(item.Raw, "id")))
		default:
			orphaned = false
		}
		reasoningAt = 0
	}
}

func isReasoning(item record) bool {
	kind := item.Get("type").Str
	return !item.Get("role").Exists() && (kind == "reasoning" || kind == "item_reference" && strings.HasPrefix(item.Get("id").Str, "rs_"))
}

func needsNoID(item record) bool {
	return item.Get("role").Str == "assistant" ||
		slices.Contains([]string{"function_call", "custom_tool_call", "shell_call", "apply_patch_call"}, item.Get("type").Str) && !item.Get("role").Exists()
}

func isNote(item record) bool {
	return strings.HasPrefix(item.Get("id").Str, noteID) && cmp.Or(item.Get("role").Str, "assistant") == "assistant"
}

func noteAsInput(note string) object {
	return object{"type": "message", "role": "assistant", "content": cmp.Or(note, "Trilock refused a call.")}
}

func (x *exchange) readItem(item record) error {
	switch kind, role, id := item.Get("type").Str, item.Get("role").Str, item.Get("id").Str; {
	case isNote(item), role == "assistant":
		x.addAssistant()
	case kind == "item_reference", kind == "" && role == "" && id != "":
		return x.checkReference(id)
	case kind == "additional_tools", kind == "tool_search_output":
		x.addTools(item.Get("tools"), "")
	case strings.HasSuffix(kind, "_output"):
		x.addResult(cmp.Or(item.Get("call_id").Str, id), item.Get("output"), item.Get("status").Str == "failed")
	case role == "system", role == "developer":
		x.addPrompt(item.Get("content"))
	case role != "":
		x.addUser(texts(item.Get("content")))
	case strings.HasSuffix(kind, "_call"):
		x.addAssistant()
		x.called[item.Get("call_id").Str] = earlier{tool: x.toolOf(item.Result), arguments: stringOrJSON(item.Get("arguments"))}
	}
	return nil
}

func (x *exchange) addTools(tools gjson.Result, namespace string) {
	for tool := range elements(tools) {
		if name := tool.Get("name").Str; tool.Get("type").Str == "namespace" && namespace == "" {
			x.addTools(tool.Get("tools"), cmp.Or(name, "functions"))
		} else {
			x.schemas[x.qualified(namespace, name)] = tool.Get("parameters").Raw
		}
	}
}
