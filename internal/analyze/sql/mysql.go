//go:build !trilock_nosql

package sql

import (
	"github.com/sqlc-dev/marino/ast"
	"github.com/sqlc-dev/marino/opcode"
	"github.com/sqlc-dev/marino/parser"

	"github.com/trilock-project/trilock/internal/operation"
)

type mysql struct{ *analysis }

func analyzeMySQL(a *analysis, text string) (int, error) {
	statements, _, err := parser.New().ParseSQL(text)
	m := mysql{a}
	a.visit = m.node
	for _, statement := range statements {
		a.prover.read(statement)
		a.verb, a.planOnly = read, false
		m.statement(statement)
	}
	return len(statements), err
}

func (m mysql) statement(statement ast.StmtNode) {
	switch n := statement.(type) {
	case *ast.SelectStmt, *ast.SetOprStmt, *ast.InsertStmt, *ast.UpdateStmt, *ast.DeleteStmt,
		*ast.HelpStmt, *ast.ChecksumTableStmt:
		m.walk(n)
	case *ast.ShowStmt:
		// The logs hold every table's rows, and an account's definition its password hash.
		if n.Tp == ast.ShowBinlogEvents || n.Tp == ast.ShowRelaylogEvents || n.Tp == ast.ShowCreateUser {
			m.administer()
		}
		if m.prover != nil && quotesQueries(n.Tp) {
			m.prover.object(RuleRows, "This statement can show the values in other queries and their errors.")
		}
		if n.Table != nil && n.DBName != "" {
			n.Table.Schema.O = n.DBName
		}
		n.Procedure = nil
		m.walk(n)
	case *ast.ExplainStmt:
		if n.IntoVar != "" {
			m.add(write, "")
		}
		m.planOnly = !n.Analyze && !n.Explore
		m.statement(n.Stmt)
	case *ast.GrantStmt:
		m.grant(n.Level)
	case *ast.RevokeStmt:
		m.grant(n.Level)
	case *ast.TruncateTableStmt:
		m.destroy(operation.Truncate, mysqlName(n.Table))
	case *ast.DropTableStmt:
		for _, table := range n.Tables {
			m.destroy(operation.Drop, mysqlName(table))
		}
	case *ast.DropIndexStmt:
		m.destroy(operation.Drop, mysqlName(n.Table))
	case *ast.DropDatabaseStmt, *ast.DropSequenceStmt, *ast.DropProcedureStmt, *ast.DropFunctionStmt,
		*ast.DropTriggerStmt, *ast.DropEventStmt, *ast.DropTablespaceStmt:
		m.destroy(operation.Drop, "")
	case *ast.AlterTableStmt:
		m.define(n)
		for _, spec := range n.Specs {
			m.alter(mysqlName(n.Table), spec.Tp)
		}
	case *ast.CreateTableStmt:
		if n.ReferTable != nil {
			m.add(read, mysqlName(n.ReferTable))
			n.ReferTable = nil
		}
		m.define(n)
	case *ast.CreateViewStmt, *ast.AlterViewStmt, *ast.CreateIndexStmt, *ast.CreateDatabaseStmt, *ast.RenameTableStmt,
		*ast.CreateSequenceStmt, *ast.AnalyzeTableStmt, *ast.OptimizeTableStmt, *ast.CheckTableStmt,
		*ast.LockTablesStmt, *ast.UnlockTablesStmt,
		*ast.BeginStmt, *ast.CommitStmt, *ast.RollbackStmt, *ast.SavepointStmt, *ast.ReleaseSavepointStmt:
		m.define(n)
	default:
		m.administer()
		m.verb = write
		m.walk(n)
	}
}

func (m mysql) grant(on *ast.GrantLevel) {
	m.administer()
	if on.TableName != "" {
		m.add(write, tableName(on.DBName, on.TableName))
	}
}

func (m mysql) alter(table string, command ast.AlterTableType) {
	switch command {
	case ast.AlterTableDropColumn, ast.AlterTableDropPartition, ast.AlterTableDropFirstPartition, ast.AlterTableDiscardTablespace,
		ast.AlterTableDiscardPartitionTablespace, ast.AlterTableDropIndex, ast.AlterTableDropPrimaryKey,
		ast.AlterTableDropForeignKey, ast.AlterTableDropCheck:
		m.add(operation.Drop, table)
	case ast.AlterTableTruncatePartition:
		m.add(operation.Truncate, table)
	}
}

