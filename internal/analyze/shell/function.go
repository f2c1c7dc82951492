package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/programs"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

// A function is one definition of a shell function or alias. None replaces another, since the
// later one may be in a branch that isn't taken.
type function struct {
	name            string
	body            *syntax.Stmt
	locals          []string
	alias           bool // it doesn't call itself
	called, running bool
	trial           *process.Trial // a function of a script on the disk ends with that script
}

func (in *interpreter) define(name string, body *syntax.Stmt, alias bool) {
	in.Spend(len(in.functions))
	if !slices.ContainsFunc(in.functions, func(f *function) bool { return f.body == body }) {
		in.functions = append(in.functions, &function{name: name, body: body, alias: alias, trial: in.Trial})
	}
}

// call runs each function that args names, and the program unless a function surely hides it.
func (in *interpreter) call(args []value.Value) {
	in.Spend(len(in.functions))
	before := in.State
	var ends []process.State
	for _, f := range in.functions {
		switch {
		case f.name != args[0].Text, f.running && f.alias, f.trial != in.Trial:
		case f.running:
			in.Add(operation.RunUnknown, f.name) // recursion, as in a fork bomb
		default:
			in.invoke(f, args[1:])
			ends, in.State = append(ends, in.State), before
		}
	}
	if len(ends) == 0 || programs.Known(args[0].Text) {
		in.Run(args)
	} else {
		in.State = ends[0]
	}
	in.Cover(ends...)
}

func (in *interpreter) invoke(f *function, args []value.Value) {
	outer, jumps := in.State, len(in.Jumps)
	f.called, f.running, f.locals = true, true, append(f.locals[:0], "@")
	in.Set("@", args...)
	in.Rejoin(func() { in.Cover(in.statement(f.body)) })
	f.running, in.Jumps = false, in.Jumps[:jumps]
	for _, name := range f.locals {
		in.Restore(name, outer)
	}
}

// local makes a variable end with the running functions.
func (in *interpreter) local(name string) {
	in.Spend(len(in.functions))
	for _, f := range in.functions {
		if f.running {
			f.locals = append(f.locals, name)
		}
	}
}

// uncalledFunctions analyses what a later command may call, in a shell that outlives this one.
func (in *interpreter) uncalledFunctions() {
	for i := 0; i < len(in.functions); i++ {
		if f := in.functions[i]; !f.called && f.trial == nil {
			in.Subshell(func() { in.invoke(f, []value.Value{value.Variable("@")}) })
		}
	}
}
