package hosts

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/analyze/paths"
)

// Cursor is the Cursor editor and its CLI.
var Cursor = &Host{
	Name: "cursor", Title: "Cursor", borrows: "claude",
	sent: func(f fields) bool { return f["cursor_version"].Exists() },
	Events: []EventType{
		// The matcher leaves out the tools that have events of their own. No call is then judged twice.
		// Only this event can rewrite a command.
		{
			Name: "preToolUse", Stage: BeforeCall, Answer: cursorPermission,
			Matcher: "^(?!Shell$|Read$|MCP:)", sandboxMatcher: "^(?!Read$|MCP:)",
		},
		{Name: "beforeShellExecution", Stage: BeforeCall, Answer: cursorPermission, AfterRewrite: true},
		{Name: "beforeMCPExecution", Stage: BeforeCall, Answer: cursorPermission},
		{Name: "beforeReadFile", Stage: BeforeCall, Answer: cursorPermission},
		{Name: "postToolUse", Stage: AfterCall, Answer: Answer{Silence: "{}", Label: "additional_context"}},
		{Name: "beforeSubmitPrompt", Stage: UserPrompt, Answer: Answer{
			Silence: `{"continue":true}`, Verdict: "continue", Deny: "false", Reason: "user_message",
		}},
	},
	decode: decodeCursor,
	tools: []Tool{
		{names: "Shell", arguments: arguments{{"command", "shell"}, {"working_directory?", "cwd"}}, loose: arguments{{"cwd", "cwd"}}},
		{names: "Read", arguments: arguments{{"file_path?", read}, {"path?", read}}, implies: namesAFile},
		{names: "Write Edit StrReplace", implies: namesAFile, Result: Unseen,
			arguments: arguments{{"file_path?", write}, {"path?", write}}},
		{names: "Delete", implies: namesAFile, Result: Unseen,
			arguments: arguments{{"file_path?", "file:delete"}, {"path?", "file:delete"}}},
		{names: "Grep",
			search: &search{folder: "[file_path,path]", pattern: "glob", showsContent: true, defaultMode: "content"}},
		{names: "List ReadLints", search: &search{folder: "file_path"}},
		{names: "Glob", search: &search{folder: "target_directory", pattern: "glob_pattern"}},
		{names: "WebFetch Fetch", arguments: arguments{{"url", "url"}}, Result: Web},
		{names: "WebSearch", Does: verbs{"api:get"}, Result: Web},
		{names: "FetchMcpResource", Does: verbs{"api:get"}, loose: arguments{{"uri", resource}, {"download_path", write}}},
		// The hook is told only how many characters are typed.
		{names: "WriteShellStdin", Does: verbs{"shell:execute:unknown"}, Result: OwnWords},
		{names: "Task", Does: verbs{}},
	},

	folder: "~/.cursor", userFile: "~/.cursor/hooks.json", controls: []string{".cursor/hooks.json", Claude.userFile},
	managed: managedFiles{
		"/etc/cursor/hooks.json", "/Library/Application Support/Cursor/hooks.json", `C:\ProgramData\Cursor\hooks.json`,
	},
	Handler:     Handler{JSON: `{"command": "", "timeout": 60, "failClosed": true}`, flat: true},
	ServerFiles: []string{"~/.cursor/mcp.json", ".cursor/mcp.json"},
}

// Cursor takes output that isn't JSON as a failure, so no opinion is an empty object.
// It shows the model user_message too, so nothing there can be for the person alone.
var cursorPermission = Answer{
	Silence: "{}", Verdict: "permission", Deny: `"deny"`, Reason: "agent_message user_message", Input: "updated_input",
}

// namesAFile takes path in place of the documented file_path, and refuses a call with neither.
func namesAFile(e *Event) ([]analyze.Value, error) {
	if e.Argument("file_path") == "" && e.Argument("path") == "" {
		return nil, errors.New("the call has no file_path")
	}
	return nil, nil
}

func decodeCursor(e *Event) {
	f := e.fields
	e.Session = cmp.Or(f["conversation_id"].Str, e.Session)
	e.ID = "" // only some of a call's events have it
	e.Duration, e.Attended = time.Duration(f["duration"].Int())*time.Millisecond, true
	e.Input, e.Response = unquoted(f["tool_input"]), unquoted(f["tool_output"])
	switch {
	case e.Name == "beforeShellExecution": // after any other event, Cursor runs a call that a hook asks about
		e.Tool, e.Input, e.Answer.Ask, e.Answer.Input = "Shell", e.pick("command"), `"ask"`, ""
	case e.Name == "beforeReadFile":
		e.Tool, e.Input = "Read", e.pick("file_path")
	case e.Name == "beforeMCPExecution":
		e.Tool = "MCP:" + strings.TrimPrefix(e.Tool, "MCP:")
	case e.Stage == AfterCall && IsMCP(e.Tool):
		e.Answer.Output, e.Answer.WholeMCP = "updated_mcp_tool_output", true
	}
	// Of several open folders, the project is the one that the call is aimed at.
	aim := cmp.Or(e.Argument("file_path"), e.Argument("path"), e.Dir)
	for _, root := range f["workspace_roots"].Array() {
		if e.Project == "" || paths.Within(filepath.Clean(aim), root.Str) {
			e.Project = root.Str
		}
	}
}

// pick returns one of the event's own fields as a call's arguments.
func (e *Event) pick(field string) []byte {
	return []byte(`{"` + field + `":` + cmp.Or(e.fields[field].Raw, "null") + "}")
}
