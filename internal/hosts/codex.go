package hosts

import (
	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/analyze/shell/programs"
)

// Codex is the Codex CLI.
var Codex = &Host{
	Name: "codex", Title: "Codex",
	Events: []EventType{
		// Codex runs a call that a hook asks about. It wants "allow" beside a rewrite, and still applies its own approvals.
		{Name: "PreToolUse", Stage: BeforeCall, Answer: Answer{
			Verdict: specific + "permissionDecision", Deny: `"deny"`, Rewrite: `"allow"`,
			Reason: specific + "permissionDecisionReason", Notice: "systemMessage", Input: specific + "updatedInput",
		}},
		{Name: "PostToolUse", Stage: AfterCall, Answer: claudeBlock},
		{Name: "UserPromptSubmit", Stage: UserPrompt, Answer: claudeBlock},
		{Name: "SessionEnd", Stage: SessionEnd},
	},
	decode: decodeCodex,
	tools: []Tool{
		{names: "Bash", arguments: arguments{{"command", "shell"}}},
		{names: "apply_patch", arguments: arguments{{"command", "text"}}, loose: arguments{{"command", patch}}, Result: OwnWords},
		{names: "view_image", arguments: arguments{{"path", read}}, Result: Unseen},
		{names: "web_search", Does: verbs{"api:get"}, Result: Web},
		{names: "read_mcp_resource", Does: verbs{"api:get"}, loose: arguments{{"uri", resource}}},
		{names: "spawn_agent wait_agent", Does: verbs{}},
		{Does: verbs{}, Result: OwnWords, names: `close_agent list_agent_models request_user_input resume_agent send_input
			tool_search update_plan`},
	},
	commonTools: "apply_patch view_image update_plan request_user_input",

	folder: codexFolder, userFile: codexFolder + "/hooks.json",
	controls: []string{codexFolder + "/config.toml", ".codex/config.toml", ".codex/hooks.json"},
	managed:  managedFiles{"/etc/codex/hooks.json", "/etc/codex/hooks.json", `C:\ProgramData\OpenAI\Codex\hooks.json`},
	Handler:  Handler{JSON: blockingHandler},
	obstacle: codexObstacle, Enable: enableInCodex,
	SandboxNote: "No sandbox can start inside Codex's own, so commands will fail until you turn that off: " +
		`sandbox_mode = "danger-full-access".`,
	ServerFiles: []string{codexFolder + "/config.toml", ".codex/config.toml"},
	API:         API{header: "Originator", prefix: "codex", SessionHeader: "Session-Id"},
	Launch: &Launch{
		Servers: "api.openai.com chatgpt.com auth.openai.com", Variables: "OPENAI_ CODEX_",
		// No sandbox can start inside another.
		Args:   "-c sandbox_mode=danger-full-access -c check_for_update_on_startup=false",
		SignIn: "auth.json", Copied: "config.toml", Shown: "AGENTS.md AGENTS.override.md agents prompts rules skills *.config.toml",
	},
}

const codexFolder = "${CODEX_HOME:-~/.codex}"

// The event's cwd follows the agent, while the hook's own folder stays the session's.
func decodeCodex(e *Event) {
	// The model never sees an MCP result's _meta, which would make its text read as a field of a document.
	if response, err := sjson.DeleteBytes(e.Response, "_meta"); err == nil && IsMCP(e.Tool) {
		e.Response = response
	}
}

// Patch returns the files that a patch in the format of the apply_patch tool changes.
func Patch(patch string) (files []analyze.Value) {
	for _, op := range programs.PatchedFiles(patch) {
		files = append(files, analyze.Value{Kind: analyze.Kind(op.Verb), Text: op.Target})
	}
	return files
}
