package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock"
)

func calls(nameThenArguments ...string) string {
	var list []string
	for i := 0; i < len(nameThenArguments); i += 2 {
		list = append(list, fmt.Sprintf(`{"id":"c%d","type":"function","function":{"name":%q,"arguments":%q}}`, i/2, nameThenArguments[i], nameThenArguments[i+1]))
	}
	return `{"role":"assistant","content":null,"tool_calls":[` + strings.Join(list, ",") + `]}`
}

func says(text string) string { return fmt.Sprintf(`{"role":"assistant","content":%q}`, text) }

// A rig is an agent whose model gives fixed messages in turn, and then keeps to the last.
type rig struct {
	*Agent
	workspace string
	requests  []gjson.Result
	outcomes  []Outcome
	echoed    int
}

func newRig(t *testing.T, policy string, messages ...string) *rig {
	r := &rig{workspace: t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.requests = append(r.requests, gjson.ParseBytes(body))
		_, _ = fmt.Fprintf(w, `{"choices":[{"message":%s}]}`, messages[min(len(r.requests), len(messages))-1])
	}))
	t.Cleanup(server.Close)
	parsed, err := trilock.ParsePolicy("version: 1\nmodels: [{name: m, api: openai, url: '" + server.URL + "'}]\n" + policy)
	if err != nil {
		t.Fatal(err)
	}
	yes := func(context.Context, trilock.Question) (trilock.Answer, string, error) {
		return trilock.Once, "ada", nil
	}
	guard, err := trilock.New(parsed, trilock.Options{Workspace: r.workspace, Store: trilock.InMemory, Approver: yes})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = guard.Close() })
	echo := Tool{Name: "echo", Level: "auto", Run: func(_ context.Context, arguments json.RawMessage) (string, error) {
		r.echoed++
		return string(arguments), nil
	}}
	r.Agent, err = New(guard, Options{Tools: []Tool{echo, ReadFile(guard)}, MaxSteps: 4, OnCall: func(o Outcome) { r.outcomes = append(r.outcomes, o) }})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) sent(path string) string { return r.requests[len(r.requests)-1].Get(path).String() }

