package hosts

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// A Tool describes one or more of a host's own tools.
type Tool struct {
	// names has spaces between them.
	names string
	// arguments are strings, as a policy declares them. loose ones may be missing, or a list, and are named by gjson paths.
	arguments, loose arguments
	// Does is what every call does. Nil leaves that to the arguments.
	Does verbs
	// when replaces Does for some calls.
	when *variant
	// search is for a tool that looks through a folder, and implies finds what else the arguments hold.
	search  *search
	implies func(*Event) ([]analyze.Value, error)
	Result  Origin
	// TypesIn says that its shell text goes to a process that an earlier call has started.
	TypesIn bool
}

type (
	arguments []struct {
		field analyze.Field
		kind  analyze.Kind
	}
	verbs = policy.Verbs
)

const (
	read  = analyze.FileRead
	write = analyze.FileWrite
)

// A variant is the calls in which an argument has one of some values, and what those do.
type variant struct {
	argument, values string
	does             verbs
}

// An Origin says whose words a tool's result is.
type Origin int

const (
	// Local results may be outside content too, but stay as they are: the agent edits files by them.
	Local Origin = iota
	// Web results are wrapped.
	Web
	// OwnWords are the agent's or the host's. They are redacted, but not scanned.
	OwnWords
	// Unseen is a result of which the hook gets more than the model does, and the model nothing new.
	Unseen
)

// Tool returns the host's own tool of that name.
func (h *Host) Tool(name string) (tool Tool, builtIn bool) {
	for _, tool := range h.tools {
		if wordlist.Has(tool.names, name) {
			return tool, true
		}
	}
	return Tool{}, false
}

// ShellTool names the tool that runs commands. Each host lists it first.
func (h *Host) ShellTool() string { return strings.Fields(h.tools[0].names)[0] }

// CommonTool returns a host's tool whose name other programs use for the same thing. The name is given as its words.
func CommonTool(words []string) (tool Tool, found bool) {
	tool, found = commonTools()[strings.ToLower(strings.Join(words, ""))]
	return tool, found
}

// commonTools has their names in lower case and without underscores. Of two hosts' tools, the first counts.
var commonTools = sync.OnceValue(func() map[string]Tool {
	tools := map[string]Tool{}
	for _, host := range slices.Backward(All) {
		for name := range strings.FieldsSeq(host.commonTools) {
			tools[strings.ToLower(strings.ReplaceAll(name, "_", ""))], _ = host.Tool(name)
		}
	}
	return tools
})

// Declaration returns the tool as a policy would declare it.
func (t Tool) Declaration() *policy.Tool {
	declared := &policy.Tool{Arguments: policy.Kinds{}, Does: t.Does, Trusted: t.Result == OwnWords || t.Result == Unseen}
	for _, argument := range t.arguments {
		declared.Arguments[argument.field] = argument.kind
	}
	return declared
}

// Command returns the shell command that the call runs, if it runs one.
func (e *Event) Command() string {
	tool, _ := e.Host.Tool(e.Tool)
	if len(tool.arguments) == 0 || !tool.arguments[0].kind.IsCommand() {
		return ""
	}
	return e.Argument("command")
}

// Commands is [Event.Command] for a host whose shell tool may take several.
func (e *Event) Commands() (lines []string) {
	if line := e.Command(); line != "" {
		return []string{line}
	}
	if e.Tool == e.Host.ShellTool() {
		values, _ := e.implied(e.Host.tools[0]) // [Event.Call] reports the error
		for _, value := range values {
			if value.Kind == analyze.Shell {
				lines = append(lines, value.Text)
			}
		}
	}
	return lines
}

// WithCommands returns the call's input with these in place of its [Event.Commands].
func (e *Event) WithCommands(lines []string) []byte {
	if e.Command() == "" {
		input, _ := sjson.SetBytes(nil, "commands", lines)
		return input
	}
	input, _ := sjson.SetRawBytes(e.Input, "command", []byte(document.Quote(lines[0]))) // it has a command, so it is an object
	return input
}

