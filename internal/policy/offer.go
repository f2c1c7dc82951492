package policy

import (
	"slices"
	"strings"

	"github.com/tidwall/match"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/operation"
)

// RuleRoleTools denies a tool that isn't among its role's.
const RuleRoleTools = "role-tools"

func (c *judging) judgeRoleTools() {
	names := func(pattern string) bool { return pattern == c.Tool || match.Match(c.Tool, pattern) }
	if c.role.Tools != nil && !slices.ContainsFunc(c.role.Tools, names) {
		c.object(Deny, RuleRoleTools, "The role %s doesn't have the tool %s.", c.Role, c.Tool)
		c.fix.change(Change{Add: c.Tool, List: c.role.Tools}, "roles", c.Role, "tools")
	}
}

// Offers reports whether a caller should be shown a tool: it shouldn't if every call would be denied,
// whatever its arguments.
func (j *Judge) Offers(request Request) bool {
	c := j.begin(request)
	c.held = j.policy.heldRules()
	var listed bool
	c.Applied, listed = j.policy.Tool(c.Tool, c.Declared)
	for _, verb := range c.Applied.certainVerbs() {
		c.Operations = append(c.Operations, operation.Operation{Verb: verb})
	}
	j.judgeOperations(&c)
	j.judgeLevels(&c, listed)
	if c.Verdict == Deny || slices.ContainsFunc(j.rules, func(rule boundRule) bool { return rule.deniesEvery(&c) }) {
		return false
	}
	team := j.policy.teamOf(c.Agent)
	return team < 0 || j.teams[team].Offers(request)
}

// certainVerbs returns what each call of the tool does.
func (t Tool) certainVerbs() (verbs []operation.Verb) {
	for _, verb := range t.Does {
		verbs = append(verbs, operation.Verb(verb))
	}
	for field, kind := range t.Arguments {
		if field.Optional() || strings.Contains(string(field), "[]") {
			continue
		}
		switch kind {
		case analyze.FileWrite, analyze.FileDelete:
			verbs = append(verbs, operation.Verb(kind))
		case analyze.Shell:
			verbs = append(verbs, operation.ShellExecute)
		}
	}
	return verbs
}

func (r *boundRule) deniesEvery(c *judging) bool {
	readsArguments := strings.Contains(r.When, "args") || r.Target != ""
	observes := r.Mode == Observe || c.held != nil && r.Mode != Enforce
	if r.Then != Deny || observes || readsArguments || !r.concerns(c) {
		return false
	}
	if r.Operation != "" && !slices.ContainsFunc(c.Operations, r.covers) {
		return false
	}
	holds, err := r.holds(c)
	return holds || err != nil
}
