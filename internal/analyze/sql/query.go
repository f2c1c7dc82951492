package sql

import (
	"reflect"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/operation"
)

// A prover reads one statement's tree into blocks and sources, and then proves things about them.
// It leaves the tree as it is.
type prover struct {
	check    *Check
	dialect  Dialect
	reader   reader
	bindings bindings
	steps    int

	// blocks has each statement that has been read, and each table name that has become a block's source.
	blocks  map[any]*block
	sources []*source
	// uses are the columns and qualified stars of the whole statement.
	uses []use
	// leak says what can carry a value out of a row that is then filtered away, and what to do instead.
	leak string
	// aggregates and rollsUp say that the statement may make a row with nulls in its columns.
	aggregates, rollsUp bool

	// want is the value that the proof in hand is about, and known what it has found so far.
	want       string
	known      map[sourceColumn]bool
	objections []operation.Refusal
}

// A reader is one dialect's view of its tree.
type reader interface {
	term(node any) term
	// fill describes a node whose term is aStatement. What it leaves out is still searched for tables and columns.
	fill(b *block, node any)
}

// A term is what a proof needs to know of a node.
type term struct {
	kind termKind
	// operands stand for the node's children. Only anything and anExpansion may have others.
	operands          []any
	schema, qualifier string
	text              string
	offset            int
	// source is set for a column that needs no looking up.
	source *source
}

type termKind int

const (
	anything termKind = iota
	allOf
	oneOf
	equality   // of its first operand to one of the others, or to a row of a subquery
	aColumn    // named text
	aStar      // of the table named qualifier, or of all
	aString    // with its text
	aNumber    // likewise
	aParameter // at offset
	aCast      // to "text", "integer" or "uuid"
	aStatement
	anExists
	aTable      // named text
	aLeak       // named text
	anAggregate // in SQLite or MySQL, which allow other columns beside one
	aRollup
	anExpansion // into several columns
	inert
)

// columnTerm reads column, table.column or schema.table.column.
func columnTerm[T any](parts []T, name func(T) string) term {
	column := term{kind: aColumn}
	for _, part := range parts {
		column.schema, column.qualifier, column.text = column.qualifier, column.text, name(part)
	}
	return column
}

// A use is a column or a star, as it is written.
type use struct {
	qualifier string
	// column is empty for a star.
	column string
}

// A block is one SELECT, VALUES, set operation or change.
type block struct {
	// parent has the CTEs that are in sight, and outer the columns.
	parent *block
	outer  scope
	ctes   []*namedQuery

	sources   []*source
	condition any
	// A block has arms, rows or outputs.
	arms    []*block
	rows    [][]any
	outputs []output

	// merged are the columns of USING. With natural, any column may be merged.
	merged  []string
	natural bool
	// sealed says that some names in the block aren't known, so that none can be traced past it.
	sealed               bool
	showsAll, onlyExists bool
	grouped              bool
	// readingResults is set while the parts that are computed from its filtered rows are being read.
	readingResults bool
}

type output struct {
	alias string
	value any
}

// A scope is the sources of a block that an expression sees: those from first up to end, or to the last if end is negative.
type scope struct {
	block      *block
	first, end int
}

func (b *block) whole() scope { return scope{b, 0, -1} }

// soFar is the scope of a lateral item that comes next.
func (b *block) soFar() scope { return scope{b, 0, len(b.sources)} }

func (s scope) sources() []*source {
	if s.end < 0 {
		return s.block.sources
	}
	return s.block.sources[s.first:s.end]
}

// only returns the one query inside b, if b merely wraps it.
func (b *block) only() *block {
	for len(b.arms) == 1 {
		b = b.arms[0]
	}
	return b
}

// A namedQuery is a member of a WITH clause.
type namedQuery struct {
	name    string
	columns []string
	node    any
	// doubtful says that a server may read a table of this name instead.
	doubtful bool
	query    *block
}

