package gateway

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/model"
)

// chat is OpenAI's Chat Completions.
type chat struct{ openAI }

func (chat) api() model.API { return model.ChatCompletions }

func (chat) read(x *exchange, request record) error {
	for tool := range elements(request.Get("tools")) {
		x.schemas[tool.Get("function.name").Str] = tool.Get("function.parameters").Raw
	}
	for function := range elements(request.Get("functions")) {
		x.schemas[function.Get("name").Str] = function.Get("parameters").Raw
	}
	for _, message := range records(request.Get("messages")) {
		switch message.Get("role").Str {
		case "system", "developer":
			x.addPrompt(message.Get("content"))
		case "assistant":
			x.addAssistant()
			for c := range elements(message.Get("tool_calls")) {
				x.called[c.Get("id").Str] = earlier{
					tool: cmp.Or(c.Get("function.name").Str, c.Get("custom.name").Str), arguments: stringOrJSON(c.Get("function.arguments")),
				}
			}
		case "tool":
			x.addResult(message.Get("tool_call_id").Str, message.Get("content"), false)
		case "function":
			x.called[""] = earlier{tool: message.Get("name").Str}
			x.addResult("", message.Get("content"), false)
		default:
			x.addUser(texts(message.Get("content")))
		}
	}
	return nil
}

// chatCalls returns the calls of a message. The older function_call, if there is one, is the last.
func chatCalls(message gjson.Result) (calls []*call, older *call) {
	for _, c := range message.Get("tool_calls").Array() {
		id, kind, function, custom := c.Get("id").Str, c.Get("type").Str, c.Get("function"), c.Get("custom")
		switch {
		case (kind == "function" || kind == "") && function.IsObject() && custom.Type == gjson.Null:
			calls = append(calls, newCall(c.Raw, id, function.Get("name").Str, stringOrJSON(function.Get("arguments"))))
		case kind == "custom" && custom.IsObject() && function.Type == gjson.Null:
			calls = append(calls, freeFormCall(c.Raw, id, custom.Get("name").Str, stringOrJSON(custom.Get("input"))))
		default:
			calls = append(calls, unknownCall(c.Raw, id, kind))
		}
	}
	if function := message.Get("function_call"); function.Type != gjson.Null {
		older = newCall(function.Raw, "", function.Get("name").Str, stringOrJSON(function.Get("arguments")))
		calls = append(calls, older)
	}
	return calls, older
}

func (chat) whole(x *exchange, reply gjson.Result) (string, error) {
	var changes edits
	for choice := range elements(reply.Get("choices")) {
		shown, changed := x.redactTexts(choice, "message.content", "message.refusal", "message.reasoning_content", "message.reasoning")
		calls, older := chatCalls(choice.Get("message"))
		if err := x.judge(calls, func() {}); err != nil {
			return "", err
		}
		allowed, notes := splitSigned(calls)
		if changed || notes != "" {
			shown = set(shown, "logprobs", nil) // they spell out the text, and on some servers the calls
		}
		if notes != "" || slices.ContainsFunc(allowed, (*call).isRestored) {
			shown = remove(remove(shown, "message.tool_calls"), "message.function_call")
			for _, c := range allowed {
				if c == older {
					shown = set(shown, "message.function_call", raw(c.wire))
				} else {
					shown = set(shown, "message.tool_calls.-1", raw(c.wire))
				}
			}
		}
		if notes != "" {
			if content := gjson.Get(shown, "message.content"); content.IsArray() {
				shown = set(shown, "message.content.-1", object{"type": "text", "text": notes})
			} else {
				shown = set(shown, "message.content", content.Str+notes)
			}
			shown = withFinish(shown, len(allowed) > 0)
		}
		if shown != choice.Raw {
			changes.replace(choice, raw(shown))
		}
	}
	return changes.Apply(reply), nil
}

// splitSigned is [split]. Gemini signs only the first of parallel calls, and refuses a history
// without that signature, so it moves to the first call that is left.
func splitSigned(calls []*call) (allowed []*call, notes string) {
	const signature = "extra_content.google.thought_signature"
	allowed, notes = split(calls)
	if len(allowed) > 0 && !gjson.Get(allowed[0].wire, signature).Exists() {
		if signed := gjson.Get(calls[0].wire, signature); signed.Exists() {
			allowed[0].wire = set(allowed[0].wire, signature, raw(signed.Raw))
		}
	}
	return allowed, notes
}

