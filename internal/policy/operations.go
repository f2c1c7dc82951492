package policy

import (
	"slices"

	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/operation"
)

// judgeOperations goes from the gravest kind of objection to the mildest.
func (j *Judge) judgeOperations(c *judging) {
	for _, op := range c.Operations {
		if op.Verb == operation.TouchGuard {
			c.object(Deny, RuleGuard, "An agent may not touch the guard's own files or commands (%s).", op.Target)
			c.unfixable = true
		}
	}
	for _, op := range c.Operations {
		if danger, dangerous := operation.DangerOf(op.Verb); dangerous {
			j.judgeDanger(c, op, danger)
		}
	}
	for _, op := range c.Operations {
		if slices.Contains(operation.Plain, op.Verb) || op.Verb.IsCustom() {
			j.require(c, op.Verb, op)
		}
		if op.Target != "" {
			j.judgeTarget(c, op)
		}
		if op.SQL != "" {
			j.judgeSQLText(c, op)
		}
	}
	j.judgeRows(c)
}

func (j *Judge) require(c *judging, needs operation.Verb, op operation.Operation) {
	switch {
	case needs == operation.NetworkOutbound || slices.Contains(c.role.Permissions, Permission(needs)):
	case !slices.Contains(c.role.Ask, Permission(needs)):
		c.object(Deny, RuleRole, "The role %s lacks the permission %s (for %.200s).", c.Role, needs, op)
		c.fix.change(Change{Add: string(needs), List: words(c.role.Permissions)}, "roles", c.Role, "permissions")
	case op.Verb != needs || j.lifted(c, op): // a protection asks for itself
	case j.everyday(c, op, func() bool { return j.isLocalUse(c, needs, op) }):
	case op.Target == "":
		c.object(Ask, RuleRole, "The role %s needs a person's approval for %s.", c.Role, op)
		c.unfixable = true
	default:
		c.object(Ask, RuleRole, "The role %s needs a person's approval for %.200s.", c.Role, op)
		c.fix.lift(op)
	}
}

func (j *Judge) judgeDanger(c *judging, op operation.Operation, danger operation.Danger) {
	j.require(c, danger.Needs, op)
	if j.lifted(c, op) {
		return
	}
	if j.everyday(c, op, func() bool { return j.isOrdinary(c, op) }) {
		if op.Verb == operation.UnknownHost {
			c.browsed = append(c.browsed, op.Target)
		}
		return
	}
	c.object(Ask, string(op.Verb), "The call %s (%.200s).", danger.Why, op)
	c.neverAlways = true
	switch {
	case op.Verb == operation.MentionGuard, op.Target == "": // with no target, a rule would lift it for every call
		c.unfixable = true
	case op.Verb == operation.UnknownHost && j.hosts.Classify(op.Target) == urls.Unlisted:
		c.fix.change(Change{Add: op.Target, List: words(j.policy.Network.Allow), Rule: liftOf(op)}, "network", "allow")
	default:
		c.fix.lift(op)
	}
}

func (j *Judge) judgeTarget(c *judging, op operation.Operation) {
	switch op.Verb {
	case operation.FileRead, operation.FileWrite, operation.FileDelete:
		j.judgeFile(c, op)
	case operation.DatabaseRead, operation.DatabaseWrite:
		j.judgeTable(c, op.Target)
	case operation.NetworkOutbound:
		if j.classify(c, op.Target) == urls.Forbidden {
			c.object(Deny, urls.RuleForbidden, "%s is a private or special address that the policy doesn't list.", op.Target)
			c.fix.change(Change{Add: op.Target, List: words(j.policy.Network.Allow)}, "network", "allow")
		}
	}
}

// classify is what network.allow says of a host, once the developer's own network has been allowed for.
func (j *Judge) classify(c *judging, host string) urls.Class {
	class, connection := j.hosts.Classify(host), operation.Operation{Verb: operation.NetworkOutbound, Target: host}
	switch {
	case class == urls.Listed || !j.ordinary(c).LocalServers || urls.ZoneOf(host) == urls.Metadata:
		return class
	case urls.ZoneOf(host) != urls.Public && j.everyday(c, connection, func() bool { return j.isLocalServer(c, host) }):
		return urls.Listed
	}
	return urls.Unlisted
}

func (j *Judge) unlistedHosts(c *judging, ops []operation.Operation) (found []operation.Operation) {
	for _, op := range ops {
		if op.Verb == operation.NetworkOutbound && op.Target != "" && j.classify(c, op.Target) == urls.Unlisted {
			found = append(found, operation.Operation{Verb: operation.UnknownHost, Target: op.Target})
		}
	}
	return operation.Distinct(found)
}
