package policy

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/match"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// Tables says which tables SQL may touch. Names ignore letter case and may hold * and ?.
type Tables struct {
	Allow []string `yaml:"allow" doc:"If set, the only tables that may be touched, as table or schema.table."`
	Deny  []string `yaml:"deny" doc:"Never touched. A name without a schema holds in every schema."`

	TableParts `yaml:",inline"`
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
	_, name := splitTable(table)
	switch {
	case slices.ContainsFunc(tables.Allow, allows):
	case tables.Allow != nil:
		c.object(Deny, RuleTables, "The table %s is not among those that the policy allows.", table)
		c.fix.change(Change{Add: table, List: tables.Allow}, "tables", "allow")
	case (len(tables.Deny) > 0 || c.rows != nil) && wordlist.Has(sampleCatalogs, name), c.rows != nil && holdsQueries(name):
		c.object(Deny, RuleTables, "%s shows values from every table, and the policy protects some.", table)
		c.unfixable = true
	}
}

// sampleCatalogs hold samples of other tables' values, for the query planner.
const sampleCatalogs = "pg_stats pg_stats_ext pg_stats_ext_exprs pg_statistic pg_statistic_ext_data " +
	"column_statistics column_stats sqlite_stat3 sqlite_stat4"

// holdsQueries reports a catalog with the text of other sessions' statements, and so with their values.
func holdsQueries(table string) bool {
	const catalogs = "pg_stat_activity pg_stat_statements pg_prepared_statements pg_cursors processlist innodb_trx general_log slow_log"
	return wordlist.Has(catalogs, table) || strings.HasPrefix(table, "events_statements_")
}

// judgeSQLText holds the lists against SQL whose tables aren't all known, so that being harder to
// read never gets it further. Any word of it, in a string or a comment too, may be a table.
func (j *Judge) judgeSQLText(c *judging, op operation.Operation) {
	tables := j.policy.Tables
	if tables.Allow != nil && op.Verb == operation.DatabaseUnparsed {
		c.object(Deny, RuleTables, "The SQL can't be parsed, so it can't be shown to keep to the allowed tables.")
		c.unfixable = true
	}
	for _, entry := range tables.Deny {
		if mentions(strings.ToLower(op.SQL), strings.ToLower(entry)) {
			c.object(Deny, RuleTables, "The SQL can't be read in full, and may name the denied table %s.", entry)
			c.fix.change(Change{Remove: entry, List: tables.Deny}, "tables", "deny")
		}
	}
}

func mentions(text, entry string) bool {
	schema, name := splitTable(entry)
	if name == "*" && inDefaultSchema(entry) != "*" {
		name = schema
	}
	notInName := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }
	for word := range strings.FieldsFuncSeq(text, notInName) {
		// A version number may touch the name, as in /*!50000payroll*/.
		if match.Match(word, name) || match.Match(strings.TrimLeft(word, "0123456789"), name) {
			return true
		}
	}
	escaped := strings.Contains(text, `u&"`) // PostgreSQL can spell any name so
	return escaped || strings.ContainsFunc(name, notInName) && strings.Contains(text, name)
}

func splitTable(table string) (schema, name string) {
	dot := strings.LastIndexByte(table, '.')
	return table[:max(dot, 0)], table[dot+1:]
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
