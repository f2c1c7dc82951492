package hook

import (
	"errors"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/engine/infer"
)

type (
	kind  = analyze.Kind
	kinds = engine.Kinds
	verbs = engine.Verbs
)

// A tool is one of a host's own.
type tool struct {
	kinds kinds
	does  verbs
	// implies returns what the arguments hold beyond their kinds.
	implies func(*event) ([]engine.Value, error)
	// runs says that its argument `command` goes to a POSIX shell.
	runs   bool
	result origin
}

// An origin says whose words a tool's result is.
type origin int

const (
	// local results may be outside content too, but stay as they are: the agent edits files by them.
	local origin = iota
	web
	// ownWords are the agent's or the host's. They are redacted, but not scanned.
	ownWords
	// unseen is a result of which the hook gets more than the model does, and the model nothing new.
	unseen
)

// withInert adds tools that only keep the host's own books.
func withInert(tools map[string]tool, names string) map[string]tool {
	for name := range strings.FieldsSeq(names) {
		tools[name] = tool{does: verbs{}, result: ownWords}
	}
	return tools
}

// shellTool may be given the argument that names the command's folder.
func shellTool(folder analyze.Field) tool {
	shell := tool{kinds: kinds{"command": "shell"}, runs: true}
	if folder != "" {
		shell.kinds[folder] = "cwd"
	}
	return shell
}

// nativeShellTool is for a host whose shell on Windows is PowerShell.
func nativeShellTool(folder analyze.Field) tool {
	shell := shellTool(folder)
	shell.implies = func(e *event) ([]engine.Value, error) {
		if runtime.GOOS == "windows" {
			return powerShell(e)
		}
		return nil, nil
	}
	return shell
}

// powerShell makes the call count as one that can't be parsed.
func powerShell(*event) ([]engine.Value, error) {
	return []engine.Value{{Kind: "shell", Text: "pwsh -Command -"}}, nil
}

func webSocket(e *event) ([]engine.Value, error) {
	address := e.argument("ws.url")
	if address == "" {
		return nil, nil
	}
	if rest, ok := strings.CutPrefix(address, "ws"); ok {
		address = "http" + rest
	}
	return []engine.Value{{Kind: "url", Text: address}}, nil
}

func patch(e *event) ([]engine.Value, error) {
	files := infer.Patch(e.argument("command"))
	if len(files) == 0 {
		return nil, errors.New("the patch names no file in the form `*** Update File: PATH`")
	}
	return files, nil
}

func (e *event) argument(path string) string { return gjson.GetBytes(e.input, path).Str }

func (t tool) declaration() *engine.Tool {
	return &engine.Tool{Arguments: t.kinds, Does: t.does, Trusted: t.result == ownWords || t.result == unseen}
}

// declare tells the guard what the call does.
func (t tool) declare(call *engine.Call, e *event) (err error) {
	call.Declared = t.declaration()
	if t.runs && e.argument("description") != "" {
		// It does nothing, and a model that repeats a call after its approval rewords it.
		if call.Arguments, err = sjson.DeleteBytes(e.input, "description"); err != nil {
			return err
		}
	}
	if does := e.inOwnFolder(t.kinds["file_path"]); does != nil {
		call.Declared.Arguments, call.Declared.Does = nil, does
		return nil
	}
	if t.implies != nil {
		call.Implied, err = t.implies(e)
	}
	named := slices.Clone(call.Implied)
	for _, field := range slices.Sorted(maps.Keys(t.kinds)) {
		named = append(named, engine.Value{Kind: t.kinds[field], Text: e.argument(field.Name())})
	}
	for _, value := range named {
		if strings.HasPrefix(string(value.Kind), "file:") {
			for _, name := range spellings(e, value.Text) {
				call.Implied = append(call.Implied, engine.Value{Kind: value.Kind, Text: name})
			}
		}
	}
	return err
}

// spellings returns the other files that a host may take a name to mean. The hosts trim a name, and
// drop `link/..` unread where the kernel would follow the link.
func spellings(e *event, name string) []string {
	names := []string{strings.Trim(strings.TrimSpace(name), "\ufeff")}
	if e.host.Name == "gemini" {
		names = append(names, geminiSpellings(name)...)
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
func (e *event) inOwnFolder(verb kind) verbs {
	name, transcript := e.argument("file_path"), e.fields.text("transcript_path")
	if verb == "" || e.host.ownFolders == nil || !filepath.IsAbs(name) || !filepath.IsAbs(transcript) || len(spellings(e, name)) > 0 {
		return nil
	}
	notes, readable := e.host.ownFolders(transcript, e.session)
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
	case verb == analyze.FileRead && slices.ContainsFunc(slices.Concat(notes, readable), within):
		return verbs{"memory:read"}
	case verb == analyze.FileWrite && filepath.Ext(name) == ".md" && slices.ContainsFunc(notes, within):
		return verbs{"memory:write"}
	}
	return nil
}