// A source is one use of a table, subquery or function.
type source struct {
	Protection
	block *block
	// name and schema are what its columns are qualified with. otherNames reach it in RETURNING and the like.
	name, schema string
	otherNames   []string
	// table is empty for a subquery, which has query, and for a function.
	table string
	query *block
	// columns rename its first columns, and merged are those that a USING shows it to have.
	columns, merged []string

	// filters are the conditions that a row must meet to have any effect.
	filters []filter
	// nullable says that an outer join may put nulls in its place, and doubtful that it may be a CTE after all.
	nullable, doubtful bool
	wholeRow           bool

	insert      *insertion
	assignments []assignment
	// vouched says that its rows are new, or have the owner of new ones.
	vouched bool
	// replaces says that a conflict overwrites a row, whoever's it is.
	replaces bool
}

type filter struct {
	condition any
	scope     scope
	// partner is set where the condition is that of an outer join which keeps the source's rows. It then counts
	// only if the partner's later filters, from the one at index after, drop the rows that found no match.
	partner *source
	after   int
}

type insertion struct {
	columns []string
	// rows is nil where the values aren't known.
	rows *block
}

type assignment struct {
	column string
	// value is nil where it isn't known.
	value any
}

// These bound the work of reading and proving a statement.
const baseSteps, stepsPerByte = 50_000, 8

// newProver returns nil for a nil check. parsed is text, or its respelling.
func newProver(check *Check, dialect Dialect, text, parsed string) *prover {
	if check == nil {
		return nil
	}
	p := &prover{
		check: check, dialect: dialect, bindings: check.Parameters.bind(dialect, text, parsed), steps: baseSteps + stepsPerByte*len(text),
		uses: make([]use, 0, 16), blocks: map[any]*block{}, known: map[sourceColumn]bool{},
	}
	p.reader = readerFor(p)
	return p
}

// step keeps the work linear in the text. Once it reports false, the statement is refused.
func (p *prover) step() bool {
	p.steps--
	return p.steps > 0
}

func (p *prover) term(node any) term {
	if made, ok := node.(term); ok {
		return made
	}
	return p.reader.term(node)
}

// read takes in a whole statement. A nil prover does nothing.
func (p *prover) read(statement any) {
	if p != nil {
		p.walk(statement, new(block).whole())
	}
}

// walk finds the statements, tables and columns at and below node.
func (p *prover) walk(node any, in scope) {
	search(node, func(node any) bool { return p.visit(node, in) })
}

func (p *prover) visit(node any, in scope) (descend bool) {
	if !p.step() {
		return false
	}
	t := p.term(node)
	switch t.kind {
	case anything, anExpansion:
		descend = t.operands == nil
	case aColumn, aStar:
		p.uses = append(p.uses, use{t.qualifier, t.text})
		in.block.showsAll = in.block.showsAll || t.kind == aStar && t.qualifier == ""
	case aStatement:
		p.statement(t.operands[0], in.block, in)
		return false
	case anExists:
		p.statement(t.operands[0], in.block, in).only().onlyExists = true
	case aTable:
		if p.blocks[node] == nil {
			p.refuseTable(tableName(t.schema, t.text))
		}
	case aLeak:
		p.leak = t.text + " can show rows that the query filters out. Leave it out."
		return true
	case aRollup:
		p.rollsUp = true
		return true
	case anAggregate:
		p.aggregates, descend = true, t.operands == nil
		if p.dialect == MySQL && p.mayAggregateOutside(node, in) {
			p.leak = "In a subquery among a query's results, put the table's name before the column of an aggregate, as in sum(o.total), " +
				"and aggregate only that subquery's own tables."
		}
	}
	for _, operand := range t.operands {
		p.walk(operand, in)
	}
	return descend
}

// statement reads a query or a change, the first time that it is met.
func (p *prover) statement(node any, parent *block, outer scope) *block {
	if t := p.term(node); t.kind == aStatement {
		node = t.operands[0]
	}
	if b := p.blocks[node]; b != nil {
		return b
	}
	b := &block{parent: parent, outer: outer}
	p.blocks[node] = b
	p.reader.fill(b, node)
	p.walk(b.condition, b.whole())
	b.readingResults = len(b.outputs) > 0 && len(b.sources) > 0
	descend(reflect.ValueOf(node).Elem(), func(child any) bool { return child != b.condition && p.visit(child, b.whole()) })
	b.readingResults = false
	return b
}