func (m mysql) node(node any) bool {
	switch n := node.(type) {
	case *ast.ColumnNameExpr, ast.ValueExpr:
	case *ast.TableName:
		m.mention(n.Schema.O, n.Name.O)
		return n.AsOf != nil || n.TableSample != nil
	case *ast.SelectStmt:
		m.under(n, &n.With)
	case *ast.SetOprStmt:
		m.under(n, &n.With)
	case *ast.SetOprSelectList:
		m.under(n, &n.With)
	case *ast.SelectIntoOption:
		if n.Tp == ast.SelectIntoVars {
			m.add(write, "")
		} else {
			m.administer()
		}
	case *ast.SelectLockInfo:
		if n.LockType != ast.SelectLockNone {
			m.add(write, "")
		}
	case *ast.InsertStmt:
		m.modify(n.Table, nil, false)
		m.query(n, nil, earlier)
	case *ast.UpdateStmt:
		m.modify(n.TableRefs, updated(n), shape(mysqlShape).everyRow(n.Where))
		m.under(n, &n.With)
	case *ast.DeleteStmt:
		m.modify(n.TableRefs, deleted(n), shape(mysqlShape).everyRow(n.Where))
		n.Tables = nil
		m.under(n, &n.With)
	case *ast.FuncCallExpr:
		if name := lowerASCII(n.FnName.O); n.Schema.O != "" || !isMySQLFunction(name) || name == "last_insert_id" && len(n.Args) > 0 {
			m.callUnknown(n.Schema.O, name)
		}
		return true
	case *ast.VariableExpr:
		if n.IsSystem && n.Value != nil {
			m.administer()
		}
		return true
	case *ast.TableOption:
		if n.Tp == ast.TableOptionDataDirectory || n.Tp == ast.TableOptionIndexDirectory || n.Tp == ast.TableOptionConnection {
			m.administer()
		}
		return true
	default:
		return true
	}
	return false
}

// under takes a CTE for a table wherever a server might. Some servers tell names apart by case,
// and MySQL can forget a WITH clause at or after another one inside it.
func (m mysql) under(statement any, with **ast.WithClause) {
	var members []cte
	visible := earlier
	if clause := *with; clause != nil {
		nested := hasInnerWith(statement, clause)
		for _, member := range clause.CTEs {
			if nested {
				member.Name.O = "" // matches no table
			}
			members = append(members, cte{member.Name.O, member.Query})
			member.Query = nil // a bracketed query shares its clause with its parent
		}
		if clause.IsRecursive {
			visible = earlierAndSelf
		}
		*with = nil
	}
	m.query(statement, members, visible)
}

func hasInnerWith(statement any, clause *ast.WithClause) (found bool) {
	search(statement, func(node any) bool {
		inner, ok := node.(*ast.WithClause)
		found = found || ok && inner != clause
		return !found
	})
	return found
}

// modify records the joined tables that go by one of the names in changed, or all of them if that is nil.
func (m mysql) modify(tables *ast.TableRefsClause, changed map[string]bool, everyRow bool) {
	before := m.writes
	search(tables, func(node any) bool {
		switch n := node.(type) {
		case *ast.TableRefsClause, *ast.Join:
			return true
		case *ast.TableSource:
			table, ok := n.Source.(*ast.TableName)
			if !ok {
				_, ok = n.Source.(*ast.Join)
				return ok
			}
			if changed == nil || changed[n.AsName.L] || changed[table.Name.L] {
				m.change(mysqlName(table), everyRow, false)
				if table.Schema.L == "mysql" {
					m.administer()
				}
				m.walk(table.AsOf)
				m.walk(table.TableSample)
				n.Source = nil
			}
		}
		return false
	})
	if m.writes == before && !m.planOnly {
		m.add(operation.DatabaseUnparsed, "") // the target is a subquery or isn't there
	}
}

func updated(n *ast.UpdateStmt) map[string]bool {
	names := map[string]bool{}
	for _, assignment := range n.List {
		if assignment.Column.Table.L == "" {
			return nil
		}
		names[assignment.Column.Table.L] = true
	}
	return names
}

func deleted(n *ast.DeleteStmt) map[string]bool {
	if n.Tables == nil {
		return nil
	}
	names := map[string]bool{}
	for _, table := range n.Tables.Tables {
		names[table.Name.L] = true
	}
	return names
}

func mysqlName(table *ast.TableName) string { return tableName(table.Schema.O, table.Name.O) }

func mysqlShape(node any) (form, []any, string) {
	switch n := node.(type) {
	case *ast.BinaryOperationExpr:
		switch n.Op {
		case opcode.LogicAnd:
			return and, []any{n.L, n.R}, ""
		case opcode.LogicOr:
			return or, []any{n.L, n.R}, ""
		}
		return comparison, []any{n.L, n.R}, ""
	case *ast.UnaryOperationExpr:
		if n.Op == opcode.Not || n.Op == opcode.Not2 {
			return not, []any{n.V}, ""
		}
	case *ast.ParenthesesExpr:
		return grouped, []any{n.Expr}, ""
	case *ast.PatternLikeOrIlikeExpr:
		return like, []any{n.Expr, n.Pattern}, ""
	case *ast.ColumnNameExpr:
		return column, nil, tableName(n.Name.Table.O, n.Name.Name.O)
	case ast.ValueExpr:
		text, _ := n.GetValue().(string)
		return literal, nil, text
	}
	return other, nil, ""
}

// isMySQLFunction includes the functions that the parser makes of literals such as DATE '2027-01-31'.
func isMySQLFunction(name string) bool {
	return mysqlFunctions(name) || name == ast.DateLiteral || name == ast.TimeLiteral || name == ast.TimestampLiteral
}

func quotesQueries(show ast.ShowStmtType) bool {
	switch show {
	case ast.ShowWarnings, ast.ShowErrors, ast.ShowProcessList, ast.ShowProfiles, ast.ShowEngineStatus:
		return true
	}
	return false
}
