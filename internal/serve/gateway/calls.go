package gateway

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/engine/cache"
	"github.com/trilock-project/trilock/internal/engine/infer"
	"github.com/trilock-project/trilock/internal/state/audit"
)

const (
	maxCalls = 512 // in one reply
	// flushAfter is how long text that is ready waits for the calls behind it.
	flushAfter = 20 * time.Millisecond

	// runningCalls maps a model's id for an allowed call to the audit log's, until the result comes.
	runningCalls = "gateway calls"
	runningFor   = 24 * time.Hour

	ruleUnknownItem = "unknown-item"
	ruleCutOff      = "incomplete-call"
	ruleUnanalysed  = "unanalysed"
)

// A call is something in a reply that would make the client act.
type call struct {
	// Call has the tool and its arguments, and for a tool that is built into the API what is known of it.
	engine.Call
	id string
	// wire is the call in its API's JSON, and input its arguments as the model wrote them.
	wire, input string
	freeForm    bool
	// decision is set beforehand for a call that can't be judged.
	decision engine.Decision
	// note is what the client gets in place of a call that isn't allowed.
	note string
}

func newCall(wire, id, tool, arguments string) *call {
	return &call{wire: wire, input: arguments, id: id, Call: engine.Call{Tool: tool, Arguments: []byte(arguments)}}
}

// freeFormCall is for a tool that takes any text. The policy knows the text as the argument "input".
func freeFormCall(wire, id, tool, input string) *call {
	c := newCall(wire, id, tool, encode(object{"input": input}))
	c.freeForm = true
	return c
}

func unknownCall(wire, id, kind string) *call {
	c := newCall(wire, id, fmt.Sprintf("%.60s", kind), "")
	c.refuse(ruleUnknownItem, "The gateway doesn't know this kind of call, so it can't be judged.")
	return c
}

func (c *call) refuse(rule, reason string) {
	c.decision = engine.Decision{Verdict: engine.Deny, Rule: rule, Reason: reason}
}

func (c *call) cutOff() { c.refuse(ruleCutOff, "The reply ended before the call was whole.") }

func (c *call) allowed() bool { return c.decision.Allowed() }

// looksLikeCall is asked of the kinds of item that the gateway doesn't know.
func looksLikeCall(item gjson.Result) bool {
	kind := item.Get("type").Str
	return strings.HasSuffix(kind, "_call") || strings.HasSuffix(kind, "_use") || strings.HasSuffix(kind, "_request") ||
		slices.ContainsFunc([]string{"call_id", "arguments", "input", "action", "actions", "operation", "command"},
			func(key string) bool { return item.Get(key).Type != gjson.Null })
}

// judge decides on calls in their order. Those that need a person are all put to them at once, and
// while they wait, idle is called now and then.
func (x *exchange) judge(calls []*call, idle func()) error {
	if x.judged = append(x.judged, calls...); len(x.judged) > maxCalls {
		return badReply(fmt.Sprintf("it has over %d tool calls", maxCalls))
	}
	var open []*call
	for _, c := range calls {
		if c.decision.Verdict == "" {
			x.declare(c)
			open = append(open, c)
		} else if err := x.raise(c, audit.Medium, audit.TypeUnauthorized, audit.ActionDeny, c.decision.Rule, c.decision.Reason); err != nil {
			return err
		}
	}
	x.admit(open, idle)
	x.correctQueries(open, idle)
	x.explainRefusals(calls)
	for _, c := range calls {
		if err := x.conclude(c); err != nil {
			return err
		}
	}
	return x.ctx.Err()
}

// declare adds what the request's own list of tools says.
func (x *exchange) declare(c *call) {
	if schema := x.schemas[c.Tool]; c.Declared == nil && schema != "" && !c.freeForm {
		declared, _ := cache.Get(x.tools, cache.KeyOf("tool", c.Tool, schema), func() (*engine.Tool, int, error) {
			const growth = 20 // of a schema when it is compiled
			return infer.Tool(strings.Clone(c.Tool), []byte(schema)), growth * len(schema), nil
		})
		if c.Declared = new(*declared); x.coding {
			// It checks arguments itself and lets the model try again, where a refusal would end its turn.
			c.Declared.Schema = nil
		}
	}
	c.Caller, c.Infer = x.caller, true
}

// admit has the guard decide on calls, and keeps the client's connection alive meanwhile.
func (x *exchange) admit(calls []*call, idle func()) {
	batch, started := make([]engine.Call, len(calls)), time.Now()
	for i, c := range calls {
		batch[i] = c.Call
		batch[i].Wait = x.wait
	}
	decided := make(chan []engine.Decision)
	go func() { decided <- x.Guard.AdmitAll(x.ctx, batch) }()
	for pause := min(flushAfter, keepAliveEvery); ; pause = keepAliveEvery {
		select {
		case <-time.After(pause):
			idle()
		case decisions := <-decided:
			for i, c := range calls {
				c.decision = decisions[i]
			}
			x.wait -= time.Since(started)
			return
		}
	}
}

func (x *exchange) conclude(c *call) error {
	if !c.allowed() {
		return nil
	}
	c.restore()
	takesCode := c.freeForm || gjson.GetBytes(c.Arguments, "code").Type == gjson.String || gjson.GetBytes(c.Arguments, "script").Type == gjson.String
	if takesCode && len(c.decision.Operations) == 0 {
		const details = "The tool takes free-form code, which was not analysed."
		if err := x.raise(c, audit.Low, audit.TypeSystem, audit.ActionWarn, ruleUnanalysed, details); err != nil {
			return err
		}
	}
	if c.id == "" {
		return nil
	}
	return x.Store.Values(runningCalls).Put(x.ctx, x.nameOf(c.id), []byte(c.decision.ID), runningFor)
}

func (x *exchange) raise(c *call, severity audit.Severity, kind, action, rule, details string) error {
	return x.Guard.Raise(x.ctx, x.caller, engine.Event{
		Severity: severity, Type: kind, Action: action, Rule: rule, Details: details, Tool: c.Tool, CallID: c.decision.ID,
	})
}

// nameOf is the store's key for one of a provider's ids. No other agent or user has the same.
func (x *exchange) nameOf(id string) string {
	if x.caller.User != nil {
		return cache.KeyOf(x.caller.Agent, id, x.caller.User.ID).String()
	}
	return cache.KeyOf(x.caller.Agent, id).String()
}

// split returns the calls that go on, and the text that stands for the others.
func split(calls []*call) (allowed []*call, notes string) {
	var refusals []string
	for _, c := range calls {
		if c.allowed() {
			allowed = append(allowed, c)
		} else {
			refusals = append(refusals, c.note)
		}
	}
	return allowed, strings.Join(refusals, "")
}

// redactTexts returns part, a piece of a reply, with its words at one path redacted, and its reasoning at the others.
func (x *exchange) redactTexts(part gjson.Result, words string, reasoning ...string) (redacted string, changed bool) {
	var changes edits
	for _, path := range append(reasoning, words) {
		for _, text := range texts(part.Get(path)) {
			x.spoke = x.spoke || path == words && text.Str != ""
			if hidden := x.Guard.Answer(x.ctx, x.caller, text.Str); hidden != text.Str {
				changes.replace(text, hidden)
			}
		}
	}
	return changes.Apply(part), len(changes.Edits) > 0
}