// Call returns what the guard should judge. Of a tool that isn't the host's own, nothing is declared.
func (e *Event) Call() (call policy.Request, err error) {
	call = policy.Request{Tool: e.Tool, JSON: e.Input}
	tool, builtIn := e.Host.Tool(e.Tool)
	if !builtIn {
		return call, nil
	}
	tool = e.Host.onSystem(runtime.GOOS, tool)
	call.Declared = tool.Declaration()
	if v := tool.when; v != nil && wordlist.Has(v.values, gjson.GetBytes(e.Input, v.argument).String()) {
		call.Declared.Does = v.does
	}
	if does := e.inOwnFolder(call.Declared.Arguments["file_path"]); does != nil {
		call.Declared.Arguments, call.Declared.Does = nil, does
		return call, nil
	}
	if call.Implied, err = e.implied(tool); err != nil || e.Command() == "" {
		return call, err
	}
	// A description does nothing, and a model that repeats a call after its approval rewords it.
	if e.Argument("description") != "" {
		call.JSON, err = sjson.DeleteBytes(e.Input, "description")
	}
	return call, err
}

// implied returns what the arguments hold beyond their kinds, and the other spellings of each file.
func (e *Event) implied(tool Tool) (values []analyze.Value, err error) {
	if tool.search != nil {
		values = tool.search.reads(e)
	} else if tool.implies != nil {
		values, err = tool.implies(e)
	}
	for _, argument := range tool.loose {
		found, unreadable := valuesOf(argument.kind, gjson.GetBytes(e.Input, string(argument.field)))
		values, err = append(values, found...), cmp.Or(err, unreadable)
	}
	named := slices.Clone(values)
	for _, argument := range tool.arguments {
		named = append(named, analyze.Value{Kind: argument.kind, Text: e.Argument(argument.field.Name())})
	}
	for _, value := range named {
		if strings.HasPrefix(string(value.Kind), "file:") {
			for _, name := range e.spellings(value.Text) {
				values = append(values, analyze.Value{Kind: value.Kind, Text: name})
			}
		}
	}
	return values, err
}

// onSystem returns a tool with its commands in the language of the host's shell on that operating system.
func (h *Host) onSystem(system string, tool Tool) Tool {
	if system != "windows" || h.GitBash {
		return tool
	}
	tool.arguments, tool.loose = slices.Clone(tool.arguments), slices.Clone(tool.loose)
	for _, list := range []arguments{tool.arguments, tool.loose} {
		for i := range list {
			if list[i].kind == analyze.Shell {
				list[i].kind = analyze.PowerShell
			}
		}
	}
	return tool
}

// spellings returns the other files that a host may take a name to mean. The hosts trim a name, and
// drop `link/..` unread where the kernel would follow the link.
func (e *Event) spellings(name string) []string {
	names := []string{strings.Trim(strings.TrimSpace(name), "\ufeff")}
	if e.Host.spellings != nil {
		names = append(names, e.Host.spellings(name)...)
	}
	for _, name := range names {
		if strings.Contains(name, "..") {
			names = append(names, filepath.Clean(name))
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(other string) bool { return other == name || other == "" })
}

// inOwnFolder returns a memory verb for a file tool aimed at what the host keeps for its agent
// outside the project. As file operations, each plan and memory would ask.
func (e *Event) inOwnFolder(verb analyze.Kind) verbs {
	name, transcript := e.Argument("file_path"), e.fields["transcript_path"].Str
	if e.Host.ownFolders == nil || !filepath.IsAbs(name) || !filepath.IsAbs(transcript) || len(e.spellings(name)) > 0 {
		return nil
	}
	notes, readable := e.Host.ownFolders(transcript, e.Session)
	within := func(folder string) bool {
		if !paths.Within(name, folder) || strings.Contains(name, "..") || paths.Secret(name) {
			return false
		}
		// The host's folder may be behind a link, but nothing in it may lead out.
		var resolver paths.Resolver
		parent, err := resolver.Resolve(filepath.Dir(folder))
		file, unresolved := resolver.Resolve(name)
		return err == nil && unresolved == nil && file == filepath.Join(parent, strings.TrimPrefix(name, filepath.Dir(folder)))
	}
	switch {
	case verb == read && slices.ContainsFunc(slices.Concat(notes, readable), within):
		return verbs{"memory:read"}
	case verb == write && filepath.Ext(name) == ".md" && slices.ContainsFunc(notes, within):
		return verbs{"memory:write"}
	}
	return nil
}