// mayAggregateOutside reports an aggregate in a subquery that may belong to a query around it, for lack of a column
// of its own. MariaDB runs such a subquery last, with the outer row that it read last, even one that was filtered out.
func (p *prover) mayAggregateOutside(aggregate any, in scope) bool {
	around := in.block.outer.block
	for around != nil && !around.readingResults {
		around = around.outer.block
	}
	if around == nil {
		return false
	}
	hasColumn, hasOwn := false, false
	search(aggregate, func(node any) bool {
		t := p.term(node)
		if t.kind == aColumn {
			s := p.resolve(t, in)
			hasOwn = hasOwn || s != nil && s.block == in.block && !s.doubtful && (p.has(s, t.text) || !p.hasNamesake(s))
		}
		hasColumn = hasColumn || t.kind == aColumn || t.kind == aStatement
		return t.kind != aStatement && p.step()
	})
	return hasColumn && !hasOwn
}

// with reads a WITH clause. Its members see no outer columns, since SQLite looks those up where a member is used.
func (p *prover) with(b *block, members []*namedQuery, visible reach) {
	for i, member := range members {
		switch visible {
		case all:
			b.ctes = members
		case earlierAndSelf:
			b.ctes = members[:i+1]
		case earlier:
			b.ctes = members[:i]
		}
		member.query = p.statement(member.node, b, scope{})
	}
	b.ctes = members
}

func (p *prover) add(b *block, s *source) *source {
	s.block = b
	b.sources, p.sources = append(b.sources, s), append(p.sources, s)
	return s
}

// table adds a table that is no CTE. node is its name in the tree.
func (p *prover) table(b *block, node any, alias string) *source {
	name := p.term(node)
	s := &source{name: alias, table: tableName(name.schema, name.text)}
	if alias == "" {
		s.name, s.schema = name.text, name.schema
	}
	s.Protection = p.check.Protection(s.table)
	p.blocks[node] = b
	return p.add(b, s)
}

// tableOrCTE adds what a name in FROM stands for.
func (p *prover) tableOrCTE(b *block, node any, alias string) *source {
	name := p.term(node)
	member := p.findCTE(b, name)
	if member == nil || member.doubtful || p.dialect == MySQL && member.name != name.text {
		s := p.table(b, node, alias)
		s.doubtful = member != nil
		return s
	}
	if alias == "" {
		alias = name.text
	}
	p.blocks[node] = b
	return p.add(b, &source{name: alias, query: member.query, columns: member.columns})
}

func (p *prover) findCTE(b *block, name term) *namedQuery {
	for ; b != nil && name.schema == ""; b = b.parent {
		for i := 0; i < len(b.ctes) && p.step(); i++ {
			if p.sameName(b.ctes[i].name, name.text) {
				return b.ctes[i]
			}
		}
	}
	return nil
}

// sameName compares as the dialect does columns. PostgreSQL's parser has folded what wasn't quoted.
func (p *prover) sameName(a, b string) bool {
	return a == b || p.dialect != Postgres && len(a) == len(b) && lowerASCII(a) == lowerASCII(b)
}

func (p *prover) subquery(b *block, node any, alias string, columns []string, lateral bool) {
	outer := b.outer
	if lateral {
		outer = b.soFar()
	}
	p.add(b, &source{name: alias, columns: columns, query: p.statement(node, b, outer)})
}

// function adds a source of which nothing is known.
func (p *prover) function(b *block, node any, alias string) {
	p.walk(node, b.soFar())
	b.sealed = b.sealed || alias == ""
	p.add(b, &source{name: alias})
}

// bracketed adds a join that has a name of its own, and returns the block for its parts. That is a subquery with a star.
func (p *prover) bracketed(b *block, alias string) *block {
	b.sealed = true
	p.add(b, &source{name: alias})
	return &block{parent: b, showsAll: true}
}

