//go:build !trilock_nosql

package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/marino/ast"
	server "github.com/sqlc-dev/marino/mysql"
	"github.com/sqlc-dev/marino/opcode"
)

type mysqlReader struct{ *prover }

func (r mysqlReader) term(node any) term {
	switch n := node.(type) {
	case *ast.SelectStmt, *ast.SetOprStmt, *ast.SetOprSelectList, *ast.InsertStmt, *ast.UpdateStmt, *ast.DeleteStmt:
		return term{kind: aStatement, operands: []any{n}}
	case *ast.SubqueryExpr:
		return r.term(n.Query)
	case *ast.ExistsSubqueryExpr:
		return term{kind: anExists, operands: []any{n.Sel}}
	case *ast.ParenthesesExpr:
		if inner := r.term(n.Expr); inner.kind != anything {
			return inner
		}
	case *ast.BinaryOperationExpr:
		switch n.Op {
		case opcode.LogicAnd:
			return term{kind: allOf, operands: []any{n.L, n.R}}
		case opcode.LogicOr:
			return term{kind: oneOf, operands: []any{n.L, n.R}}
		case opcode.EQ:
			return term{kind: equality, operands: []any{n.L, n.R}}
		}
	case *ast.PatternInExpr:
		if !n.Not && n.Sel != nil {
			return term{kind: equality, operands: []any{n.Expr, n.Sel}}
		} else if !n.Not {
			return term{kind: equality, operands: append([]any{n.Expr}, anys(n.List)...)}
		}
	case *ast.ColumnNameExpr:
		return r.term(n.Name)
	case *ast.ColumnName:
		return term{kind: aColumn, schema: n.Schema.O, qualifier: n.Table.O, text: n.Name.O}
	case *ast.WildCardField:
		return term{kind: aStar, schema: n.Schema.O, qualifier: n.Table.O}
	case *ast.ParamMarkerExprBase:
		return term{kind: aParameter, offset: n.Offset}
	case ast.ValueExpr:
		return mysqlConstant(n)
	case *ast.TableName:
		return term{kind: aTable, schema: n.Schema.O, text: n.Name.O, operands: []any{n.AsOf, n.TableSample}}
	case *ast.VariableExpr:
		if n.Value != nil {
			return term{kind: aLeak, text: "Setting a variable"}
		}
	case *ast.FuncCallExpr:
		if isOneOf(n.FnName.O, "extractvalue", "updatexml") { // their errors quote an argument
			return term{kind: aLeak, text: n.FnName.O + "()"}
		}
	case *ast.AggregateFuncExpr:
		return term{kind: anAggregate}
	case *ast.GroupByClause:
		if n.Rollup || slices.ContainsFunc(n.Items, isCoalesce) {
			return term{kind: aRollup}
		}
	case *ast.ShowStmt: // it shows no rows of the table that it names
		return term{operands: []any{n.Pattern, n.Where}}
	case *ast.DeleteTableList, *ast.SelectLockInfo:
		return term{kind: inert}
	}
	return term{}
}

// isCoalesce finds what [respell] makes of ROLLUP(a) and CUBE(a).
func isCoalesce(item *ast.ByItem) bool {
	call, isCall := item.Expr.(*ast.FuncCallExpr)
	return isCall && call.FnName.L == "coalesce"
}

func mysqlConstant(n ast.ValueExpr) term {
	switch value := n.GetValue().(type) {
	case string:
		if n.GetType().GetFlag()&server.UnderScoreCharsetFlag == 0 {
			return term{kind: aString, text: value}
		}
	case int64, uint64:
		return term{kind: aNumber, text: fmt.Sprint(value)}
	}
	return term{kind: inert}
}

func (r mysqlReader) fill(b *block, node any) {
	switch n := node.(type) {
	case *ast.SetOprStmt:
		r.withClause(b, n, n.With)
		b.arms = []*block{r.statement(n.SelectList, b, b.outer)}
	case *ast.SetOprSelectList:
		r.withClause(b, n, n.With)
		b.arms = mapped(n.Selects, func(arm ast.Node) *block { return r.statement(arm, b, b.outer) })
	case *ast.SelectStmt:
		r.selectStatement(b, n)
	case *ast.InsertStmt:
		r.insertStatement(b, n)
	case *ast.UpdateStmt:
		r.change(b, n, n.With, n.TableRefs, n.Where)
		for _, assignment := range n.List {
			for i := 0; i < len(b.sources) && r.step(); i++ {
				if s, table := b.sources[i], assignment.Column.Table.O; table == "" || strings.EqualFold(table, s.name) {
					r.assign(s, assignment.Column.Name.O, assignment.Expr)
				}
			}
		}
	case *ast.DeleteStmt:
		r.change(b, n, n.With, n.TableRefs, n.Where)
	}
}

