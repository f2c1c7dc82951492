package hosts

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/content/document"
)

// Claude is Claude Code.
var Claude = &Host{
	Name: "claude", Title: "Claude Code", GitBash: true,
	Events: []EventType{
		{Name: "PreToolUse", Stage: BeforeCall, Answer: claudePermission},
		{Name: "PreSkillShellCommand", Stage: BeforeCall, Answer: claudeBlock},
		{Name: "PostToolUse", Stage: AfterCall, Answer: Answer{
			Notice: "systemMessage", Label: specific + "additionalContext", Output: specific + "updatedToolOutput",
		}},
		{Name: claudeFailure, Stage: AfterCall, Answer: claudeLabel},
		{Name: "UserPromptSubmit", Stage: UserPrompt, Answer: claudeBlock},
		{Name: "ConfigChange", Stage: SettingsChange, Answer: claudeBlock},
		{Name: "SessionEnd", Stage: SessionEnd},
	},
	decode: decodeClaude, ownFolders: claudeOwnFolders,
	tools: []Tool{
		{names: "Bash", arguments: arguments{{"command", "shell"}}},
		{names: "PowerShell", arguments: arguments{{"command", analyze.PowerShell}}},
		{names: "Monitor", arguments: arguments{{"command?", "shell"}}, implies: webSocket},
		{names: "Read", arguments: arguments{{"file_path", read}}},
		{names: "Write Edit MultiEdit", arguments: arguments{{"file_path", write}}, Result: Unseen},
		{names: "NotebookEdit", arguments: arguments{{"notebook_path", write}}, Result: OwnWords},
		{names: "Glob", search: &search{folder: "path", pattern: "pattern"}},
		{names: "Grep", search: &search{folder: "path", pattern: "glob", showsContent: true, defaultMode: namesOnly}},
		{names: "LSP", arguments: arguments{{"filePath?", read}}, Does: verbs{}},
		{names: "WebFetch", arguments: arguments{{"url", "url"}}, Result: Web},
		{names: "WebSearch", Does: verbs{"api:get"}, Result: Web},
		{names: "Workflow", arguments: arguments{{"scriptPath?", read}}, Does: verbs{}},
		// A subagent's own calls come to the hook too, unless it runs on another machine.
		{names: "Agent Task TaskOutput", Does: verbs{}, when: &variant{"isolation", "remote", remoteAgent}},
		{names: "RemoteTrigger", Does: remoteAgent, when: &variant{"action", "list get list_runs get_run_log", verbs{"api:get"}}},
		{names: "CronCreate", Does: verbs{}, when: durable, Result: OwnWords},
		{names: "ExitWorktree", Does: verbs{}, when: discardsChanges, Result: OwnWords},
		{names: "SendUserFile SendUserMessage", Does: verbs{}, Result: OwnWords,
			loose: arguments{{"files", read}, {"attachments", read}}},
		{names: "ReadMcpResourceTool ReadMcpResourceDirTool", Does: verbs{"api:get"}, loose: arguments{{"uri", resource}}},
		{names: "EnterWorktree", arguments: arguments{{"path?", read}}, Does: verbs{}, Result: OwnWords},
		{names: "Artifact", Does: verbs{"api:post"}, arguments: arguments{
			{"file_path?", read}, {"file_paths[]?", read}, {"out_dir?", write},
		}},
		{names: "Projects", arguments: arguments{{"local_path?", read}}, Does: verbs{"api:post"}},
		{Does: verbs{}, Result: OwnWords, names: `AskUserQuestion CronDelete CronList EnterPlanMode ExitPlanMode ListAgents
			ProposeGoal ReportFindings ScheduleWakeup Skill TaskCreate TaskGet TaskList TaskStop TaskUpdate TodoWrite ToolSearch`},
	},
	commonTools: `Read Write Edit MultiEdit NotebookEdit Glob Grep WebFetch WebSearch TodoWrite EnterPlanMode ExitPlanMode
		AskUserQuestion`,

	folder: claudeFolder, userFile: claudeFolder + "/settings.json",
	overrides: []string{".claude/settings.local.json", ".claude/settings.json"},
	controls:  []string{claudeFolder + "/settings.local.json"},
	managed: managedFiles{
		"/etc/claude-code/managed-settings.json",
		"/Library/Application Support/ClaudeCode/managed-settings.json",
		`C:\Program Files\ClaudeCode\managed-settings.json`,
	},
	Handler: Handler{JSON: blockingHandler},
	off:     setting{key: "disableAllHooks", value: true}, obstacle: claudeObstacle,
	ServerFiles:  []string{"${CLAUDE_CONFIG_DIR:-~}/.claude.json", ".mcp.json"},
	API:          API{header: "User-Agent", prefix: "claude-cli/", SessionHeader: "X-Claude-Code-Session-Id"},
	lastingShell: "Bash",
	Launch: &Launch{
		Servers:   "api.anthropic.com platform.claude.com console.anthropic.com claude.ai",
		Variables: "ANTHROPIC_ CLAUDE_ DISABLE_ MAX_THINKING_TOKENS API_TIMEOUT_MS",
		// Without the first, it refuses to turn its prompts off for root.
		Env:    "IS_SANDBOX=1 DISABLE_AUTOUPDATER=1 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		SignIn: ".credentials.json", Copied: "${CLAUDE_CONFIG_DIR:-~}/.claude.json",
		Shown: "CLAUDE.md keybindings.json agents commands hooks output-styles plugins rules skills *.sh",
	},
}

