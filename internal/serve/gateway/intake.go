package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/model"
	"github.com/trilock-project/trilock/internal/state"
)

// A conversation is what a codec finds in a request.
type conversation struct {
	schemas map[string]string  // by tool
	called  map[string]earlier // the calls so far, by their ids
	prompts []gjson.Result     // the developer's instructions
	entries []entry
	// answered counts the entries that the model has already replied to.
	answered int
	changes  edits
	// stored says that the provider will keep the reply, for a later request to refer to.
	stored bool
}

// An earlier call is one that the conversation holds. Where the provider keeps it, its operations stand for its arguments.
type earlier struct {
	tool, arguments string
	operations      []engine.Operation
}

// An entry is a user's message, a tool's result or an attached document.
type entry struct {
	texts []gjson.Result
	// call has no tool for a user's message.
	call   earlier
	callID string
	failed bool
	// browserStates are blocks that the provider turns into text.
	browserStates []gjson.Result
	// isDocument leaves the wording alone, because citations count its characters.
	isDocument bool
}

func (x *exchange) addUser(content []gjson.Result) {
	var typed []gjson.Result
	for _, part := range content {
		if x.host != nil && hosts.IsAdvice(part.Str) {
			x.addSystem(part)
		} else {
			typed = append(typed, part)
		}
	}
	if len(typed) > 0 {
		x.entries = append(x.entries, entry{texts: typed})
	}
}

// addSystem is for what the client says itself. A coding agent quotes files there.
func (x *exchange) addSystem(content ...gjson.Result) {
	if x.host == nil {
		return
	}
	for _, text := range content {
		if hidden := x.Guard.Hide(text.Str); hidden != text.Str {
			x.changes.replace(text, hidden)
		}
	}
}

func (x *exchange) addPrompt(content gjson.Result) { x.prompts = append(x.prompts, texts(content)...) }

func (x *exchange) addResult(callID string, content gjson.Result, failed bool) {
	e := entry{texts: texts(content), call: x.called[callID], callID: callID, failed: failed}
	for block := range elements(content) {
		if block.Get("type").Str == "browser_state" {
			e.browserStates = append(e.browserStates, block)
		}
	}
	e.call.tool = cmp.Or(e.call.tool, "tool")
	if x.host != nil && x.host.SpeaksIn(e.call.tool) {
		x.addSystem(e.texts...)
		e.texts = nil
	}
	x.entries = append(x.entries, e)
}

func (x *exchange) addDocument(block gjson.Result) {
	x.entries = append(x.entries, entry{texts: texts(block), call: earlier{tool: "document"}, isDocument: true})
}

func (x *exchange) addAssistant() { x.answered = len(x.entries) }

// takeIn returns the request as a model may see it, and gathers its data flow.
func (x *exchange) takeIn(body []byte) ([]byte, error) {
	if body = bytes.TrimPrefix(body, []byte("\ufeff")); !isObject(body) {
		return nil, model.ErrBadRequest
	}
	request := newRecord(gjson.ParseBytes(body))
	x.caller.User = cmp.Or(x.caller.User, x.providersUser(request))
	if x.codec.api() == model.Embeddings {
		return x.takeInput(body, request)
	}
	x.schemas, x.called = map[string]string{}, map[string]earlier{}
	if err := x.codec.read(x, request); err != nil {
		return nil, err
	}
	for _, prompt := range x.prompts {
		if err := x.Guard.SystemPrompt(x.ctx, x.caller, prompt.Str); err != nil {
			return nil, err
		}
	}
	for i, e := range x.entries {
		var err error
		if e.call.tool == "" {
			err = x.takeMessage(e, i == len(x.entries)-1 && i >= x.answered)
		} else {
			err = x.takeResult(e, i >= x.answered)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(x.changes.Edits) > 0 {
		body = []byte(x.changes.Apply(request.Result))
	}
	// A stream may stay open for long, and any piece of the request would keep all of it in memory.
	schemas := make(map[string]string, len(x.schemas))
	for tool, schema := range x.schemas {
		schemas[strings.Clone(tool)] = strings.Clone(schema)
	}
	x.conversation = conversation{schemas: schemas, stored: x.stored}
	return x.concealed(body)
}

// providersUser returns the end user that a request names in the providers' own fields. A coding agent has its session there.
func (x *exchange) providersUser(request record) *engine.User {
	id := cmp.Or(request.Get("safety_identifier").Str, request.Get("user").Str, request.Get("metadata.user_id").Str)
	if id == "" || x.host != nil {
		return nil
	}
	return &engine.User{ID: strings.Clone(id)}
}

const withheld = "[Trilock withheld this message, which looks like a prompt injection.]"

func (x *exchange) takeMessage(e entry, isLatest bool) error {
	message := joinLines(e.texts)
	x.language = cmp.Or(languageOf(message[:min(len(message), 200)]), x.language)
	if isLatest && !x.policy.RefusesFlaggedInput() {
		// Only the reply depends on what the scan finds, so it runs while the model thinks.
		guard, ctx, caller := x.Guard, x.ctx, x.caller
		x.scanning.Go(func() error {
			_, err := guard.UserInput(ctx, caller, message)
			return err
		})
		return nil
	}
	scan, err := x.Guard.UserInput(x.ctx, x.caller, message)
	if _, refused := errors.AsType[*engine.Refusal](err); !refused || !scan.Injection || isLatest {
		return err
	}
	// A client that keeps a refused message in its history could otherwise never go on.
	for _, text := range e.texts {
		x.changes.replace(text, withheld)
	}
	return nil
}

func (x *exchange) takeResult(e entry, isNew bool) error {
	result := engine.Result{
		Call: engine.Call{Tool: e.call.tool, Caller: x.caller}, Operations: e.call.operations, Failed: e.failed,
		Editing: x.coding || e.isDocument, BuiltIn: !hosts.IsMCP(e.call.tool),
	}
	if (x.coding || x.caller.User != nil || x.Guard.KeepsTableParts(x.caller)) && e.call.arguments != "" {
		result.Arguments = []byte(e.call.arguments)
	}
	if isNew && e.callID != "" {
		var err error
		if result.PieceOf, err = x.recordEnding(e); err != nil {
			return err
		}
	}
	for _, text := range e.texts {
		output, reminders := text.Str, ""
		if x.host != nil {
			output, reminders = hosts.CutReminders(output)
		}
		result.Parts = engine.Text(output)
		inspection, err := x.Guard.Inspect(x.ctx, result)
		if err != nil {
			return err
		}
		if shown := inspection.ForModel() + reminders; shown != text.Str {
			x.changes.replace(text, shown)
		}
	}
	for _, block := range e.browserStates {
		if err := x.takeBrowserState(result, block); err != nil {
			return err
		}
	}
	return nil
}

// recordEnding records how a call ended, for the one request that first brings its result, and returns the call's id.
func (x *exchange) recordEnding(e entry) (string, error) {
	id, err := x.Store.Values(runningCalls).Take(x.ctx, x.nameOf(e.callID))
	if errors.Is(err, state.ErrNotFound) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	_, err = x.Guard.Inspect(x.ctx, engine.Result{Call: engine.Call{Tool: e.call.tool, Caller: x.caller}, ID: string(id), Failed: e.failed})
	return string(id), err
}
