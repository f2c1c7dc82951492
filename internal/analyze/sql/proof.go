package sql

import (
	"slices"
	"strconv"
	"strings"
)

// The proof rests on one step. If a filter of a source fails for each row whose column isn't the wanted value,
// the statement does the same with only the other rows. From then on that column is the value or null wherever it
// is used, so a filter that equates another column with it limits that one too.

type sourceColumn struct {
	source *source
	column string
}

func (p *prover) begin(owner Owner) {
	p.want = owner.Value
	clear(p.known)
}

func (p *prover) isLimited(s *source, owner Owner) bool {
	p.begin(owner)
	return p.limited(s, owner.Column)
}

func (p *prover) limited(s *source, column string) bool {
	return len(s.columns) == 0 && slices.ContainsFunc(s.filters, func(f filter) bool {
		return (f.partner == nil || p.needsMatch(f)) && p.limits(f.condition, f.scope, sourceColumn{s, column})
	})
}

// needsMatch reports whether a later filter makes a left join an inner one, by limiting its right side.
func (p *prover) needsMatch(f filter) bool {
	return !f.partner.doubtful && slices.ContainsFunc(f.partner.filters[f.after:], func(later filter) bool {
		return later.partner == nil && slices.ContainsFunc(f.partner.Owners, func(owner Owner) bool {
			return p.limits(later.condition, later.scope, sourceColumn{f.partner, owner.Column})
		})
	})
}

// limits reports whether a condition holds only where the column has the wanted value.
func (p *prover) limits(condition any, in scope, column sourceColumn) bool {
	if !p.step() {
		return false
	}
	limits := func(part any) bool { return p.limits(part, in, column) }
	isWanted := func(value any) bool { return p.isWanted(value, in) }
	switch t := p.term(condition); t.kind {
	case allOf:
		return slices.ContainsFunc(t.operands, limits)
	case oneOf:
		return every(t.operands, limits)
	case equality:
		first, others := t.operands[0], t.operands[1:]
		return p.isColumn(first, in, column) && every(others, isWanted) ||
			len(others) == 1 && p.isColumn(others[0], in, column) && isWanted(first)
	}
	return false
}