const (
	claudeFolder    = "${CLAUDE_CONFIG_DIR:-~/.claude}"
	claudeFailure   = "PostToolUseFailure"
	blockingHandler = `{"type": "command", "command": "", "timeout": 60, "onFailure": "block"}`
)

// Other hosts take these answers too.
var (
	claudePermission = Answer{
		Verdict: specific + "permissionDecision", Deny: `"deny"`, Ask: `"ask"`,
		Reason: specific + "permissionDecisionReason", Notice: "systemMessage", Input: specific + "updatedInput",
	}
	claudeLabel = Answer{Notice: "systemMessage", Label: specific + "additionalContext"}
	claudeBlock = Answer{
		Verdict: "decision", Deny: `"block"`, Reason: "reason", Notice: "systemMessage", Label: specific + "additionalContext",
	}
)

// Other hosts have such tools too.
var (
	remoteAgent     = verbs{"shell:execute:interactive", "api:post"}
	durable         = &variant{"durable", "true", verbs{"file:write:runs-later"}}
	discardsChanges = &variant{"discard_changes", "true", verbs{"git:discard"}}
)

func decodeClaude(e *Event) {
	e.Project = os.Getenv("CLAUDE_PROJECT_DIR")
	e.Duration = time.Duration(e.fields["duration_ms"].Int()) * time.Millisecond
	// `claude -p` and the dontAsk mode refuse where they would prompt.
	e.Attended = os.Getenv("CLAUDE_CODE_ENTRYPOINT") != "sdk-cli" && e.fields["permission_mode"].Str != "dontAsk"
	// A notice stands in for a large MCP result. It goes on to give the model orders, which would be flagged,
	// so only its first lines stay: where the result was saved, and its format.
	lines := strings.SplitN(e.fields["tool_response"].Str, "\n", 3)
	isNotice := strings.HasPrefix(lines[0], "Error: result (") && strings.Contains(lines[0], " has been saved to ")
	if IsMCP(e.Tool) && isNotice && len(lines) == 3 {
		e.Response, e.Shortened = []byte(document.Quote(lines[0]+"\n"+lines[1])), true
	}
}

func webSocket(e *Event) ([]analyze.Value, error) {
	address := e.Argument("ws.url")
	if address == "" {
		return nil, nil
	}
	if rest, ok := strings.CutPrefix(address, "ws"); ok {
		address = "http" + rest
	}
	return []analyze.Value{{Kind: analyze.URL, Text: address}}, nil
}

// The transcript is CONFIG/projects/PROJECT/SESSION.jsonl.
func claudeOwnFolders(transcript, session string) (notes, readable []string) {
	project := filepath.Dir(transcript)
	config := filepath.Dir(filepath.Dir(project))
	return []string{filepath.Join(project, "memory"), filepath.Join(config, "plans")}, []string{
		filepath.Join(project, session, "tool-results"), filepath.Join(config, "skills"), filepath.Join(config, "plugins", "cache"),
	}
}

func claudeObstacle(_ context.Context, s Settings) *Obstacle {
	switch {
	case s.IsManaged:
		return nil
	case !json.Valid(bytes.TrimPrefix(s.user.Bytes(), []byte("\ufeff"))):
		return &Obstacle{s.user.Path + " has comments or a stray comma, so Claude Code skips the whole file", "Make it plain JSON."}
	}
	return setting{key: "allowManagedHooksOnly", value: true}.in(s.managed)
}
