//go:build !trilock_nosql

package sql

import (
	"reflect"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"github.com/sqlc-dev/oliphant/parser"

	"github.com/trilock-project/trilock/internal/operation"
)

type postgres struct{ *analysis }

func analyzePostgres(a *analysis, text string) (int, error) {
	tree, err := parser.ParseToTree(text)
	p := postgres{a}
	a.visit = p.node
	for _, statement := range tree.GetStmts() {
		a.prover.read(statement.Stmt)
		a.verb, a.planOnly = read, false
		p.statement(statement.Stmt)
	}
	return len(tree.GetStmts()), err
}

// unwrap returns the node inside the two layers of protobuf around it.
func unwrap(n *ast.Node) any {
	if n.GetNode() == nil {
		return nil
	}
	return reflect.ValueOf(n.Node).Elem().Field(0).Interface()
}

func (p postgres) statement(statement *ast.Node) {
	switch n := unwrap(statement).(type) {
	case *ast.SelectStmt, *ast.InsertStmt, *ast.UpdateStmt, *ast.DeleteStmt, *ast.MergeStmt, *ast.VariableShowStmt:
		p.walk(n)
	case *ast.ExplainStmt:
		p.planOnly = true
		for _, option := range n.Options {
			p.planOnly = p.planOnly && option.GetDefElem().GetDefname() != "analyze"
		}
		p.statement(n.Query)
	case *ast.CopyStmt:
		if n.Filename != "" || n.IsProgram {
			p.administer()
		}
		if n.IsFrom {
			p.verb = write
		}
		p.walk(n)
	case *ast.TruncateStmt:
		for _, table := range n.Relations {
			p.destroy(operation.Truncate, postgresName(table.GetRangeVar()))
		}
	case *ast.DropStmt:
		for _, object := range n.Objects {
			p.destroy(operation.Drop, tableOf(n.RemoveType, object))
		}
	case *ast.DropdbStmt, *ast.DropOwnedStmt, *ast.DropTableSpaceStmt, *ast.DropSubscriptionStmt:
		p.destroy(operation.Drop, "")
	case *ast.AlterTableStmt:
		p.define(n)
		for _, command := range n.Cmds {
			p.alter(postgresName(n.Relation), command.GetAlterTableCmd().GetSubtype())
		}
	case *ast.RenameStmt:
		if n.Relation == nil {
			p.administer()
		}
		p.define(n)
		if isRelation(n.RenameType) {
			p.add(write, tableName(n.Relation.Schemaname, n.Newname))
		}
	case *ast.CommentStmt:
		p.add(write, tableOf(n.Objtype, n.Object))
	case *ast.CreateSchemaStmt:
		p.add(write, "")
		for _, element := range n.SchemaElts {
			p.statement(element)
		}
	case *ast.CreateStmt, *ast.CreateTableAsStmt, *ast.ViewStmt, *ast.IndexStmt, *ast.RefreshMatViewStmt,
		*ast.CreateSeqStmt, *ast.AlterSeqStmt, *ast.CreateEnumStmt, *ast.AlterEnumStmt, *ast.CompositeTypeStmt,
		*ast.CreateDomainStmt, *ast.CreateStatsStmt, *ast.CreatedbStmt, *ast.VacuumStmt, *ast.ReindexStmt,
		*ast.ClusterStmt, *ast.LockStmt, *ast.TransactionStmt, *ast.ConstraintsSetStmt, *ast.NotifyStmt:
		p.define(n)
	default:
		p.administer()
		p.verb = write
		p.walk(n)
	}
}

func (p postgres) alter(table string, command ast.AlterTableType) {
	switch command {
	case ast.AlterTableType_AT_DropColumn, ast.AlterTableType_AT_DropConstraint, ast.AlterTableType_AT_DetachPartition:
		p.add(operation.Drop, table)
	case ast.AlterTableType_AT_ChangeOwner, ast.AlterTableType_AT_GenericOptions,
		ast.AlterTableType_AT_DisableRowSecurity, ast.AlterTableType_AT_NoForceRowSecurity, ast.AlterTableType_AT_DisableRule,
		ast.AlterTableType_AT_DisableTrig, ast.AlterTableType_AT_DisableTrigAll, ast.AlterTableType_AT_DisableTrigUser:
		p.administer()
	}
}

func (p postgres) node(node any) bool {
	if wrapper, ok := node.(*ast.Node); ok {
		p.walk(unwrap(wrapper))
		return false
	}
	switch n := node.(type) {
	case *ast.A_Const, *ast.String:
	case *ast.ColumnRef:
		p.fields(n.Fields[1:])
	case *ast.A_Indirection:
		p.fields(n.Indirection)
		return true
	case *ast.RangeVar:
		p.mention(n.Schemaname, n.Relname)
	case *ast.SelectStmt:
		p.under(n, &n.WithClause)
	case *ast.IntoClause:
		p.add(write, postgresName(n.Rel))
	case *ast.LockingClause:
		p.add(write, "")
	case *ast.InsertStmt:
		p.modify(n, &n.WithClause, &n.Relation, false, n.ReturningClause)
	case *ast.UpdateStmt:
		p.modify(n, &n.WithClause, &n.Relation, shape(postgresShape).everyRow(n.WhereClause), n.ReturningClause)
	case *ast.DeleteStmt:
		p.modify(n, &n.WithClause, &n.Relation, shape(postgresShape).everyRow(n.WhereClause), n.ReturningClause)
	case *ast.MergeStmt:
		p.modify(n, &n.WithClause, &n.Relation, mergesEveryRow(n), n.ReturningClause)
	case *ast.MultiAssignRef:
		return n.Colno == 1 // the columns share one source
	case *ast.FuncCall:
		p.call(n)
		return true
	default:
		return true
	}
	return false
}

