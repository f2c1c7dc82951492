// Package shell turns a shell command into the operations that running it would perform.
//
// It interprets the syntax tree without running anything, and follows both sides of every branch.
// What each program does with its arguments is in programs.txt.
package shell

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/operation"
)

// MaxLength is the longest command, in bytes. Longer ones are refused.
const MaxLength = 1 << 20

const (
	maxBrackets = 1000 // open at once, in quotes or not: counted before parsing
	maxDepth    = 200  // statements, wrappers and scripts inside one another

	// Work is counted in bytes handled. A statement or a file's name costs a step on top.
	step    = 256
	maxWork = 100_000 * step
)

// Analyze returns what command would do when started in files.Dir, each operation once. What can't
// be parsed is the operation [operation.RunUnparsed]. An error is an [operation.Refusal].
func Analyze(command string, files paths.Resolver) ([]operation.Operation, error) {
	if len(command) > MaxLength {
		return nil, operation.Refuse(operation.RuleLimit, "the command has %d bytes, and the limit is %d", len(command), MaxLength)
	}
	if strings.IndexByte(command, 0) >= 0 {
		return nil, operation.Refuse(operation.RuleInvalid, "the command has a NUL byte")
	}
	a := analyzer{files: files, ops: make([]operation.Operation, 0, 8)}
	a.folders = []folder{{files.Dir, files.Dir}}
	a.analyze(command)
	if a.err != nil {
		return nil, a.err
	}
	if !operation.Any(a.ops, operation.ShellExecute) {
		a.add(operation.ShellExecute, "")
	}
	ops := operation.Distinct(a.ops)
	ops[0].Opaque = true
	return ops, nil
}

// An analyzer walks one command.
type analyzer struct {
	state // as it is if the last command succeeded
	files paths.Resolver
	ops   []operation.Operation
	err   error

	stdin  input
	stdout *stream // nil while nothing reads it
	remote bool    // the command runs on another machine or in a container

	failure   *state  // set by a builtin whose failure leaves another state than its success
	jumps     []state // at each break, continue and return not yet rejoined
	functions []*function
	written   map[string]*stream // what the command has put in files, by resolved path
	removed   map[string]bool    // what it has deleted or moved away
	copies    map[string]string  // the source of each file it has copied
	moved     []move
	unpacked  bool // it has unpacked a download

	fixed     []string // read-only variables, which an assignment may leave as they are
	wideGlobs bool     // a shell option lets patterns match hidden files or ignore case
	aliased   bool     // a name reference or attribute may change any assignment

	depth, work, listed, walked int
}

// overworked is the panic that ends an analysis at once, however deep in loops it is.
type overworked struct{}

func (a *analyzer) analyze(command string) {
	defer func() {
		if cause := recover(); cause != nil && cause != (overworked{}) {
			panic(cause)
		}
	}()
	a.interpret(command)
	a.uncalledFunctions()
}

func (a *analyzer) add(verb operation.Verb, target string) {
	a.ops = append(a.ops, operation.Operation{Verb: verb, Target: target})
}

func (a *analyzer) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

// refuse ends the analysis at a limit.
func (a *analyzer) refuse(format string, args ...any) {
	a.err = operation.Refuse(operation.RuleLimit, format, args...)
	panic(overworked{})
}

func (a *analyzer) spend(work int) {
	if a.work += work; a.work > maxWork {
		a.refuse("the command expands to more than %d steps; put it in a script", maxWork/step)
	}
}

// descend goes one level deeper. Pair it with ascend.
func (a *analyzer) descend() {
	if a.depth++; a.depth > maxDepth {
		a.tooDeep()
	}
	a.spend(step)
}

func (a *analyzer) ascend() { a.depth-- }

func (a *analyzer) tooDeep() {
	a.refuse("the command is nested too deeply: the limits are %d levels and %d open brackets", maxDepth, maxBrackets)
}

// interpret runs source in the current shell.
func (a *analyzer) interpret(source string) {
	a.settle(a.statements(a.parse(source)))
}

var parsers = sync.Pool{New: func() any { return syntax.NewParser(syntax.Variant(syntax.LangBash)) }}

// parse returns the statements before the first syntax error, which a shell would run.
func (a *analyzer) parse(source string) []*syntax.Stmt {
	a.spend(len(source))
	if tooManyBrackets(source) {
		a.tooDeep()
	}
	// The parser drops a carriage return before a newline and a shell keeps it, so a backslash
	// before one continues the line only for the parser.
	if strings.Contains(source, "\\\r\n") {
		a.add(operation.RunUnparsed, "a backslash before a carriage return")
	}
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	file, err := parser.Parse(strings.NewReader(source), "")
	if syntaxError, ok := errors.AsType[syntax.ParseError](err); ok && strings.HasPrefix(syntaxError.Text, "nesting is deeper") {
		a.tooDeep()
	}
	if err == nil {
		return file.Stmts
	}
	a.add(operation.RunUnparsed, err.Error())
	a.mentions(source)
	var before []*syntax.Stmt
	for stmt, err := range parser.StmtsSeq(strings.NewReader(source)) {
		if err != nil {
			break
		}
		before = append(before, stmt)
	}
	return before
}

func tooManyBrackets(source string) bool {
	if len(source) <= maxBrackets {
		return false
	}
	open := 0
	for i := range len(source) {
		switch source[i] {
		case '(', '{', '[':
			if open++; open > maxBrackets {
				return true
			}
		case ')', '}', ']':
			open = max(open-1, 0)
		}
	}
	return false
}

// keep drops the operations since the index from that wanted turns down.
func (a *analyzer) keep(from int, wanted func(operation.Verb) bool) {
	kept := slices.DeleteFunc(a.ops[from:], func(op operation.Operation) bool { return !wanted(op.Verb) })
	a.ops = a.ops[:from+len(kept)]
}

// oneOf reports whether word is in the space-separated list.
func oneOf(word, list string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if item == word {
			return true
		}
	}
	return false
}
