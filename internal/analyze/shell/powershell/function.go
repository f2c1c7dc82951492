package powershell

import (
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/powershell/syntax"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

type function struct {
	*syntax.Node
	called, running bool
}

// functionKey names a variable that is known where the function is surely defined.
func functionKey(name string) string { return "function:" + strings.ToLower(name) }

func (in *interpreter) define(n *syntax.Node) {
	in.Spend(len(in.functions))
	in.Set(functionKey(n.Text), value.Value{})
	if !slices.ContainsFunc(in.functions, func(f *function) bool { return f.Node == n }) {
		in.functions = append(in.functions, &function{Node: n, called: in.Trial != nil})
	}
}

// callFunctions runs each function of that name, and reports whether one is sure to be defined.
func (in *interpreter) callFunctions(name string, args []argument) (output values, sure bool) {
	sure = !in.Scalar(functionKey(name)).Is(value.Unknown)
	in.Spend(len(in.functions))
	for _, f := range in.functions {
		if strings.EqualFold(f.Text, name) {
			output = append(output, in.callFunction(f, args)...)
		}
	}
	return output, sure
}

func (in *interpreter) callFunction(f *function, args []argument) (output values) {
	if f.running {
		in.Add(operation.RunUnknown, f.Text)
		return computed()
	}
	f.called, f.running = true, true
	in.scope(args, func() { output = in.all(f.Parts) })
	f.running = false
	return varied(output)
}

// uncalledFunctions judges those that a later command of the same session may call.
func (in *interpreter) uncalledFunctions() {
	for i := 0; i < len(in.functions); i++ {
		if f := in.functions[i]; !f.called {
			in.callFunction(f, nil)
		}
	}
}

// scope runs the body of a function or a script, whose variables may be its own or the caller's.
func (in *interpreter) scope(args []argument, body func()) {
	before, outer := in.State, in.passed
	in.passed = args
	in.set("args", varied(flatten(args)))
	in.Rejoin(body)
	in.passed = outer
	in.Cover(before)
}

// declare gives the parameters of a function or a script their values. Those that aren't surely given are unknown.
func (in *interpreter) declare(declared []*syntax.Node) {
	c := &call{interpreter: in, cmdlet: &cmdlet{parameters: []parameter{}}}
	for _, n := range declared {
		p := parameter{key: n.Text, names: []string{n.Text}, kind: "text", positional: true}
		if strings.EqualFold(n.Parts[0].Text, "[switch]") {
			p.kind, p.positional = "", false
		}
		c.parameters = append(c.parameters, p)
	}
	bound := c.bind(in.passed)
	for _, n := range declared {
		typeName, object := n.Parts[0].Text, c.given[n.Text]
		if fallback := in.all(n.Parts[1:]); !bound || !c.has(n.Text) {
			object = varied(slices.Concat(fallback, flatten(in.passed)))
		}
		if len(object) == 0 {
			object = values{value.Variable(n.Text)}
		}
		if typeName != "" {
			object = in.cast(typeName, object)
		}
		in.arrays[key(n.Text)] = !strings.EqualFold(typeName, "[string]") && typeName != ""
		in.set(n.Text, object)
	}
}
