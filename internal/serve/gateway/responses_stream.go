package gateway

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A responsesRelay holds calls that follow each other until some other item starts or the response
// ends, so that a person is asked about them together. Each item keeps its index.
type responsesRelay struct {
	*stream
	id       string
	sequence int
	calls    []*heldItem
	isCall   map[string]bool // by place
	words    map[string]*itemText
	sent     map[string][]string // what stood for each call, by its id
}

type heldItem struct {
	place string
	index int64
	call  *call
	whole bool
}

type itemText struct {
	*text
	kind  string
	event string // the latest delta, as a pattern for the last
}

func (responses) relay(s *stream) relay {
	return &responsesRelay{stream: s, isCall: map[string]bool{}, words: map[string]*itemText{}, sent: map[string][]string{}}
}

// keepAlive sends an event, since Codex doesn't count a comment as a sign of life.
func (r *responsesRelay) keepAlive() { r.sendEvent("keepalive", object{}) }

// fail sends what Codex reads, response.failed, with the member on which OpenAI's SDKs raise an error.
func (r *responsesRelay) fail(p *problem) {
	r.sendEvent("response.failed", object{"error": openAIError(p), "response": object{
		"id": r.id, "object": "response", "status": "failed", "output": []any{}, "error": object{"code": "server_error", "message": p.message},
	}})
}

func (r *responsesRelay) event(kind string, data gjson.Result) error {
	place := cmp.Or(data.Get("output_index").Raw, data.Get("item_id").Str, data.Get("item.id").Str)
	shown := data.Raw
	switch item, response := data.Get("item"), data.Get("response"); {
	case kind == done:
		return badReply("it ended before its response.completed")
	case item.IsObject() && response.IsObject():
		return badReply("an event holds both an item and a response")
	case response.IsObject():
		guarded, err := r.response(kind, response)
		if err != nil {
			return err
		}
		shown = set(shown, "response", raw(withRefusals(guarded, r.refusals())))
	case item.IsObject():
		if c := r.itemCall(item); c != nil {
			r.isCall[place] = true
			return r.holdItem(&heldItem{place, data.Get("output_index").Int(), c, kind == "response.output_item.done"})
		}
		delete(r.isCall, place)
		r.endText(place)
		if err := r.release(false); err != nil {
			return err
		}
		shown = set(shown, "item", raw(r.redactItem(item)))
	case r.isCall[place] && kind != "error", strings.HasPrefix(kind, "response.function_call_arguments."), strings.HasPrefix(kind, "response.custom_tool_call_input."):
		return nil // the finished item repeats all of it
	case strings.HasSuffix(kind, "_text.delta"): // of the answer, the reasoning or its summary
		return r.delta(kind, place, data)
	case strings.HasSuffix(kind, "_text.done"):
		r.endText(place)
		shown = r.redactPart(data)
	case strings.HasSuffix(data.Get("part.type").Str, "_text"):
		r.endText(place)
		shown = set(shown, "part", raw(r.redactPart(data.Get("part"))))
	}
	r.sendRaw(kind, shown)
	return nil
}

func (r *responsesRelay) response(kind string, response gjson.Result) (string, error) {
	r.id = strings.Clone(cmp.Or(response.Get("id").Str, r.id))
	if kind != "response.completed" && kind != "response.incomplete" {
		return remove(set(response.Raw, "output", []any{}), "output_text"), nil
	}
	for _, place := range slices.Sorted(maps.Keys(r.words)) {
		r.endText(place)
	}
	// Some servers finish a call only here.
	for item := range elements(response.Get("output")) {
		for _, held := range r.calls {
			if !held.whole && held.call.id == callID(item) && item.Get("status").Str != "in_progress" {
				if c := r.itemCall(item); c != nil {
					held.call, held.whole = c, true
				}
			}
		}
	}
	if err := r.release(true); err != nil {
		return "", err
	}
	return r.guardResponse(response, r.sent, r.idle)
}

