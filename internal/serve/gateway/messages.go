package gateway

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/model"
)

// messages is Anthropic's Messages.
type messages struct{}

func (messages) api() model.API { return model.Messages }

func (messages) read(x *exchange, request record) error {
	if request.Get("thread.previous_message_id").Exists() {
		return badRequest("The gateway can't see a thread that the provider keeps. Leave out thread, and send the history.")
	}
	for tool := range elements(request.Get("tools")) {
		x.schemas[tool.Get("name").Str] = tool.Get("input_schema").Raw
	}
	x.addPrompt(request.Get("system"))
	for _, message := range records(request.Get("messages")) {
		role, content := message.Get("role").Str, message.Get("content")
		var typed []gjson.Result
		if content.Type == gjson.String {
			typed = append(typed, content)
		}
		for _, block := range records(content) {
			switch block.Get("type").Str {
			case "tool_use":
				x.called[block.Get("id").Str] = earlier{
					tool: x.nameInToolset(block.Get("toolset_name").Str, block.Get("name").Str), arguments: block.Get("input").Raw,
				}
			case "tool_result":
				x.addResult(block.Get("tool_use_id").Str, block.Get("content"), block.Get("is_error").Bool())
			case "document", "search_result":
				x.addDocument(block.Result)
			case "text":
				typed = append(typed, texts(block.Get("text"))...)
			}
		}
		switch role {
		case "system":
			if x.addSystem(typed...); x.host == nil {
				x.addPrompt(content)
			}
		case "assistant":
			x.addAssistant()
		default:
			x.addUser(typed)
		}
	}
	return nil
}

// blockCall returns the call that a block is, or nil.
func (x *exchange) blockCall(block gjson.Result) *call {
	switch kind, id := block.Get("type").Str, block.Get("id").Str; {
	case kind == "tool_use":
		return x.toolUse(block, block.Get("input").Raw)
	case kind == "server_tool_use", kind == "mcp_tool_use", strings.HasSuffix(kind, "_tool_result"): // the provider runs these
		return nil
	case looksLikeCall(block):
		return unknownCall(block.Raw, id, kind)
	}
	return nil
}

func (messages) whole(x *exchange, reply gjson.Result) (string, error) {
	var calls []*call
	var blocks []string
	var places []int // of the calls among the blocks
	for block := range elements(reply.Get("content")) {
		if c := x.blockCall(block); c != nil {
			calls, places = append(calls, c), append(places, len(blocks))
		}
		var unsigned []string
		if block.Get("signature").Str == "" {
			unsigned = []string{"thinking"}
		}
		shown, _ := x.redactTexts(block, "text", unsigned...)
		blocks = append(blocks, shown)
	}
	if len(blocks) == 0 {
		return reply.Raw, nil
	}
	if err := x.judge(calls, func() {}); err != nil {
		return "", err
	}
	for i, c := range calls {
		blocks[places[i]] = c.wire
	}
	shown := reply.Raw
	if allowed, notes := split(calls); notes != "" {
		for i, c := range slices.Backward(calls) {
			if !c.allowed() {
				blocks = slices.Delete(blocks, places[i], places[i]+1)
			}
		}
		// The notes go first, so that the calls that are left still end the message, right before their results.
		blocks = slices.Insert(blocks, places[0], encode(object{"type": "text", "text": notes}))
		shown = withStop(shown, "stop_reason", len(allowed) > 0)
	}
	return set(shown, "content", list(blocks)), nil
}

// withStop keeps a message from announcing calls that it no longer has.
func withStop(message, path string, hasCalls bool) string {
	if !hasCalls && gjson.Get(message, path).Str == "tool_use" {
		return set(message, path, "end_turn")
	}
	return message
}

// A messagesRelay holds calls that follow each other until some other block starts or the message
// ends, so that a person is asked about them together. It numbers the blocks anew.
type messagesRelay struct {
	*stream
	open  map[int64]*openBlock // by the model's index
	calls []*call              // whole, and not yet judged
	next  int64
}

type openBlock struct {
	index int64 // the client's
	text  *text
	call  *call
	input []byte
}

func (messages) relay(s *stream) relay {
	return &messagesRelay{stream: s, open: map[int64]*openBlock{}}
}

