package sql

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// The rules under which a [Check] objects.
const (
	RuleRows = "tables-rows"
	RuleHide = "tables-hide"
)

// A Protection says how much of a table a statement may use. The zero value allows all of it.
type Protection struct {
	// Owners must all hold for each row that is read or written.
	Owners []Owner
	// Hidden columns may not be used at all. Their names are in lower case.
	Hidden []string
}

// Any reports whether some of the table is protected.
func (p Protection) Any() bool { return len(p.Owners)+len(p.Hidden) > 0 }

// An Owner is a column, with the value that it has in the user's rows.
type Owner struct {
	Column, Value string
	// Missing says why there is no value. No statement may then use the table.
	Missing string
}

// A Check holds one call's statements to the tables' protections. It rewrites nothing, and objects to what it can't prove.
type Check struct {
	// Protection takes a table as an operation names it.
	Protection func(table string) Protection
	Parameters Parameters
	// Objections are sentences for the model, each with its rule.
	Objections []operation.Refusal
}

// Analyze is the function [Analyze], but it also gathers objections, and marks the operations as checked.
// A nil Check does neither.
func (c *Check) Analyze(dialect Dialect, text string) ([]operation.Operation, error) {
	return analyze(dialect, text, false, c)
}

// maxObjections is as many as a model can use.
const maxObjections = 4

func (p *prover) object(rule, format string, args ...any) {
	if len(p.objections) < maxObjections {
		p.objections = append(p.objections, operation.Refusal{Rule: rule, Reason: fmt.Sprintf(format, args...)})
	}
}

// conclude judges the statement that has been read, whose operations are ops.
func (p *prover) conclude(ops []operation.Operation) []operation.Refusal {
	if p.bindings.stray != "" {
		p.object(RuleRows, "The query has a %s outside its placeholders, where a driver may put a parameter too. "+
			"Pass that text as a parameter.", p.bindings.stray)
	}
	for _, s := range p.sources {
		p.judgeRows(s)
		p.judgeColumns(s)
	}
	for _, op := range ops {
		isSource := func(s *source) bool { return !p.step() || s.table == op.Target }
		if op.Verb == write && op.Target != "" && !slices.ContainsFunc(p.sources, isSource) {
			p.refuseTable(op.Target)
		}
	}
	if p.steps <= 0 {
		return []operation.Refusal{{Rule: RuleRows, Reason: "The query is too involved to check for rows and columns. Split it up."}}
	}
	return p.objections
}

// refuseTable objects to a protected table that is named outside a query's FROM and a change's target.
func (p *prover) refuseTable(table string) {
	if protection := p.check.Protection(table); protection.Any() {
		rule := RuleRows
		if len(protection.Owners) == 0 {
			rule = RuleHide
		}
		p.object(rule, "This statement takes the table %s as a whole, and only a part of it may be used. "+
			"Use SELECT, INSERT, UPDATE or DELETE.", table)
	}
}

func (p *prover) judgeRows(s *source) {
	for _, owner := range s.Owners {
		switch {
		case owner.Missing != "":
			p.object(RuleRows, "The table %s is kept to each user's own rows, and %s.", s.table, owner.Missing)
		case p.leak != "":
			p.object(RuleRows, "%s", p.leak)
		case s.replaces:
			p.object(RuleRows, "On a conflict, this statement could overwrite another user's row of %s. "+
				"Use a plain INSERT, or an UPDATE with the condition %s.", s.table, p.condition(s, owner))
		case s.insert != nil && !p.insertsOwn(s, owner):
			p.object(RuleRows, "New rows of %s must be this user's. List the columns, and give %s the value %s in every row.",
				s.table, p.quoted(owner.Column), p.literal(owner.Value))
		case !s.vouched && !p.isLimited(s, owner):
			p.object(RuleRows, "Each use of the table %s must be limited to this user's rows. Add the condition %s with AND, %s.",
				s.table, p.condition(s, owner), s.placeOfCondition())
		case !p.keepsOwner(s, owner):
			p.object(RuleRows, "Rows of %s must stay this user's. Don't set %s.", s.table, p.quoted(owner.Column))
		}
	}
}

