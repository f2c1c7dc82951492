//go:build !trilock_nosql

package sql

import (
	"slices"
	"strconv"

	"github.com/sqlc-dev/oliphant/ast"
)

type postgresReader struct{ *prover }

func (r postgresReader) term(node any) term {
	switch n := node.(type) {
	case *ast.Node:
		inner := unwrap(n)
		switch t := r.term(inner); t.kind {
		case anything, aTable:
			return term{operands: []any{inner}}
		case anExpansion:
			return term{kind: anExpansion, operands: []any{inner}}
		default:
			return t
		}
	case *ast.SelectStmt, *ast.InsertStmt, *ast.UpdateStmt, *ast.DeleteStmt, *ast.MergeStmt:
		return term{kind: aStatement, operands: []any{n}}
	case *ast.SubLink:
		return r.subLink(n)
	case *ast.BoolExpr:
		switch n.Boolop {
		case ast.BoolExprType_AND_EXPR:
			return term{kind: allOf, operands: anys(n.Args)}
		case ast.BoolExprType_OR_EXPR:
			return term{kind: oneOf, operands: anys(n.Args)}
		}
	case *ast.A_Expr:
		return postgresEquality(n)
	case *ast.ColumnRef:
		column := columnTerm(n.Fields, postgresWord)
		if column.text == "" {
			column.kind = aStar
		}
		return column
	case *ast.A_Indirection:
		if n.Indirection[len(n.Indirection)-1].GetAStar() != nil {
			return term{kind: anExpansion}
		}
	case *ast.A_Const:
		return postgresConstant(n)
	case *ast.ParamRef:
		return term{kind: aParameter, offset: int(n.Location)}
	case *ast.TypeCast:
		if kind := losslessType(n.TypeName); kind != "" {
			return term{kind: aCast, text: kind, operands: []any{n.Arg}}
		}
	case *ast.RangeVar:
		return term{kind: aTable, schema: n.Schemaname, text: n.Relname}
	case *ast.IndexElem:
		if n.Name != "" {
			return term{kind: aColumn, text: n.Name}
		}
	case *ast.MultiAssignRef:
		if n.Colno > 1 { // the columns share one source
			return term{kind: inert}
		}
	case *ast.GroupingSet:
		return term{kind: aRollup}
	case *ast.LockingClause, *ast.String:
		return term{kind: inert}
	}
	return term{}
}

func (r postgresReader) subLink(n *ast.SubLink) term {
	switch n.SubLinkType {
	case ast.SubLinkType_EXPR_SUBLINK:
		return r.term(n.Subselect)
	case ast.SubLinkType_EXISTS_SUBLINK:
		return term{kind: anExists, operands: []any{n.Subselect}}
	case ast.SubLinkType_ANY_SUBLINK:
		if len(n.OperName) == 0 || isEqualsSign(n.OperName) {
			return term{kind: equality, operands: []any{n.Testexpr, n.Subselect}}
		}
	}
	return term{}
}

func isEqualsSign(operator []*ast.Node) bool {
	return len(operator) == 1 && operator[0].GetString_().GetSval() == "="
}

func postgresEquality(n *ast.A_Expr) term {
	var others []*ast.Node
	switch n.Kind {
	case ast.A_Expr_Kind_AEXPR_OP:
		others = []*ast.Node{n.Rexpr}
	case ast.A_Expr_Kind_AEXPR_IN:
		others = n.Rexpr.GetList().GetItems()
	case ast.A_Expr_Kind_AEXPR_OP_ANY:
		others = n.Rexpr.GetAArrayExpr().GetElements()
	}
	if len(others) == 0 || !isEqualsSign(n.Name) {
		return term{}
	}
	return term{kind: equality, operands: append([]any{n.Lexpr}, anys(others)...)}
}

func postgresConstant(n *ast.A_Const) term {
	switch {
	case n.GetSval() != nil:
		return term{kind: aString, text: n.GetSval().Sval}
	case n.GetIval() != nil:
		return term{kind: aNumber, text: strconv.Itoa(int(n.GetIval().Ival))}
	case n.GetFval() != nil:
		return term{kind: aNumber, text: n.GetFval().Fval}
	}
	return term{kind: inert}
}

// losslessType returns the kind of a type that neither rounds nor cuts what is cast to it, or "".
func losslessType(t *ast.TypeName) string {
	schema, name := lastTwo(t.Names)
	switch {
	case len(t.Typmods)+len(t.ArrayBounds) > 0 || schema != "" && schema != "pg_catalog":
	case name == "text" || name == "varchar":
		return "text"
	case name == "int2" || name == "int4" || name == "int8":
		return "integer"
	case name == "uuid":
		return name
	}
	return ""
}

func (r postgresReader) fill(b *block, node any) {
	switch n := node.(type) {
	case *ast.SelectStmt:
		r.withClause(b, n.WithClause)
		if n.Larg != nil {
			b.arms = []*block{r.statement(n.Larg, b, b.outer), r.statement(n.Rarg, b, b.outer)}
		}
		b.rows = mapped(n.ValuesLists, func(row *ast.Node) []any { return anys(row.GetList().GetItems()) })
		b.outputs = mapped(n.TargetList, func(t *ast.Node) output { return output{t.GetResTarget().Name, t.GetResTarget().Val} })
		r.from(b, n.FromClause...)
		b.where(n.WhereClause)
	case *ast.InsertStmt:
		r.insertStatement(b, n)
	case *ast.UpdateStmt:
		r.set(r.target(b, n.WithClause, n.Relation, n.ReturningClause), n.TargetList)
		r.from(b, n.FromClause...)
		b.where(n.WhereClause)
	case *ast.DeleteStmt:
		r.target(b, n.WithClause, n.Relation, n.ReturningClause)
		r.from(b, n.UsingClause...)
		b.where(n.WhereClause)
	case *ast.MergeStmt:
		r.merge(b, n)
	}
}

