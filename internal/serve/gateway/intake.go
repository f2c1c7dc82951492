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
	schemas map[string]string // by tool
	called  map[string]string // the tool of each call so far, by the call's id
	prompts []gjson.Result    // the developer's instructions
	entries []entry
	// answered counts the entries that the model has already replied to.
	answered int
	changes  edits
	// notes are the data flow so far, oldest first.
	notes [][]byte
	// stored says that the provider will keep the reply, for a later request to refer to.
	stored bool
}

// An entry is a user's message, a tool's result or an attached document.
type entry struct {
	texts []gjson.Result
	// tool is empty for a user's message.
	tool, callID string
	failed       bool
	// verbatim keeps the text's wording, but for what is redacted: an edit must match its file.
	verbatim bool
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
		if hidden, counts := x.Guard.Redactor().Text(text.Str, x.policy.Redact.Results); counts != nil {
			x.changes.replace(text, hidden)
		}
	}
}

func (x *exchange) addPrompt(content gjson.Result) { x.prompts = append(x.prompts, texts(content)...) }

func (x *exchange) addResult(callID string, content gjson.Result, failed bool) {
	tool := cmp.Or(x.called[callID], "tool")
	e := entry{texts: texts(content), tool: tool, callID: callID, failed: failed, verbatim: x.coding && !hosts.ReadsRemotely(tool)}
	if x.host != nil && x.host.SpeaksIn(tool) {
		x.addSystem(e.texts...)
		e.texts = nil
	}
	x.entries = append(x.entries, e)
}

// addDocument leaves the wording alone, because citations count its characters.
func (x *exchange) addDocument(block gjson.Result) {
	x.entries = append(x.entries, entry{texts: texts(block), tool: "document", verbatim: true})
}

func (x *exchange) addAssistant() { x.answered = len(x.entries) }

// takeIn returns the request as a model may see it, and gathers its data flow.
func (x *exchange) takeIn(body []byte) ([]byte, error) {
	if body = bytes.TrimPrefix(body, []byte("\ufeff")); !isObject(body) {
		return nil, model.ErrBadRequest
	}
	request := gjson.ParseBytes(body)
	x.schemas, x.called = map[string]string{}, map[string]string{}
	if err := x.codec.read(x, newRecord(request)); err != nil {
		return nil, err
	}
	if err := x.takePrompts(); err != nil {
		return nil, err
	}
	for i, e := range x.entries {
		var err error
		if e.tool == "" {
			err = x.takeMessage(e, i == len(x.entries)-1 && i >= x.answered)
		} else {
			err = x.takeResult(e, i >= x.answered)
		}
		if err != nil {
			return nil, err
		}
	}
	history, err := x.Guard.NewHistory()
	if err != nil {
		return nil, err
	}
	x.Guard = x.Guard.WithHistory(history)
	for _, note := range x.notes {
		if err := history.Add(note); err != nil {
			return nil, err
		}
	}
	if len(x.changes) > 0 {
		body = []byte(x.changes.applyTo(request))
	}
	// A stream may stay open for long, and any piece of the request would keep all of it in memory.
	schemas := make(map[string]string, len(x.schemas))
	for tool, schema := range x.schemas {
		schemas[strings.Clone(tool)] = strings.Clone(schema)
	}
	x.conversation = conversation{schemas: schemas, notes: x.notes, stored: x.stored}
	return body, nil
}

// A reading is what the guard made of one text.
type reading struct {
	note    []byte
	refusal *engine.Refusal
	// inspection has its Text only if that differs from the original.
	inspection engine.Inspection
}

// readOnce shows the guard a text, unless it has seen it from the same source in this conversation under this policy.
func (x *exchange) readOnce(from, text string, read func(*engine.Guard) (reading, error)) (reading, error) {
	key := digestOf("text", x.policy.Hash(), x.caller.Agent, x.caller.Session, from, text)
	r, err := cached(x.cache, key, func() (r reading, size int, err error) {
		history, err := x.Guard.NewHistory()
		if err != nil {
			return r, 0, err
		}
		r, err = read(x.Guard.WithHistory(history))
		r.note = history.Last()
		return r, len(r.note) + len(r.inspection.Text), err
	})
	if r.note != nil && r.refusal == nil {
		x.notes = append(x.notes, r.note)
	}
	return r, err
}

func (x *exchange) takePrompts() error {
	for _, prompt := range x.prompts {
		_, err := x.readOnce("system", prompt.Str, func(guard *engine.Guard) (reading, error) {
			return reading{}, guard.SystemPrompt(x.ctx, x.caller, prompt.Str)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

const withheld = "[Trilock withheld this message, which looks like a prompt injection.]"

func (x *exchange) takeMessage(e entry, isLatest bool) error {
	message := joinLines(e.texts)
	r, err := x.readOnce("user", message, func(guard *engine.Guard) (reading, error) {
		scan, err := guard.UserInput(x.ctx, x.caller, message)
		if refusal, ok := errors.AsType[*engine.Refusal](err); ok && scan.Injection {
			return reading{refusal: refusal}, nil
		}
		return reading{}, err
	})
	switch {
	case err != nil || r.refusal == nil:
		return err
	case isLatest:
		return r.refusal
	}
	// A client that keeps a refused message in its history could otherwise never go on.
	for _, text := range e.texts {
		x.changes.replace(text, withheld)
	}
	return nil
}

func (x *exchange) takeResult(e entry, isNew bool) error {
	for _, text := range e.texts {
		output, reminders := text.Str, ""
		if x.host != nil {
			output, reminders = hosts.CutReminders(output)
		}
		r, err := x.readOnce("tool "+e.tool, output, func(guard *engine.Guard) (reading, error) {
			// The inspection outlives the request, of which the tool's name is a part.
			inspection, err := guard.Inspect(x.ctx, engine.Result{Tool: strings.Clone(e.tool), Text: output, Caller: x.caller})
			if inspection.Scan.Findings = nil; inspection.Text == output {
				inspection.Text = ""
			}
			return reading{inspection: inspection}, err
		})
		if err != nil {
			return err
		}
		r.inspection.Text = cmp.Or(r.inspection.Text, output)
		shown := r.inspection.Text
		if !e.verbatim {
			shown = r.inspection.ForModel()
		} else if warning := r.inspection.Warning(); warning != "" {
			shown += "\n\n" + warning
		}
		if shown += reminders; shown != text.Str {
			x.changes.replace(text, shown)
		}
	}
	if !isNew || e.callID == "" {
		return nil
	}
	return x.recordEnding(e)
}

// recordEnding records how a call ended, for the one request that first brings its result.
func (x *exchange) recordEnding(e entry) error {
	id, err := x.Store.Values(runningCalls).Take(x.ctx, x.nameOf(e.callID))
	if errors.Is(err, state.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = x.Guard.Inspect(x.ctx, engine.Result{Tool: e.tool, Caller: x.caller, ID: string(id), Failed: e.failed})
	return err
}