func (r mysqlReader) withClause(b *block, statement any, with *ast.WithClause) {
	if with == nil {
		return
	}
	visible, doubtful := earlier, hasInnerWith(statement, with)
	if with.IsRecursive {
		visible = earlierAndSelf
	}
	r.with(b, mapped(with.CTEs, func(member *ast.CommonTableExpression) *namedQuery {
		return &namedQuery{name: member.Name.O, columns: mysqlWords(member.ColNameList), node: member.Query, doubtful: doubtful}
	}), visible)
}

func (r mysqlReader) selectStatement(b *block, n *ast.SelectStmt) {
	r.withClause(b, n, n.With)
	if n.From != nil {
		r.from(b, n.From.TableRefs, false)
	}
	b.where(n.Where)
	b.grouped = n.GroupBy != nil
	b.rows = mapped(n.Lists, func(row *ast.RowExpr) []any { return anys(row.Values) })
	b.showsAll = b.showsAll || n.Kind == ast.SelectStmtKindTable
	if n.Fields != nil {
		b.outputs = mapped(n.Fields.Fields, func(field *ast.SelectField) output {
			if field.WildCard != nil {
				return output{value: field.WildCard}
			}
			return output{field.AsName.O, field.Expr}
		})
	}
}

func (r mysqlReader) change(b *block, statement any, with *ast.WithClause, tables *ast.TableRefsClause, where ast.ExprNode) {
	r.withClause(b, statement, with)
	for _, member := range b.ctes {
		// A server may change the table that a CTE is named like.
		member.doubtful = member.doubtful || r.check.Protection(tableName("", member.name)).Any()
	}
	r.from(b, tables.TableRefs, false)
	b.where(where)
}

// from adds an item. inBrackets says that it begins a join in brackets.
func (r mysqlReader) from(b *block, item ast.ResultSetNode, inBrackets bool) {
	switch n := item.(type) {
	case *ast.Join:
		r.joinNode(b, n, inBrackets || n.ExplicitParens)
	case *ast.TableName:
		r.tableOrCTE(b, n, "")
	case *ast.TableSource:
		switch source := n.Source.(type) {
		case *ast.TableName:
			r.tableOrCTE(b, source, n.AsName.O)
		case *ast.SelectStmt, *ast.SetOprStmt, *ast.SubqueryExpr:
			r.subquery(b, source, n.AsName.O, mysqlWords(n.ColumnNames), n.Lateral)
		default:
			r.function(b, source, n.AsName.O)
		}
	default:
		r.function(b, n, "")
	}
}

func (r mysqlReader) joinNode(b *block, n *ast.Join, inBrackets bool) {
	j := join{first: len(b.sources), keepsLeft: n.Tp == ast.LeftJoin, keepsRight: n.Tp == ast.RightJoin, natural: n.NaturalJoin}
	r.from(b, n.Left, inBrackets)
	if n.Right == nil {
		return
	}
	j.middle = len(b.sources)
	r.from(b, n.Right, false)
	if n.On != nil {
		j.on = n.On.Expr
	}
	j.using = mapped(n.Using, func(column *ast.ColumnName) string { return column.Name.O })
	// The parser moves the left side of a join that has no condition into its right side, even into brackets.
	j.unsure = (inBrackets || len(n.Using) > 0) && r.beginsWithCrossJoin(n.Left)
	r.join(b, j)
}

func (r mysqlReader) beginsWithCrossJoin(item ast.ResultSetNode) bool {
	n, isJoin := item.(*ast.Join)
	if !isJoin || !r.step() {
		return false
	}
	return n.Right != nil && n.On == nil && len(n.Using) == 0 || r.beginsWithCrossJoin(n.Left)
}

func (r mysqlReader) insertStatement(b *block, n *ast.InsertStmt) {
	rows := &block{rows: mapped(n.Lists, anys)}
	if n.Select != nil {
		rows = r.statement(n.Select, b, scope{})
	}
	r.from(b, n.Table.TableRefs, false)
	target := b.sources[0]
	// Any unique key can conflict, and the statement doesn't say which.
	target.vouched, target.replaces = true, n.IsReplace || len(n.OnDuplicate) > 0
	r.insert(target, mapped(n.Columns, func(column *ast.ColumnName) string { return column.Name.O }), rows)
	if n.RowAlias != nil {
		r.add(b, &source{name: n.RowAlias.O})
	}
}

func mysqlWords(names []ast.CIStr) []string {
	return mapped(names, func(name ast.CIStr) string { return name.O })
}