// withFinish keeps a choice from announcing calls that it no longer has.
func withFinish(choice string, hasCalls bool) string {
	if reason := gjson.Get(choice, "finish_reason").Str; !hasCalls && (reason == "tool_calls" || reason == "function_call") {
		return set(choice, "finish_reason", "stop")
	}
	return choice
}

type chatRelay struct {
	*stream
	choices map[int64]*chatChoice
	last    string // the latest chunk, whose id and model the gateway's own chunks take
}

// chatTexts are the members of a delta that hold words. Each is a run of its own.
var chatTexts = [...]string{"reasoning_content", "reasoning", "refusal", "content"}

type chatChoice struct {
	index    int64
	texts    [len(chatTexts)]*text
	logprobs []string
	pieces   []*chatPieces
	older    *chatPieces
	sent     int // calls
	// started says that a chunk has gone out, and hid that something in the words was redacted.
	started, hid bool
}

// chatPieces gathers the fragments of one call.
type chatPieces struct {
	index      string
	wire, name string
	input      strings.Builder
}

func (chat) relay(s *stream) relay { return &chatRelay{stream: s, choices: map[int64]*chatChoice{}} }

func (r *chatRelay) keepAlive()      { r.sendComment() }
func (r *chatRelay) fail(p *problem) { r.send("", chat{}.problem(p)) }

func (r *chatRelay) event(kind string, chunk gjson.Result) error {
	if kind == done {
		for _, index := range slices.Sorted(maps.Keys(r.choices)) {
			if err := r.finish(r.choices[index]); err != nil {
				return err
			}
		}
		r.send("", done)
		return nil
	}
	r.last = chunk.Raw
	var changes edits
	for choice := range elements(chunk.Get("choices")) {
		shown, err := r.choice(choice)
		if err != nil {
			return err
		}
		if shown != choice.Raw {
			changes.replace(choice, raw(shown))
		}
	}
	shown := changes.Apply(chunk)
	if chunk.Get("choices.0.finish_reason").Str != "" {
		shown = withRefusals(shown, r.refusals())
	}
	r.send("", shown)
	return nil
}

// choice takes the calls out of one choice of a chunk, and redacts its text.
func (r *chatRelay) choice(choice gjson.Result) (string, error) {
	index, delta := choice.Get("index").Int(), choice.Get("delta")
	c := r.choices[index]
	if c == nil {
		c = &chatChoice{index: index}
		r.choices[index] = c
	}
	finishes, wasStarted := choice.Get("finish_reason").Str != "", c.started
	var changes edits
	for i, key := range chatTexts {
		for _, content := range texts(delta.Get(key)) {
			if c.texts[i] == nil {
				c.texts[i] = r.newText(key == "content")
			}
			if key == "content" && content.Str != "" {
				r.endTexts(c, i) // the reasoning comes whole before the answer
			}
			// What is followed by more in this chunk is held, since the gateway's own chunks go out first.
			if finishes || key != "content" && delta.Get("content").Str != "" {
				c.texts[i].hold(content.Str)
				changes.replace(content, "")
			} else if ready := c.texts[i].add(content.Str); ready != content.Str {
				changes.replace(content, ready)
			}
		}
	}
	shown := changes.Apply(choice)
	for _, path := range []string{"delta.tool_calls", "delta.function_call", "logprobs", "message"} {
		if value := choice.Get(path); value.Type != gjson.Null {
			shown = remove(shown, path)
			if path != "message" { // which repeats the reply so far, on some servers
				c.gather(path, value)
				r.held += len(value.Raw)
			}
		}
	}
	err := r.hold(0, max(len(r.choices), len(c.pieces)))
	if err == nil && finishes {
		err = r.finish(c)
		shown = withFinish(shown, c.sent > 0)
	}
	if c.started && !wasStarted {
		shown = remove(shown, "delta.role")
	}
	c.started = true
	return shown, err
}

func (c *chatChoice) gather(path string, value gjson.Result) {
	switch path {
	case "logprobs":
		for token := range elements(value.Get("content")) {
			c.logprobs = append(c.logprobs, token.Raw)
		}
	case "delta.function_call":
		c.older = cmp.Or(c.older, &chatPieces{wire: "{}"})
		c.older.add(value)
	default:
		for fragment := range elements(value) {
			if len(c.pieces) <= maxParts {
				c.piecesOf(fragment).merge(fragment)
			}
		}
	}
}

