package trilock

import (
	"context"
	"encoding/json"
	"time"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/operation"
)

// A Call is what a model wants a tool to do.
type Call struct {
	Tool string
	// Arguments is a JSON object, exactly as the tool will get it.
	Arguments json.RawMessage
	Caller    Caller
	// Dir is where the call's relative paths start. It defaults to the workspace.
	Dir string
	// Wait is how long to wait for the answer to a stored approval request.
	Wait time.Duration
}

func (c Call) inner() engine.Call {
	return engine.Call{Tool: c.Tool, Arguments: c.Arguments, Caller: c.Caller, Dir: c.Dir, Wait: c.Wait}
}

// A Caller says on whose behalf something happens. Every field may be empty.
//
//   - Agent is what quotas, approvals and pauses apply to. It defaults to "agent".
//   - Role defaults to the policy's.
//   - Session names the conversation, whose data flow all processes on one store share. With none,
//     all of the agent's calls through this guard are one conversation.
//   - Trace and Source go into the audit log: a trace id, and the way in, which defaults to "library".
//   - User is the person whom the agent serves.
type Caller = operation.Caller

// A User is an application's end user: an ID, and a map of the Attributes that the policy may read.
type User = operation.User

type callerKey struct{}

// WithCaller returns a context under which tools made by [Wrap] run on behalf of caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerFrom returns the caller that [WithCaller] put in ctx.
func CallerFrom(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// Run takes a call the whole way: [Guard.Admit], the tool, [Guard.Inspect]. The tool gets the very
// bytes that were judged. Its result, or its error's text, comes back redacted and marked as
// outside content. A call that wasn't allowed gives a [*Refusal].
func (g *Guard) Run(ctx context.Context, call Call, tool func(context.Context, json.RawMessage) (string, error)) (string, Decision, error) {
	text, decision, err := g.inner().Run(ctx, call.inner(), tool)
	return text, Decision(decision), public(err)
}

// Admit takes a call up to the point of running: it judges it, has a person approve it if need
// be, judges it again, reserves quota and commits the audit record. Run the tool only if the
// decision is [Decision.Allowed], and then report to [Guard.Inspect].
func (g *Guard) Admit(ctx context.Context, call Call) Decision {
	return Decision(g.inner().Admit(ctx, call.inner()))
}

// Check judges a call by the policy and by its conversation so far. It asks nobody, records
// nothing, and applies no approvals, rates or quotas.
func (g *Guard) Check(ctx context.Context, call Call) Decision {
	return Decision(g.inner().Check(ctx, call.inner()))
}