func (s *source) placeOfCondition() string {
	// In the WHERE, it would drop the rows that an outer join is there to keep.
	if s.nullable && s.filters != nil && s.filters[0].partner == nil && s.filters[0].scope.end >= 0 {
		return "to the ON of its join"
	}
	return "to the WHERE of the query or subquery that names it"
}

func (p *prover) condition(s *source, owner Owner) string {
	return p.quoted(s.name) + "." + p.quoted(owner.Column) + " = " + p.literal(owner.Value)
}

// literal quotes a number too, which every dialect compares rightly with a column of either type.
func (p *prover) literal(value string) string {
	if p.dialect == MySQL {
		value = strings.ReplaceAll(value, `\`, `\\`)
	}
	return "'" + strings.ReplaceAll(value, "'", "''") + "'"
}

func (p *prover) quoted(name string) string {
	needsQuotes := func(r rune) bool {
		return r <= unicode.MaxASCII && !isWordByte(byte(r)) || p.dialect == Postgres && 'A' <= r && r <= 'Z'
	}
	if !strings.ContainsFunc(name, needsQuotes) {
		return name
	}
	quote := `"`
	if p.dialect == MySQL {
		quote = "`"
	}
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
}

// judgeColumns goes by names alone, over the whole statement: without the schema, nobody can tell
// which table a bare name belongs to.
func (p *prover) judgeColumns(s *source) {
	if len(s.Hidden) == 0 {
		return
	}
	wholeRow := s.wholeRow || s.block.showsAll && !s.block.onlyExists
	for i := 0; i < len(p.uses) && p.step(); i++ {
		use := p.uses[i]
		ofSource := s.goesBy(use.qualifier)
		if use.column == "" {
			wholeRow = wholeRow || ofSource
			continue
		}
		if p.dialect == Postgres {
			wholeRow = wholeRow || use.qualifier == "" && s.goesBy(use.column) || ofSource && takesRow(use.column)
		}
		isHidden := func(column string) bool { return mayBeColumn(use.column, column) }
		if (ofSource || use.qualifier == "") && slices.ContainsFunc(s.Hidden, isHidden) {
			p.object(RuleHide, "The column %s.%s is hidden. Leave it out, or if another table's is meant, put that table's name before it.",
				s.table, use.column)
			return
		}
	}
	if wholeRow {
		p.object(RuleHide, "The query uses whole rows of %s, as * does, and these columns are hidden: %s. Name the columns that you need.",
			s.table, strings.Join(s.Hidden, ", "))
	}
}

func (s *source) goesBy(name string) bool {
	return name != "" && (strings.EqualFold(s.name, name) || isOneOf(name, s.otherNames...))
}

// takesRow finds the functions that PostgreSQL applies to a whole row when they are written as its field.
func takesRow(name string) bool {
	const functions = "to_json to_jsonb row_to_json concat array_agg any_value max min mode first last hstore quote_literal " +
		"quote_nullable record_out record_send hash_record pg_column_size"
	return wordlist.Has(functions, name) || strings.HasPrefix(name, "json") && postgresFunctions(name)
}

// mayBeColumn reports whether some server takes name for column. MySQL's can ignore accents.
func mayBeColumn(name, column string) bool {
	if utf8.RuneCountInString(name) != utf8.RuneCountInString(column) {
		return false
	}
	isAccented := func(r rune) bool { return r > unicode.MaxASCII && unicode.Is(unicode.Latin, r) }
	return slices.EqualFunc([]rune(name), []rune(column), func(a, b rune) bool {
		return unicode.ToLower(a) == unicode.ToLower(b) || isAccented(a) || isAccented(b)
	})
}
