package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// expression runs the substitutions in arithmetic or a test, and forgets what it assigns to.
func (in *interpreter) expression(root syntax.Node) {
	forget := func(x syntax.ArithmExpr) {
		if word, ok := x.(*syntax.Word); ok {
			in.Count(in.text(word).Text)
		}
	}
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Word:
			text := in.text(n)
			in.Subscript(text)
			if name, _, assigns := strings.Cut(text.Text, "="); assigns && syntax.ValidName(name) {
				in.Forget(name) // let "i=1"
			}
			return false
		case *syntax.UnaryArithm:
			if n.Op == syntax.Inc || n.Op == syntax.Dec {
				forget(n.X)
			}
		case *syntax.BinaryArithm:
			operator := n.Op.String()
			if strings.HasSuffix(operator, "=") && !wordlist.Has("== != <= >=", operator) {
				forget(n.X)
			}
		}
		in.Spend(1)
		return true
	})
}

// simple runs a command with its leading assignments.
func (in *interpreter) simple(assigns []*syntax.Assign, args []value.Value) process.State {
	for _, assign := range assigns {
		in.assignment(assign)
		if len(args) > 0 {
			in.Export(assign.Name.Value)
		}
	}
	if len(args) == 0 {
		return in.State
	}
	in.call(args)
	for _, assign := range assigns {
		if args[0].Text == "read" {
			in.Unset(assign.Name.Value)
		} else {
			in.Forget(assign.Name.Value)
		}
	}
	failure := in.Failed
	in.Failed = nil
	failed := in.State
	if failure != nil {
		failed.Folders, failed.Dead = failure.Folders, failure.Dead
	}
	return failed
}

func (in *interpreter) assignment(assign *syntax.Assign) {
	name := assign.Name.Value
	var values []value.Value
	exact := assign.Index == nil
	if !exact {
		in.expression(assign.Index)
	}
	if assign.Array == nil {
		v := in.text(assign.Value)
		if assign.Append {
			v = value.Join("", in.Scalar(name), v)
		}
		values = []value.Value{v}
		if array := in.Lookup(name); len(array) > 1 {
			values = append(values, array[1:]...)
		}
	} else {
		if assign.Append {
			values = slices.Clone(in.Lookup(name))
		}
		for _, element := range assign.Array.Elems {
			if element.Index != nil {
				in.expression(element.Index)
				exact = false
			}
			if element.Value != nil {
				values = append(values, in.words(element.Value)...)
			}
		}
	}
	in.Assign(name, values...)
	if !exact {
		in.Set(name, value.Variable(name, values...))
	}
}

// declare runs export, local and their like.
func (in *interpreter) declare(clause *syntax.DeclClause) {
	for _, assign := range clause.Assigns {
		in.assignment(assign)
	}
	args := []value.Value{value.Of(clause.Variant.Value)}
	for _, arg := range clause.Args {
		if arg.Name == nil {
			args = append(args, in.words(arg.Value)...)
			continue
		}
		args = append(args, value.Of(arg.Name.Value))
		if !arg.Naked {
			in.assignment(arg)
		} else if arg.Index != nil {
			in.expression(arg.Index)
		} else if !wordlist.Has("export readonly", clause.Variant.Value) {
			in.Forget(arg.Name.Value)
		}
	}
	in.Run(args)
}
