package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/trilock-project/trilock/internal/analyze/shell/programs"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// Builtin runs the commands that programs.txt marks as @builtin.
func (in *interpreter) Builtin(c *programs.Call) {
	switch operands := c.Operands; strings.ToLower(c.Name) {
	case "cd", "chdir":
		in.cd(append(operands, in.Scalar("HOME"))[0], c.Has("physical"))
	case "pushd":
		in.pushd(c)
	case "popd":
		in.popd(c)
	case "set":
		if !strings.HasPrefix(operands[0].Text, "+") {
			in.Set("@", operands...)
		}
	case "shift":
		in.shift(append(operands, value.Of("1"))[0].Text)
	case "exit", "logout":
		in.Dead = true
	case "return", "break", "continue":
		in.Jumps = append(in.Jumps, in.State)
	case "eval":
		script := value.Join(" ", operands...)
		in.Evaluate(script.With(strings.TrimPrefix(script.Text, "-- ")))
	case "trap":
		in.trap(append(operands, value.Of("-"))[0])
	case "alias":
		in.alias(operands)
	case "test", "[":
		for i := 1; i < len(operands); i++ {
			if operands[i-1].Text == "-v" {
				in.Subscript(operands[i])
			}
		}
	case "export", "declare", "typeset", "local", "readonly", "nameref":
		in.declareNames(c)
	}
}

func (in *interpreter) cd(target value.Value, physical bool) {
	if target.Text == "-" {
		target = in.Scalar("OLDPWD")
		in.Print(value.Output(0))
	}
	if in.IsSet("CDPATH") && in.Scalar("CDPATH").Text != "" && !wordlist.HasPrefixOf("/ .", target.Text) {
		target.Marks |= value.Unknown
	}
	failed := in.State
	in.Set("OLDPWD", in.WorkingFolder())
	sure := in.ChangeFolder(target, physical)
	if in.IsSet("PWD") {
		in.Set("PWD", in.WorkingFolder())
	}
	failed.Dead = sure || in.Dead
	in.Failed = &failed
}

// folderStack is the array in which bash keeps the folders of pushd. The key can't be a variable's name,
// since bash's own has the working folder first.
const folderStack = "DIRSTACK[1]"

func (in *interpreter) pushd(c *programs.Call) {
	if len(c.Operands) != 1 || strings.HasPrefix(c.Operands[0].Text, "+") || c.Has("stay") {
		in.Forget(folderStack)
		in.cd(value.Variable(folderStack), false)
		return
	}
	in.Set(folderStack, append([]value.Value{in.WorkingFolder()}, in.Lookup(folderStack)...)...)
	in.cd(c.Operands[0], false)
}

func (in *interpreter) popd(c *programs.Call) {
	if len(c.Operands) > 0 || c.Has("stay") {
		in.Forget(folderStack)
	}
	stack := in.Lookup(folderStack)
	in.Set(folderStack, stack[min(1, len(stack)-1):]...)
	in.cd(stack[0], false)
}

// declareNames handles the operands of export and its like. Those written NAME=value are assigned already.
func (in *interpreter) declareNames(c *programs.Call) {
	in.Aliased = in.Aliased || c.Has("alias") && c.Name != "export"
	for _, operand := range c.Operands {
		name, text, assigns := strings.Cut(operand.Text, "=")
		if !syntax.ValidName(name) {
			in.Subscript(operand)
			if operand.Is(value.Unknown) {
				in.Add(operation.RunIndirect, operand.Text)
			}
			continue
		}
		if assigns {
			in.Assign(name, operand.With(text))
		}
		if c.Has("export") {
			in.Export(name)
		} else if c.Name != "readonly" {
			in.local(name)
		}
		if c.Has("readonly") {
			in.ReadOnly = append(in.ReadOnly, name)
		}
	}
}

func (in *interpreter) shift(by string) {
	count, err := strconv.Atoi(by)
	all := in.Lookup("@")
	in.Spend(len(all))
	if err != nil || count < 0 || value.MarksOf(all).Is(value.Unknown) {
		in.Set("@", value.Variable("@", all...))
	} else if count <= len(all) {
		in.Set("@", all[count:]...)
	}
}

// trap analyses a command that may run between any two others.
func (in *interpreter) trap(command value.Value) {
	if command.Text != "-" {
		before := in.State
		in.Evaluate(command)
		in.Dead = before.Dead
		in.Cover(before)
	}
}

// alias defines functions that pass their arguments on.
func (in *interpreter) alias(definitions []value.Value) {
	for _, definition := range definitions {
		name, text, ok := strings.Cut(definition.Text, "=")
		if ok && definition.Is(value.Unknown) {
			in.RunUnknown(definition)
		} else if ok {
			in.numbered |= definition.Marks & value.Numbered
			in.define(name, &syntax.Stmt{Cmd: &syntax.Block{Stmts: in.parse(text + ` "$@"`)}}, true)
		}
	}
}