// A join is between a block's sources from first up to middle, and those after them.
type join struct {
	first, middle int
	// keepsLeft and keepsRight say which side's rows stay without a match.
	keepsLeft, keepsRight bool
	on                    any
	using                 []string
	natural               bool
	// unsure says that a server may group the sides otherwise, so that its condition proves nothing.
	unsure bool
}

func (p *prover) join(b *block, j join) {
	in := scope{b, j.first, len(b.sources)}
	left, right := b.sources[j.first:j.middle], b.sources[j.middle:]
	if j.unsure {
		in = scope{b, 0, 0}
	}
	p.walk(j.on, in)
	on := filter{condition: j.on, scope: in}
	var equalities []any
	for _, name := range j.using {
		p.uses = append(p.uses, use{column: name})
		if len(left) == 1 {
			left[0].merged = append(left[0].merged, name)
		}
		// Of several sources with the column, SQLite takes the first.
		if len(right) == 1 && !j.unsure && !left[0].nullable && p.has(left[0], name) {
			sides := []any{term{kind: aColumn, text: name, source: left[0]}, term{kind: aColumn, text: name, source: right[0]}}
			equalities = append(equalities, term{kind: equality, operands: sides})
		}
	}
	b.merged, b.natural = append(b.merged, j.using...), b.natural || j.natural
	if equalities != nil {
		on.condition = term{kind: allOf, operands: equalities}
	}
	limit := func(side []*source, f filter, nullable bool) {
		for i := 0; i < len(side) && p.step(); i++ {
			s := side[i]
			if f.condition != nil {
				s.filters = append(s.filters, f)
			}
			s.nullable, s.wholeRow = s.nullable || nullable, s.wholeRow || j.natural
		}
	}
	forLeft, forRight := on, on
	if j.keepsRight {
		forRight = filter{}
	}
	limit(right, forRight, j.keepsLeft)
	if j.keepsLeft {
		forLeft.partner, forLeft.after = right[0], len(right[0].filters)
	}
	limit(left, forLeft, j.keepsRight)
}

func (b *block) where(condition any) {
	b.condition = condition
	for _, s := range b.sources {
		s.filters = append(s.filters, filter{condition: condition, scope: b.whole()})
	}
}

func (p *prover) assign(s *source, column string, value any) {
	if p.step() {
		p.uses = append(p.uses, use{s.name, column})
		s.assignments = append(s.assignments, assignment{column, value})
	}
}

func (p *prover) insert(s *source, columns []string, rows *block) {
	for _, column := range columns {
		p.uses = append(p.uses, use{s.name, column})
	}
	s.insert, s.wholeRow = &insertion{columns, rows}, s.wholeRow || len(columns) == 0
}

// upsert adds the DO UPDATE of an insert into target, and returns the row that it changes.
// key has the plain columns that the conflict is on.
func (p *prover) upsert(target *source, key []string, where any) *source {
	b := &block{parent: target.block}
	existing := p.add(b, &source{Protection: target.Protection, name: target.name, schema: target.schema, table: target.table})
	existing.vouched = !slices.ContainsFunc(target.Owners, func(owner Owner) bool { return !p.among(key, owner.Column) })
	b.where(where)
	p.add(b, &source{Protection: target.Protection, name: proposedRow, table: target.table, vouched: true})
	return existing
}

// proposedRow is what an upsert calls the row that it would have inserted.
const proposedRow = "excluded"

func (p *prover) among(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return p.step() && p.sameName(other, name) })
}

// isRowID finds the other names that an integer primary key has.
func (p *prover) isRowID(name string) bool {
	return p.dialect == SQLite && isOneOf(name, "rowid", "oid", "_rowid_") || p.dialect == MySQL && strings.EqualFold(name, "_rowid")
}

func anys[T any](nodes []T) []any {
	list := make([]any, len(nodes))
	for i, node := range nodes {
		list[i] = node
	}
	return list
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	list := make([]U, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}
