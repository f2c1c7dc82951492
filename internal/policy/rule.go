package policy

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/match"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// A Rule applies to a call that meets all of its conditions.
type Rule struct {
	Name      string  `yaml:"name" doc:"Names the rule in verdicts and in the audit log."`
	Tool      string  `yaml:"tool" doc:"Only calls of this tool. May hold * and ?."`
	Agent     string  `yaml:"agent" doc:"Only calls of this agent. May hold * and ?."`
	Role      string  `yaml:"role" doc:"Only calls under this role."`
	Project   Path    `yaml:"project" doc:"Only where the workspace is this folder, lies in it or is a worktree of it. An absolute path or a glob; ~ is the home folder."`
	Operation Verb    `yaml:"operation" doc:"Only calls with this operation. An allow rule must name a built-in protection, file:read, file:write, api:delete or database:write."`
	Target    string  `yaml:"target" doc:"Only where the operation has this target. A path or glob for files; else text that may hold * and ?."`
	When      string  `yaml:"when" doc:"An expression over args, user, tool, agent and role, such as len(args.to) > 20."`
	Then      Verdict `yaml:"then" doc:"deny or ask about the call; or allow, which lifts one protection for one target."`
	Reason    string  `yaml:"reason" doc:"What the model and the person are told."`
	Mode      Mode    `yaml:"mode" doc:"observe only records what the rule would do. enforce keeps it in force under a policy that observes."`
	// Approvers is set only on a rule that asks.
	Approvers approval.Group `yaml:"approvers" doc:"With ask: the group whose members alone may answer."`

	condition *condition
	file      string
	line      int
}

// Validate checks all but the rule's condition; see [Policy.CompileConditions].
func (r *Rule) Validate() (err error) {
	_, liftable := operation.DangerOf(operation.Verb(r.Operation))
	liftable = liftable || wordlist.Has("file:read file:write api:delete database:write", string(r.Operation))
	switch {
	case r.Name == "":
		return errors.New("a rule needs a name")
	case r.Then == "":
		return fmt.Errorf("rule %s needs `then`: deny, ask or allow", r.Name)
	case r.Then == Allow && (!liftable || r.Target == ""):
		return fmt.Errorf("rule %s: an allow rule needs a target and an operation that is a built-in protection, such as %s", r.Name, operation.ForcePush)
	case r.Then == Allow && operation.Verb(r.Operation) == operation.MentionGuard:
		return fmt.Errorf("rule %s: the guard's own protection can't be lifted", r.Name)
	case r.Project != "" && !filepath.IsAbs(string(r.Project)) && r.Project[0] != '~':
		return fmt.Errorf("rule %s: project must be an absolute path, or begin with ~", r.Name)
	case r.Then == Allow && r.Mode != "":
		return fmt.Errorf("rule %s: only a rule that asks or denies has a mode", r.Name)
	case r.Approvers != "" && r.Then != Ask:
		return fmt.Errorf("rule %s: approvers need `then: ask`", r.Name)
	case r.Target != "" && r.Operation == "":
		return fmt.Errorf("rule %s: a target needs an operation", r.Name)
	case r.targetsFiles():
		err = Path(r.Target).Validate()
	}
	if r.When != "" {
		r.condition = &condition{source: r.When}
	}
	if err != nil {
		return fmt.Errorf("rule %s: %w", r.Name, firstLine(err))
	}
	return nil
}

func (r *Rule) targetsFiles() bool {
	return r.Target != "" && hasPathTarget(operation.Verb(r.Operation))
}

func hasPathTarget(verb operation.Verb) bool {
	return verb == operation.RecursiveDelete || verb.In("file")
}

// A boundRule is a rule whose target is resolved in a workspace.
type boundRule struct {
	*Rule
	path pathPatterns
	// elsewhere says that the rule is for another project.
	elsewhere bool
}

func (r *Rule) bind(place Place) (bound boundRule, err error) {
	bound.Rule = r
	folders := append([]string{place.Workspace}, place.Worktrees...)
	if r.Project != "" {
		project, err := r.Project.bind(place.atWorkspace(), false)
		bound.elsewhere = !slices.ContainsFunc(folders, project.matches)
		if err != nil || bound.elsewhere {
			return bound, err
		}
	}
	for i := 0; i < len(folders) && r.targetsFiles(); i++ {
		patterns, err := Path(r.Target).bindAll(paths.Resolver{Dir: folders[i], Home: place.Resolver.Home}, r.Then != Allow)
		if err != nil {
			return bound, err
		}
		bound.path = append(bound.path, patterns...)
	}
	return bound, nil
}

