package powershell

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/powershell/syntax"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/wordlist"
)

func (in *interpreter) expression(n *syntax.Node) values {
	switch n.Kind {
	case syntax.Literal:
		return values{value.Of(n.Text)}
	case syntax.Word, syntax.String:
		var parts values
		for _, part := range n.Parts {
			parts = append(parts, in.text(in.evaluate(part)))
		}
		return values{in.join("", parts)}
	case syntax.Variable:
		return in.variable(n.Text)
	case syntax.Script:
		return computed(in.blocks(nil, n)...)
	case syntax.Cast:
		return in.cast(n.Text, in.evaluate(n.Parts[0]))
	case syntax.Static:
		return in.static(n.Text, n.Parts)
	case syntax.Member:
		return member(in.evaluate(n.Parts[0]), n.Text)
	case syntax.Method:
		return in.method(in.evaluate(n.Parts[0]), n.Text, n.Parts[1:])
	case syntax.Index:
		object := in.evaluate(n.Parts[0])
		in.evaluate(n.Parts[1])
		return varied(object)
	case syntax.Unary:
		operand := in.evaluate(n.Parts[0])
		if n.Text == "++" || n.Text == "--" {
			in.assign(n.Parts[0], values{value.Number()})
			return nil
		}
		return computed(operand...)
	case syntax.Operation:
		return in.operation(n.Parts)
	}
	return computed(in.all(n.Parts)...)
}

// blocks runs script blocks for each item of a pipeline.
func (in *interpreter) blocks(items values, scripts ...*syntax.Node) values {
	bodies := make([]*syntax.Node, len(scripts))
	for i, script := range scripts {
		bodies[i] = &syntax.Node{Kind: syntax.Block, Parts: script.Parts}
	}
	outer := in.variable("_")
	output := in.each("_", items, bodies)
	in.set("_", outer)
	return output
}

// operation can pass over precedence, since only a sum's value is worked out.
func (in *interpreter) operation(parts []*syntax.Node) values {
	result, isArray := in.evaluate(parts[0]), in.mayBeArray(parts[0])
	for rest := parts[1:]; len(rest) > 0; rest = rest[2:] {
		switch operator, right := rest[0].Text, rest[1]; operator {
		case "-as":
			result = in.cast(right.Text, slices.Concat(result, in.evaluate(right)))
		case "+", "-", "*", "/", "%", "..":
			result = in.arithmetic(result, operator, in.evaluate(right), isArray)
		default:
			result = computed(slices.Concat(result, in.maybe(right))...)
		}
	}
	return result
}

func (in *interpreter) arithmetic(left values, operator string, right values, isArray bool) values {
	both := slices.Concat(left, right)
	in.Spend(16 * len(both))
	switch {
	case operator == "..", value.IsNumber(left) && value.IsNumber(right):
		return values{value.Number()}
	case operator != "+":
		return computed(both...)
	case isArray, len(left) != 1:
		return both
	}
	return values{in.join("", values{left[0], in.text(right)})}
}

// mayBeArray reports an expression whose value may be an array, to which + adds an item rather than text.
func (in *interpreter) mayBeArray(n *syntax.Node) bool {
	switch n.Kind {
	case syntax.Array:
		return true
	case syntax.Variable:
		return in.arrays[key(n.Text)]
	case syntax.Block, syntax.Chain, syntax.Pipeline, syntax.Output, syntax.Operation, syntax.Assign:
		return slices.ContainsFunc(n.Parts, in.mayBeArray)
	}
	return false
}

const (
	ownPrefix = "variable:" // keeps PowerShell's own variables apart from the environment's
	defaults  = ownPrefix + "psdefaultparametervalues"
)

// key returns the name under which the process keeps a variable, or nothing for one on a drive such as function:.
func key(name string) string {
	drive, rest, qualified := strings.Cut(strings.ToLower(name), ":")
	switch {
	case !qualified && drive == "psitem":
		return ownPrefix + "_"
	case !qualified:
		return ownPrefix + drive
	case drive == "env":
		return strings.ToUpper(rest)
	case wordlist.Has("global script local private using variable", drive):
		return ownPrefix + rest
	}
	return ""
}

func (in *interpreter) variable(name string) values {
	stored := key(name)
	switch {
	case stored == "", stored == defaults:
		return in.unmodelled("$"+name, values{value.Of(name)})
	case stored == ownPrefix+"null":
		return nil
	case in.IsSet(stored):
		return in.Lookup(stored)
	}
	switch strings.TrimPrefix(stored, ownPrefix) {
	case "true", "false":
		return values{value.Of(strings.TrimPrefix(stored, ownPrefix))}
	case "home", "HOME", "USERPROFILE":
		return in.Lookup("HOME")
	case "pwd":
		return values{in.WorkingFolder()}
	case "pid", "lastexitcode":
		return values{value.Number()}
	case "TEMP", "TMP":
		if folder := os.Getenv(stored); folder != "" && !in.Remote {
			return values{value.Of(filepath.ToSlash(folder))}
		}
	}
	return values{value.Variable(name)}
}

func (in *interpreter) set(name string, object values) {
	switch stored := key(name); {
	case stored == "", stored == defaults:
		in.unmodelled("$"+name, values{value.Of(name)})
	case strings.HasPrefix(stored, ownPrefix):
		in.Set(stored, object...)
	default:
		in.Assign(stored, in.text(object))
		in.Export(stored)
	}
}

