package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/model"
)

type message struct {
	Role    string `json:"role"`
	CallID  string `json:"tool_call_id,omitempty"`
	Content string `json:"content"`
}

type toolCall struct {
	id, name  string
	arguments json.RawMessage
}

// A completion is one reply of the model's.
type completion struct {
	// message goes back into the history whole: some providers require their own fields in it.
	message json.RawMessage
	text    string
	calls   []toolCall
}

func (a *Agent) complete(ctx context.Context, messages []any) (completion, error) {
	var tools []any
	for _, tool := range a.options.Tools {
		function := map[string]any{"name": tool.Name, "description": tool.Description, "parameters": tool.parameters()}
		tools = append(tools, map[string]any{"type": "function", "function": function})
	}
	body, err := json.Marshal(struct {
		Messages []any `json:"messages"`
		Tools    []any `json:"tools,omitempty"`
	}{messages, tools})
	if err != nil {
		return completion{}, err
	}
	reply, err := a.client().Do(ctx, model.Request{
		API: model.ChatCompletions, Body: body,
		Reserve: func(ctx context.Context, m trilock.Model, estimate trilock.Estimate) (trilock.Reservation, error) {
			return a.guard.ReserveModel(ctx, a.options.Caller, m, estimate)
		},
		Failed: func(failure *model.Failure) {
			if a.options.OnModelError != nil {
				a.options.OnModelError(failure)
			}
		},
	})
	if err != nil {
		return completion{}, err
	}
	if err := reply.Close(); err != nil {
		return completion{}, err
	}
	read, err := readCompletion(reply.Body)
	if err != nil {
		return completion{}, fmt.Errorf("%s: %w", reply.Model.Name, err)
	}
	return read, nil
}

func readCompletion(body []byte) (read completion, err error) {
	choice := gjson.GetBytes(body, "choices.0")
	said := choice.Get("message")
	if !said.IsObject() {
		return read, errors.New("the reply is not a chat completion: it has no choices[0].message")
	}
	read.message = json.RawMessage(said.Raw)
	read.text = cmp.Or(text(said.Get("content")), said.Get("refusal").Str)
	if calls := said.Get("tool_calls"); calls.IsArray() && calls.Get("0").Exists() {
		return read, read.takeCalls(calls.Array())
	}
	switch reason := choice.Get("finish_reason").Str; {
	case strings.TrimSpace(read.text) == "":
		return read, fmt.Errorf("the reply is empty (finish_reason: %q)", reason)
	case reason == "length":
		read.text += "\n[cut off at the model's length limit]"
	}
	read.message, err = sjson.DeleteBytes(read.message, "tool_calls") // providers refuse an empty list
	return read, err
}

// text reads content that is a string or a list of parts.
func text(content gjson.Result) string {
	var whole strings.Builder
	for _, part := range content.Array() {
		whole.WriteString(cmp.Or(part.Str, part.Get("text").Str))
	}
	return whole.String()
}

// takeCalls also mends the calls in the message, since servers refuse a history with a call that has
// no id or whose arguments aren't JSON. The guard gets the arguments as the model wrote them.
func (c *completion) takeCalls(calls []gjson.Result) (err error) {
	mended := make([]string, len(calls))
	for i, call := range calls {
		arguments := call.Get("function.arguments").String()
		id := cmp.Or(call.Get("id").Str, "call_"+rand.Text())
		c.calls = append(c.calls, toolCall{id, call.Get("function.name").Str, json.RawMessage(arguments)})
		if !json.Valid([]byte(arguments)) {
			arguments = "{}"
		}
		if mended[i], err = sjson.Set(call.Raw, "id", id); err != nil {
			return err
		}
		if mended[i], err = sjson.Set(mended[i], "function.arguments", arguments); err != nil {
			return err
		}
	}
	c.message, err = sjson.SetRawBytes(c.message, "tool_calls", []byte("["+strings.Join(mended, ",")+"]"))
	return err
}