func (r *boundRule) concerns(c *judging) bool {
	// A sandbox's connection has no tool or arguments.
	if r.elsewhere || c.Tool == "" && (r.Operation == "" || r.When != "") {
		return false
	}
	return (r.Tool == "" || r.Tool == c.Tool || match.Match(c.Tool, r.Tool)) &&
		(r.Agent == "" || match.Match(c.Agent, r.Agent)) && (r.Role == "" || r.Role == c.Role)
}

func (r *boundRule) covers(op operation.Operation) bool {
	verb := operation.Verb(r.Operation)
	// A rule that tightens also covers the refinements of its verb; one that lifts is exact.
	if danger, _ := operation.DangerOf(op.Verb); op.Verb != verb && (r.Then == Allow || danger.Needs != verb) {
		return false
	}
	switch {
	case r.Target == "", r.Target == "*":
		return true
	case r.targetsFiles() && strings.HasPrefix(r.Target, textTarget):
		return r.Target == textTarget+escapeGlob(op.Target)
	case r.targetsFiles() && r.Then != Allow && (op.Verb == operation.FileDelete || op.Verb == operation.RecursiveDelete):
		return r.path.takenWith(op.Target)
	case r.targetsFiles():
		return r.path.match(op.Target)
	case r.Then == Allow:
		return match.Match(op.Target, r.Target)
	}
	return match.Match(strings.ToLower(op.Target), strings.ToLower(r.Target))
}

func (r *boundRule) holds(c *judging) (bool, error) {
	if r.condition == nil {
		return true, nil
	}
	if doubt := c.unknownTo(r.When); doubt != "" {
		return c.Recorded.Suppose(doubt) == (r.Then == Allow), nil
	}
	facts, err := c.knownFacts()
	if err != nil {
		return false, err
	}
	program, err := r.condition.compiled()
	if err != nil {
		return false, err
	}
	return evaluate(program, facts)
}

// applyRules raises an objection for each deny or ask rule that the call meets.
func (j *Judge) applyRules(c *judging) {
	for _, i := range j.index.candidates(c) {
		rule := &j.rules[i]
		if rule.Then == Allow || !rule.concerns(c) || rule.Operation != "" && !slices.ContainsFunc(c.Operations, rule.covers) {
			continue
		}
		if rule.Mode == Observe && !c.enforcesAll {
			continue
		}
		holds, err := rule.holds(c)
		if err != nil {
			c.object(Deny, rule.Name, "The condition of rule %s failed: %v.", rule.Name, err)
			c.fix.note("Mend rule %s on %s; args?.name ?? default reads an optional argument.", rule.Name, j.placeOf(rule.Rule))
		} else if holds {
			c.object(rule.Then, rule.Name, "%s", cmp.Or(rule.Reason, strings.TrimSuffix("The call meets rule "+rule.Name+": "+rule.When, ": ")+"."))
			c.fix.note("Remove or narrow rule %s on %s.", rule.Name, j.placeOf(rule.Rule))
			c.exactOnly, c.Approvers = true, c.Approvers.With(rule.Approvers)
		}
	}
}

// placeOf says where a rule is written.
func (j *Judge) placeOf(rule *Rule) string {
	if rule.file == j.policy.file {
		return fmt.Sprintf("line %d", rule.line)
	}
	return fmt.Sprintf("line %d of %s", rule.line, rule.file)
}

// lifted reports whether an allow rule takes the danger off op.
func (j *Judge) lifted(c *judging, op operation.Operation) bool {
	for _, i := range j.index.candidates(c) {
		if rule := &j.rules[i]; rule.Then == Allow && rule.concerns(c) && rule.covers(op) {
			if holds, _ := rule.holds(c); holds { // a condition that fails lifts nothing
				return true
			}
		}
	}
	return false
}

// A ruleIndex keeps a call from paying for the rules of other agents and tools. It lists each rule's
// position once: under its agent, else under its tool, else under neither.
type ruleIndex map[ruleKey][]int

type ruleKey struct{ agent, tool string }

func indexRules(rules []Rule) ruleIndex {
	index := ruleIndex{}
	literal := func(name string) bool { return name != "" && !strings.ContainsAny(name, `*?\`) }
	for i, rule := range rules {
		var key ruleKey
		if literal(rule.Agent) {
			key.agent = rule.Agent
		} else if literal(rule.Tool) {
			key.tool = rule.Tool
		}
		index[key] = append(index[key], i)
	}
	return index
}

// candidates returns the positions of the rules that may concern a call, in the policy's order.
func (x ruleIndex) candidates(c *judging) []int {
	positions := slices.Concat(x[ruleKey{agent: c.Agent}], x[ruleKey{tool: c.Tool}], x[ruleKey{}])
	slices.Sort(positions)
	return slices.Compact(positions)
}
