// Package process stands in for the process that a command would run in: its folders, variables, input and
// output, and the files as the command leaves them. It records operations, and changes nothing.
//
// It knows no shell's syntax and no program. Interpreters and the models of programs both act on it.
package process

import (
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

const (
	maxDepth = 200 // statements, wrappers and scripts inside one another

	// Step is what a statement or a file's name costs. Other work is counted in bytes handled.
	Step    = 256
	maxWork = 400_000 * Step
)

// A Process follows one command, with all that it starts.
type Process struct {
	State // as it is if the last command succeeded
	// Jumps has the state at each break, continue and return that isn't rejoined yet.
	Jumps []State
	// Files starts in the folder that the command started in.
	Files  paths.Resolver
	Stdin  Input
	Stdout *value.Stream // nil while nothing reads it

	ReadOnly  []string // variables that an assignment may leave as they are
	Aliased   bool     // a name reference or attribute may change any assignment
	WideGlobs bool     // a shell option lets patterns match hidden files or ignore case
	Remote    bool     // the command runs on another machine or in a container
	Unpacked  bool     // it has unpacked a download
	Staged    bool     // it has put files in git's index
	Opaque    bool     // it may change files that no operation names

	Trial  *Trial // nil outside a script on the disk
	Aim    Aim    // what a wrapper has pointed the command at
	Chosen *Aim   // the context or workspace that an earlier command has switched to

	disk
	tried               int                   // the work of all trials
	changes             int                   // writes and deletes, on any machine
	listedReads         []operation.Operation // of the denied files whose names have been listed
	histories           map[history]versions
	ops                 []operation.Operation
	depth, work, listed int
}

// An Aim says that a command acts on production.
type Aim struct {
	Name   string // the word that says so, or ""
	Direct bool   // it is a context, a host or the like, and not just some argument
	There  bool   // the command runs on that machine
}

// Changes counts the writes and deletes so far, on any machine.
func (p *Process) Changes() int { return p.changes }

// An Input is a command's standard input. The zero value is the caller's own.
type Input struct {
	value.Value
	Redirected bool
	File       bool // the value is the name of a file, not its content
}

// failure is the panic that ends an analysis at once, however deep in loops it is.
type failure struct{ error }

// Record starts a process in files.Dir, and returns what body makes it do, each operation once.
func Record(files paths.Resolver, body func(*Process)) (ops []operation.Operation, err error) {
	defer func() {
		cause := recover()
		if failed, ok := cause.(failure); ok {
			ops, err = nil, failed.error
		} else if cause != nil {
			panic(cause)
		}
	}()
	p := &Process{Files: files, State: State{Folders: []Folder{{files.Dir, files.Dir}}}}
	body(p)
	if !operation.Any(p.ops, operation.ShellExecute) {
		p.Add(operation.ShellExecute, "")
	}
	ops = operation.Distinct(p.ops)
	ops[0].Opaque = p.Opaque || operation.Any(ops, operation.WriteUnknown, operation.RunUnknown,
		operation.RunUnparsed, operation.RunIndirect, operation.RunDownload, operation.RunInteractive)
	return ops, nil
}

// Add records an operation.
func (p *Process) Add(verb operation.Verb, target string) {
	p.ops = append(p.ops, operation.Operation{Verb: verb, Target: target})
}

// AddAll records what another analyser found. An error ends the analysis.
func (p *Process) AddAll(ops []operation.Operation, err error) {
	if err != nil {
		panic(failure{err})
	}
	p.ops = append(p.ops, ops...)
}

// RunUnknown records that code is run which can't be known beforehand.
func (p *Process) RunUnknown(code value.Value) {
	const longest = 200
	if code.Is(value.Downloaded) {
		p.Add(operation.RunDownload, "")
		return
	}
	p.Add(operation.RunUnknown, strings.ToValidUTF8(code.Text[:min(len(code.Text), longest)], ""))
}

// KeepIf runs body, and keeps only those of its operations that are wanted.
func (p *Process) KeepIf(body func(), wanted func(operation.Operation) bool) {
	from := len(p.ops)
	body()
	p.dropSince(from, func(op operation.Operation) bool { return !wanted(op) })
}

// Amend runs body, and lets change add details to each of its operations.
func (p *Process) Amend(body func(), change func(*operation.Operation)) {
	from := len(p.ops)
	body()
	for i := from; i < len(p.ops); i++ {
		change(&p.ops[i])
	}
}

// Looking runs body, which acts on the host that was last connected to, and notes on that connection
// if body only looks.
func (p *Process) Looking(body func()) {
	from, opaque, changes := len(p.ops), p.Opaque, p.changes
	p.Opaque = false
	body()
	acts := func(op operation.Operation) bool { return op.Verb != operation.ShellExecute && !op.Verb.OnlyReads() }
	looks := !p.Opaque && p.changes == changes && !p.Stdin.Redirected && !slices.ContainsFunc(p.ops[from:], acts)
	p.Opaque = p.Opaque || opaque
	if from > 0 && p.ops[from-1].Verb == operation.NetworkOutbound {
		p.ops[from-1].Looks = looks
	}
}

// Drop runs body, and drops those of its operations that have one of the verbs.
func (p *Process) Drop(body func(), verbs ...operation.Verb) {
	p.KeepIf(body, func(op operation.Operation) bool { return !slices.Contains(verbs, op.Verb) })
}

func (p *Process) dropSince(from int, unwanted func(operation.Operation) bool) {
	p.ops = p.ops[:from+len(slices.DeleteFunc(p.ops[from:], unwanted))]
}

// Refuse ends the analysis at a limit.
func (*Process) Refuse(format string, args ...any) {
	panic(failure{operation.Refuse(operation.RuleLimit, format, args...)})
}

// Spend counts work, and ends the analysis when there has been too much.
func (p *Process) Spend(work int) {
	p.work += work
	if p.work > maxWork {
		p.Refuse("the command expands to more than %d steps; put it in a script", maxWork/Step)
	}
}

// HalfSpent reports that half of the work is used up, so that exact answers should give way to safe ones.
func (p *Process) HalfSpent() bool { return p.work > maxWork/2 }

// Descend goes one level deeper, or ends the analysis. Pair it with Ascend.
func (p *Process) Descend() {
	p.depth++
	if p.depth > maxDepth {
		p.Refuse("the command is nested more than %d levels deep", maxDepth)
	}
	p.Spend(Step)
}

// Ascend undoes Descend.
func (p *Process) Ascend() { p.depth-- }

// Pipe makes v the standard input.
func (p *Process) Pipe(v value.Value) { p.Stdin = Input{Value: v, Redirected: true} }

// WithInput runs body with v as its standard input.
func (p *Process) WithInput(v value.Value, body func()) {
	outer := p.Stdin
	p.Pipe(v)
	body()
	p.Stdin = outer
}

// Content returns what reading standard input gives.
func (p *Process) Content() value.Value {
	switch {
	case p.Stdin.File:
		return p.ContentOf(p.Stdin.Value)
	case p.Stdin.Redirected:
		return p.Stdin.Value
	}
	return value.Output(0)
}

// Print writes v to standard output.
func (p *Process) Print(v value.Value) {
	if p.Stdout != nil {
		p.Spend(len(v.Text))
		p.Stdout.Write(v)
	}
}

// VaryOutput notes that what is printed depends on a branch.
func (p *Process) VaryOutput() { p.Print(value.Value{Marks: value.Unknown}) }

// Capture runs body in a subshell and returns what it prints.
func (p *Process) Capture(body func()) value.Value {
	outer, output := p.Stdout, &value.Stream{}
	p.Stdout = output
	p.Subshell(body)
	p.Stdout = outer
	return output.Value()
}
