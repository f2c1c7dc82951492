package policy

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/operation"
)

// facts are what a condition can read.
type facts struct {
	Args  analyze.Arguments `expr:"args"`
	User  analyze.Arguments `expr:"user"`
	Tool  string            `expr:"tool"`
	Agent string            `expr:"agent"`
	Role  string            `expr:"role"`
}

// knownFacts returns the call's facts, which it gathers once.
func (c *judging) knownFacts() (any, error) {
	if c.facts == nil {
		user, err := userFacts(c.User)
		if err != nil {
			return nil, err
		}
		c.facts = facts{Args: c.Arguments, User: user, Tool: c.Tool, Agent: c.Agent, Role: c.Role}
	}
	return c.facts, nil
}

// userFacts gives a user's attributes the types that arguments have. It is nil where there is no user.
func userFacts(user *operation.User) (analyze.Arguments, error) {
	if user == nil || user.ID == "" {
		return nil, nil
	}
	fields, err := user.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return analyze.Decode(fields)
}

// Functions that no condition can name itself.
const (
	strictMember = "$member"
	spelledKey   = "$spelled"
	userMember   = "$user"
	idText       = "$id"
)

// A condition is compiled when it is first needed, so that a hook pays only for the rules that concern its call.
type condition struct {
	source  string
	once    sync.Once
	program *vm.Program
	err     error
}

func (c *condition) compiled() (*vm.Program, error) {
	c.once.Do(func() { c.program, c.err = compileCondition(c.source) })
	return c.program, c.err
}

// CompileConditions reports the first rule whose condition isn't valid. Without this check, such a rule denies the calls that it concerns.
func (p *Policy) CompileConditions() error {
	rules := slices.Clip(p.Rules)
	for _, team := range p.Teams {
		rules = append(rules, team.applied.Rules...)
	}
	for _, rule := range rules {
		if rule.condition == nil {
			continue
		}
		if _, err := rule.condition.compiled(); err != nil {
			return inFile(rule.file, &lineError{rule.line, fmt.Errorf("rule %s: %w", rule.Name, firstLine(err))})
		}
	}
	return nil
}

func compileCondition(source string) (*vm.Program, error) { return compile(source, expr.AsBool()) }

func compile(source string, options ...expr.Option) (*vm.Program, error) {
	return expr.Compile(source, append(options, expr.Env(facts{}), expr.Patch(strictMembers{}), expr.DisableBuiltin("get"),
		expr.Function(strictMember, fetchMember), expr.Function(spelledKey, checkSpelling),
		expr.Function(userMember, fetchUserMember), expr.Function(idText, asID))...)
}

var machines = sync.Pool{New: func() any { return new(vm.VM) }}

func valueOf(program *vm.Program, facts any) (any, error) {
	machine := machines.Get().(*vm.VM)
	defer machines.Put(machine)
	result, err := machine.Run(program, facts)
	if err != nil {
		return nil, firstLine(err)
	}
	return result, nil
}

func evaluate(program *vm.Program, facts any) (bool, error) {
	result, err := valueOf(program, facts)
	if err != nil {
		return false, err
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
		} else if root, _ := visited.Node.(*ast.IdentifierNode); root != nil && root.Value == "user" {
			ast.Patch(node, call(userMember, visited.Node, visited.Property))
		} else if !visited.Method {
			ast.Patch(node, call(strictMember, visited.Node, visited.Property))
		}
	case *ast.BinaryNode:
		if _, named := visited.Left.(*ast.StringNode); named && visited.Operator == "in" {
			visited.Right = call(spelledKey, visited.Right, visited.Left)
		}
		if (visited.Operator == "==" || visited.Operator == "!=") && (isUserID(visited.Left) || isUserID(visited.Right)) {
			visited.Left, visited.Right = call(idText, visited.Left), call(idText, visited.Right)
		}
	}
}

func isUserID(node ast.Node) bool {
	_, isCall := node.(*ast.CallNode)
	return isCall && node.String() == userMember+`(user, "id")`
}

// asID lets the number 42 be the user "42". A number too large to be exact stays one, and so is nobody.
func asID(parameters ...any) (any, error) {
	if number, ok := parameters[0].(float64); ok && math.Abs(number) < 1<<53 {
		return strconv.FormatFloat(number, 'f', -1, 64), nil
	}
	if number, ok := parameters[0].(int); ok {
		return strconv.Itoa(number), nil
	}
	return parameters[0], nil
}

func fetchUserMember(parameters ...any) (any, error) {
	user, _ := parameters[0].(analyze.Arguments)
	name, _ := parameters[1].(string)
	switch {
	case user == nil:
		return nil, errors.New("it needs the end user, and the application has named none")
	case user[name] == nil:
		return nil, fmt.Errorf("the user has no attribute %s", name)
	}
	return user[name], nil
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