func (r *messagesRelay) keepAlive()      { r.sendEvent("ping", object{}) }
func (r *messagesRelay) fail(p *problem) { r.send("error", messages{}.problem(p)) }

func (r *messagesRelay) event(kind string, data gjson.Result) error {
	if data.Get("content_block").Exists() { // whatever the event calls itself
		return r.start(data)
	}
	shown := data.Raw
	switch kind {
	case done:
		return badReply("it ended before its message_stop")
	case "content_block_delta":
		return r.delta(data)
	case "content_block_stop":
		r.stop(data.Get("index").Int(), data.Raw)
		return nil
	case "message_start": // which may hold whole blocks
		message, err := messages{}.whole(r.exchange, data.Get("message"))
		if err != nil {
			return err
		}
		if r.next = gjson.Get(message, "content.#").Int(); r.next > 0 {
			shown = set(shown, "message", raw(message))
		}
	case "message_delta", "message_stop":
		for _, index := range slices.Sorted(maps.Keys(r.open)) {
			if c := r.open[index].call; c != nil {
				c.cutOff()
			}
			r.stop(index, `{"type":"content_block_stop"}`)
		}
		if err := r.release(); err != nil {
			return err
		}
		shown = withStop(shown, "delta.stop_reason", slices.ContainsFunc(r.judged, (*call).allowed))
		shown = withRefusals(shown, r.refusals())
	}
	r.send(kind, shown)
	return nil
}

func (r *messagesRelay) start(data gjson.Result) error {
	content := data.Get("content_block")
	block := &openBlock{call: r.blockCall(content)}
	r.open[data.Get("index").Int()] = block
	if err := r.hold(len(data.Raw), len(r.open)+len(r.calls)); err != nil || block.call != nil {
		return err
	}
	if err := r.release(); err != nil {
		return err
	}
	block.index = r.next
	r.next++
	shown := set(data.Raw, "index", block.index)
	if words := content.Get("text").Str; words != "" {
		block.text = r.newText(true)
		shown = set(shown, "content_block.text", block.text.add(words))
	}
	r.send("content_block_start", shown)
	return nil
}

func (r *messagesRelay) delta(data gjson.Result) error {
	index := data.Get("index").Int()
	block, shown := r.open[index], data.Raw
	if block == nil {
		return nil
	}
	if block.call != nil {
		piece := data.Get("delta.partial_json").Str
		block.input = append(block.input, piece...)
		return r.hold(len(piece), 0)
	}
	if words := data.Get("delta.text").Str; words != "" {
		if block.text == nil {
			block.text = r.newText(true)
		}
		ready := block.text.add(words)
		if ready == "" {
			return nil
		}
		shown = set(shown, "delta.text", ready)
	}
	if block.index != index {
		shown = set(shown, "index", block.index)
	}
	r.send("content_block_delta", shown)
	return nil
}

func (r *messagesRelay) stop(index int64, event string) {
	block := r.open[index]
	delete(r.open, index)
	switch {
	case block == nil:
	case block.call != nil:
		if len(block.input) > 0 && block.call.decision.Verdict == "" {
			block.call = r.toolUse(gjson.Parse(block.call.wire), string(block.input))
		}
		r.calls = append(r.calls, block.call)
	default:
		if words := block.text.end(); words != "" {
			r.sendEvent("content_block_delta", object{"index": block.index, "delta": object{"type": "text_delta", "text": words}})
		}
		r.send("content_block_stop", set(event, "index", block.index))
	}
}

func (r *messagesRelay) release() error {
	calls := r.calls
	r.calls = nil
	if err := r.judge(calls, r.idle); err != nil {
		return err
	}
	allowed, notes := split(calls)
	if notes != "" {
		r.sendBlock(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": notes})
	}
	for _, c := range allowed {
		r.sendBlock(raw(set(c.wire, "input", object{})), object{"type": "input_json_delta", "partial_json": cmp.Or(c.input, "{}")})
	}
	return nil
}

func (r *messagesRelay) sendBlock(block any, delta object) {
	r.sendEvent("content_block_start", object{"index": r.next, "content_block": block})
	r.sendEvent("content_block_delta", object{"index": r.next, "delta": delta})
	r.sendEvent("content_block_stop", object{"index": r.next})
	r.next++
}

func (r *messagesRelay) sendEvent(kind string, event object) {
	event["type"] = kind
	r.send(kind, encode(event))
}
