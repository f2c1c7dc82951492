package agreement

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/api"
	"github.com/trilock-project/trilock/internal/serve/gateway"
	"github.com/trilock-project/trilock/internal/serve/hook"
	"github.com/trilock-project/trilock/internal/serve/mcp"
	"github.com/trilock-project/trilock/internal/serve/server"
	"github.com/trilock-project/trilock/internal/state"
)

// A way is one way in, as an agent uses it. No tool runs: a call is given its result.
type way interface {
	// say gives the user's message, and reports whether it was taken.
	say(text string) bool
	// call returns what the model reads: the finished result, or the refusal.
	call(tool, arguments, result string) (shown string, allowed bool)
}

var ways = map[string]func(*site) way{
	"library": newLibrary, "api": newAPI, "hook": newHook, "mcp": newProxy, "gateway": newGateway, "mcp gateway": newEmployee,
}

type object = map[string]any

func encode(value any) string { return string(must(json.Marshal(value))) }

type library struct {
	*site
	guard *trilock.Guard
}

func newLibrary(s *site) way {
	guard := must(trilock.Open(s.policy, trilock.Options{Workspace: s.workspace, Store: s.store, Undo: true}))
	s.Cleanup(func() { _ = guard.Close() })
	return library{s, guard}
}

func (l library) say(text string) bool {
	_, err := l.guard.UserInput(l.Context(), l.caller, text)
	return err == nil
}

func (l library) call(tool, arguments, result string) (string, bool) {
	call := trilock.Call{Tool: tool, Arguments: json.RawMessage(arguments), Caller: l.caller}
	shown, decision, err := l.guard.Run(l.Context(), call, func(context.Context, json.RawMessage) (string, error) { return result, nil })
	if err != nil {
		shown = err.Error()
	}
	return shown, decision.Allowed()
}

// A client holds an agent's key for a server.
type client struct {
	*site
	handler http.Handler
	key     string
}

func newClient(s *site, mount func(*server.Server)) client {
	front := must(server.New(s.open(engine.Options{}), server.Config{}))
	mount(front)
	key := must(front.Store.AddCredential(s.Context(), state.Credential{Kind: state.KindAgent, Name: s.caller.Agent}, "the test"))
	return client{s, front, key}
}

func (c client) post(path string, body object) gjson.Result {
	request := httptest.NewRequest(http.MethodPost, "http://localhost"+path, strings.NewReader(encode(body)))
	request.Header = http.Header{
		"Authorization": {"Bearer " + c.key}, "Content-Type": {"application/json"},
		"Trilock-Session": {c.caller.Session}, "Trilock-Wait": {"0"},
	}
	if c.caller.User != nil {
		request.Header.Set("Trilock-User", encode(c.caller.User))
	}
	response := httptest.NewRecorder()
	c.handler.ServeHTTP(response, request)
	return gjson.Parse(response.Body.String())
}

type decisionAPI struct{ client }

func newAPI(s *site) way { return decisionAPI{newClient(s, api.Mount)} }

func (a decisionAPI) say(text string) bool {
	return a.post("/v1/input", object{"text": text}).Get("decision").Str == "allow"
}

func (a decisionAPI) call(tool, arguments, result string) (string, bool) {
	call := object{"tool": tool, "arguments": json.RawMessage(arguments)}
	decision := a.post("/v1/check", call)
	if decision.Get("decision").Str != "allow" {
		return decision.Get("message").Str, false
	}
	call["id"], call["text"] = decision.Get("id").Str, result
	return a.post("/v1/result", call).Get("text").Str, true
}

// A claude sends Claude Code's events, each to a guard of its own as a new process would.
type claude struct {
	*site
	calls int
}

func newHook(s *site) way {
	if s.caller.User != nil {
		s.Skip("a coding agent serves the person at the keyboard")
	}
	return &claude{site: s}
}

func (c *claude) send(name string, event object) gjson.Result {
	h := hook.Hook{Host: hosts.Claude, Workspace: c.workspace}
	h.Agent, h.Ask = c.caller.Agent, hook.AskStore
	h.WithGuard = func(options engine.Options, use func(*engine.Guard) error) error {
		options.Store = c.store
		guard := must(engine.Open(c.policy, policy.Default, options))
		return errors.Join(use(guard), guard.Close())
	}
	event["hook_event_name"], event["session_id"], event["cwd"] = name, c.caller.Session, c.workspace
	var out bytes.Buffer
	if status := h.Serve(c.Context(), strings.NewReader(encode(event)), &out, &out); status != 0 {
		c.Fatal(out.String())
	}
	return gjson.Parse(out.String())
}

func (c *claude) say(text string) bool {
	return c.send("UserPromptSubmit", object{"prompt": text}).Get("decision").Str != "block"
}

