package gateway

import (
	"cmp"
	"crypto/rand"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/model"
)

// responses is OpenAI's Responses.
type responses struct{ openAI }

// noteID starts the id of a message that stands for a refused call.
const noteID = "msg_trilock_"

func (responses) api() model.API { return model.Responses }

// qualified names a tool in a namespace as hooks do: mcp__server__tool. A client may ignore the
// namespace, so an entry that the policy has for the bare name isn't escaped by adding one.
func (x *exchange) qualified(namespace, name string) string {
	if namespace == "" || namespace == "functions" {
		return name
	}
	full := strings.TrimSuffix(namespace, "__") + "__" + name
	_, bareExact := x.policy.Tools[name]
	_, fullExact := x.policy.Tools[full]
	_, bareListed := x.policy.Tool(name, nil)
	_, fullListed := x.policy.Tool(full, nil)
	if bareExact && !fullExact || bareListed && !fullListed {
		return name
	}
	return full
}

// toolOf names the tool of a call. A tool that is built into the API goes by its type.
func (x *exchange) toolOf(item gjson.Result) string {
	name := cmp.Or(item.Get("name").Str, strings.TrimSuffix(item.Get("type").Str, "_call"))
	return x.qualified(item.Get("namespace").Str, name)
}

// itemCall returns the call that an item is, or nil.
func (x *exchange) itemCall(item gjson.Result) *call {
	kind, id := item.Get("type").Str, callID(item)
	builtIn := func(arguments string, declared *engine.Tool) *call {
		c := newCall(item.Raw, id, strings.TrimSuffix(kind, "_call"), arguments)
		c.Declared = declared
		return c
	}
	switch kind {
	case "message", "reasoning", "compaction", "program", "web_search_call", "file_search_call", "code_interpreter_call",
		"image_generation_call", "mcp_call", "clock_call", "multi_agent_call", "agent_message": // the provider runs these
		return nil
	case "function_call":
		return newCall(item.Raw, id, x.qualified(item.Get("namespace").Str, item.Get("name").Str), stringOrJSON(item.Get("arguments")))
	case "custom_tool_call":
		return freeFormCall(item.Raw, id, x.qualified(item.Get("namespace").Str, item.Get("name").Str), stringOrJSON(item.Get("input")))
	case "mcp_approval_request":
		return newCall(item.Raw, id, "mcp__"+item.Get("server_label").Str+"__"+item.Get("name").Str, stringOrJSON(item.Get("arguments")))
	case "shell_call":
		if item.Get("environment.type").Str == "container_reference" {
			return nil
		}
		return builtIn(x.shellArguments(item.Get("action")), &engine.Tool{Arguments: engine.Kinds{"commands[]": analyze.Shell}})
	case "local_shell_call":
		return builtIn(item.Get("action").Raw, nil)
	case "apply_patch_call":
		access := analyze.FileWrite
		if item.Get("operation.type").Str == "delete_file" || item.Get("operation.move_to").Str != "" {
			access = analyze.FileDelete
		}
		return builtIn(item.Get("operation").Raw, &engine.Tool{Arguments: engine.Kinds{"path": access, "move_to?": analyze.FileWrite}})
	case "computer_call":
		return builtIn(item.Get("{action,actions}").Raw, nil)
	case "tool_search_call":
		if item.Get("execution").Str == "server" {
			return nil
		}
		return builtIn(stringOrJSON(item.Get("arguments")), &engine.Tool{Does: engine.Verbs{}})
	case "video_metadata_call", "video_read_call":
		if item.Get("execution").Str == "server" {
			return nil
		}
	}
	if strings.HasSuffix(kind, "_output") || !looksLikeCall(item) {
		return nil
	}
	return unknownCall(item.Raw, id, kind)
}

// shellArguments adds the one command that a policy's entry for "shell" usually requires.
func (x *exchange) shellArguments(action gjson.Result) string {
	if listed, _ := x.policy.Tool("shell", nil); listed.Arguments["command"] == "" || !action.IsObject() {
		return action.Raw
	}
	return set(action.Raw, "command", joinLines(texts(action.Get("commands"))))
}

func callID(item gjson.Result) string { return cmp.Or(item.Get("call_id").Str, item.Get("id").Str) }

// itemFor returns what the client gets for a judged call.
func itemFor(c *call) string {
	if c.allowed() {
		return c.wire
	}
	part := object{"type": "output_text", "text": c.note, "annotations": []any{}, "logprobs": []any{}}
	return encode(object{"type": "message", "id": noteID + rand.Text(), "role": "assistant", "status": "completed", "content": []object{part}})
}

// redactPart drops a text's logprobs with what it hides, since they spell it out.
func (x *exchange) redactPart(part gjson.Result) string {
	if kind := part.Get("type").Str; strings.Contains(kind, "reasoning") || kind == "summary_text" {
		shown, _ := x.redactTexts(part, "", "text")
		return shown
	}
	shown, changed := x.redactTexts(part, "text")
	if changed && part.Get("logprobs").Exists() {
		return set(shown, "logprobs", []any{})
	}
	return shown
}

func (x *exchange) redactItem(item gjson.Result) string {
	var changes edits
	if kind := item.Get("type").Str; kind != "message" && kind != "reasoning" {
		return item.Raw
	}
	for _, list := range []string{"content", "summary"} { // what a provider signs is in encrypted_content
		for part := range elements(item.Get(list)) {
			changes.replace(part, raw(x.redactPart(part)))
		}
	}
	return changes.Apply(item)
}

func (responses) whole(x *exchange, reply gjson.Result) (string, error) {
	return x.guardResponse(reply, nil, func() {})
}

// guardResponse returns a finished response as the client may see it. sent holds what a stream
// has already given for its calls, by their ids.
func (x *exchange) guardResponse(response gjson.Result, sent map[string][]string, idle func()) (string, error) {
	var changes edits
	var calls []*call
	var places []gjson.Result
	for item := range elements(response.Get("output")) {
		switch c := x.itemCall(item); {
		case c == nil:
			if shown := x.redactItem(item); shown != item.Raw {
				changes.replace(item, raw(shown))
			}
		case len(sent[c.id]) > 0:
			changes.replace(item, raw(sent[c.id][0]))
			sent[c.id] = sent[c.id][1:]
		default:
			if item.Get("status").Str == "incomplete" {
				c.cutOff()
			}
			calls, places = append(calls, c), append(places, item)
		}
	}
	if err := x.judge(calls, idle); err != nil {
		return "", err
	}
	for i, c := range calls {
		changes.replace(places[i], raw(itemFor(c)))
	}
	shown, _ := x.redactTexts(gjson.Parse(changes.Apply(response)), "output_text")
	return shown, x.remember(response)
}
