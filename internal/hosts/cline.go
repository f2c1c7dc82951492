package hosts

import (
	"cmp"
	"errors"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// Cline is Cline's editor extension and its CLI. Both run a script that is named after the event.
var Cline = &Host{
	Name: "cline", Title: "Cline",
	Events: []EventType{
		{Name: "PreToolUse", Stage: BeforeCall, Answer: clineCancel},
		{Name: "PostToolUse", Stage: AfterCall, Answer: Answer{Silence: clineCancel.Silence, Label: "contextModification"}},
		{Name: "UserPromptSubmit", Stage: UserPrompt, Answer: clineCancel},
	},
	decode: decodeCline,
	tools: []Tool{
		{names: "run_commands", implies: clineCommands},
		{names: "read_files", loose: arguments{
			// It takes a name under any of these keys, alone or in a list of objects.
			{"[input,files,paths,file_paths]", read}, {"@dig:path", read}, {"@dig:file_path", read}, {"@dig:filePath", read},
		}},
		{names: "editor", arguments: arguments{{"path", write}}, Result: OwnWords},
		{names: "apply_patch", arguments: arguments{{"input", "text"}}, loose: arguments{{"input", patch}}, Result: OwnWords},
		{names: "search_codebase", search: &search{showsContent: true}},
		{names: "fetch_web_content", arguments: arguments{{"requests[].url", "url"}}, Result: Web},
		{Does: verbs{}, names: `spawn_agent use_subagents team_attach_outcome_fragment team_await_runs team_broadcast
			team_cancel_run team_cleanup team_create_outcome team_finalize_outcome team_list_outcomes team_list_runs
			team_mission_log team_read_mailbox team_review_outcome_fragment team_run_task team_send_message
			team_shutdown_teammate team_spawn_teammate team_status team_task`},
		{names: "ask_question skills submit_and_exit", Does: verbs{}, Result: OwnWords},
		// Those of the extension before version 4.
		{names: "execute_command", arguments: arguments{{"command", "shell"}}},
		{names: "read_file list_files list_code_definition_names", arguments: arguments{{"path", read}}},
		{names: "write_to_file replace_in_file", loose: arguments{{"[path,absolutePath]", write}}, Result: OwnWords},
		{names: "search_files", search: &search{folder: "path", pattern: "file_pattern", showsContent: true}},
		{names: "web_fetch browser_action", loose: arguments{{"url", fileOrURL}}, Does: verbs{"api:get"}, Result: Web},
		{names: "web_search", Does: verbs{"api:get"}, Result: Web},
		{names: "access_mcp_resource", Does: verbs{"api:get"}, loose: arguments{{"uri", resource}}},
		{names: "ask_followup_question attempt_completion new_task plan_mode_respond", Does: verbs{}, Result: OwnWords},
	},

	folder: "${CLINE_DIR:-~/.cline}", extension: "saoudrizwan.claude-dev",
	plugin: []pluginFile{
		{path: clineHooks + "/PreToolUse", text: clineScript},
		{path: clineHooks + "/PostToolUse", text: clineScript},
		{path: clineHooks + "/UserPromptSubmit", text: clineScript},
	},
	controls:    []string{clineHooks, "${CLINE_DIR:-~/.cline}/hooks", "${CLINE_DIR:-~/.cline}/plugins"},
	SetupNote:   "In the editor, also turn on Enable Hooks. Cline's CLI doesn't say why a call was stopped: `trilock status` does.",
	SandboxNote: "Only Cline's CLI lets a hook rewrite a command, so in the editor commands will be denied.",
	ServerFiles: []string{"${CLINE_DIR:-~/.cline}/data/settings/cline_mcp_settings.json"},
	Launch: &Launch{
		Servers: "api.cline.bot api.anthropic.com api.openai.com openrouter.ai", Variables: "CLINE_ ANTHROPIC_ OPENAI_ OPENROUTER_",
		Copied: "data/settings/providers.json data/settings/global-settings.json data/settings/cline_mcp_settings.json",
		Shown:  "agents rules skills workflows",
	},
}

// Cline goes by the answer alone, and runs the call if there is none.
const (
	clineHooks  = "~/Documents/Cline/Hooks"
	clineScript = "#!/bin/sh\n# Written by `trilock init`, which also removes it.\nCOMMAND ||\n" +
		`  echo '{"cancel": true, "errorMessage": "Trilock blocked this, because its hook failed. Run trilock doctor."}'` + "\n"
)

// A cancelled call ends the turn, and only the editor shows the reason.
var clineCancel = Answer{
	Silence: `{"cancel":false}`, Verdict: "cancel", Deny: "true", Reason: "errorMessage", Input: "overrideInput",
}

func decodeCline(e *Event) {
	f := e.fields
	e.Session, e.Project = cmp.Or(f["taskId"].Str, e.Session), f["workspaceRoots"].Get("0").Str
	call := f["preToolUse"]
	switch {
	case call.Exists():
		e.EventType = e.Host.eventType("PreToolUse")
	case f["postToolUse"].Exists():
		call, e.EventType = f["postToolUse"], e.Host.eventType("PostToolUse")
	case f["userPromptSubmit"].Exists():
		e.EventType, e.Prompt = e.Host.eventType("UserPromptSubmit"), f["userPromptSubmit"].Get("prompt").Str
	}
	if !call.Exists() {
		return
	}
	// The parameters are all strings, with JSON inside some. Only the CLI also sends the input as it is.
	parameters := []byte("{}")
	for key, value := range call.Get("parameters").ForEach {
		raw := []byte(value.Raw)
		if wordlist.Has("commands args files paths file_paths requests", key.Str) {
			raw = unquoted(value)
		}
		parameters, _ = sjson.SetRawBytes(parameters, gjson.Escape(key.Str), raw)
	}
	exact := gjson.Parse(cmp.Or(f["tool_call"].Raw, f["tool_result"].Raw))
	if !exact.Exists() {
		e.Answer.Input = "" // the extension takes no new input
	}
	e.Tool, e.ID = cmp.Or(call.Get("toolName").Str, call.Get("tool").Str), exact.Get("id").Str
	e.Input = asObject(cmp.Or(exact.Get("input").Raw, string(parameters)), "input")
	if e.Tool == "use_mcp_tool" {
		e.Tool = "mcp__" + e.Argument("server_name") + "__" + e.Argument("tool_name")
		e.Input = asObject(cmp.Or(e.Argument("arguments"), "{}"), "input")
	}
	e.Response, e.Failed = unquoted(call.Get("result")), call.Get("success").Type == gjson.False
	e.Duration = time.Duration(call.Get("executionTimeMs").Int()) * time.Millisecond
}

// clineCommands reads each of the forms that Cline takes: a command is a string, or a program with its arguments.
func clineCommands(e *Event) (commands []analyze.Value, _ error) {
	for _, command := range gjson.GetBytes(e.Input, "[input,commands,@this]|@flatten").Array() {
		line := cmp.Or(command.Str, command.Get("command").Str, command.Get("cmd").Str)
		if line != "" {
			commands = append(commands, analyze.Value{Kind: analyze.Shell, Text: line + " " + quoteWords(command.Get("args").Array())})
		}
	}
	if commands == nil {
		return nil, errors.New("it has no commands")
	}
	return commands, nil
}
