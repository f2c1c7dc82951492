package mcp

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/trilock-project/trilock/internal/policy"
)

// Aim sets up this process's proxy for a target. It returns the guard's workspace, given the one that the person named, if any.
func (p *Proxy) Aim(target Target, workspace string) string {
	p.Name, p.Log, p.Caller.Source = cmp.Or(p.Name, target.Name()), os.Stderr, "mcp"
	p.Dir, p.FollowsRoots = target.FileRoot()
	// Desktop clients start their servers in / or the home folder, where there is no project.
	if here, err := policy.NewPlace(workspace); err == nil && here.Workspace == "" {
		return p.Dir
	}
	if p.Dir == "" && workspace != "" && target.Tier == "" && len(target.Args) > 0 {
		p.Dir, _ = os.Getwd() // the server starts here, not in the workspace
	}
	return workspace
}

// Run guards the target for a client on this process's standard streams, or at the target's Listen.
func (p *Proxy) Run(ctx context.Context, target Target) error {
	if _, known := p.Guard.Policy().Roles[p.Caller.Role]; !known && p.Caller.Role != "" {
		return fmt.Errorf("%s has no role %q, so every call would be denied", p.Guard.Policy().Source(), p.Caller.Role)
	}
	if p.Guard.Policy().Observes() {
		p.logf("%s", policy.ObserveWarning)
	}
	server, err := target.Server(p.Guard, p.Caller)
	if err != nil {
		return err
	}
	store, err := p.Guard.Store()
	if err != nil {
		return err
	}
	if p.Memory = store.Values(Namespace); target.Listen == "" {
		return p.ServeStdio(ctx, os.Stdin, os.Stdout, server)
	}
	listener, err := Listen(target.Listen)
	if err != nil {
		return err
	}
	p.logf("listening on http://%s/mcp", listener.Addr())
	return p.Serve(ctx, listener, server.(*Remote))
}
