package sql

import (
	"reflect"
	"strings"

	"github.com/trilock-project/trilock/internal/operation"
)

const (
	read  = operation.DatabaseRead
	write = operation.DatabaseWrite

	// nodesPerByte keeps the walk linear where a parser shares one subtree among many parents.
	nodesPerByte = 32
)

// An analysis collects operations during a walk over one dialect's syntax tree.
// The tree is its own, so a dialect cuts off the branches that it has dealt with.
type analysis struct {
	operations []operation.Operation // with repeats
	writes     int

	// visit is the dialect's view of a node. It reports whether the node's children are still to be walked.
	visit     func(node any) bool
	nodesLeft int
	// verb is what naming a table means at this point: read in a query, write in a definition.
	verb operation.Verb
	// planOnly is set under an EXPLAIN that doesn't run its statement.
	planOnly bool
	// ctes counts the common table expressions in scope by name.
	ctes map[string]int
	// prover is nil without a [Check]. It must read a statement before the walk cuts it up.
	prover *prover
}

// run starts afresh, and reports whether the whole text was understood. A parser's panic means that it wasn't.
func (a *analysis) run(parse func(*analysis, string) (int, error), text string, prover *prover) (statements int, ok bool) {
	defer func() { _ = recover() }()
	*a = analysis{ctes: map[string]int{}, nodesLeft: nodesPerByte * (len(text) + 16), prover: prover}
	statements, err := parse(a, text)
	return statements, err == nil && a.nodesLeft > 0
}

func (a *analysis) add(verb operation.Verb, target string) {
	if verb == write {
		a.writes++
	}
	a.operations = append(a.operations, operation.Operation{Verb: verb, Target: target})
}

func tableName(schema, name string) string {
	if schema != "" {
		name = schema + "." + name
	}
	return strings.ToLower(name)
}

// mention records a table that the statement names, unless the name is a CTE's.
func (a *analysis) mention(schema, name string) {
	if schema != "" || a.ctes[name] == 0 {
		a.add(a.verb, tableName(schema, name))
	}
}

// change records the target of an INSERT, UPDATE, DELETE or MERGE.
func (a *analysis) change(table string, everyRow, returning bool) {
	if returning || a.planOnly {
		a.add(read, table)
	}
	if !a.planOnly {
		a.add(write, table)
		if everyRow {
			a.add(operation.DeleteAll, table)
		}
	}
}

func (a *analysis) destroy(verb operation.Verb, table string) {
	a.add(write, table)
	a.add(verb, table)
}

// administer records a statement that reaches past the tables' rows and definitions.
func (a *analysis) administer() { a.add(operation.DatabaseHost, "") }

// callUnknown records a function that isn't known to be harmless: it might do anything.
func (a *analysis) callUnknown(schema, name string) {
	a.add(operation.DatabaseHost, tableName(schema, name)+"()")
}

// define walks a statement that changes the tables it names outside a query, or else something that isn't a table.
func (a *analysis) define(statement any) {
	before := a.writes
	a.verb = write
	a.walk(statement)
	if a.writes == before {
		a.add(write, "")
	}
}

// A cte is one member of a WITH clause.
type cte struct {
	name  string
	query any
}

// A reach says which members of a WITH clause each of them can refer to.
type reach int

const (
	earlier reach = iota
	earlierAndSelf
	all
)

// query walks the children of a statement that reads the tables it names, under its WITH clause.
func (a *analysis) query(statement any, with []cte, members reach) {
	outer := a.verb
	a.verb = read
	if members == all {
		for _, member := range with {
			a.ctes[member.name]++
		}
	}
	for _, member := range with {
		if members == earlierAndSelf {
			a.ctes[member.name]++
		}
		a.walk(member.query)
		if members == earlier {
			a.ctes[member.name]++
		}
	}
	descend(reflect.ValueOf(statement).Elem(), a.step)
	for _, member := range with {
		a.ctes[member.name]--
	}
	a.verb = outer
}

func (a *analysis) walk(node any) { search(node, a.step) }

func (a *analysis) step(node any) bool {
	a.nodesLeft--
	return a.nodesLeft > 0 && a.visit(node)
}

// search calls visit for node and, while that returns true, for every pointer below it.
// It follows the trees' fields by reflection because the parsers' own walkers skip some.
func search(node any, visit func(any) bool) { descend(reflect.ValueOf(node), visit) }

func descend(v reflect.Value, visit func(any) bool) {
	switch v.Kind() {
	case reflect.Interface:
		descend(v.Elem(), visit)
	case reflect.Pointer:
		if !v.IsNil() && visit(v.Interface()) {
			descend(v.Elem(), visit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			descend(v.Index(i), visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() {
				descend(field, visit)
			}
		}
	}
}

// lowerASCII folds case as the databases do for keywords and built-in names.
func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}
