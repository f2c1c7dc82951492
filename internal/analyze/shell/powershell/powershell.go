// Package powershell interprets the ordinary part of PowerShell, as package shell does bash.
//
// A program goes to package programs, and cmdlets.txt turns a cmdlet into the program that does the same.
// All else is the operation [operation.RunUnparsed]. An object is a list of values: a file's is its path,
// marked [value.Listed].
package powershell

import (
	"errors"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/powershell/syntax"
	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/programs"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

type values = []value.Value

type interpreter struct {
	programs.Runner
	start  []process.Folder // where .NET's own methods find relative names
	arrays map[string]bool  // the variables that may hold an array, even of one item
	stayed []process.State  // as they are if a change of folder fails
	trying bool             // an error may lead to other code

	functions []*function
	passed    []argument // to the function or script that is running
}

// Run records what a script does in a new PowerShell.
func Run(r programs.Runner, script value.Value) {
	session(r, func(in *interpreter) values { return in.script(script) })
}

func session(r programs.Runner, body func(*interpreter) values) {
	wide := r.WideGlobs
	r.WideGlobs = true
	r.Subshell(func() {
		r.KeepExported()
		in := &interpreter{Runner: r, start: r.Folders, arrays: map[string]bool{}}
		r.Print(in.lines(body(in)))
		in.uncalledFunctions()
	})
	r.WideGlobs = wide
}

// script runs text in the current session. The known parts of an unknown script still count.
func (in *interpreter) script(text value.Value) values {
	if text.Is(value.Unknown | value.Numbered) {
		in.RunUnknown(text)
	}
	source := strings.TrimPrefix(strings.ReplaceAll(text.Text, value.SomeOutput, "$_"), "\ufeff")
	in.Spend(len(source))
	block, err := syntax.Parse(source)
	if errors.Is(err, syntax.ErrTooDeep) {
		in.Refuse("%v", err)
	}
	if err != nil {
		in.Add(operation.RunUnparsed, err.Error())
		in.unlessGuessing(func() { in.salvage(source) })
		return computed()
	}
	return in.evaluate(block)
}

// unlessGuessing runs what may not be reached. In a script on the disk that counts only if its arguments urge it.
func (in *interpreter) unlessGuessing(body func()) {
	in.KeepIf(body, func(operation.Operation) bool { return in.Trial == nil || in.Trial.Urged })
}

// salvage judges the pieces of a script that doesn't parse. A person's approval must not let a denied one through.
func (in *interpreter) salvage(source string) {
	in.Mentions(source)
	for _, separators := range []string{"\r\n;{}", "\r\n;{}|&()="} {
		for piece := range strings.FieldsFuncSeq(source, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			in.Spend(process.Step + len(piece))
			if block, err := syntax.Parse(piece); err == nil {
				in.maybe(block)
			}
		}
	}
	in.mayName(value.Of(source))
}

// unmodelled records something that isn't understood, and the protected files that its arguments name.
func (in *interpreter) unmodelled(what string, args values) values {
	in.Add(operation.RunUnparsed, what)
	for _, arg := range args {
		in.Mentions(arg.Text)
		in.Argument(in.file(arg))
		in.mayName(arg)
	}
	return computed(args...)
}

// mayName takes each word of a text for what may be a file's name.
func (in *interpreter) mayName(text value.Value) {
	separates := func(r rune) bool { return strings.ContainsRune(" \t\r\n;|&<>(){}'\"", r) }
	for word := range strings.FieldsFuncSeq(text.Text, separates) {
		in.Argument(in.file(text.With(word)))
	}
}

// evaluate runs a statement or an expression, and returns its output.
func (in *interpreter) evaluate(n *syntax.Node) (output values) {
	in.Descend()
	defer in.Ascend()
	switch n.Kind {
	case syntax.Block, syntax.Array:
		output = in.all(n.Parts)
	case syntax.Chain:
		output = in.chain(n)
	case syntax.Assign:
		output = in.assignment(n)
	case syntax.If:
		output = in.branches(n.Parts)
	case syntax.Loop:
		in.Repeat(func() { output = varied(in.inTurn(n.Parts)) })
	case syntax.ForEach:
		output = in.each(n.Text, in.evaluate(n.Parts[0]), n.Parts[1:])
	case syntax.Try:
		output = in.try(n.Parts)
	case syntax.Function:
		in.define(n)
	case syntax.Declare:
		in.declare(n.Parts)
	case syntax.Jump:
		output = in.all(n.Parts)
		in.Jumps = append(in.Jumps, in.State)
	default:
		output = in.expression(n)
	}
	in.Spend(16 * len(output))
	return output
}

func (in *interpreter) all(nodes []*syntax.Node) (output values) {
	for _, n := range nodes {
		if result := in.evaluate(n); n.Kind != syntax.Assign || len(nodes) == 1 {
			output = append(output, result...)
		}
		if in.trying {
			in.Jumps = append(in.Jumps, in.State)
		}
	}
	return output
}

// maybe runs what may also be skipped.
func (in *interpreter) maybe(n *syntax.Node) values {
	before := in.State
	output := in.evaluate(n)
	in.Cover(before)
	return varied(output)
}

// inTurn runs the parts of a loop, which may end after any of them.
func (in *interpreter) inTurn(nodes []*syntax.Node) (output values) {
	for _, n := range nodes {
		in.Rejoin(func() { output = append(output, in.evaluate(n)...) })
		in.Jumps = append(in.Jumps, in.State)
	}
	return output
}

func (in *interpreter) chain(n *syntax.Node) (output values) {
	var ends []process.State
	for _, part := range n.Parts {
		if part.Kind == syntax.Pipeline {
			output = append(output, in.pipeline(part.Parts)...)
			ends, in.stayed = append(append(ends, in.State), in.stayed...), nil
		} else if part.Text == "||" {
			in.Cover(ends...)
			ends = []process.State{in.State}
		}
	}
	in.Cover(ends...)
	if len(n.Parts) > 1 {
		return varied(output)
	}
	return output
}

func (in *interpreter) pipeline(stages []*syntax.Node) (output values) {
	for i, stage := range stages {
		isRedirect := func(n *syntax.Node) bool { return n.Kind == syntax.Redirect }
		words := slices.DeleteFunc(slices.Clone(stage.Parts), isRedirect)
		if i > 0 && len(output) == 0 {
			output = computed() // the next stage is judged all the same
		}
		if stage.Kind == syntax.Command {
			output = in.command(words[0], words[1:], output)
		} else {
			output = in.evaluate(words[0])
		}
		for _, part := range stage.Parts {
			if isRedirect(part) {
				in.redirect(part, output)
			}
		}
	}
	return output
}

func (in *interpreter) redirect(n *syntax.Node, content values) {
	for _, target := range in.evaluate(n.Parts[0]) {
		for _, name := range in.files(target) {
			in.Write(name)
			in.Store(name, in.lines(content), strings.HasSuffix(n.Text, ">>"))
		}
	}
}

func (in *interpreter) branches(parts []*syntax.Node) (output values) {
	var ends []process.State
	for ; len(parts) > 1; parts = parts[2:] {
		in.evaluate(parts[0])
		otherwise := in.State
		in.unlessGuessing(func() { output = append(output, in.evaluate(parts[1])...) })
		ends, in.State = append(ends, in.State), otherwise
	}
	in.unlessGuessing(func() { output = append(output, in.all(parts)...) })
	in.Cover(ends...)
	return varied(output)
}

// each runs blocks with a variable set to each item, or to an unknown one if there are none.
func (in *interpreter) each(name string, items values, blocks []*syntax.Node) (output values) {
	if len(items) == 0 {
		items = computed()
	}
	for _, item := range items {
		var round values
		in.Repeat(func() {
			in.set(name, values{item})
			round = in.inTurn(blocks)
		})
		output = append(output, round...)
	}
	return varied(output)
}

func (in *interpreter) try(blocks []*syntax.Node) (output values) {
	outer := in.trying
	in.trying = true
	in.Rejoin(func() {
		in.Jumps = append(in.Jumps, in.State)
		output = in.evaluate(blocks[0])
	})
	in.trying = outer
	for _, block := range blocks[1:] {
		output = append(output, in.each("_", nil, []*syntax.Node{block})...)
	}
	return varied(output)
}

// carried are the marks that anything worked out from a value keeps.
const carried = value.Inherited | value.Processes | value.SharedProcesses | value.GuardProcess

// computed returns an unknown object that is worked out from the values.
func computed(from ...value.Value) values { return values{value.Output(value.MarksOf(from) & carried)} }

// varied returns values of which only some may be there. A list of files may always be read as its longest.
func varied(all values) values {
	some := make(values, len(all))
	for i, v := range all {
		if some[i] = v; !v.Is(value.Listed) {
			some[i] = v.Plus(value.Unknown)
		}
	}
	return some
}

// join returns values as one text, which names no listed file any more.
func (in *interpreter) join(separator string, parts values) value.Value {
	if len(parts) == 1 {
		return parts[0]
	}
	for _, part := range parts {
		in.Spend(len(part.Text))
	}
	return value.Join(separator, parts...).Minus(value.Listed | value.Confined | value.Swept | value.Relative)
}

// text returns an object as a string.
func (in *interpreter) text(object values) value.Value {
	if len(object) > 1 {
		return in.join(" ", object).Plus(value.Unknown) // $OFS may be another separator
	}
	return in.join("", object)
}

// lines returns an object as a program or a file gets it.
func (in *interpreter) lines(object values) value.Value {
	text := in.join("\n", object)
	return text.With(text.Text + "\n").Plus(value.MarksOf(object) & value.Listed)
}
