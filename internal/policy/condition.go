package policy

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/trilock-project/trilock/internal/analyze"
)

// facts are what a condition can read.
type facts struct {
	Args  analyze.Arguments `expr:"args"`
	Tool  string            `expr:"tool"`
	Agent string            `expr:"agent"`
	Role  string            `expr:"role"`
}

// Functions that no condition can name itself.
const (
	strictMember = "$member"
	spelledKey   = "$spelled"
)

func compileCondition(source string) (*vm.Program, error) {
	return expr.Compile(source, expr.Env(facts{}), expr.AsBool(), expr.Patch(strictMembers{}), expr.DisableBuiltin("get"),
		expr.Function(strictMember, fetchMember), expr.Function(spelledKey, checkSpelling))
}

var machines = sync.Pool{New: func() any { return new(vm.VM) }}

func evaluate(program *vm.Program, facts any) (bool, error) {
	machine := machines.Get().(*vm.VM)
	defer machines.Put(machine)
	result, err := machine.Run(program, facts)
	if err != nil {
		return false, firstLine(err)
	}
	holds, ok := result.(bool)
	if !ok {
		return false, fmt.Errorf("it gave %T, not true or false", result)
	}
	return holds, nil
}

// strictMembers makes `args.x` fail when there is no x. Left alone, expr reads it as nil, and a
// misspelt deny rule never fires. `args?.x` and `"x" in args` fail only when there is an X in its place.
type strictMembers struct{}

func (strictMembers) Visit(node *ast.Node) {
	call := func(function string, arguments ...ast.Node) ast.Node {
		return &ast.CallNode{Callee: &ast.IdentifierNode{Value: function}, Arguments: arguments}
	}
	switch visited := (*node).(type) {
	case *ast.MemberNode:
		if visited.Optional {
			visited.Node = call(spelledKey, visited.Node, visited.Property)
		} else if !visited.Method {
			ast.Patch(node, call(strictMember, visited.Node, visited.Property))
		}
	case *ast.BinaryNode:
		if _, named := visited.Left.(*ast.StringNode); named && visited.Operator == "in" {
			visited.Right = call(spelledKey, visited.Right, visited.Left)
		}
	}
}

func checkSpelling(parameters ...any) (any, error) {
	object, _ := parameters[0].(analyze.Arguments)
	name, _ := parameters[1].(string)
	return parameters[0], analyze.Spelled(object, name)
}

func fetchMember(parameters ...any) (any, error) {
	value := runtime.Fetch(parameters[0], parameters[1])
	if value == nil {
		return nil, fmt.Errorf("the call has no argument %v", parameters[1])
	}
	return value, nil
}

// firstLine drops the drawing of the source that expr appends to its errors.
func firstLine(err error) error {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(line)
}
