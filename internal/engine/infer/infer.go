// Package infer works out what a tool does from its name and the names of its arguments, so that
// a tool which no policy lists is still checked.
//
// It leans towards silence: an argument that it can't place is left as text. A tool with no
// operations then counts as possibly acting outward, so data flow and secrets are still checked.
package infer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// Tool declares the named tool from its input schema. The name may have a host's prefix, as in
// mcp__server__tool. Keep the result, and pass each call that uses it through [Complete].
//
// Schema is nil where the validator can't read the schema: the tool's own checks then stand alone.
func Tool(name string, schema []byte) *policy.Tool {
	parameters := parametersOfSchema(gjson.ParseBytes(schema))
	declared := newTool(name, parameters).declare()
	if declared.Schema = Schema(schema); len(parameters) > 0 && len(declared.Arguments) == 0 {
		declared.Arguments = nil
	}
	return declared
}

// Complete fills in call.Declared and call.Implied. Where Declared is nil, or its schema names no
// argument, the tool is inferred from the call's own. Then it adds what only values tell: the method
// of a request, a command given as a list of words, the files of a patch. It leaves alone the
// arguments that p declares, and doesn't change the Tool that Declared pointed to.
func Complete(call *policy.Request, p *policy.Policy) {
	arguments := gjson.ParseBytes(call.JSON)
	if memory := memoryTool(call.Tool, arguments); memory != nil {
		call.Declared = memory
		return
	}
	if open := call.Declared; open == nil || isOpen(open) {
		call.Declared = newTool(call.Tool, parametersOfCall(arguments)).declare()
		if open != nil {
			call.Declared.Schema, call.Declared.Level = open.Schema, open.Level
		}
	}
	listed, _ := p.Tool(call.Tool, nil)
	if action := cmp.Or(member(arguments, "action").Str, member(arguments, "operation").Str); action != "" {
		call.Declared = withAction(call.Declared, call.Tool, action, arguments)
	}
	refine(call, arguments, listed.Arguments)
	if call.Declared.Level == "" && asksByName(call.Tool, arguments) {
		call.Declared.Level = policy.Confirm
	}
}

// asksByName reports an MCP server's tool whose name, with the action that the call picks, says that it wipes data.
func asksByName(name string, arguments gjson.Result) bool {
	t := newTool(name, nil)
	for key := range strings.FieldsSeq("action operation command") {
		if action := member(arguments, key).Str; wordlist.Has(takers+" "+wipers, action) {
			t.name = append(t.name, action)
			t.name = append(t.name, split(member(arguments, "resourceType").Str)...)
		}
	}
	return strings.HasPrefix(name, "mcp_") && t.name.wipes()
}

// withAction adds the paths that a tool of many actions would have if it were named for this one,
// such as the two ends of a move.
func withAction(declared *policy.Tool, name, action string, arguments gjson.Result) *policy.Tool {
	if !split(action).any(movers + " " + copiers) {
		return declared
	}
	named := newTool(name, parametersOfCall(arguments))
	named.name = append(named.name, split(action)...)
	changed := *declared
	changed.Arguments = policy.Kinds{}
	maps.Copy(changed.Arguments, declared.Arguments)
	for field, kind := range named.declare().Arguments {
		if kind == analyze.FileRead || kind == analyze.FileWrite || kind == analyze.FileDelete {
			changed.Arguments[field] = kind
		}
	}
	return &changed
}

// isOpen reports a schema that names no argument. [Tool] marks it with Arguments that are empty but not nil.
func isOpen(declared *policy.Tool) bool {
	return declared.Arguments != nil && len(declared.Arguments) == 0
}

// Schema compiles a server's JSON Schema, or returns nil if the validator can't read it.
func Schema(schema []byte) *policy.Schema {
	// The validator refuses every call under a dialect that it doesn't know by this exact name.
	if dialect := gjson.GetBytes(schema, "$schema"); strings.Contains(dialect.Str, "draft-0") {
		schema, _ = sjson.SetBytes(schema, "$schema", "http://json-schema.org/draft-07/schema#")
	} else if dialect.Exists() {
		schema, _ = sjson.DeleteBytes(schema, "$schema")
	}
	compiled, _ := policy.NewSchema(schema)
	return compiled
}

// A tool is what there is to go by.
type tool struct {
	// name leaves out the server, and server may be empty.
	name, server words
	parameters   []parameter
}

func newTool(name string, parameters []parameter) tool {
	t := tool{parameters: parameters}
	if end := strings.LastIndex(name, "__"); end >= 0 {
		t.server, name = split(name[:end]), name[end+2:]
	}
	t.name = split(name)
	return t
}

func (t tool) named(vocabulary string) bool {
	return t.name.any(vocabulary) || t.server.any(vocabulary)
}

// takes reports whether the tool has a top-level argument with one of these names.
func (t tool) takes(names string) bool {
	return slices.ContainsFunc(t.parameters, func(p parameter) bool { return !p.nested() && p.name.are(names) })
}

func (t tool) declare() *policy.Tool {
	declared := &policy.Tool{Arguments: policy.Kinds{}}
	remote, runs := t.remote(), slices.ContainsFunc(t.parameters, t.isCommand)
	for _, p := range t.parameters {
		if kind := t.kindOf(p, remote, runs); kind != "" {
			declared.Arguments[p.declared()] = kind
		}
	}
	declared.Does = t.does(declared.Arguments, remote)
	return declared
}

func (t tool) kindOf(p parameter, remote, runs bool) analyze.Kind {
	switch {
	case !p.text:
		return ""
	case t.isCommand(p) && t.named("powershell pwsh"):
		return analyze.PowerShell
	case t.isCommand(p):
		return analyze.Shell
	case runs && !p.nested() && p.name.are(workingFolders):
		return analyze.Folder
	case t.isSQL(p):
		return t.dialect(p)
	case t.isURL(p):
		return t.request()
	case t.isPath(p) && (!remote || p.local()):
		return t.access(p)
	}
	return ""
}
