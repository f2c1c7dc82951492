package policy

import (
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/match"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/analyze/sql"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// TableParts says which rows and columns of tables SQL may use.
type TableParts struct {
	Rows map[TableName]Owners `yaml:"rows" doc:"For each table, the columns that say whose a row is, as in {orders: {user_id: user.id}}."`
	Hide []Column             `yaml:"hide" doc:"Columns that no query may use, as table.column."`
}

// PartsFor returns what holds for a role.
func (p *Policy) PartsFor(role string) TableParts {
	parts := p.Roles[role].Tables
	if parts.Rows == nil {
		parts.Rows = p.Tables.Rows
	}
	if parts.Hide == nil {
		parts.Hide = p.Tables.Hide
	}
	return parts
}

// A TableName is a table or schema.table, and may hold * and ?.
type TableName string

// Validate reports a name that no table could have.
func (n TableName) Validate() error {
	if parts := strings.Split(string(n), "."); len(parts) > 2 || !allPlainNames(parts) {
		return fmt.Errorf("%q is not a table; write orders or shop.orders, without SQL's quotes", string(n))
	}
	return nil
}

func allPlainNames(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return name == "" || name != strings.TrimSpace(name) || strings.ContainsAny(name, "\"'`[]:")
	})
}

// Owners gives, for each column, the attribute of the user that it must equal.
type Owners map[string]Attribute

// Validate reports a table with no column, which would protect nothing.
func (o Owners) Validate() error {
	for column := range o {
		if !allPlainNames([]string{column}) || strings.ContainsAny(column, ".*?") {
			return fmt.Errorf("%q is not a column; write its name alone, as in {user_id: user.id}", column)
		}
	}
	if len(o) == 0 {
		return fmt.Errorf("name the column that says whose a row is, as in {user_id: %s}", userID)
	}
	return nil
}

// An Attribute is user.id, or another of the user's, such as user.tenant.
type Attribute string

const userID Attribute = "user.id"

// Validate reports what is no attribute.
func (a Attribute) Validate() error {
	if name, ok := strings.CutPrefix(string(a), "user."); !ok || name == "" || strings.ContainsAny(name, " .*?[]()'\"") {
		return fmt.Errorf("%q is not an attribute of the user; write user.id or user.NAME", string(a))
	}
	return nil
}

// Name is what follows "user.".
func (a Attribute) Name() string { return strings.TrimPrefix(string(a), "user.") }

// of returns the attribute as text, or else why there is none.
func (a Attribute) of(user *operation.User) (value, missing string) {
	if user == nil || user.ID == "" {
		return "", "the application has named no user"
	}
	if a == userID {
		return user.ID, ""
	}
	fields, _ := user.MarshalJSON() // without them, the attribute is missing
	switch found := gjson.GetBytes(fields, gjson.Escape(a.Name())); {
	case found.Type == gjson.Number:
		return found.Raw, ""
	case found.Str != "":
		return found.Str, ""
	}
	return "", "the user has no attribute " + a.Name() + " that is a text or a number"
}

// A Column is table.column or schema.table.column. The table may hold * and ?.
type Column string

// Validate reports a column without its table.
func (c Column) Validate() error {
	table, column := c.Split()
	if table.Validate() != nil || !allPlainNames([]string{column}) || strings.ContainsAny(column, "*?") {
		return fmt.Errorf("%q is not one column of a table; write users.password_hash, or *.password_hash for every table", string(c))
	}
	return nil
}

// Split returns the table and the column's own name.
func (c Column) Split() (TableName, string) {
	table, column := splitTable(string(c))
	return TableName(table), column
}

// covers takes a table in lower case.
func (n TableName) covers(table string) bool {
	// Most entries are plain names, which needn't be split and matched.
	if !match.IsPattern(string(n)) && strings.IndexByte(string(n), '.') < 0 {
		_, name := splitTable(table)
		return name == strings.ToLower(string(n))
	}
	return mayName(strings.ToLower(string(n)), table)
}

// Any reports whether some rows or columns are protected.
func (t TableParts) Any() bool { return len(t.Rows)+len(t.Hide) > 0 }

// Of returns the owners of every entry that covers a table.
func (t TableParts) Of(table TableName) iter.Seq2[string, Attribute] {
	return func(yield func(string, Attribute) bool) {
		table := strings.ToLower(string(table))
		for name, owners := range t.Rows {
			if !name.covers(table) {
				continue
			}
			for column, attribute := range owners {
				if !yield(column, attribute) {
					return
				}
			}
		}
	}
}

func (t TableParts) protection(table string, user *operation.User) (p sql.Protection) {
	for column, attribute := range t.Of(TableName(table)) {
		value, missing := attribute.of(user)
		p.Owners = append(p.Owners, sql.Owner{Column: column, Value: value, Missing: missing})
	}
	slices.SortFunc(p.Owners, func(a, b sql.Owner) int { return strings.Compare(a.Column, b.Column) })
	for _, entry := range t.Hide {
		if name, column := entry.Split(); name.covers(table) {
			p.Hidden = append(p.Hidden, strings.ToLower(column))
		}
	}
	return p
}

// prepareRows has the call's SQL checked as it is analysed.
func (j *Judge) prepareRows(c *judging) {
	tables, user := j.policy.PartsFor(c.Role), c.User
	if !tables.Any() {
		return
	}
	c.rows = &sql.Check{Protection: func(table string) sql.Protection { return tables.protection(table, user) }}
	statements := 0
	for i, value := range c.values {
		if value.Kind.IsSQL() {
			c.values[i].Check = c.rows
			statements++
		}
	}
	if c.rows.Parameters = c.parameters(); statements > 1 {
		c.rows.Parameters.JSON = "" // nothing says which statement they belong to
	}
}