// piecesOf finds a fragment's call. Some servers give no index, or the same for all, and a new id
// for each call. Others give a new id with each fragment.
func (c *chatChoice) piecesOf(fragment gjson.Result) *chatPieces {
	index, id := fragment.Get("index").Raw, fragment.Get("id").Str
	var latest *chatPieces
	for _, p := range slices.Backward(c.pieces) {
		if p.index != index {
			continue
		}
		if known := gjson.Get(p.wire, "id").Str; id == "" || known == "" || id == known {
			return p
		}
		latest = cmp.Or(latest, p)
	}
	if latest != nil && latest.continuesWith(fragment) {
		return latest
	}
	c.pieces = append(c.pieces, &chatPieces{index: index, wire: "{}"})
	return c.pieces[len(c.pieces)-1]
}

// continuesWith reports a fragment that names no tool, or the same one while its arguments are still open.
func (p *chatPieces) continuesWith(fragment gjson.Result) bool {
	name := cmp.Or(fragment.Get("function.name").Str, fragment.Get("custom.name").Str)
	if name == "" {
		return true
	}
	input := strings.TrimSpace(p.input.String())
	isWhole := strings.HasSuffix(input, "}") && gjson.Valid(input)
	return name == p.name && !isWhole && input+fragment.Get("function.arguments").Str != ""
}

func (p *chatPieces) merge(fragment gjson.Result) {
	fragment.ForEach(func(key, value gjson.Result) bool {
		switch {
		case value.Type == gjson.Null || value.Raw == `""` || key.Str == "" || key.Str == "id" && gjson.Get(p.wire, "id").Exists():
		case key.Str == "function" || key.Str == "custom":
			p.add(value)
			p.wire = set(p.wire, key.Str, object{})
		default:
			p.wire = set(p.wire, ":"+gjson.Escape(key.Str), raw(value.Raw))
		}
		return true
	})
}

func (p *chatPieces) add(function gjson.Result) {
	if name := function.Get("name").Str; name != p.name {
		p.name += name
	}
	p.input.WriteString(stringOrJSON(function.Get("arguments")) + function.Get("input").Str)
}

func (p *chatPieces) function() object { return object{"name": p.name, "arguments": p.input.String()} }

func (p *chatPieces) whole() string {
	if gjson.Get(p.wire, "custom").Exists() {
		return set(p.wire, "custom", object{"name": p.name, "input": p.input.String()})
	}
	return set(p.wire, "function", p.function())
}

// endTexts sends what the first runs of a choice's words have held back.
func (r *chatRelay) endTexts(c *chatChoice, runs int) {
	for i, key := range chatTexts[:runs] {
		if words := c.texts[i].end(); words != "" {
			r.sendChoice(c, object{key: words}, nil)
		}
		c.hid = c.hid || c.texts[i] != nil && c.texts[i].hid
		c.texts[i] = nil
	}
}

// finish sends all that a choice has held back, each call in one piece.
func (r *chatRelay) finish(c *chatChoice) error {
	r.endTexts(c, len(chatTexts))
	logprobs := c.logprobs
	var wires []string
	for _, p := range c.pieces {
		wires = append(wires, p.whole())
	}
	message := object{"tool_calls": list(wires)}
	if c.older != nil {
		message["function_call"] = c.older.function()
	}
	c.logprobs, c.pieces, c.older = nil, nil, nil
	calls, older := chatCalls(gjson.Parse(encode(message)))
	if err := r.judge(calls, r.idle); err != nil {
		return err
	}
	allowed, notes := splitSigned(calls)
	if notes != "" {
		r.sendChoice(c, object{"content": notes}, nil)
	} else if len(logprobs) > 0 && !c.hid {
		r.sendChoice(c, object{}, object{"content": list(logprobs)})
	}
	for _, sent := range allowed {
		if sent == older {
			r.sendChoice(c, object{"function_call": raw(sent.wire)}, nil)
		} else {
			r.sendChoice(c, object{"tool_calls": []raw{raw(set(sent.wire, "index", c.sent))}}, nil)
		}
		c.sent++
	}
	return nil
}

func (r *chatRelay) sendChoice(c *chatChoice, delta object, logprobs any) {
	if !c.started {
		delta["role"], c.started = "assistant", true
	}
	choice := object{"index": c.index, "delta": delta, "logprobs": logprobs, "finish_reason": nil}
	r.send("", set(remove(r.last, "usage"), "choices", []object{choice}))
}