func (in *interpreter) assignment(n *syntax.Node) values {
	target, source := n.Parts[0], n.Parts[1]
	object := in.evaluate(source)
	if n.Text != "=" {
		object = in.arithmetic(in.evaluate(target), strings.TrimSuffix(n.Text, "="), object, in.mayBeArray(target))
	}
	if holdsScript(source) {
		in.unmodelled("a script block that is kept for later", nil)
	}
	if target.Kind == syntax.Variable && in.mayBeArray(source) {
		in.arrays[key(target.Text)] = true
	}
	in.assign(target, object)
	return object
}

func holdsScript(n *syntax.Node) bool {
	passesOn := n.Kind != syntax.Command && n.Kind != syntax.Method && n.Kind != syntax.Static
	return n.Kind == syntax.Script || passesOn && slices.ContainsFunc(n.Parts, holdsScript)
}

func (in *interpreter) assign(target *syntax.Node, object values) {
	switch target.Kind {
	case syntax.Variable:
		in.set(target.Text, object)
	case syntax.Cast:
		in.assign(target.Parts[0], in.cast(target.Text, object))
	case syntax.Array:
		for _, part := range target.Parts {
			in.assign(part, varied(object))
		}
	case syntax.Member, syntax.Index:
		in.assignPart(target, object)
	default:
		if !matches("[*Console]::*Encoding", target.Text) {
			in.unmodelled("an assignment to "+target.Text, in.evaluate(target))
		}
	}
}

// assignPart handles a property or an item, which other variables may share.
func (in *interpreter) assignPart(target *syntax.Node, object values) {
	whole := target.Parts[0]
	if target.Kind == syntax.Index && key(whole.Text) == defaults &&
		matches("*:Encoding", in.text(in.evaluate(target.Parts[1])).Text) {
		return
	}
	old := in.evaluate(whole)
	in.all(target.Parts[1:])
	if value.MarksOf(old).Is(value.Listed | value.Processes) {
		in.unmodelled("a change to a property of a file or process", old)
	}
	in.Aliased = in.Aliased || slices.ContainsFunc(old, func(v value.Value) bool { return !v.Is(value.Unknown) })
	if whole.Kind == syntax.Variable {
		in.set(whole.Text, computed(slices.Concat(old, object)...))
	}
}

// member returns a property of each item. Only those that spell a file's name are known.
func member(object values, name string) (found values) {
	name = strings.ToLower(name)
	for _, item := range object {
		isFile, base := item.Is(value.Listed), path.Base(item.Text)
		switch {
		case wordlist.Has("fullname path pspath providerpath", name) && (isFile || isAbsolute(item.Text)):
			found = append(found, item)
		case isFile && !item.Is(value.Unknown) && name == "name":
			found = append(found, value.Of(base))
		case isFile && !item.Is(value.Unknown) && name == "basename":
			found = append(found, value.Of(strings.TrimSuffix(base, path.Ext(base))))
		default:
			return computed(object...)
		}
	}
	if len(found) == 0 {
		return computed()
	}
	return found
}

// Methods that only work out a value, or change one in memory.
const harmlessMethods = `add adddays addhours addminutes addmonths addrange addseconds append appendline clear compareto
	contains containskey endswith equals getbytes getenumerator getstring gettype indexof insert ismatch lastindexof match
	matches padleft padright remove removeat removerange replace split startswith substring toarray tochararray tolower
	tolowerinvariant tostring touniversaltime toupper toupperinvariant trim trimend trimstart waitforexit`

func (in *interpreter) method(object values, name string, args []*syntax.Node) values {
	lower := strings.ToLower(name)
	if wordlist.Has("foreach where", lower) && len(args) == 1 && args[0].Kind == syntax.Script {
		if output := in.blocks(object, args[0]); lower == "foreach" {
			return output
		}
		return varied(object)
	}
	given := in.all(args)
	replacesFile := lower == "replace" && len(given) < 2 // a file's own Replace, with no backup
	if !wordlist.Has(harmlessMethods, lower) || replacesFile {
		return in.unmodelled("the method "+name, slices.Concat(object, given))
	}
	return computed(slices.Concat(object, given)...)
}

// cast is judged as a constructor, which it may call.
func (in *interpreter) cast(typeName string, object values) values {
	if strings.EqualFold(typeName, "[string]") {
		return values{in.text(object)}
	}
	if strings.EqualFold(typeName, "[string[]]") {
		return varied(object)
	}
	if lookup(methodName(typeName+"::new")) == nil {
		return in.unmodelled("the type "+typeName, object)
	}
	return computed(object...)
}

// methodName spells a static method as the table does.
func methodName(name string) string {
	if abbreviates("[System.", name) {
		name = "[" + name[len("[System."):]
	}
	return strings.ReplaceAll(name, "[]", "")
}

func (in *interpreter) static(name string, nodes []*syntax.Node) (output values) {
	c := &call{interpreter: in, cmdlet: lookup(methodName(name))}
	args := make([]argument, len(nodes))
	for i, n := range nodes {
		args[i].object = in.evaluate(n)
	}
	if c.cmdlet == nil || !c.bind(args) {
		return in.unmodelled(name, flatten(args))
	}
	in.Subshell(func() {
		in.Folders = in.start
		output = c.run()
	})
	return output
}
