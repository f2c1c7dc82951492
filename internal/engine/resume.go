package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/store"
)

// A heldCall is what a request keeps of a call, so that any process can make it again.
type heldCall struct {
	Tool      string
	Arguments []byte
	Caller    Caller
	Dir       string
	Declared  *Tool
	Infer     bool
	Implied   []Value
}

func (p *pendingCall) held() ([]byte, error) {
	c := p.call
	held := heldCall{c.Tool, c.Arguments, c.Caller, c.Dir, nil, c.Infer, c.Implied}
	if declared := p.guard.declaration(c); declared != nil {
		held.Declared = new(*declared)
		held.Declared.Schema = nil // the arguments have passed it
	}
	return json.Marshal(held, json.OmitZeroStructFields(true), jsontext.AllowInvalidUTF8(true))
}

// Held returns one of a caller's stored requests, with its call exactly as it was made. Once the request has closed,
// the call is nil. A caller that names a user finds only that user's requests.
func (g *Guard) Held(ctx context.Context, caller Caller, requestID string) (approval.Request, *Call, error) {
	kept, err := g.Store()
	if err != nil {
		return approval.Request{}, nil, err
	}
	request, stored, err := kept.Held(ctx, requestID)
	if err != nil {
		return approval.Request{}, nil, err
	}
	otherUser := caller.UserID() != "" && request.Call.User != store.Name(caller.UserID())
	if otherUser || request.Call.Agent != store.Name(agentOf(caller)) {
		return approval.Request{}, nil, approval.NotFound(requestID)
	}
	if stored == nil {
		return request, nil, nil
	}
	var h heldCall
	if err := json.Unmarshal(stored, &h); err != nil {
		return request, nil, fmt.Errorf("read the held call: %w", err)
	}
	return request, &Call{
		Tool: h.Tool, Arguments: h.Arguments, Caller: h.Caller, Dir: h.Dir,
		Declared: h.Declared, Infer: h.Infer, Implied: h.Implied,
	}, nil
}

// Resume is [Guard.Admit] for the call that a stored request holds, which it also returns. The call is judged
// again, and runs only on that request's answer, so only once. It waits for the answer for the given time.
// A role or user's attributes that the caller gives take the place of the stored ones, which may be out of date.
func (g *Guard) Resume(ctx context.Context, caller Caller, id string, wait time.Duration) (Call, Decision, error) {
	request, call, err := g.Held(ctx, caller, id)
	if err != nil && !errors.Is(err, state.ErrNotFound) {
		return Call{}, failure(err), err
	}
	if call == nil {
		return Call{}, NotResumable(), err
	}
	call.Role, call.Wait = cmp.Or(caller.Role, call.Role), wait
	if caller.User != nil && len(caller.User.Attributes) > 0 {
		call.User = caller.User
	}
	pending := g.pending(ctx, *call)
	pending.resumes = request.ID
	return *call, g.admitAll(ctx, []*pendingCall{pending})[0], nil
}

// NotResumable is the decision on a request that is closed, or isn't the caller's.
func NotResumable() Decision {
	return withOutcome(decisionOf(policy.Judgement{}), state.NotResumable())
}
