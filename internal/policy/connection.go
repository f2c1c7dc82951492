package policy

import (
	"path"
	"slices"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/operation"
)

// A Reach is how far a sandbox lets a connection go.
type Reach int

// The first three are the network modes.
const (
	ReachNothing Reach = iota
	ReachListed
	ReachPublic
	// ReachNamed is for a host that the user has named, such as their package registry. It may be private.
	ReachNamed
)

const (
	// RuleOffline refuses a connection from a sandbox that has no network.
	RuleOffline = "network-none"
	// RuleSandboxed allows a command because the sandbox enforces the policy on it.
	RuleSandboxed = "sandboxed"
)

// A Connection is one that a sandboxed command wants to make. It belongs to no tool.
type Connection struct {
	// Host may have a port. It is empty for a git remote on this machine.
	Host  string
	Reach Reach
	// Does is what the connection is known to be for, such as git:push.
	Does []operation.Operation
	// Approved has the operations that a person has approved for the command.
	Approved []operation.Operation
}

// Connection decides on one connection.
func (j *Judge) Connection(agent, role string, connection Connection) Judgement {
	c := j.begin(Request{Agent: agent, Role: role})
	var host []operation.Operation
	if connection.Host != "" {
		op, err := urls.Host(connection.Host)
		if err != nil {
			c.refuse(err)
			return c.conclude()
		}
		host = append(host, op)
	}
	if connection.Reach == ReachNothing {
		c.object(Deny, RuleOffline, "The sandbox has no network.")
		c.fix.note("Run with --network allowlist.")
	}
	if connection.Reach <= ReachListed {
		host = append(host, j.unlistedHosts(&c, host)...)
	}
	all := slices.Concat(host, connection.Does)
	c.Operations = slices.Clone(all)
	if connection.Reach == ReachNamed {
		c.Operations = c.Operations[len(host):]
	}
	c.Operations = slices.DeleteFunc(c.Operations, connection.wasApproved)
	j.judgeOperations(&c)
	c.Operations = all
	j.applyRules(&c)
	judgement := c.conclude()
	if judgement.Rule == string(operation.UnknownHost) && !operation.Any(all, operation.ForcePush) {
		judgement.Scope = j.projectScope(all)
	}
	return j.withTeam(agent, judgement, func(team *Judge) Judgement { return team.Connection(agent, role, connection) })
}

// wasApproved reports a protection that a person has lifted for the command. The analyser and the
// sandbox name a forced push's target differently, so any one stands for all.
func (c Connection) wasApproved(op operation.Operation) bool {
	if op.Verb == operation.ForcePush {
		return operation.Any(c.Approved, op.Verb)
	}
	return op.Verb == operation.UnknownHost && slices.Contains(c.Approved, op)
}

// projectScope lets a yes to a host be kept, for this workspace alone.
func (j *Judge) projectScope(ops []operation.Operation) *Scope {
	scope := &Scope{}
	for _, op := range ops {
		if op.Verb == operation.UnknownHost {
			scope.Text = "connections to " + op.Target + " from the sandbox of " + j.files.Workspace
			scope.Keys = append(scope.Keys, scope.Text)
		}
	}
	return scope
}

// Command decides on a command that is about to be sandboxed. Whoever starts it has chosen to, so
// nothing asks, and what the kernel will enforce is left to it. That leaves the policy's own deny
// rules, and the denied files that git would fetch from its objects.
func (j *Judge) Command(request Request) Judgement {
	c := j.begin(request)
	c.Operations = j.CommandOperations(request)
	runsGit := slices.ContainsFunc(c.Operations, func(op operation.Operation) bool {
		return op.Verb == operation.ShellExecute && path.Base(op.Target) == "git"
	})
	var recorded []operation.Operation
	for _, op := range c.Operations {
		leaks := runsGit && op.Verb == operation.FileRead && j.files.Denied(op.Target)
		if leaks {
			j.judgeFile(&c, op)
		}
		if leaks || op.Verb == operation.ShellExecute {
			recorded = append(recorded, op)
		}
	}
	c.Arguments, _ = analyze.Decode(c.JSON) // the engine wrote them
	j.applyRules(&c)
	if c.Verdict == Deny {
		return c.conclude()
	}
	allowed := Judgement{Verdict: Allow, Rule: RuleSandboxed, Reason: "The sandbox enforces the policy.", Operations: recorded}
	return j.withTeam(c.Agent, allowed, func(team *Judge) Judgement { return team.Command(request) })
}

// CommandOperations returns what the request's "command" argument would do, as far as it can be read.
func (j *Judge) CommandOperations(request Request) []operation.Operation {
	c := j.begin(request)
	c.Applied = Tool{Arguments: Kinds{"command": "shell"}}
	_ = j.parse(&c) // the sandbox holds a command that can't be read as well as any other
	return c.Operations
}

// Lifts reports whether a rule lifts a protection for a sandboxed command, which belongs to no tool.
func (j *Judge) Lifts(agent, role string, op operation.Operation) bool {
	c := j.begin(Request{Agent: agent, Role: role})
	c.Operations = []operation.Operation{op}
	return j.lifted(&c, op)
}
