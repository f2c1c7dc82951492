package hosts

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze"
)

// Copilot is GitHub Copilot, in its CLI and in VS Code. The two read the same file, and differ in events and tools.
var Copilot = &Host{
	Name: "copilot", Title: "GitHub Copilot", borrows: "claude",
	// Claude Code's own events have no time stamp, and do have a mode.
	sent: func(f fields) bool { return f["timestamp"].Exists() && !f["permission_mode"].Exists() },
	Events: []EventType{
		{Name: "preToolUse", Stage: BeforeCall, Answer: Answer{
			Verdict: "permissionDecision " + specific + "permissionDecision", Deny: `"deny"`, Ask: `"ask"`,
			Reason: "permissionDecisionReason " + specific + "permissionDecisionReason",
			Notice: "systemMessage", Input: "modifiedArgs " + specific + "updatedInput",
		}},
		{Name: "postToolUse", Stage: AfterCall, Answer: Answer{
			Label: "additionalContext", Output: "modifiedResult.textResultForLlm", TextOnly: true,
			WithOutput: `{"modifiedResult":{"resultType":"success"}}`,
		}},
		{Name: "postToolUseFailure", Stage: AfterCall, Answer: Answer{Label: "additionalContext"}},
		{Name: "userPromptSubmitted", Stage: UserPrompt, Answer: claudeBlock},
	},
	decode: decodeCopilot,
	tools: []Tool{
		// The CLI's. It uses the names with capitals for a hook that is entered in Claude Code's way.
		{names: "bash Bash run_in_terminal", arguments: arguments{{"command", "shell"}}},
		{names: "powershell", arguments: arguments{{"command", analyze.PowerShell}}},
		{names: "write_bash", arguments: arguments{{"input", "shell"}}},
		{names: "write_powershell", arguments: arguments{{"input", analyze.PowerShell}}},
		{names: "view Read", arguments: arguments{{"path", read}}},
		{names: "create edit Write", arguments: arguments{{"path", write}}, Result: OwnWords},
		{names: "apply_patch Edit", loose: arguments{{"input", patch}, {"patch", patch}, {"path", write}}, Result: OwnWords},
		{names: "glob Glob", search: &search{folder: "paths", pattern: "pattern"}, loose: arguments{{"path", read}}},
		{names: "grep rg Grep", loose: arguments{{"path", read}},
			search: &search{folder: "paths", pattern: "glob", showsContent: true, defaultMode: namesOnly}},
		{names: "web_fetch WebFetch open_simple_browser", arguments: arguments{{"url", "url"}}, Result: Web},
		{names: "web_search WebSearch github_repo", Does: verbs{"api:get"}, Result: Web},
		{names: "task Agent read_agent read_bash read_powershell sql session_store_sql", Does: verbs{}}, // SQL is on its own notes
		{names: "store_memory", Does: verbs{"memory:write"}, Result: OwnWords},
		{Does: verbs{}, Result: OwnWords, names: `ask_user exit_plan_mode fetch_copilot_cli_documentation list_agents list_bash
			list_powershell report_intent skill stop_bash stop_powershell task_complete update_todo write_agent`},
		// VS Code's.
		{names: "read_file read_notebook_cell_output copilot_getNotebookSummary", arguments: arguments{{"filePath", read}}},
		{names: "create_file insert_edit_into_file replace_string_in_file edit_notebook_file",
			arguments: arguments{{"filePath", write}}, Result: OwnWords},
		{names: "multi_replace_string_in_file", arguments: arguments{{"replacements[].filePath", write}}, Result: OwnWords},
		{names: "create_directory", arguments: arguments{{"dirPath", write}}, Result: OwnWords},
		{names: "list_dir", arguments: arguments{{"path", read}}},
		{names: "file_search", search: &search{pattern: "query"}},
		{names: "grep_search", search: &search{pattern: "includePattern", showsContent: true}},
		{names: "fetch_webpage", loose: arguments{{"urls", fileOrURL}}, Result: Web},
		{names: "create_and_run_task", implies: taskCommand},
		{names: "run_vscode_command install_extension", Does: verbs{"shell:execute:unknown"}},
		{names: "run_task runTests run_notebook_cell", Does: verbs{"shell:execute"}},
		{Does: verbs{}, names: `get_changed_files get_errors get_task_output get_terminal_output list_code_usages runSubagent
			search_workspace_symbols semantic_search terminal_last_command terminal_selection test_failure`},
		{names: "manage_todo_list", Does: verbs{}, Result: OwnWords},
	},

	extension: "github.copilot-chat",
	folder:    copilotFolder, userFile: copilotFolder + "/hooks/trilock.json",
	overrides: []string{
		".github/copilot/settings.local.json", ".github/copilot/settings.json",
		".claude/settings.local.json", ".claude/settings.json", copilotFolder + "/settings.json",
	},
	controls: []string{copilotFolder + "/hooks", copilotFolder + "/config.json", Claude.userFile},
	managed: managedFiles{
		"/etc/github-copilot/policy.d/trilock.json",
		"/etc/github-copilot/policy.d/trilock.json",
		`C:\ProgramData\GitHub\Copilot\policy.d\trilock.json`,
	},
	Handler:     Handler{JSON: `{"type": "command", "command": "", "timeout": 86400}`, flat: true, FailsOpen: true},
	off:         setting{key: "disableAllHooks", value: true},
	ServerFiles: []string{copilotFolder + "/mcp-config.json"},
	Launch: &Launch{
		Servers: `api.github.com api.githubcopilot.com api.individual.githubcopilot.com api.business.githubcopilot.com
				api.enterprise.githubcopilot.com`,
		Variables: "COPILOT_", Copied: "config.json",
		Shown: "settings.json mcp-config.json copilot-instructions.md agents skills",
	},
}

const copilotFolder = "${COPILOT_HOME:-~/.copilot}"

func decodeCopilot(e *Event) {
	f := e.fields
	e.Session, e.Tool, e.Project = cmp.Or(e.Session, f["sessionId"].Str), cmp.Or(e.Tool, f["toolName"].Str), e.Dir
	e.Input = asObject(cmp.Or(f["toolArgs"].Raw, f["tool_input"].Raw), "input") // a patch comes as bare text
	result := cmp.Or(f["toolResult"].Get("textResultForLlm").Raw, f["tool_result"].Get("text_result_for_llm").Raw)
	name := cmp.Or(e.Name, f["hookEventName"].Str)
	e.Attended = e.ID != "" // only VS Code gives one, and it has a person before it
	switch {                // the CLI doesn't name its events
	case result != "":
		e.EventType, e.Response = e.Host.eventType("postToolUse"), []byte(result)
	case f["tool_response"].Exists(): // VS Code lets no hook replace a result
		e.EventType = EventType{Stage: AfterCall, Name: "PostToolUse", Answer: claudeLabel}
	case f["error"].Exists() && e.Tool != "":
		e.EventType = e.Host.eventType("postToolUseFailure")
	case e.Tool != "" && (name == "" || strings.EqualFold(name, "preToolUse")):
		e.EventType = e.Host.eventType("PreToolUse")
	case f["prompt"].Exists():
		e.EventType = EventType{Stage: UserPrompt, Name: "UserPromptSubmit", Answer: claudeBlock}
	default:
		e.Name = name
	}
}

// taskCommand returns the command line of a VS Code task.
func taskCommand(e *Event) ([]analyze.Value, error) {
	line := e.Argument("task.command") + " " + quoteWords(gjson.GetBytes(e.Input, "task.args").Array())
	return []analyze.Value{{Kind: analyze.Shell, Text: line}}, nil
}
