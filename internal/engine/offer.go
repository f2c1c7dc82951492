package engine

import (
	"context"

	"github.com/trilock-project/trilock/internal/policy"
)

// Offers reports whether the call's tool belongs in its caller's list of tools. The arguments are not read.
func (g *Guard) Offers(ctx context.Context, call Call) bool {
	active := g.refreshed(ctx)
	caller := active.actor(call.Caller)
	return active.Offers(policy.Request{
		Tool: call.Tool, Agent: caller.Agent, Role: caller.Role, User: caller.User, Declared: g.declaration(call),
	})
}
