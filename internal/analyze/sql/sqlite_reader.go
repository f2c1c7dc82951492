//go:build !trilock_nosql

package sql

import (
	"strings"

	"github.com/sqlc-dev/meyer/ast"
)

type sqliteReader struct{ *prover }

func (r sqliteReader) term(node any) term {
	switch n := node.(type) {
	case *ast.SelectStmt, *ast.SelectQuery, *ast.ValuesClause, *ast.InsertStmt, *ast.UpdateStmt, *ast.DeleteStmt:
		return term{kind: aStatement, operands: []any{n}}
	case *ast.SubqueryExpr:
		return r.term(n.Select)
	case *ast.ExistsExpr:
		return term{kind: anExists, operands: []any{n.Select}}
	case *ast.ParenExpr:
		if inner := r.term(n.X); inner.kind != anything {
			return inner
		}
	case *ast.BinaryExpr:
		switch n.Op {
		case ast.OpAnd:
			return term{kind: allOf, operands: []any{n.X, n.Y}}
		case ast.OpOr:
			return term{kind: oneOf, operands: []any{n.X, n.Y}}
		case ast.OpEq:
			return term{kind: equality, operands: []any{n.X, n.Y}}
		}
	case *ast.InExpr:
		return r.in(n)
	case *ast.Ident:
		return term{kind: aColumn, text: n.Name}
	case *ast.QualifiedRef:
		return columnTerm(n.Parts, identName)
	case *ast.Star:
		return term{kind: aStar, qualifier: identName(n.Table)}
	case *ast.Literal:
		switch n.Kind {
		case ast.LitString:
			return term{kind: aString, text: n.Value}
		case ast.LitInteger:
			return term{kind: aNumber, text: n.Value}
		}
		return term{kind: inert}
	case *ast.BindParam:
		if !strings.ContainsAny(n.Raw[1:], "$:(") { // Tcl's forms of a name
			return term{kind: aParameter, offset: n.Start}
		}
	case *ast.QualifiedName:
		return term{kind: aTable, schema: identName(n.Schema), text: n.Name.Name}
	case *ast.PragmaStmt, *ast.TableRef: // from reads all of a TableRef
		return term{kind: inert}
	// The tree spells the names of functions and results as it does columns.
	case *ast.FuncCall:
		call := term{operands: []any{n.Args, n.OrderBy, n.Filter, n.Over}}
		if n.Over == nil && sqliteAggregates(lowerASCII(n.Name.Name)) {
			call.kind = anAggregate
		}
		return call
	case *ast.ResultColumn:
		return term{operands: []any{n.Expr}}
	}
	return term{}
}

func (r sqliteReader) in(n *ast.InExpr) term {
	switch {
	case n.Not || n.Table != nil:
		return term{}
	case n.Select != nil:
		return term{kind: equality, operands: []any{n.X, n.Select}}
	}
	return term{kind: equality, operands: append([]any{n.X}, anys(n.List)...)}
}

func (r sqliteReader) fill(b *block, node any) {
	switch n := node.(type) {
	case *ast.SelectStmt:
		r.withClause(b, n.With)
		for _, core := range n.Cores {
			b.arms = append(b.arms, r.statement(core, b, b.outer))
		}
	case *ast.ValuesClause:
		b.rows = mapped(n.Rows, anys)
	case *ast.SelectQuery:
		r.from(b, n.From)
		b.where(n.Where)
		b.grouped = len(n.GroupBy) > 0
		b.outputs = mapped(n.Columns, func(c *ast.ResultColumn) output { return output{identName(c.Alias), c.Expr} })
	case *ast.InsertStmt:
		r.insertStatement(b, n)
	case *ast.UpdateStmt:
		r.withClause(b, n.With)
		target := r.table(b, n.Table, identName(n.Alias))
		target.replaces = n.OrConflict == ast.ConflictReplace
		r.set(target, n.Set)
		r.from(b, n.From)
		b.where(n.Where)
	case *ast.DeleteStmt:
		r.withClause(b, n.With)
		r.table(b, n.Table, identName(n.Alias))
		b.where(n.Where)
	}
	if target := sqliteTarget(node); target != nil {
		b.sources[0].otherNames = []string{target.Name.Name} // RETURNING goes by the table's own name
	}
}

func sqliteTarget(node any) *ast.QualifiedName {
	switch n := node.(type) {
	case *ast.InsertStmt:
		return n.Table
	case *ast.UpdateStmt:
		return n.Table
	case *ast.DeleteStmt:
		return n.Table
	}
	return nil
}

func (r sqliteReader) withClause(b *block, with *ast.With) {
	if with != nil {
		r.with(b, mapped(with.CTEs, func(member *ast.CTE) *namedQuery {
			return &namedQuery{name: member.Name.Name, columns: sqliteNames(member.Columns), node: member.Select}
		}), all)
	}
}

func (r sqliteReader) from(b *block, items []*ast.TableRef) {
	first := len(b.sources)
	for _, item := range items {
		middle, alias := len(b.sources), identName(item.Alias)
		switch {
		case item.Name != nil:
			for _, argument := range item.Args {
				r.walk(argument, b.soFar())
			}
			r.tableOrCTE(b, item.Name, alias)
		case item.Select != nil:
			r.subquery(b, item.Select, alias, nil, false)
		case alias != "" || len(item.List) == 1: // SQLite may drop the alias of a lone table in brackets
			r.from(r.bracketed(b, alias), item.List)
		default:
			r.from(b, item.List)
		}
		if item.Join == nil {
			r.walk(item.On, b.whole()) // which SQLite refuses
			continue
		}
		is := func(kind ast.JoinType) bool { return item.Join.Type&kind != 0 }
		r.join(b, join{
			first: first, middle: middle, keepsLeft: is(ast.JoinLeft), keepsRight: is(ast.JoinRight),
			on: item.On, using: sqliteNames(item.Using), natural: is(ast.JoinNatural),
		})
	}
}

func (r sqliteReader) insertStatement(b *block, n *ast.InsertStmt) {
	r.withClause(b, n.With)
	var rows *block
	if n.Select != nil {
		rows = r.statement(n.Select, b, scope{})
	}
	target := r.table(b, n.Table, identName(n.Alias))
	target.vouched, target.replaces = true, n.Replace || n.OrConflict == ast.ConflictReplace
	r.insert(target, sqliteNames(n.Columns), rows)
	for _, upsert := range n.Upserts {
		if upsert.DoNothing {
			continue
		}
		var key []string
		for _, part := range upsert.Target {
			if column, plain := part.Expr.(*ast.Ident); plain {
				key = append(key, column.Name)
			}
		}
		existing := r.upsert(target, key, upsert.Where)
		r.set(existing, upsert.Set)
		r.walk(upsert, existing.block.whole())
	}
}

func (r sqliteReader) set(target *source, pairs []*ast.SetPair) {
	for _, pair := range pairs {
		var value any
		if len(pair.Columns) == 1 {
			value = pair.Value
		}
		for _, column := range pair.Columns {
			r.assign(target, column.Name, value)
		}
	}
}

func identName(name *ast.Ident) string {
	if name == nil {
		return ""
	}
	return name.Name
}

func sqliteNames(names []*ast.Ident) []string { return mapped(names, identName) }
