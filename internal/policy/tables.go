package policy

import (
	"slices"
	"strings"

	"github.com/tidwall/match"
)

// Tables says which tables SQL may touch. Names ignore letter case and may hold * and ?.
type Tables struct {
	Allow []string `yaml:"allow" doc:"If set, the only tables that may be touched, as table or schema.table."`
	Deny  []string `yaml:"deny" doc:"Never touched. A name without a schema holds in every schema."`
}

func (j *Judge) judgeTable(c *judging, table string) {
	tables := j.policy.Tables
	for _, entry := range tables.Deny {
		if mayName(strings.ToLower(entry), table) {
			c.object(Deny, RuleTables, "The policy denies the table %s.", table)
			c.fix.change(Change{Remove: entry, List: tables.Deny}, "tables", "deny")
		}
	}
	allows := func(entry string) bool {
		return match.Match(inDefaultSchema(table), inDefaultSchema(strings.ToLower(entry)))
	}
	if tables.Allow != nil && !slices.ContainsFunc(tables.Allow, allows) {
		c.object(Deny, RuleTables, "The table %s is not among those that the policy allows.", table)
		c.fix.change(Change{Add: table, List: tables.Allow}, "tables", "allow")
	}
}

// mayName compares only the parts that both names give, since a search path could supply the rest.
func mayName(entry, table string) bool {
	want, have := strings.Split(entry, "."), strings.Split(table, ".")
	if len(have) < len(want) && want[len(want)-1] == "*" && inDefaultSchema(entry) != "*" {
		return false // hr.* would otherwise deny every table that is named without a schema
	}
	for i := 1; i <= min(len(want), len(have)); i++ {
		if !match.Match(have[len(have)-i], want[len(want)-i]) {
			return false
		}
	}
	return true
}

func inDefaultSchema(table string) string {
	return strings.TrimPrefix(strings.TrimPrefix(table, "public."), "main.")
}
