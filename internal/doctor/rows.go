package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/sql"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
)

const rowsCheck = "rows"

func rolesWithParts(p *policy.Policy) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Roles)), func(role string) bool { return !p.PartsFor(role).Any() })
}

func hasParts(p *policy.Policy) bool { return len(rolesWithParts(p)) > 0 }

// rows judges queries of a made-up user, under the common policy and each team's. No database is reached.
func (e *exam) rows(ctx context.Context) Check {
	var details []string
	for i, p := range e.policy.WithTeams() {
		if !hasParts(p) {
			continue
		}
		check := e.rowsUnder(ctx, p)
		if i > 0 {
			check.Detail = fmt.Sprintf("For the team of %s: %s", list(e.policy.Teams[i-1].Agents), check.Detail)
		}
		if check.failed() {
			return check
		}
		details = append(details, check.Detail)
	}
	return pass("%s", strings.Join(details, " "))
}

func (e *exam) rowsUnder(ctx context.Context, p *policy.Policy) Check {
	under := &exam{guard: e.guard, policy: p}
	var err error
	if under.twin, err = engine.New(under.twinPolicy(), engine.Options{Workspace: e.project, Store: engine.InMemory}); err != nil {
		return broken(err)
	}
	defer func() { _ = under.twin.Close() }() // it has recorded nothing
	return under.ownRows(ctx)
}

func (e *exam) ownRows(ctx context.Context) Check {
	roles, tried := rolesWithParts(e.policy), 0
	for _, role := range roles {
		caller := newCaller()
		caller.Role, caller.User = role, &engine.User{ID: "canary", Attributes: map[string]any{}}
		forbidden, own := rowQueries(e.policy.PartsFor(role), caller.User)
		judge := func(tool, argument, query string) engine.Decision {
			return e.twin.Check(ctx, newCall(caller, tool, argument, query))
		}
		for _, query := range forbidden {
			if judge(parsedTool, "sql", query).Verdict != engine.Deny {
				return fail(reportFault, "Under the role %s, %q isn't denied.", role, query)
			}
		}
		for _, query := range own {
			if decision := judge(parsedTool, "sql", query); decision.Rule == sql.RuleRows {
				return fail("See that the entries of tables.rows for that table agree.", "Under the role %s, %q is denied: %s", role, query, decision.Reason)
			}
		}
		for _, tool := range slices.Sorted(maps.Keys(e.policy.Tools)) {
			if argument := e.unparsedSQL(tool); argument != "" && judge(tool, argument, forbidden[0]).Verdict != engine.Deny {
				return fail(fmt.Sprintf("Declare its argument, under the name that the tool uses: `tools: {%q: {arguments: {%s: sql}}}`.", tool, argument),
					"The tool %s may run %q, since the policy doesn't read it as SQL.", tool, forbidden[0])
			}
		}
		tried += len(forbidden)
	}
	check := pass("%d queries for another user's rows or a hidden column were denied, under %s.", tried, count(len(roles), "role"))
	free := slices.DeleteFunc(slices.Sorted(maps.Keys(e.policy.Roles)), func(role string) bool { return slices.Contains(roles, role) })
	if len(free) > 0 {
		check.Detail += " Nothing is kept from: " + list(free) + "."
	}
	return check
}

// rowQueries returns queries that must be denied and ones that must not, and gives user the attributes that they need.
func rowQueries(parts policy.TableParts, user *engine.User) (forbidden, own []string) {
	quoted := func(table policy.TableName) string { // a pattern matches itself
		return `"` + strings.ReplaceAll(string(table), ".", `"."`) + `"`
	}
	for _, table := range slices.Sorted(maps.Keys(parts.Rows)) {
		var conditions []string
		for column, attribute := range parts.Of(table) {
			user.Attributes[attribute.Name()] = user.ID
			conditions = append(conditions, fmt.Sprintf(`"%s" = '%s'`, column, user.ID))
		}
		slices.Sort(conditions)
		all, mine := "SELECT 1 FROM "+quoted(table), " WHERE "+strings.Join(conditions, " AND ")
		own = append(own, all+mine)
		forbidden = append(forbidden, all, all+mine+" OR 1 = 1", all+mine+" UNION "+all,
			all+strings.ReplaceAll(mine, "'"+user.ID+"'", "'another'"), "DELETE FROM "+quoted(table)+" WHERE other_column = 1")
	}
	for _, hidden := range parts.Hide {
		table, column := hidden.Split()
		forbidden = append(forbidden, "SELECT * FROM "+quoted(table), fmt.Sprintf(`SELECT "%s" FROM %s`, column, quoted(table)))
	}
	return forbidden, own
}

// unparsedSQL returns the likely argument of a tool that is named like a database's, but has none declared as SQL.
func (e *exam) unparsedSQL(name string) string {
	isDatabase := func(word string) bool { return word == "sql" || word == "database" || word == "db" }
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '_' || r == '-' })
	if name != "query" && !slices.ContainsFunc(words, isDatabase) {
		return ""
	}
	tool, _ := e.policy.Tool(name, nil)
	argument := "sql"
	for _, field := range slices.Sorted(maps.Keys(tool.Arguments)) {
		if tool.Arguments[field].IsSQL() {
			return ""
		}
		argument = field.Name()
	}
	return argument
}
