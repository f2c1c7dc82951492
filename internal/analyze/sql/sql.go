// Package sql turns SQL text into operations, with a real parser for each dialect.
//
// A statement is a read only if its kind and every function that it calls are known to change
// nothing. What views, triggers and foreign keys do inside the database is out of its sight.
package sql

import (
	"strings"
	"unicode/utf8"

	"github.com/trilock-project/trilock/internal/operation"
)

// A Dialect names a database's flavour of SQL.
type Dialect string

// The dialects, spelt as in a policy's "sql:DIALECT".
const (
	SQLite   Dialect = "sqlite"
	Postgres Dialect = "postgres"
	MySQL    Dialect = "mysql"
)

// Text past these limits is refused before it is parsed.
const (
	// MaxLength is in bytes.
	MaxLength = 256 << 10
	// MaxScript is in bytes. A script past this or any other limit isn't refused, but counts as unparsed.
	MaxScript = 2 << 20
	// MaxDepth counts brackets and CASE expressions inside one another.
	MaxDepth = 64
)

// RuleMultiple is the rule under which [Analyze] refuses a second statement.
const RuleMultiple = "sql-multiple-statements"

// Analyze returns the operations of exactly one statement, each once and never none.
//
// A target is a lower-case "table" or "schema.table", or empty. That of [operation.DatabaseHost]
// is instead "name()" for a function, or empty. Text that can't be parsed gives
// [operation.DatabaseUnparsed]. Both of those carry the text. Every error is an [*operation.Refusal].
func Analyze(dialect Dialect, text string) ([]operation.Operation, error) {
	return analyze(dialect, text, false, nil)
}

// AnalyzeScript is [Analyze] for any number of statements, as a command-line client takes them.
// It reads no driver's placeholders, since a client fills its own variables with any SQL.
func AnalyzeScript(dialect Dialect, text string) ([]operation.Operation, error) {
	return analyze(dialect, text, true, nil)
}

func analyze(dialect Dialect, text string, script bool, check *Check) ([]operation.Operation, error) {
	parse := parserOf(dialect)
	if dialect != SQLite && dialect != Postgres && dialect != MySQL {
		return nil, operation.Refuse(operation.RuleInvalid, "the SQL dialect %q is not sqlite, postgres or mysql", dialect)
	}
	if len(text) > MaxLength && !script {
		return nil, operation.Refuse(operation.RuleLimit, "the SQL is longer than %d bytes", MaxLength)
	}
	// Parsers and servers disagree on whether a NUL ends the text.
	if strings.IndexByte(text, 0) >= 0 || !utf8.ValidString(text) {
		return nil, operation.Refuse(operation.RuleInvalid, "the SQL has a NUL byte or is not UTF-8")
	}
	text = strings.TrimPrefix(text, "\ufeff")
	outline := scan(dialect, text)
	if outline.tooNested && !script {
		return nil, operation.Refuse(operation.RuleLimit,
			"the SQL nests more than %d levels deep, or in a way that would take too long to parse", MaxDepth)
	}
	if outline.statements == 0 && !outline.misleading && !script {
		return nil, operation.Refuse(operation.RuleInvalid, "the SQL has no statement")
	}

	a := &analysis{}
	statements, ok := 0, false
	if !outline.misleading && !outline.tooNested && len(text) <= MaxScript {
		if check == nil || !check.Parameters.Given || !misreadsPlaceholder(dialect, text) {
			statements, ok = a.run(parse, text, newProver(check, dialect, text, text))
		}
		if !ok {
			respelled := respell(dialect, text, !script)
			statements, ok = a.run(parse, respelled, newProver(check, dialect, text, respelled))
		}
	}
	if !ok {
		statements = outline.statements
		a.add(operation.DatabaseUnparsed, "")
	}
	if statements > 1 && !script {
		return nil, operation.Refuse(RuleMultiple, "the SQL has %d statements; send one at a time", statements)
	}
	if len(a.operations) == 0 {
		a.add(operation.DatabaseRead, "")
	}
	ops := operation.Distinct(a.operations)
	if ok && check != nil {
		check.Objections = append(check.Objections, a.prover.conclude(ops)...)
	}
	for i, op := range ops {
		ops[i].Checked = check != nil
		if op.Verb == operation.DatabaseUnparsed || op.Verb == operation.DatabaseHost {
			ops[i].SQL = text
		}
	}
	return ops, nil
}
