package trilock

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/operation"
)

// A Verdict is the string "allow", "ask" or "deny".
type Verdict = operation.Verdict

// The verdicts. Only Allow lets a tool run.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// An Operation is one thing that a call would do. Its fields are a [Verb] and a Target, which is an
// absolute path, a host, a table, a program or empty. It prints as "file:read /etc/passwd".
type Operation = operation.Operation

// A Verb is a string such as "file:read" or "git:push:force". docs/policy.md lists them.
type Verb = operation.Verb

// A Decision is a verdict with its grounds. The zero value allows nothing.
type Decision struct {
	Verdict Verdict `json:"decision"`
	// Would is a stricter verdict that observe mode didn't enforce. If the call is allowed unasked,
	// Rule, Reason and Fix are that one's.
	Would Verdict `json:"would,omitempty"`
	// Rule is a stable name for what decided.
	Rule string `json:"rule"`
	// Reason is fit for the model to read.
	Reason string `json:"reason"`
	// Operations are all that the guard saw in the call.
	Operations []Operation `json:"operations"`
	// Fix is for the person, not the model: the smallest change to the policy that allows the call, as YAML.
	Fix string `json:"fix,omitempty"`

	// ID names the call's audit record.
	ID string `json:"id,omitempty"`
	// RequestID names the stored request that a person can answer.
	RequestID  string `json:"request_id,omitempty"`
	ApprovedBy string `json:"approved_by,omitempty"`
	// Notice is for the person, whatever the verdict. It names files that undo couldn't save.
	Notice string `json:"notice,omitempty"`
	// Arguments is set where the policy's stand-ins were in the call. It has the real values: run the tool with it.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Delegated is set when the stored request isn't for the person in the conversation to answer: the call has
	// a group of approvers, or an end user whose attribute `owner` isn't true.
	Delegated bool `json:"-"`
	// RetryAfter is set when a rate or a quota refused a call that will fit later.
	RetryAfter time.Duration `json:"-"`
}

// Allowed reports whether the tool may run.
func (d Decision) Allowed() bool { return d.Verdict == Allow }

// Message tells the model what was decided and what it can do next.
func (d Decision) Message() string { return engine.Decision(d).Message() }

// A Refusal is the error for what the guard didn't allow. Its text is for the model.
type Refusal struct{ Decision }

func (r *Refusal) Error() string { return r.Message() }

// public turns the engine's refusal into one that callers can name. One that comes wrapped, as
// when a result is withheld, isn't the call's refusal: the tool has run.
func public(err error) error {
	if refusal, ok := errors.AsType[*engine.Refusal](err); ok && errors.Unwrap(err) == nil {
		return &Refusal{Decision(refusal.Decision)}
	}
	return err
}