func (c *claude) call(tool, arguments, result string) (string, bool) {
	c.calls++
	event := object{"tool_name": tool, "tool_input": json.RawMessage(arguments), "tool_use_id": fmt.Sprint(c.calls)}
	if refusal := c.send("PreToolUse", event).Get("hookSpecificOutput.permissionDecisionReason"); refusal.Exists() {
		return refusal.Str, false
	}
	event["tool_response"] = result
	answer := c.send("PostToolUse", event).Get("hookSpecificOutput")
	return strings.TrimSpace(cmp.Or(answer.Get("updatedToolOutput.0.text").Str, answer.Get("updatedToolOutput").Str, result) + "\n" + answer.Get("additionalContext").Str), true
}

// A proxied client speaks MCP on pipes, to a server that lists no tools and echoes the result that it is given.
type proxied struct {
	*site
	guard *engine.Guard
	in    io.Writer
	out   *bufio.Reader
}

func newProxy(s *site) way {
	guard := s.open(engine.Options{Undo: true})
	upstream := mcp.Command(func(_ context.Context, stdin, stdout *os.File) error {
		for lines := json.NewDecoder(stdin); ; {
			var line json.RawMessage
			if lines.Decode(&line) != nil {
				return nil
			}
			_, _ = fmt.Fprintln(stdout, echo(line))
		}
	})
	proxy := &mcp.Proxy{Guard: guard, Memory: must(guard.Store()).Values(mcp.Namespace), Name: "echo", Caller: s.caller}
	requests, in := io.Pipe()
	out, responses := io.Pipe()
	ended := make(chan error)
	go func() { ended <- proxy.ServeStdio(context.Background(), requests, responses, upstream) }()
	s.Cleanup(func() { _ = in.Close(); <-ended })
	return proxied{s, guard, in, bufio.NewReader(out)}
}

func echo(request []byte) string {
	result := object{"tools": []any{}}
	if gjson.GetBytes(request, "method").Str == "tools/call" {
		result = object{"content": []object{{"type": "text", "text": gjson.GetBytes(request, "params._meta.result").Str}}}
	}
	return encode(object{"jsonrpc": "2.0", "id": gjson.GetBytes(request, "id").Value(), "result": result})
}

// say stands for a hook in the same session, since MCP doesn't carry the user's messages.
func (p proxied) say(text string) bool {
	_, err := p.guard.UserInput(p.Context(), p.caller, text)
	return err == nil
}

func (p proxied) call(tool, arguments, result string) (string, bool) {
	must(fmt.Fprintln(p.in, encode(toolCall(p.nextID(), tool, arguments, result))))
	return shownBy(gjson.Parse(must(p.out.ReadString('\n'))))
}

func toolCall(id int, tool, arguments, result string) object {
	params := object{"name": tool, "arguments": json.RawMessage(arguments), "_meta": object{"result": result}}
	return object{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}
}

func shownBy(reply gjson.Result) (shown string, allowed bool) {
	response := reply.Get("result")
	var texts []string
	for _, text := range response.Get("content.#.text").Array() {
		texts = append(texts, text.Str)
	}
	return strings.Join(texts, "\n"), response.Exists() && !response.Get("isError").Bool()
}

// A chat sends its whole conversation to the gateway each time.
type chat struct {
	client
	messages []any
}

func newGateway(s *site) way { return &chat{client: newClient(s, gateway.Mount)} }

// complete has the mock model answer with a message.
func (c *chat) complete(answer object) gjson.Result {
	answer["role"] = "assistant"
	c.model.answer = encode(object{"choices": []object{{"index": 0, "message": answer, "finish_reason": "stop"}}})
	return c.post("/v1/chat/completions", object{"model": "mock", "messages": c.messages})
}

func (c *chat) say(text string) bool {
	c.messages = append(c.messages, object{"role": "user", "content": text})
	return !c.complete(object{"content": "Yes."}).Get("error").Exists()
}

func (c *chat) call(tool, arguments, result string) (string, bool) {
	id := fmt.Sprint("call_", c.nextID())
	reply := c.complete(object{"tool_calls": []object{{"id": id, "type": "function", "function": object{"name": tool, "arguments": arguments}}}})
	message := reply.Get("choices.0.message")
	if !message.Get("tool_calls.0").Exists() {
		return reply.Get("trilock.refusals.0.decision").Str + " " + reply.Get("trilock.refusals.0.rule").Str, false
	}
	c.messages = append(c.messages, json.RawMessage(message.Raw), object{"role": "tool", "tool_call_id": id, "content": result})
	c.complete(object{"content": "Done."})
	return gjson.Get(c.model.request, "messages.@reverse.0.content").Str, true
}

var ruleInMessage = regexp.MustCompile(`Trilock (\w+) [^[]*\[([^]]+)\]`)

// verdictOf reads a refusal as "deny RULE" or "ask RULE".
func verdictOf(refusal string) string {
	found := ruleInMessage.FindStringSubmatch(refusal)
	switch {
	case found == nil:
		return refusal
	case found[1] != "is":
		return "deny " + found[2]
	}
	return "ask " + found[2]
}