// Names of the argument that holds a query's parameters, and parts of names that may.
const (
	parameterNames = "params parameters args arguments values bindings binds bind vars variables replacements " +
		"queryparams queryparameters sqlparams sqlparameters bindparams bindvalues"
	parameterHints = "param arg bind value var"
)

// parameters returns what the tool binds to placeholders. Unless the policy names that argument, it must
// be the only one that could be it, or a model could show one list to the guard and another to the tool.
func (c *judging) parameters() (found sql.Parameters) {
	var fields []string
	for field, kind := range c.Applied.Arguments {
		if kind == analyze.Parameters {
			fields = append(fields, strings.TrimSuffix(string(field), "?"))
		}
	}
	known := len(fields) == 1
	if len(fields) == 0 {
		fields = slices.DeleteFunc(slices.Collect(maps.Keys(c.Arguments)), func(key string) bool { return !c.mayHoldParameters(key) })
		if len(fields) == 1 {
			_, name := leaf{field: fields[0]}.split()
			known = wordlist.Has(parameterNames, name) && !strings.ContainsAny(fields[0], ".[]")
		}
	}
	if !known {
		return sql.Parameters{Given: len(fields) > 0}
	}
	if value := gjson.GetBytes(c.JSON, fields[0]); !isEmpty(value.Value()) {
		return sql.Parameters{JSON: value.Raw, Given: true}
	}
	for leaf := range leaves(c.Arguments) { // a tool may take them in another letter case
		found.Given = found.Given || leaf.value != nil && strings.HasPrefix(strings.ToUpper(leaf.field), strings.ToUpper(fields[0]))
	}
	return found
}

func isEmpty(value any) bool {
	list, isList := value.([]any)
	object, isObject := value.(analyze.Arguments)
	return value == nil || isList && len(list) == 0 || isObject && len(object) == 0
}

func (c *judging) mayHoldParameters(key string) bool {
	if isEmpty(c.Arguments[key]) || c.Applied.declares(leaf{field: key}) || c.Applied.declares(leaf{field: key + "[]"}) {
		return false
	}
	switch c.Arguments[key].(type) {
	case []any, analyze.Arguments:
		return true
	}
	name := strings.ToLower(key)
	return slices.ContainsFunc(strings.Fields(parameterHints), func(hint string) bool { return strings.Contains(name, hint) })
}

// databaseClients can run or dump what the command line doesn't show, and split a script by rules of their own.
const databaseClients = "psql pgcli pg_dump pg_dumpall pg_restore pg_basebackup mysql mariadb mycli mysqldump mariadb-dump " +
	"mysqlpump mysqlimport mysqlsh sqlite3 sqlite litecli duckdb"

// judgeRows denies what the check has objected to, and all SQL that it couldn't see in full.
func (j *Judge) judgeRows(c *judging) {
	if c.rows == nil {
		return
	}
	deny := func(rule, reason string) {
		c.object(Deny, rule, "%s", reason)
		c.unfixable = true
	}
	tables := j.policy.PartsFor(c.Role)
	for _, objection := range c.rows.Objections {
		if doubt := c.unknownOfRows(tables); doubt != "" && objection.Rule == sql.RuleRows {
			c.doubt(doubt)
		} else {
			deny(objection.Rule, objection.Reason)
		}
	}
	rule := sql.RuleRows
	if len(tables.Rows) == 0 {
		rule = sql.RuleHide
	}
	for _, op := range c.Operations {
		namesTable := op.Target != "" && (op.Verb == operation.DatabaseRead || op.Verb == operation.DatabaseWrite)
		switch {
		case op.Verb == operation.ShellExecute && wordlist.Has(databaseClients, path.Base(op.Target)),
			namesTable && !op.Checked && c.Recorded == nil && c.rows.Protection(op.Target).Any():
			deny(rule, "A database's command-line client can't be kept to the allowed rows and columns. Use a tool that takes SQL.")
		case op.Verb == operation.DatabaseUnparsed:
			deny(rule, "The SQL can't be parsed, so it can't be shown to keep to the allowed rows and columns.")
		case op.Verb == operation.DatabaseHost && op.Target != "" && !j.lifted(c, op):
			c.object(Deny, rule, "The function %s can't be shown to keep to the allowed rows and columns.", op.Target)
			c.fix.lift(op)
		case op.Target == "" && op.Checked && (op.Verb == operation.DatabaseHost || op.Verb == operation.Drop):
			deny(rule, "This kind of statement can't be shown to keep to the allowed rows and columns. Use SELECT, INSERT, UPDATE or DELETE.")
		}
	}
	c.OwnRows = len(c.rows.Objections) == 0 && tables.keepToUser(c.Operations)
}

// keepToUser reports operations that use some of the user's own rows, and no other data.
func (t TableParts) keepToUser(ops []operation.Operation) (found bool) {
	for _, op := range ops {
		switch {
		case op.Verb != operation.DatabaseRead && op.Verb != operation.DatabaseWrite:
			return false
		case op.Target == "":
		case !op.Checked || !t.hasUserID(op.Target):
			return false
		default:
			found = true
		}
	}
	return found
}

// hasUserID reports a table that is kept to the rows with the user's id. A tenant's rows are other people's too.
func (t TableParts) hasUserID(table string) bool {
	for _, attribute := range t.Of(TableName(table)) {
		if attribute == userID {
			return true
		}
	}
	return false
}
