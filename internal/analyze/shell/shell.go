// Package shell turns a bash command into the operations that running it would perform.
//
// It interprets the syntax tree without running anything, and follows both sides of every branch. The words
// that it works out are those of package value, it acts on a [process.Process], and package programs says what
// each program then does.
package shell

import (
	"errors"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/shell/powershell"
	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/programs"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// MaxLength is the longest command, in bytes. Longer ones are refused.
const MaxLength = 1 << 20

// Analyze returns what command would do when started in files.Dir, each operation once. What can't
// be parsed is the operation [operation.RunUnparsed]. An error is an [operation.Refusal].
func Analyze(command string, files paths.Resolver) ([]operation.Operation, error) {
	return analyze(command, files, func(in *interpreter) { in.Cover(in.statements(in.parse(command))) })
}

// AnalyzePowerShell is [Analyze] for a command in PowerShell.
func AnalyzePowerShell(command string, files paths.Resolver) ([]operation.Operation, error) {
	return analyze(command, files, func(in *interpreter) { powershell.Run(in.Runner, value.Of(command)) })
}

func analyze(command string, files paths.Resolver, run func(*interpreter)) ([]operation.Operation, error) {
	if len(command) > MaxLength {
		const tooLong = "the command has %d bytes, and the limit is %d"
		return nil, operation.Refuse(operation.RuleLimit, tooLong, len(command), MaxLength)
	}
	if strings.IndexByte(command, 0) >= 0 {
		return nil, operation.Refuse(operation.RuleInvalid, "the command has a NUL byte")
	}
	return process.Record(files, func(p *process.Process) {
		in := newInterpreter(p)
		run(in)
		in.uncalledFunctions()
	})
}

// An interpreter walks one command. It is the [programs.Shell] of the programs that it starts.
type interpreter struct {
	programs.Runner
	functions []*function
	// numbered is set in a script that was put together with unknown digits, which its words then have.
	numbered value.Marks
}

func newInterpreter(p *process.Process) *interpreter {
	in := &interpreter{}
	in.Runner = programs.Runner{Process: p, Shell: in}
	return in
}

// Evaluate runs a script in the current shell. The known parts of an unknown script still count.
func (in *interpreter) Evaluate(script value.Value) {
	in.Descend()
	defer in.Ascend()
	in.numbered |= script.Marks & value.Numbered
	if script.Is(value.Unknown) {
		in.RunUnknown(script)
	}
	if script.Text != value.SomeOutput {
		in.Cover(in.statements(in.parse(strings.ReplaceAll(script.Text, value.SomeOutput, "$_"))))
	}
}

// PowerShell hands a call of pwsh to that language's interpreter.
func (*interpreter) PowerShell(c *programs.Call) { powershell.Start(c) }

var parsers = sync.Pool{New: func() any { return syntax.NewParser(syntax.Variant(syntax.LangBash)) }}

// parse returns the statements of source. After a syntax error they are whichever pieces parse.
func (in *interpreter) parse(source string) (statements []*syntax.Stmt) {
	in.Spend(len(source))
	// The parser drops a carriage return before a newline and a shell keeps it, so a backslash
	// before one continues the line only for the parser.
	if strings.Contains(source, "\\\r\n") {
		in.Add(operation.RunUnparsed, "a backslash before a carriage return")
	}
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	file, err := parser.Parse(strings.NewReader(source), "")
	if err == nil {
		return file.Stmts
	}
	if failure, ok := errors.AsType[syntax.ParseError](err); ok && strings.HasPrefix(failure.Text, "nesting is") {
		in.Refuse("the command is nested too deeply")
	}
	in.Add(operation.RunUnparsed, err.Error())
	in.Mentions(source)
	end := 0
	for stmt, err := range parser.StmtsSeq(strings.NewReader(source)) {
		if err != nil {
			break
		}
		statements, end = append(statements, stmt), min(int(stmt.End().Offset()), len(source))
	}
	if in.Trial != nil {
		return statements // pieces would lose the tests that guard them
	}
	return append(statements, in.salvage(parser, source[end:])...)
}

// salvage returns the simple commands in text that doesn't parse. Another shell may run them, and a
// person's approval must not let a denied one through.
func (in *interpreter) salvage(parser *syntax.Parser, text string) (statements []*syntax.Stmt) {
	text = strings.NewReplacer(`"`, "", "'", "").Replace(text)
	for piece := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("\n;&|()`", r) }) {
		in.Spend(process.Step)
		words := strings.Fields(piece)
		for len(words) > 0 && wordlist.Has("if then elif else while until do { }", words[0]) {
			words = words[1:]
		}
		file, err := parser.Parse(strings.NewReader(strings.TrimSuffix(strings.Join(words, " "), " }")), "")
		if err == nil {
			statements = append(statements, file.Stmts...)
		}
	}
	return statements
}