func (r postgresReader) withClause(b *block, with *ast.WithClause) {
	visible := earlier
	if with.GetRecursive() {
		visible = all
	}
	r.with(b, mapped(with.GetCtes(), func(node *ast.Node) *namedQuery {
		member := node.GetCommonTableExpr()
		return &namedQuery{name: member.Ctename, columns: postgresNames(member.Aliascolnames), node: member.Ctequery}
	}), visible)
}

func (r postgresReader) target(b *block, with *ast.WithClause, table *ast.RangeVar, returning *ast.ReturningClause) *source {
	r.withClause(b, with)
	s := r.table(b, table, table.Alias.GetAliasname())
	s.otherNames = []string{"old", "new"}
	for _, option := range returning.GetOptions() {
		s.otherNames = append(s.otherNames, option.GetReturningOption().GetValue())
	}
	return s
}

func (r postgresReader) from(b *block, items ...*ast.Node) {
	for _, item := range items {
		switch n := unwrap(item).(type) {
		case *ast.RangeVar:
			s := r.tableOrCTE(b, n, n.Alias.GetAliasname())
			if columns := postgresNames(n.Alias.GetColnames()); len(columns) > 0 {
				s.columns, s.wholeRow, s.doubtful = columns, true, true
			}
		case *ast.RangeTableSample:
			r.walk([]any{n.Args, n.Repeatable}, scope{b, 0, 0})
			r.from(b, n.Relation)
		case *ast.RangeSubselect:
			r.subquery(b, n.Subquery, n.Alias.GetAliasname(), postgresNames(n.Alias.GetColnames()), n.Lateral)
		case *ast.JoinExpr:
			r.joinExpr(b, n)
		case interface{ GetAlias() *ast.Alias }:
			r.function(b, n, n.GetAlias().GetAliasname())
		default:
			r.function(b, n, "")
		}
	}
}

func (r postgresReader) joinExpr(b *block, n *ast.JoinExpr) {
	if n.Alias != nil {
		b = r.bracketed(b, n.Alias.Aliasname)
	}
	b.sealed = b.sealed || n.JoinUsingAlias != nil
	j := join{first: len(b.sources), on: n.Quals, using: postgresNames(n.UsingClause), natural: n.IsNatural}
	j.keepsLeft = n.Jointype == ast.JoinType_JOIN_LEFT || n.Jointype == ast.JoinType_JOIN_FULL
	j.keepsRight = n.Jointype == ast.JoinType_JOIN_RIGHT || n.Jointype == ast.JoinType_JOIN_FULL
	r.from(b, n.Larg)
	j.middle = len(b.sources)
	r.from(b, n.Rarg)
	r.join(b, j)
}

func (r postgresReader) insertStatement(b *block, n *ast.InsertStmt) {
	target := r.target(b, n.WithClause, n.Relation, n.ReturningClause)
	target.vouched = true
	var rows *block
	if n.SelectStmt != nil {
		rows = r.statement(n.SelectStmt, b, scope{})
	}
	r.insertRows(target, n.Cols, rows, n.Override)
	conflict := n.OnConflictClause
	if conflict.GetAction() != ast.OnConflictAction_ONCONFLICT_UPDATE {
		return
	}
	var key []string
	for _, node := range conflict.Infer.GetIndexElems() {
		if part := node.GetIndexElem(); len(part.Collation)+len(part.Opclass) == 0 {
			key = append(key, part.Name)
		}
	}
	existing := r.upsert(target, key, conflict.WhereClause)
	r.set(existing, conflict.TargetList)
	r.walk(conflict, existing.block.whole())
}

func (r postgresReader) insertRows(target *source, columns []*ast.Node, rows *block, override ast.OverridingKind) {
	if override == ast.OverridingKind_OVERRIDING_USER_VALUE {
		rows = nil
	}
	r.insert(target, mapped(columns, func(column *ast.Node) string { return column.GetResTarget().Name }), rows)
}

func (r postgresReader) set(target *source, assignments []*ast.Node) {
	for _, node := range assignments {
		if assignment := node.GetResTarget(); len(assignment.Indirection) == 0 {
			r.assign(target, assignment.Name, assignment.Val)
		} else {
			r.assign(target, assignment.Name, nil)
		}
	}
}

// merge reads a MERGE as the join that it is. The conditions of its WHEN clauses prove nothing.
func (r postgresReader) merge(b *block, n *ast.MergeStmt) {
	target := r.target(b, n.WithClause, n.Relation, n.ReturningClause)
	r.from(b, n.SourceRelation)
	clauses := mapped(n.MergeWhenClauses, (*ast.Node).GetMergeWhenClause)
	has := func(kind ast.MergeMatchKind) bool {
		return slices.ContainsFunc(clauses, func(when *ast.MergeWhenClause) bool { return when.MatchKind == kind })
	}
	r.join(b, join{
		middle: 1, on: n.JoinCondition,
		keepsLeft:  has(ast.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE),
		keepsRight: has(ast.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET),
	})
	for _, when := range clauses {
		if when.CommandType != ast.CmdType_CMD_INSERT {
			r.set(target, when.TargetList)
			continue
		}
		added := r.table(&block{}, n.Relation, target.name)
		added.vouched, target.doubtful = true, true // RETURNING gives the new rows under the target's name
		r.insertRows(added, when.TargetList, &block{outer: b.whole(), rows: [][]any{anys(when.Values)}}, when.Override)
	}
}

func postgresWord(name *ast.Node) string { return name.GetString_().GetSval() }

func postgresNames(names []*ast.Node) []string { return mapped(names, postgresWord) }
