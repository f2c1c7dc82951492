package hosts

import (
	"cmp"
	"os"
	"strings"
	"time"
)

// Qwen is Qwen Code. Its manual says that a hook can rewrite a call, but the program drops the new input.
var Qwen = &Host{
	Name: "qwen", Title: "Qwen Code",
	Events: []EventType{
		{Name: "PreToolUse", Stage: BeforeCall, Answer: Answer{
			Verdict: specific + "permissionDecision", Deny: `"deny"`, Ask: `"ask"`,
			Reason: specific + "permissionDecisionReason", Notice: "systemMessage",
		}},
		{Name: "PostToolUse", Stage: AfterCall, Answer: Answer{
			Verdict: "continue", Deny: "false", Reason: "stopReason", Notice: "systemMessage", Label: specific + "additionalContext",
		}},
		{Name: claudeFailure, Stage: AfterCall, Answer: claudeLabel},
		{Name: "UserPromptSubmit", Stage: UserPrompt, Answer: claudeBlock},
	},
	decode: decodeQwen,
	// It takes a backslash in a name as a shell does.
	spellings: func(name string) []string { return []string{strings.ReplaceAll(strings.TrimSpace(name), `\`, "")} },
	tools: []Tool{
		{names: "run_shell_command monitor", arguments: arguments{{"command", "shell"}}, loose: arguments{{"directory", "cwd"}}},
		{names: "read_file zoom_image display_image", arguments: arguments{{"file_path", read}}},
		{names: "write_file edit", arguments: arguments{{"file_path", write}}, Result: OwnWords},
		{names: "notebook_edit", arguments: arguments{{"notebook_path", write}}, Result: OwnWords},
		{names: "glob list_directory", search: &search{folder: "path", pattern: "pattern"}},
		{names: "grep_search", search: &search{folder: "path", pattern: "glob", showsContent: true}},
		{names: "lsp workflow", loose: arguments{{"filePath", read}, {"scriptPath", read}}, Does: verbs{}},
		{names: "web_fetch", arguments: arguments{{"url", "url"}}, Result: Web},
		{names: "web_search", Does: verbs{"api:get"}, Result: Web},
		{names: "read_mcp_resource", Does: verbs{"api:get"}, loose: arguments{{"uri", resource}}},
		{names: "artifact image_gen", loose: arguments{{"file_path", read}}, Does: verbs{"api:post"}},
		{names: "save_memory", Does: verbs{"memory:write"}, Result: OwnWords},
		{names: "cron_create", Does: verbs{}, when: durable, Result: OwnWords},
		{names: "exit_worktree", Does: verbs{}, when: discardsChanges, Result: OwnWords},
		{names: "agent create_sub_session exec", Does: verbs{}}, // their own calls come to the hook too
		{Does: verbs{}, Result: OwnWords, names: `ask_user_question cron_delete cron_list enter_plan_mode enter_worktree
			exit_plan_mode get_goal list_agents loop_wakeup propose_goal record_artifact record_source report_findings
			request_shutdown send_message skill structured_output task_create task_list task_stop task_update team_create
			team_delete team_plan_approval todo_write tool_search update_goal`},
	},

	folder: qwenFolder, userFile: qwenFolder + "/settings.json", overrides: []string{".qwen/settings.json"},
	controls: []string{qwenFolder + "/.env", ".qwen/.env"},
	managed: managedFiles{
		"/etc/qwen-code/settings.json",
		"/Library/Application Support/QwenCode/settings.json",
		`C:\ProgramData\qwen-code\settings.json`,
	},
	// A time-out of 1000 or more is in milliseconds.
	Handler:     Handler{JSON: `{"type": "command", "command": "", "timeout": 86400000}`, FailsOpen: true, Expands: true},
	off:         setting{key: "disableAllHooks", value: true, reachesManaged: true},
	ServerFiles: []string{qwenFolder + "/settings.json", ".qwen/settings.json"}, URLKey: "httpUrl",
	Launch: &Launch{
		Servers:   "dashscope.aliyuncs.com dashscope-intl.aliyuncs.com coding.dashscope.aliyuncs.com chat.qwen.ai portal.qwen.ai",
		Variables: "QWEN_ OPENAI_ DASHSCOPE_ BAILIAN_",
		SignIn:    "oauth_creds.json", Shown: "QWEN.md .env agents commands extensions skills",
	},
}

const qwenFolder = "${QWEN_HOME:-~/.qwen}"

func decodeQwen(e *Event) {
	decodeGemini(e)
	e.Project = cmp.Or(os.Getenv("QWEN_PROJECT_DIR"), e.Dir)
	e.Duration = time.Duration(e.fields["duration_ms"].Int()) * time.Millisecond
	if e.Stage == UserPrompt && e.Prompt == "" {
		e.Stage = Unwatched // it also sends one with each result
	}
}
