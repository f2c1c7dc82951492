package engine

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
)

// A Call is what a model wants a tool to do.
type Call struct {
	Tool string
	// Arguments is a JSON object, exactly as the tool will get it.
	Arguments json.RawMessage
	Caller
	// Dir is where the call's relative paths start. It defaults to the workspace.
	Dir string

	// Declared is what the tool says of itself. The policy's entry for the tool goes before it.
	Declared *Tool
	// Infer says that Declared is a guess, to be completed from the names and values of the arguments.
	// A call with no declaration is always read that way, but for the arguments that the policy names.
	Infer bool
	// Implied are values found inside the arguments, such as the files that a patch changes.
	Implied []Value
	// HostID is the host's own id for the call, by which another process can report its result.
	HostID string

	// Approver is asked in place of the guard's.
	Approver Approver
	// Wait is how long to wait for the answer to a stored approval request.
	Wait time.Duration
}

type (
	// A Tool declares a tool's level, what it does and the kinds of its arguments, as a policy's `tools` do.
	Tool = policy.Tool
	// Kinds gives the kind of each argument to parse, such as {"path": "file:read"}.
	Kinds = policy.Kinds
	// Verbs lists what a tool does, such as {"api:get"}.
	Verbs = policy.Verbs
	// A Value is one argument with its kind.
	Value = analyze.Value
	// An Operation is a verb with a target, such as "file:read /etc/passwd".
	Operation = operation.Operation
	// A Caller says on whose behalf something happens.
	Caller = operation.Caller
	// A User is the person whom an agent serves.
	User = operation.User
	// A Verdict is allow, ask or deny.
	Verdict = policy.Verdict
)

// The verdicts. Only Allow lets a tool run.
const (
	Allow = policy.Allow
	Ask   = policy.Ask
	Deny  = policy.Deny
)

func agentOf(c Caller) string { return cmp.Or(c.Agent, "agent") }

// actor fills in what a caller leaves out.
func (r *activePolicy) actor(c Caller) state.Actor {
	c.Agent, c.Role = cmp.Or(r.agent, agentOf(c)), cmp.Or(r.role, c.Role, r.Policy().Role)
	c.Source = cmp.Or(c.Source, "library")
	return state.Actor{Caller: c, Settings: r.settings}
}
