package hook

import (
	"cmp"
	"strings"
	"sync"

	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/engine/infer"
)

// Codex is the Codex CLI.
var Codex = &Host{
	Name: "codex", Title: "Codex", File: "hooks.json", Rewrites: true,
	folderVariable: "CODEX_HOME",
	controls:       []string{"hooks.json", "config.toml"},
	managed:        managedFiles{"/etc/codex/hooks.json", "/etc/codex/hooks.json", `C:\ProgramData\OpenAI\Codex\hooks.json`},
	events:         []watched{{"PreToolUse", beforeCall}, {"PostToolUse", afterCall}, {"UserPromptSubmit", userPrompt}},
	tools:          sync.OnceValue(codexTools), decode: decodeCodex, encode: encodeCodex,
}

func codexTools() map[string]tool {
	shell := nativeShellTool("")
	native := shell.implies
	shell.implies = func(e *event) ([]engine.Value, error) {
		values, err := native(e)
		if command := e.argument("command"); strings.Contains(command, "apply_patch") { // also a program in Codex's shell
			values = append(values, infer.Patch(command)...)
		}
		return values, err
	}
	return withInert(map[string]tool{
		"Bash":        shell,
		"apply_patch": {implies: patch, result: ownWords},
		"view_image":  {kinds: kinds{"path": "file:read"}, result: unseen},
		"web_search":  {does: verbs{"api:get"}, result: web},
		"spawn_agent": {does: verbs{}},
		"wait_agent":  {does: verbs{}},
	}, "close_agent list_agent_models request_user_input resume_agent send_input tool_search update_plan")
}

// The event's cwd follows the agent, while the hook's own folder stays the session's. Codex runs a call that a hook asks about.
func decodeCodex(e *event) {
	// The model never sees an MCP result's _meta, which would make its text read as a field of a document.
	if response, err := sjson.DeleteBytes(e.response, "_meta"); err == nil && e.isMCP() {
		e.response = response
	}
}

func encodeCodex(e *event, r reply) object {
	answer, specific := object{"systemMessage": r.notice}, object{"additionalContext": cmp.Or(r.label, r.aside)}
	switch {
	case e.stage == beforeCall:
		specific = object{"permissionDecision": string(r.verdict), "permissionDecisionReason": r.reason, "updatedInput": r.input}
		if r.input != nil {
			specific["permissionDecision"] = "allow" // Codex wants this beside a rewrite, and still applies its own approvals
		}
	case r.verdict == engine.Deny || r.text != "":
		answer["decision"], answer["reason"] = "block", r.reason+r.text
	}
	return specificAnswer(e, specific, answer)
}
