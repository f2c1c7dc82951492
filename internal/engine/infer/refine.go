package infer

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
)

// refine fits a declaration to one call. listed holds the arguments that the policy declares.
func refine(call *policy.Request, arguments gjson.Result, listed policy.Kinds) {
	declared := *call.Declared
	declared.Arguments = make(policy.Kinds, len(declared.Arguments))
	name := newTool(call.Tool, nil).name
	for _, field := range slices.Sorted(maps.Keys(call.Declared.Arguments)) {
		kind, bare := call.Declared.Arguments[field], strings.TrimSuffix(string(field), "?")
		value := member(arguments, field.Name())
		_, inPolicy := spelling(listed, field.Name())
		topLevel := !strings.Contains(bare, ".")
		switch {
		case topLevel && inPolicy:
		case topLevel && value.Exists() && value.IsArray() != strings.HasSuffix(bare, "[]") && hasBothForms(call.Declared.Arguments, field.Name()):
		case topLevel && field.Optional() && value.Raw == `""`:
		case topLevel && kind.IsCommand() && isArgv(field, value, arguments):
			call.Implied = append(call.Implied, analyze.Value{Kind: kind, Text: inEnvironment(commandLine(value, arguments), arguments)})
		case topLevel && kind == analyze.Shell && value.Type == gjson.String && member(arguments, "env").Type == gjson.JSON:
			call.Implied = append(call.Implied, analyze.Value{Kind: analyze.Shell, Text: inEnvironment(value.Str, arguments)})
		case topLevel && kind == analyze.URL && value.Type == gjson.String && name.any("navigate browser"):
			call.Implied = append(call.Implied, navigation(value.Str)...)
		case strings.HasPrefix(string(kind), string(analyze.URL)):
			declared.Arguments[field] = withMethod(kind, member(arguments, "method").Str)
		case kind == analyze.FileWrite && name.any("editor edit") && member(arguments, "command").Str == "view":
			declared.Arguments[field] = analyze.FileRead
		default:
			declared.Arguments[field] = kind
		}
	}
	if slices.Contains(declared.Does, "git:push") && member(arguments, "force").Bool() {
		declared.Does = append(slices.Clip(declared.Does), policy.Verb(operation.ForcePush))
	}
	switch {
	case len(listed) > 0:
	case name.are("apply_patch"):
		for _, value := range arguments.ForEach {
			call.Implied = append(call.Implied, hosts.Patch(value.Str)...)
		}
	case name.are("web_fetch"):
		call.Implied = append(call.Implied, addressesIn(arguments)...)
	}
	call.Declared = &declared
}

// member finds a key in any letter case, as some tools' decoders do.
func member(object gjson.Result, name string) (found gjson.Result) {
	object.ForEach(func(key, value gjson.Result) bool {
		if strings.EqualFold(key.Str, name) {
			found = value
		}
		return !found.Exists()
	})
	return found
}

// spelling reports whether kinds has a top-level argument as a list, and whether it has it at all.
func spelling(kinds policy.Kinds, name string) (asList, found bool) {
	field := analyze.Field(name)
	asList = kinds[field+"[]"] != "" || kinds[field+"[]?"] != ""
	return asList, asList || kinds[field] != "" || kinds[field+"?"] != ""
}

// hasBothForms reports an argument that may be a string or a list of them.
func hasBothForms(kinds policy.Kinds, name string) bool {
	asList, _ := spelling(kinds, name)
	return asList && (kinds[analyze.Field(name)] != "" || kinds[analyze.Field(name+"?")] != "")
}

func withMethod(kind analyze.Kind, method string) analyze.Kind {
	switch strings.ToUpper(method) {
	case "", "GET", "HEAD", "OPTIONS":
		return kind
	case "PUT", "PATCH":
		return "url:put"
	case "DELETE":
		return "url:delete"
	}
	return "url:post"
}

func extraWords(arguments gjson.Result) gjson.Result {
	if extra := member(arguments, "args"); extra.Exists() {
		return extra
	}
	return member(arguments, "arguments")
}

// isArgv reports a command that comes in pieces, each of which would look harmless alone.
func isArgv(field analyze.Field, command, arguments gjson.Result) bool {
	if command.IsArray() {
		return !strings.EqualFold(field.Name(), "commands")
	}
	return command.Type == gjson.String && len(extraWords(arguments).Array()) > 0
}

func commandLine(command, arguments gjson.Result) string {
	var line []string
	for _, part := range []gjson.Result{command, extraWords(arguments)} {
		if pieces := part.Array(); len(pieces) == 1 && (!part.IsArray() || len(line) == 0) {
			line = append(line, pieces[0].String()) // no program has spaces and pipes in its name: a shell gets this
			continue
		}
		for _, word := range part.Array() {
			line = append(line, quoted(word.String()))
		}
	}
	return strings.Join(line, " ")
}

// addressesIn is for a fetch tool that takes its URLs inside a prompt.
func addressesIn(arguments gjson.Result) (found []analyze.Value) {
	if member(arguments, "url").Exists() {
		return nil
	}
	for word := range strings.FieldsSeq(member(arguments, "prompt").Str) {
		if start := strings.Index(strings.ToLower(word), "http"); start >= 0 && start < len(word) && strings.Contains(word[start:], "://") {
			found = append(found, analyze.Value{Kind: analyze.URL, Text: strings.TrimRight(word[start:], `.,;:!?)>"'`)})
		}
	}
	return found
}
