//go:build !trilock_nosql

package sql

import (
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"

	"github.com/trilock-project/trilock/internal/operation"
)

type sqlite struct{ *analysis }

func analyzeSQLite(a *analysis, text string) (int, error) {
	statements, err := parser.Options{UpdateDeleteLimit: true}.ParseString(text)
	s := sqlite{a}
	a.visit = s.node
	for _, statement := range statements {
		a.prover.read(statement)
		a.verb, a.planOnly = read, false
		s.statement(statement)
	}
	return len(statements), err
}

func (s sqlite) statement(statement ast.Stmt) {
	switch n := statement.(type) {
	case *ast.SelectStmt, *ast.InsertStmt, *ast.UpdateStmt, *ast.DeleteStmt:
		s.walk(n)
	case *ast.ExplainStmt:
		s.planOnly = true // only for rows: a PRAGMA takes effect even when explained
		s.statement(n.Stmt)
	case *ast.PragmaStmt:
		s.pragma(n)
	case *ast.DropTableStmt:
		s.destroy(operation.Drop, tableName(sqliteName(n.Name)))
	case *ast.DropViewStmt:
		s.destroy(operation.Drop, tableName(sqliteName(n.Name)))
	case *ast.DropIndexStmt, *ast.DropTriggerStmt:
		s.destroy(operation.Drop, "")
	case *ast.AlterTableStmt:
		s.define(n)
		schema, name := sqliteName(n.Table)
		switch n.Action {
		case ast.AlterDropColumn, ast.AlterDropConstraint:
			s.add(operation.Drop, tableName(schema, name))
		case ast.AlterRenameTable:
			s.add(write, tableName(schema, n.NewName.Name))
		}
	case *ast.CreateIndexStmt:
		n.Name.Name = n.Table // the schema is the table's too
		s.define(n)
	case *ast.CreateTriggerStmt:
		n.Name = nil
		s.administer()
		s.define(n)
	case *ast.VacuumStmt:
		if n.Into != nil {
			s.administer()
		}
		s.define(n)
	case *ast.CreateTableStmt, *ast.CreateViewStmt, *ast.AnalyzeStmt, *ast.ReindexStmt,
		*ast.BeginStmt, *ast.CommitStmt, *ast.RollbackStmt, *ast.SavepointStmt, *ast.ReleaseStmt:
		s.define(n)
	default:
		s.administer()
		s.define(n)
	}
}

func (s sqlite) node(node any) bool {
	switch n := node.(type) {
	case *ast.Ident, *ast.QualifiedRef, *ast.Literal:
	case *ast.SelectStmt:
		s.under(n, &n.With)
	case *ast.InsertStmt:
		s.modify(n, &n.With, &n.Table, false, n.Returning)
	case *ast.UpdateStmt:
		s.modify(n, &n.With, &n.Table, shape(sqliteShape).everyRow(n.Where), n.Returning)
	case *ast.DeleteStmt:
		s.modify(n, &n.With, &n.Table, shape(sqliteShape).everyRow(n.Where), n.Returning)
	case *ast.TableRef:
		s.source(&n.Name, n.Args)
		return true
	case *ast.InExpr:
		s.source(&n.Table, n.Args)
		return true
	case *ast.QualifiedName:
		s.mention(sqliteName(n))
	case *ast.ForeignKeyClause:
		s.add(read, tableName("", n.Table.Name))
	case *ast.FuncCall:
		if name := lowerASCII(n.Name.Name); !sqliteFunctions(name) {
			s.callUnknown("", name)
		}
		return true
	default:
		return true
	}
	return false
}

func (s sqlite) under(statement any, with **ast.With) {
	var members []cte
	if *with != nil {
		for _, member := range (*with).CTEs {
			members = append(members, cte{lowerASCII(member.Name.Name), member.Select})
		}
		*with = nil
	}
	s.query(statement, members, all)
}

func (s sqlite) modify(statement any, with **ast.With, table **ast.QualifiedName, everyRow bool, returning []*ast.ResultColumn) {
	schema, name := sqliteName(*table)
	s.change(tableName(schema, name), everyRow, len(returning) > 0)
	if sqliteHostTables(name) || name == "sqlite_master" || name == "sqlite_schema" {
		s.administer()
	}
	*table = nil
	s.under(statement, with)
}

// source records a name after FROM or IN. SQLite's table-valued functions are tables, and
// can take their arguments from the WHERE clause instead.
func (s sqlite) source(table **ast.QualifiedName, args []ast.Expr) {
	if *table == nil {
		return
	}
	schema, name := sqliteName(*table)
	*table = nil
	pragma, isPragma := strings.CutPrefix(name, "pragma_")
	switch {
	case schema == "" && s.ctes[name] > 0:
	case sqliteHostTables(name), isPragma && sqliteActions(pragma):
		s.callUnknown("", name)
	case len(args) > 0 && sqliteRowFunctions(name):
	case len(args) > 0 && isPragma && sqliteTableReports(pragma) && shape(sqliteShape).text(args[0], literal) != "":
		s.add(read, tableName(schema, shape(sqliteShape).text(args[0], literal)))
	default:
		s.add(read, tableName(schema, name))
	}
}

func (s sqlite) pragma(n *ast.PragmaStmt) {
	switch schema, name := sqliteName(n.Name); {
	case sqliteTableReports(name) && n.HasValue:
		s.add(read, tableName(schema, unquote(n.Value)))
	case sqliteTableReports(name), sqliteReports(name), sqliteSettings(name) && !n.HasValue:
	default:
		s.administer()
	}
}

func unquote(name string) string {
	if len(name) < 2 || !strings.Contains("'\"`[", name[:1]) {
		return name
	}
	if name[0] == '[' {
		return name[1 : len(name)-1]
	}
	return strings.ReplaceAll(name[1:len(name)-1], name[:1]+name[:1], name[:1])
}

func sqliteName(n *ast.QualifiedName) (schema, name string) {
	if n.Schema != nil {
		schema = n.Schema.Name
	}
	return schema, lowerASCII(n.Name.Name)
}

func sqliteShape(node any) (form, []any, string) {
	switch n := node.(type) {
	case *ast.BinaryExpr:
		switch n.Op {
		case ast.OpAnd:
			return and, []any{n.X, n.Y}, ""
		case ast.OpOr:
			return or, []any{n.X, n.Y}, ""
		}
		return comparison, []any{n.X, n.Y}, ""
	case *ast.IsExpr:
		return comparison, []any{n.X, n.Y}, ""
	case *ast.UnaryExpr:
		if n.Op == ast.OpNot {
			return not, []any{n.X}, ""
		}
	case *ast.ParenExpr:
		return grouped, []any{n.X}, ""
	case *ast.LikeExpr:
		return like, []any{n.X, n.Y}, ""
	// The tree spells the names of functions, collations and tables as it does columns.
	case *ast.FuncCall:
		return other, []any{n.Args}, ""
	case *ast.CollateExpr:
		return grouped, []any{n.X}, ""
	case *ast.QualifiedName:
		return literal, nil, ""
	case *ast.Ident:
		if n.Quote == ast.QuoteNone && (strings.EqualFold(n.Name, "true") || strings.EqualFold(n.Name, "false")) {
			return literal, nil, n.Name
		}
		return column, nil, n.Name
	case *ast.QualifiedRef:
		return column, nil, n.Parts[len(n.Parts)-2].Name + "." + n.Parts[len(n.Parts)-1].Name
	case *ast.Literal:
		return literal, nil, n.Value
	}
	return other, nil, ""
}