func (p postgres) under(statement any, with **ast.WithClause) {
	var members []cte
	for _, member := range (*with).GetCtes() {
		members = append(members, cte{member.GetCommonTableExpr().Ctename, member})
	}
	visible := earlier
	if (*with).GetRecursive() {
		visible = all
	}
	*with = nil
	p.query(statement, members, visible)
}

func (p postgres) modify(statement any, with **ast.WithClause, table **ast.RangeVar, everyRow bool, returning *ast.ReturningClause) {
	p.change(postgresName(*table), everyRow, returning != nil)
	// Updating pg_settings is SET, and the other catalogs hold the accounts and functions.
	if schema := (*table).Schemaname; schema == "pg_catalog" || schema == "" && strings.HasPrefix((*table).Relname, "pg_") {
		p.administer()
	}
	*table = nil
	p.under(statement, with)
}

func mergesEveryRow(n *ast.MergeStmt) bool {
	everyRow := shape(postgresShape).everyRow
	joinsAll := everyRow(n.JoinCondition)
	for _, clause := range n.MergeWhenClauses {
		when := clause.GetMergeWhenClause()
		changes := when.CommandType == ast.CmdType_CMD_DELETE || when.CommandType == ast.CmdType_CMD_UPDATE
		if changes && everyRow(when.Condition) && (joinsAll || when.MatchKind == ast.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE) {
			return true
		}
	}
	return false
}

func (p postgres) call(n *ast.FuncCall) {
	schema, name := lastTwo(n.Funcname)
	switch builtIn := schema == "" || schema == "pg_catalog"; {
	case builtIn && postgresFunctions(name), builtIn && isPostgresReport(name):
	case (schema == "" || schema == "public" || schema == "extensions") && postgresExtensions(name):
	case schema == "information_schema" && strings.HasPrefix(name, "_pg_"):
	case builtIn && name == "nextval":
		p.add(write, "")
	default:
		p.callUnknown(schema, name)
	}
}

// fields finds calls written as fields: PostgreSQL reads x.f as f(x) when x has no such field.
func (p postgres) fields(fields []*ast.Node) {
	for _, field := range fields {
		if name := field.GetString_().GetSval(); isPostgresHostFunction(name) {
			p.callUnknown("", name)
		}
	}
}

func postgresName(table *ast.RangeVar) string { return tableName(table.Schemaname, table.Relname) }

func lastTwo(parts []*ast.Node) (qualifier, name string) {
	for _, part := range parts {
		qualifier, name = name, part.GetString_().GetSval()
	}
	return qualifier, name
}

func isRelation(kind ast.ObjectType) bool {
	return kind == ast.ObjectType_OBJECT_TABLE || kind == ast.ObjectType_OBJECT_VIEW ||
		kind == ast.ObjectType_OBJECT_MATVIEW || kind == ast.ObjectType_OBJECT_FOREIGN_TABLE
}

// tableOf returns the table that a named object is or belongs to, or "".
func tableOf(kind ast.ObjectType, object *ast.Node) string {
	parts := object.GetList().GetItems()
	switch kind {
	case ast.ObjectType_OBJECT_COLUMN, ast.ObjectType_OBJECT_TABCONSTRAINT,
		ast.ObjectType_OBJECT_TRIGGER, ast.ObjectType_OBJECT_POLICY, ast.ObjectType_OBJECT_RULE:
		return tableName(lastTwo(parts[:len(parts)-1]))
	}
	if isRelation(kind) {
		return tableName(lastTwo(parts))
	}
	return ""
}

func postgresShape(node any) (form, []any, string) {
	switch n := node.(type) {
	case *ast.Node:
		return grouped, []any{unwrap(n)}, ""
	case *ast.BoolExpr:
		operands := make([]any, len(n.Args))
		for i, arg := range n.Args {
			operands[i] = arg
		}
		switch n.Boolop {
		case ast.BoolExprType_AND_EXPR:
			return and, operands, ""
		case ast.BoolExprType_OR_EXPR:
			return or, operands, ""
		}
		return not, operands, ""
	case *ast.A_Expr:
		if n.Kind == ast.A_Expr_Kind_AEXPR_LIKE || n.Kind == ast.A_Expr_Kind_AEXPR_ILIKE {
			return like, []any{n.Lexpr, n.Rexpr}, ""
		}
		return comparison, []any{n.Lexpr, n.Rexpr}, ""
	case *ast.ColumnRef:
		return column, nil, tableName(lastTwo(n.Fields))
	case *ast.CurrentOfExpr:
		return column, nil, ""
	case *ast.A_Const:
		return literal, nil, n.GetSval().GetSval()
	case *ast.MultiAssignRef:
		return literal, nil, "" // shared, so not to be searched
	}
	return other, nil, ""
}