func (r *rig) mustAsk(t *testing.T, text string) string {
	t.Helper()
	answer, err := r.Ask(t.Context(), text)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func TestARefusalIsTheResultAndTheNextTryIsJudgedToo(t *testing.T) {
	r := newRig(t, "files: {deny: [payroll]}",
		calls("read_file", `{"path":"payroll/june"}`), calls("read_file", `{"path":"./PAYROLL/june"}`, "read_file", `{"path":"notes"}`), says("done"))
	write(t, r.workspace, map[string]string{"payroll/june": "canary", "notes": "buy milk"})
	if answer := r.mustAsk(t, "look"); answer != "done" || strings.Contains(r.sent("messages"), "canary") {
		t.Errorf("answered %q after %s", answer, r.sent("messages"))
	}
	for path, want := range map[string]string{
		"messages.3.content": "[files-deny]", "messages.5.content": "[files-deny]", "messages.6.content": "buy milk",
		"messages.6.tool_call_id": "c1", "tools.1.function.parameters.required": "path",
	} {
		if got := r.sent(path); !strings.Contains(got, want) {
			t.Errorf("%s is %q, and lacks %q", path, got, want)
		}
	}
	if r.outcomes[2].Decision.ApprovedBy != "ada" {
		t.Errorf("read_file ran as %+v", r.outcomes[2].Decision)
	}
}

func TestReadFileHoldsWhenTheVerdictIsWrong(t *testing.T) {
	elsewhere := t.TempDir()
	write(t, elsewhere, map[string]string{"file": "canary"})
	r := newRig(t, "tools: {read_file: {arguments: {path: text}}}", calls("read_file", fmt.Sprintf(`{"path":%q}`, filepath.Join(elsewhere, "file"))), says("done"))
	r.mustAsk(t, "look")
	if got := r.outcomes[0]; !got.Failed || !strings.Contains(got.Result, "outside the folders") {
		t.Errorf("got %+v", got)
	}
}

func TestMalformedCallsAreDeniedAndTheHistoryStaysValid(t *testing.T) {
	r := newRig(t, "", calls("echo", `{"a":`, "echo", `{"a":1,"A":2}`, "read_file", `{}`, "launch", `{}`), says("done"))
	r.mustAsk(t, "go")
	for _, outcome := range r.outcomes {
		if outcome.Decision.Verdict != trilock.Deny {
			t.Errorf("%s %s: %+v", outcome.Call.Tool, outcome.Call.Arguments, outcome.Decision)
		}
	}
	if len(r.outcomes) != 4 || r.echoed != 0 || r.sent("messages.2.tool_calls.0.function.arguments") != "{}" {
		t.Errorf("%d outcomes, %d runs, sent %s", len(r.outcomes), r.echoed, r.sent("messages"))
	}
}

func TestLooseDialectsAreUnderstood(t *testing.T) {
	r := newRig(t, "", `{"role":"assistant","reasoning_content":"hm","tool_calls":[{"function":{"name":"echo","arguments":{"a":1}}}]}`,
		`{"role":"assistant","tool_calls":[],"content":[{"type":"text","text":"all "},{"type":"text","text":"done"}]}`)
	answer := r.mustAsk(t, "go")
	r.mustAsk(t, "again")
	id := r.sent("messages.3.tool_call_id")
	if answer != "all done" || r.echoed != 1 || id == "" || id != r.sent("messages.2.tool_calls.0.id") ||
		r.sent("messages.2.reasoning_content") != "hm" || r.sent("messages.4.tool_calls") != "" {
		t.Errorf("answered %q after %s", answer, r.sent("messages"))
	}
}

func TestTheStepLimitLeavesAConversationThatCanGoOn(t *testing.T) {
	loop := calls("echo", `{}`)
	r := newRig(t, "", loop, loop, loop, loop, says(""), says("done"))
	if _, err := r.Ask(t.Context(), "loop"); !errors.Is(err, ErrStepLimit) || r.echoed != 3 {
		t.Fatalf("%d runs, %v", r.echoed, err)
	}
	if _, err := r.Ask(t.Context(), "lost"); err == nil || !strings.Contains(err.Error(), "empty") {
		t.Fatalf("an empty reply: %v", err)
	}
	r.mustAsk(t, "stop")
	if roles := r.sent("messages.#.role"); roles != `["system","user",`+strings.Repeat(`"assistant","tool",`, 3)+`"user"]` {
		t.Errorf("sent %s", roles)
	}
}

func TestTheAnswerIsRedactedButForWhatTheUserAndTheDeveloperWrote(t *testing.T) {
	r := newRig(t, "", says("ada@mail.org, help@mail.org and bob@mail.org"))
	options := r.options
	options.Instructions = "Support is at help@mail.org."
	var err error
	if r.Agent, err = New(r.guard, options); err != nil {
		t.Fatal(err)
	}
	if answer := r.mustAsk(t, "I am ada@mail.org"); answer != "ada@mail.org, help@mail.org and [REDACTED:email]" {
		t.Errorf("answered %q", answer)
	}
}

func TestModelCallsCountAgainstTheQuota(t *testing.T) {
	r := newRig(t, "quotas: {llm_calls_per_hour: 1}", says("hello"))
	r.mustAsk(t, "hi")
	var refusal *trilock.Refusal
	if _, err := r.Ask(t.Context(), "hi"); !errors.As(err, &refusal) || refusal.Rule != "quota" || len(r.requests) != 1 {
		t.Errorf("%d requests, %v", len(r.requests), err)
	}
}

func TestOnlyALoopbackModelNeedsNoPrice(t *testing.T) {
	r := newRig(t, "")
	for address, free := range map[string]bool{
		"http://127.0.0.1:1/v1": true, "http://[::1]/v1": true, "http://LocalHost/v1": true, "http://127.0.0.1.example/v1": false,
	} {
		_, err := r.guard.ReserveModel(t.Context(), trilock.Caller{}, trilock.Model{Name: "m", URL: address}, trilock.Estimate{})
		if free && err != nil || !free && !strings.Contains(fmt.Sprint(err), "price: {") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestBadSetUpsAreNamed(t *testing.T) {
	guard := newRig(t, "").guard
	broken := ReadFile(guard)
	broken.Parameters = []byte("{")
	for want, options := range map[string]Options{
		"two tools": {Tools: []Tool{ReadFile(guard), ReadFile(guard)}}, "needs a Name": {Tools: []Tool{{}}}, "JSON Schema": {Tools: []Tool{broken}},
		"step limit": {MaxSteps: -1}, "url must be": {Models: []Model{{Name: "m", URL: "127.0.0.1:1"}}},
		`unknown value "Auto"`:      {Tools: []Tool{{Name: "t", Run: broken.Run, Level: "Auto"}}},
		`unknown value "api:fetch"`: {Tools: []Tool{{Name: "t", Run: broken.Run, Does: []string{"api:fetch"}}}},
		`unknown value "path"`:      {Tools: []Tool{{Name: "t", Run: broken.Run, Arguments: map[string]string{"file": "path"}}}},
	} {
		if _, err := New(guard, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	other, err := trilock.ParsePolicy(`models: [{name: m, api: anthropic, url: "http://127.0.0.1:1"}]`)
	if err := errors.Join(err, guard.SetPolicy(other)); err != nil {
		t.Fatal(err)
	}
	if _, err := New(guard, Options{}); !errors.Is(err, ErrNoModel) {
		t.Errorf("with no OpenAI-compatible model: %v", err)
	}
}

func FuzzReadCompletion(f *testing.F) {
	f.Add(calls("echo", `{"a":1}`))
	f.Add(`{"tool_calls":[1,[],{"function":[]}],"content":[{"text":"a"}]}`)
	f.Fuzz(func(t *testing.T, message string) {
		body := []byte(`{"choices":[{"message":` + message + `}]}`)
		if !json.Valid(body) {
			return
		}
		if read, err := readCompletion(body); err == nil && !json.Valid(read.message) {
			t.Fatalf("the history would hold %s", read.message)
		}
	})
}
