package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/gitbridge"
	"github.com/trilock-project/trilock/internal/isolate/gitconfig"
	"github.com/trilock-project/trilock/internal/isolate/inside"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
)

const (
	maxBlocked = 20
	// maxRefusals bounds what one command can add to the audit log and to the approvals.
	maxRefusals = 1000
)

// judge returns an [*operation.Refusal] for a connection that isn't allowed, after waiting for a yes
// where one would do. The name is what the user is told of. Call finish when the connection has ended.
func (g *gate) judge(ctx context.Context, r *routes, name string, c policy.Connection) (finish func(failed bool, details string), err error) {
	decision, record := g.decide(ctx, r, name, c)
	if decision.RequestID != "" && decision.Verdict == engine.Ask {
		wait := time.Until(g.announce(name, decision))
		if answered, _ := r.guard.Await(ctx, decision.RequestID, wait); answered { // else it stays held
			decision, record = g.decide(ctx, r, name, c)
		}
	}
	if !decision.Allowed() {
		return nil, &operation.Refusal{Rule: decision.Rule, Reason: decision.Message()}
	}
	return func(failed bool, details string) {
		if err := record(failed, details); err != nil {
			g.mutex.Lock()
			defer g.mutex.Unlock()
			g.unrecorded = err
		}
	}, nil
}

// decide takes one connection at a time: clients open several at once, and an approval is for all.
func (g *gate) decide(ctx context.Context, r *routes, name string, c policy.Connection) (engine.Decision, engine.Finish) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.refusals >= maxRefusals {
		reason := fmt.Sprintf("%d connections of this command were refused, so it gets no more.", maxRefusals)
		return engine.Decision{Verdict: engine.Deny, Rule: operation.RuleLimit, Reason: reason}, nil
	}
	c.Approved = slices.Clone(g.approved)
	for _, j := range g.running {
		c.Approved = append(c.Approved, j.approved()...)
	}
	// A client that hangs up at once is recorded all the same.
	decision, record := r.guard.Connect(context.WithoutCancel(ctx), engine.Connection{Caller: r.caller, Connection: c})
	if !decision.Allowed() {
		g.refusals++
	}
	for _, op := range decision.Operations {
		if decision.ApprovedBy != "" && op.Verb == operation.UnknownHost {
			g.approved = append(g.approved, op)
		}
	}
	for _, j := range g.running {
		j.blocked = slices.DeleteFunc(j.blocked, func(b Blocked) bool { return b.Host == name })
		if !decision.Allowed() && len(j.blocked) < maxBlocked {
			j.blocked = append(j.blocked, Blocked{name, trilock.Decision(decision)})
		}
	}
	return decision, record
}

// announce tells the running commands' users of a request, and returns when the wait for it ends.
// Only a command's first try waits, so that a client's retries don't add up.
func (g *gate) announce(name string, decision engine.Decision) (deadline time.Time) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, j := range g.running {
		if _, known := j.awaited[decision.RequestID]; !known {
			j.await(name, decision)
		}
		if own := j.awaited[decision.RequestID]; own.After(deadline) {
			deadline = own
		}
	}
	return deadline
}

func (j *job) await(name string, decision engine.Decision) {
	wait, end := 20*time.Second, "\n"
	if isolate.IsTerminal(j.Stderr) && !j.Extra.Agent {
		wait, end = 2*time.Minute, "\r\n" // the terminal may be raw
	}
	wait = cmp.Or(j.settings.Wait, wait)
	if j.awaited == nil {
		j.awaited = map[string]time.Time{}
	}
	j.awaited[decision.RequestID] = time.Now().Add(wait)
	// Only a file can be written beside the command, and a full pipe must not hold up the gate.
	if file, ok := j.Stderr.(*os.File); ok && !j.Extra.Agent {
		notice := fmt.Sprintf("trilock: The connection to %s waits %s for a yes. %s", name, wait, howToApprove(trilock.Decision(decision)))
		go func() { _, _ = file.WriteString(terminal.Safe(notice) + end) }()
	}
}

// newBridge serves the remotes that the command may try to reach.
func (g *gate) newBridge(j *job, r *routes, mounts []inside.Mount) *gitbridge.Bridge {
	repository := j.files.Repository
	bridge := &gitbridge.Bridge{
		Config: os.DevNull, Objects: filepath.Join(repository.Dir, "objects"),
		Workspace: j.guard.Workspace(), Mounts: mounts,
	}
	// Settings name programs to run, and a command that made the repository has written its settings.
	if slices.ContainsFunc(repository.Remotes, func(remote gitconfig.Remote) bool { return remote.Own }) {
		bridge.Config = filepath.Join(repository.Dir, "config")
	}
	reachOf := func(own bool, address string) policy.Reach {
		if own && r.reach != policy.ReachNothing {
			return policy.ReachNamed
		}
		return r.reachOf(address)
	}
	for _, remote := range repository.Remotes {
		host, served := gitbridge.Host(remote.URL)
		if served && reachOf(remote.Own, host) != policy.ReachNothing {
			bridge.Remotes = append(bridge.Remotes, remote)
		}
	}
	bridge.Dial = func(ctx context.Context, remote gitconfig.Remote, address string) (net.Conn, error) {
		return g.dialOutside(ctx, r, address, reachOf(remote.Own, address))
	}
	bridge.Permit = func(ctx context.Context, use gitbridge.Request) (func(error), error) {
		release, err := g.proxy.Hold()
		if err != nil {
			return nil, err
		}
		connection := policy.Connection{Host: use.Host, Reach: reachOf(use.Own, use.Host), Does: gitOperations(use)}
		finish, err := g.judge(ctx, r, use.URL, connection)
		if err != nil {
			release()
			return nil, err
		}
		return func(failure error) {
			finish(failure != nil, "")
			release()
		}, nil
	}
	return bridge
}

func gitOperations(use gitbridge.Request) (ops []operation.Operation) {
	if use.Login && !use.Own { // a yes to the host isn't one to each repository that the user has there
		ops = append(ops, operation.Operation{Verb: operation.UnknownHost, Target: use.URL})
	}
	if use.Push {
		ops = append(ops, operation.Operation{Verb: operation.GitPush, Target: use.URL})
	}
	if len(use.Forced) > 0 {
		ops = append(ops, operation.Operation{Verb: operation.ForcePush, Target: use.URL + " " + strings.Join(use.Forced, ", ")})
	}
	return ops
}
