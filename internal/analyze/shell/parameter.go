package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

// parameter expands $name and ${…}.
func (in *interpreter) parameter(p *syntax.ParamExp) []value.Value {
	in.Descend()
	defer in.Ascend()
	if p.Param == nil {
		in.Add(operation.RunUnparsed, "")
		return nil
	}
	name := p.Param.Value
	if name == "*" {
		name = "@"
	}
	values := in.Lookup(name)
	index := "0"
	if word, ok := p.Index.(*syntax.Word); ok {
		index = in.text(word).Text
	} else if p.Index != nil {
		in.expression(p.Index)
		index = ""
	}
	if n, err := strconv.Atoi(index); err == nil && name != "@" && n >= 0 && n < len(values) {
		values = values[n : n+1]
	} else if len(values) == 0 && name != "@" && index == "0" {
		values = []value.Value{{}}
	} else if name != "@" && index != "@" && index != "*" {
		values = []value.Value{value.Variable(name, values...)}
	}

	var operands []value.Value
	switch {
	case p.Exp != nil:
		operands = []value.Value{in.text(p.Exp.Word)}
	case p.Repl != nil:
		operands = []value.Value{in.text(p.Repl.Orig), in.text(p.Repl.With)}
	case p.Slice != nil:
		for _, bound := range []syntax.ArithmExpr{p.Slice.Offset, p.Slice.Length} {
			if bound != nil {
				in.expression(bound)
			}
		}
	case !p.Excl && !p.Length:
		return values
	}
	if p.Exp != nil && p.Exp.Op == syntax.OtherParamOps && operands[0].Text == "P" {
		in.Add(operation.RunUnknown, "${"+name+"@P}")
	}
	if p.Exp != nil && (p.Exp.Op == syntax.AssignUnset || p.Exp.Op == syntax.AssignUnsetOrNull) && !isSet(values) {
		in.Assign(name, operands[0].Plus(value.Unknown))
	}
	if p.Exp != nil && p.Exp.Op >= syntax.AlternateUnset && p.Exp.Op <= syntax.AssignUnsetOrNull {
		alternate := p.Exp.Op <= syntax.AlternateUnsetOrNull
		switch {
		case isSet(values) && alternate:
			return operands
		case isSet(values), p.Exp.Op == syntax.ErrorUnset, p.Exp.Op == syntax.ErrorUnsetOrNull:
			return values
		case name == "TMPDIR" && !in.IsSet(name) && !in.Remote && !alternate:
			return operands
		case operands[0].Text != "":
			return []value.Value{operands[0].Plus(value.Variable(name, values...).Marks)}
		}
	} else if len(values) == 1 && name != "@" && p.Index == nil && !p.Excl {
		if edited, ok := in.edit(p, values[0]); ok {
			return []value.Value{edited}
		}
	}
	return []value.Value{value.Variable(name, slices.Concat(values, operands)...)}
}

// isSet reports whether values are known to be set and not empty.
func isSet(values []value.Value) bool {
	return len(values) > 0 && values[0].Text != "" && !values[0].Is(value.Unknown)
}

// edit works out ${v%x}, ${v/x/y} and their like, when v is known and the rest is short, fixed text.
func (in *interpreter) edit(p *syntax.ParamExp, v value.Value) (value.Value, bool) {
	const longest = 512
	if v.Is(value.Unknown) || v.HasNumber() || len(v.Text) > longest || p.End().Offset()-p.Pos().Offset() > longest {
		return v, false
	}
	in.Spend(16 * process.Step)
	fixed := true
	syntax.Walk(p, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.ParamExp, *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp:
			fixed = fixed && node == syntax.Node(p)
		case *syntax.Lit:
			fixed = fixed && (p.Slice == nil || n == p.Param || strings.Trim(n.Value, "0123456789") == "")
		}
		return fixed
	})
	if !fixed {
		return v, false
	}
	config := &expand.Config{Env: expand.ListEnviron(p.Param.Value + "=" + v.Text)}
	text, err := expand.Literal(config, &syntax.Word{Parts: []syntax.WordPart{p}})
	return v.With(text), err == nil
}
