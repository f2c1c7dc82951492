package policy

import (
	"slices"
	"strings"
)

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