// every is false for no items.
func every[T any](items []T, test func(T) bool) bool {
	return len(items) > 0 && !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

func (p *prover) isColumn(node any, in scope, column sourceColumn) bool {
	t := p.term(node)
	if t.kind == aCast && t.text == "text" {
		t = p.term(t.operands[0])
	}
	return t.kind == aColumn && p.sameName(t.text, column.column) && p.resolve(t, in) == column.source
}

// isWanted reports whether an expression is the wanted value or null.
func (p *prover) isWanted(node any, in scope) bool {
	if !p.step() {
		return false
	}
	t := p.term(node)
	if t.kind == aParameter {
		t = p.bindings.values[t.offset]
	}
	switch t.kind {
	case aString:
		return t.text == p.want
	case aNumber:
		return t.text == p.want && p.wantsNumber()
	case aCast:
		return (t.text != "integer" || p.wantsNumber()) && p.isWanted(t.operands[0], in)
	case aColumn:
		s := p.resolve(t, in)
		return s != nil && p.carries(s, t.text)
	case aStatement:
		return p.yields(p.blocks[t.operands[0]], 0, p.isWanted)
	}
	return false
}

// wantsNumber reports whether the wanted value may be written as a number. MySQL compares a number with text
// as floating point, where 0 equals every word and a long number equals its neighbours.
func (p *prover) wantsNumber() bool {
	number, err := strconv.ParseInt(p.want, 10, 64)
	isExact := number != 0 && len(p.want) <= 15
	return err == nil && strconv.FormatInt(number, 10) == p.want && (p.dialect != MySQL || isExact)
}

// carries reports whether a source's column is the wanted value or null.
func (p *prover) carries(s *source, column string) bool {
	key := sourceColumn{s, column}
	if answer, asked := p.known[key]; asked {
		return answer
	}
	p.known[key] = false // nothing proves itself
	isOwner := func(owner Owner) bool { return owner.Value == p.want && p.sameName(owner.Column, column) }
	answer := false
	switch {
	case s.table == "":
		// A filter on a computed column says little: it may have any type and collation.
		if position, inner := p.origin(s, column, MaxDepth); inner != nil {
			answer = p.carries(inner, column)
		} else {
			answer = position >= 0 && p.yields(s.query, position, p.isWanted)
		}
	case s.doubtful:
	case slices.ContainsFunc(s.Owners, isOwner):
		answer = s.vouched || p.limited(s, column)
	default:
		answer = p.mayCarry(s, column) && p.limited(s, column)
	}
	p.known[key] = answer
	return answer
}

// mayCarry reports whether a column that the policy doesn't describe can pass the wanted value on.
// It must be an id, since in MySQL 42 equals the year 2042, and any word equals the number 0.
func (p *prover) mayCarry(s *source, column string) bool {
	return strings.HasSuffix(lowerASCII(column), "id") && (p.dialect != MySQL || p.wantsNumber()) &&
		len(s.assignments) == 0 && s.insert == nil && !p.hasNamesake(s)
}

// hasNamesake finds a source of the same name that may have other columns. Where a source
// lacks a column, SQLite and MySQL look for it in such a one further out.
func (p *prover) hasNamesake(s *source) bool {
	return slices.ContainsFunc(p.sources, func(other *source) bool {
		sameColumns := other == s || other.table == s.table && s.table != "" && !other.doubtful
		return !p.step() || strings.EqualFold(other.name, s.name) && !sameColumns
	})
}

// yields reports whether test holds for what each row of b has at a position.
func (p *prover) yields(b *block, position int, test func(value any, in scope) bool) bool {
	if b == nil || !p.step() {
		return false
	}
	inRow := func(row []any) bool {
		expands := func(value any) bool { kind := p.term(value).kind; return kind == aStar || kind == anExpansion }
		return position < len(row) && !slices.ContainsFunc(row[:position], expands) && test(row[position], b.whole())
	}
	switch {
	case len(b.arms) > 0:
		return every(b.arms, func(arm *block) bool { return p.yields(arm, position, test) })
	case len(b.rows) > 0:
		return every(b.rows, inRow)
	}
	p.steps -= len(b.outputs)
	return inRow(mapped(b.outputs, func(o output) any { return o.value }))
}

// origin finds a subquery's column: at a position, or through a star in an inner source. It returns -1 and nil if neither is sure.
func (p *prover) origin(s *source, column string, depth int) (position int, inner *source) {
	if s.query == nil || depth == 0 {
		return -1, nil
	}
	if len(s.columns) > 0 {
		return slices.IndexFunc(s.columns, func(name string) bool { return p.step() && p.sameName(name, column) }), nil
	}
	b := s.query
	for len(b.arms) > 0 {
		b = b.arms[0]
	}
	for i := 0; i < len(b.outputs) && p.step(); i++ {
		name, value := b.outputs[i].alias, p.term(b.outputs[i].value)
		if name == "" && value.kind == aColumn {
			name = value.text
		}
		switch {
		case value.kind == aStar:
			inner = p.starred(b, value)
			if inner == nil || b != s.query.only() || p.merges(b, column) || !p.hasWithin(inner, column, depth-1) {
				return -1, nil
			}
			return -1, inner
		case name == "" || value.kind == anExpansion: // the server makes up a name
			return -1, nil
		case p.sameName(name, column):
			return i, nil
		}
	}
	return -1, nil
}

// starred returns the source that a star stands for, if it is just one.
func (p *prover) starred(b *block, star term) *source {
	if star.qualifier != "" {
		return p.resolve(star, b.whole())
	}
	if len(b.sources) == 1 {
		return b.sources[0]
	}
	return nil
}

// has reports whether a source surely has a column.
func (p *prover) has(s *source, column string) bool { return p.hasWithin(s, column, MaxDepth) }

func (p *prover) hasWithin(s *source, column string, depth int) bool {
	if s.table == "" {
		position, inner := p.origin(s, column, depth)
		return position >= 0 || inner != nil
	}
	isOwner := func(owner Owner) bool { return p.sameName(owner.Column, column) }
	return len(s.columns) == 0 && (slices.ContainsFunc(s.Owners, isOwner) || p.among(s.merged, column))
}

func (p *prover) merges(b *block, column string) bool {
	return b.natural || slices.ContainsFunc(b.merged, func(name string) bool { return !p.step() || mayBeColumn(name, column) })
}

// resolve returns the source of a column, or nil unless every server either agrees or refuses the statement.
func (p *prover) resolve(column term, in scope) *source {
	if column.source != nil {
		return column.source
	}
	if column.qualifier == "" {
		return p.resolveBare(column.text, in)
	}
	for ; in.block != nil; in = in.block.outer {
		s, matches := p.find(in.block.sources, func(s *source) bool { return strings.EqualFold(s.name, column.qualifier) })
		if matches == 0 && !in.block.sealed {
			continue
		}
		if matches != 1 || !slices.Contains(in.sources(), s) || column.schema != "" && column.schema != s.schema {
			return nil
		}
		// Some MySQL servers tell tables' names apart by case.
		if s.name == column.qualifier || p.dialect == SQLite && p.sameName(s.name, column.qualifier) {
			return s
		}
		return nil
	}
	return nil
}

// resolveBare relies on a server refusing a name that two sources have, unless a join has merged them.
func (p *prover) resolveBare(column string, in scope) *source {
	if p.merges(in.block, column) {
		if first := in.block.sources[0]; in.end < 0 && !first.nullable && p.has(first, column) {
			return first
		}
		return nil
	}
	s, matches := p.find(in.sources(), func(s *source) bool { return s.name != proposedRow && p.has(s, column) })
	if matches != 1 {
		return nil
	}
	return s
}

func (p *prover) find(sources []*source, test func(*source) bool) (last *source, matches int) {
	for i := 0; i < len(sources) && p.step(); i++ {
		if test(sources[i]) {
			last, matches = sources[i], matches+1
		}
	}
	return last, matches
}

// insertsOwn reports whether each new row names the owner.
func (p *prover) insertsOwn(s *source, owner Owner) bool {
	p.begin(owner)
	isOwner := func(value any, in scope) bool { return p.isWanted(value, in) && p.isPresent(value, in) }
	for i, column := range s.insert.columns {
		if (mayBeColumn(column, owner.Column) || p.isRowID(column)) && !p.yields(s.insert.rows, i, isOwner) {
			return false
		}
	}
	return p.among(s.insert.columns, owner.Column)
}

// isPresent reports whether an expression that [prover.isWanted] has accepted is never null.
func (p *prover) isPresent(node any, in scope) bool {
	switch t := p.term(node); t.kind {
	case aCast:
		return p.isPresent(t.operands[0], in)
	case aColumn:
		return p.isPresentIn(p.resolve(t, in), t.text)
	default:
		return t.kind != aStatement
	}
}

func (p *prover) isPresentIn(s *source, column string) bool {
	if s == nil || s.nullable || p.rollsUp || p.aggregates && !s.block.grouped {
		return false
	}
	if s.table != "" {
		return true
	}
	position, inner := p.origin(s, column, MaxDepth)
	if inner != nil {
		return p.isPresentIn(inner, column)
	}
	return position >= 0 && p.yields(s.query, position, p.isPresent)
}

// keepsOwner reports whether no assignment gives a row away. The value can't come from another
// column, which in MySQL an earlier assignment may have changed.
func (p *prover) keepsOwner(s *source, owner Owner) bool {
	p.begin(owner)
	return !slices.ContainsFunc(s.assignments, func(a assignment) bool {
		if !mayBeColumn(a.column, owner.Column) && !p.isRowID(a.column) {
			return false
		}
		if t := p.term(a.value); t.kind == aColumn && p.sameName(t.text, owner.Column) {
			from := p.resolve(t, s.block.whole())
			return from != s && (from == nil || !from.vouched)
		}
		nowhere := new(block).whole()
		return !p.isWanted(a.value, nowhere) || !p.isPresent(a.value, nowhere)
	})
}