func (r *responsesRelay) delta(kind, place string, data gjson.Result) error {
	if words := r.words[place]; words != nil && words.kind != kind {
		r.endText(place)
	}
	words := r.words[place]
	if words == nil {
		words = &itemText{text: r.newText(kind == "response.output_text.delta"), kind: kind}
		r.words[place] = words
	}
	if words.event = data.Raw; data.Get("logprobs.0").Exists() {
		words.event = set(words.event, "logprobs", []any{}) // the finished text has them, unless something is hidden
	}
	r.sendWords(words, words.add(data.Get("delta").Str))
	return r.hold(0, len(r.words))
}

func (r *responsesRelay) endText(place string) {
	if words := r.words[place]; words != nil {
		r.sendWords(words, words.end())
		delete(r.words, place)
	}
}

func (r *responsesRelay) sendWords(words *itemText, ready string) {
	if ready != "" {
		r.sendRaw(words.kind, set(words.event, "delta", ready))
	}
}

func (r *responsesRelay) unfinished(place string) *heldItem {
	for _, held := range r.calls {
		if held.place == place && !held.whole {
			return held
		}
	}
	return nil
}

func (r *responsesRelay) holdItem(item *heldItem) error {
	if earlier := r.unfinished(item.place); earlier != nil {
		*earlier = *item
	} else {
		r.calls = append(r.calls, item)
	}
	return r.hold(len(item.call.wire), len(r.calls))
}

// release judges and sends the calls that are whole, and at the end the others too.
func (r *responsesRelay) release(atEnd bool) error {
	var ready []*heldItem
	var calls []*call
	r.calls = slices.DeleteFunc(r.calls, func(held *heldItem) bool {
		if !held.whole && !atEnd {
			return false
		}
		if !held.whole || gjson.Get(held.call.wire, "status").Str == "incomplete" {
			held.call.cutOff()
		}
		ready, calls = append(ready, held), append(calls, held.call)
		return true
	})
	if err := r.judge(calls, r.idle); err != nil {
		return err
	}
	for _, held := range ready {
		item := itemFor(held.call)
		r.sent[held.call.id] = append(r.sent[held.call.id], item)
		r.sendItem(held.index, gjson.Parse(item))
	}
	return nil
}

// sendItem sends the events that a model would for an item that is already whole.
func (r *responsesRelay) sendItem(index int64, item gjson.Result) {
	about := func(kind string, event object) {
		event["output_index"], event["item_id"] = index, item.Get("id").Str
		r.sendEvent("response."+kind, event)
	}
	added := func(begun string) {
		if item.Get("status").Exists() {
			begun = set(begun, "status", "in_progress")
		}
		r.sendEvent("response.output_item.added", object{"output_index": index, "item": raw(begun)})
	}
	switch item.Get("type").Str {
	case "function_call":
		added(set(item.Raw, "arguments", ""))
		about("function_call_arguments.delta", object{"delta": stringOrJSON(item.Get("arguments"))})
		about("function_call_arguments.done", object{"arguments": stringOrJSON(item.Get("arguments")), "name": item.Get("name").Str})
	case "custom_tool_call":
		added(set(item.Raw, "input", ""))
		about("custom_tool_call_input.delta", object{"delta": item.Get("input").Str})
		about("custom_tool_call_input.done", object{"input": item.Get("input").Str})
	case "message":
		part := item.Get("content.0")
		added(set(item.Raw, "content", []any{}))
		about("content_part.added", object{"content_index": 0, "part": raw(set(part.Raw, "text", ""))})
		about("output_text.delta", object{"content_index": 0, "delta": part.Get("text").Str, "logprobs": []any{}})
		about("output_text.done", object{"content_index": 0, "text": part.Get("text").Str, "logprobs": []any{}})
		about("content_part.done", object{"content_index": 0, "part": raw(part.Raw)})
	default:
		added(item.Raw)
	}
	r.sendEvent("response.output_item.done", object{"output_index": index, "item": raw(item.Raw)})
}

func (r *responsesRelay) sendEvent(kind string, event object) {
	event["type"] = kind
	r.sendRaw(kind, encode(event))
}

func (r *responsesRelay) sendRaw(kind, event string) {
	r.send(kind, set(event, "sequence_number", r.sequence))
	r.sequence++
}
