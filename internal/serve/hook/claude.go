package hook

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/hosts/settings"
)

const (
	claudeSkillCommand = "PreSkillShellCommand"
	claudeFailure      = "PostToolUseFailure"
)

// Claude is Claude Code.
var Claude = &Host{
	Name: "claude", Title: "Claude Code", File: "settings.json", Rewrites: true,
	folderVariable: "CLAUDE_CONFIG_DIR",
	controls:       []string{"settings.json", "settings.local.json"},
	managed: managedFiles{
		"/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json",
		`C:\Program Files\ClaudeCode\managed-settings.json`,
	},
	events: []watched{
		{"PreToolUse", beforeCall}, {claudeSkillCommand, beforeCall}, {"PostToolUse", afterCall}, {claudeFailure, afterCall},
		{"UserPromptSubmit", userPrompt}, {"ConfigChange", settingsChange},
	},
	tools: sync.OnceValue(claudeTools), decode: decodeClaude, encode: encodeClaude, ownFolders: claudeFolders,
}

func claudeTools() map[string]tool {
	edit := tool{kinds: kinds{"file_path": "file:write"}, result: unseen}
	return withInert(map[string]tool{
		"Bash":         shellTool(""),
		"PowerShell":   {kinds: kinds{"command": "shell"}, implies: powerShell},
		"Monitor":      {kinds: kinds{"command?": "shell"}, runs: true, implies: webSocket},
		"Read":         {kinds: kinds{"file_path": "file:read"}},
		"Write":        edit,
		"Edit":         edit,
		"MultiEdit":    edit,
		"NotebookEdit": {kinds: kinds{"notebook_path": "file:write"}, result: ownWords},
		"Glob":         {implies: search("path", "pattern", false)},
		"Grep":         {implies: search("path", "glob", true)},
		"LSP":          {kinds: kinds{"filePath?": "file:read"}, does: verbs{}},
		"WebFetch":     {kinds: kinds{"url": "url"}, result: web},
		"WebSearch":    {does: verbs{"api:get"}, result: web},
		"Workflow":     {kinds: kinds{"scriptPath?": "file:read"}, does: verbs{}},
		// A subagent's own calls come to the hook too.
		"Agent":         {does: verbs{}},
		"Task":          {does: verbs{}},
		"TaskOutput":    {does: verbs{}},
		"EnterWorktree": {kinds: kinds{"path?": "file:read"}, does: verbs{}, result: ownWords},
		"Artifact":      {kinds: kinds{"file_path?": "file:read", "file_paths[]?": "file:read", "out_dir?": "file:write"}, does: verbs{"api:post"}},
		"Projects":      {kinds: kinds{"local_path?": "file:read"}, does: verbs{"api:post"}},
	}, "AskUserQuestion CronCreate CronDelete CronList EnterPlanMode ExitPlanMode ExitWorktree ListAgents ProposeGoal "+
		"ReportFindings ScheduleWakeup Skill TaskCreate TaskGet TaskList TaskStop TaskUpdate TodoWrite ToolSearch")
}

func decodeClaude(e *event) {
	e.project = os.Getenv("CLAUDE_PROJECT_DIR")
	e.duration = time.Duration(e.fields["duration_ms"].Int()) * time.Millisecond
	if e.failed = e.name == claudeFailure; e.failed {
		e.response = []byte(e.fields["error"].Raw)
	} else if e.isMCP() {
		shortenSavedNotice(e)
	}
	e.canAsk = e.name != claudeSkillCommand
	// `claude -p` and the dontAsk mode refuse where they would prompt.
	e.attended = os.Getenv("CLAUDE_CODE_ENTRYPOINT") != "sdk-cli" && e.fields.text("permission_mode") != "dontAsk"
}

// shortenSavedNotice is for the notice that stands in for a large MCP result. It goes on to give the model
// orders, which would be flagged, so only its first lines stay: where the result was saved, and its format.
func shortenSavedNotice(e *event) {
	lines := strings.SplitN(e.fields.text("tool_response"), "\n", 3)
	if len(lines) == 3 && strings.HasPrefix(lines[0], "Error: result (") && strings.Contains(lines[0], " has been saved to ") {
		e.response, _ = jsontext.AppendQuote(nil, lines[0]+"\n"+lines[1]) // invalid UTF-8 is replaced
		e.shortened = true
	}
}

func encodeClaude(e *event, r reply) object {
	specific := object{"additionalContext": r.label}
	switch {
	case e.stage == beforeCall && e.name != claudeSkillCommand:
		specific = object{"permissionDecision": string(r.verdict), "permissionDecisionReason": r.reason, "updatedInput": r.input}
	case r.verdict == engine.Deny:
		return object{"decision": "block", "reason": r.reason}
	case e.failed && r.text != "":
		r.notice = "Trilock can't change the output of a failed call in Claude Code, so the model saw it whole, with any secret in it."
	case e.stage == afterCall:
		specific["updatedToolOutput"] = r.output
	}
	return specificAnswer(e, specific, object{"systemMessage": r.notice})
}

// specificAnswer nests the part of an answer that is particular to the event, as Claude Code, Codex and Gemini CLI do.
func specificAnswer(e *event, specific, answer object) object {
	if specific.pruned() != nil {
		specific["hookEventName"], answer["hookSpecificOutput"] = e.name, specific
	}
	return answer.pruned()
}

// The transcript is CONFIG/projects/PROJECT/SESSION.jsonl.
func claudeFolders(transcript, session string) (notes, readable []string) {
	project := filepath.Dir(transcript)
	config := filepath.Dir(filepath.Dir(project))
	return []string{filepath.Join(project, "memory"), filepath.Join(config, "plans")},
		[]string{filepath.Join(project, session, "tool-results"), filepath.Join(config, "skills"), filepath.Join(config, "plugins", "cache")}
}

// keepHooksOn covers a project's settings being changed by a program whose writes no hook sees.
func keepHooksOn(e *event) (reply, error) {
	if source := e.fields.text("source"); source != "project_settings" && source != "local_settings" {
		return reply{}, nil
	}
	file, err := settings.Load(e.fields.text("file_path"))
	if err != nil || file.Get("disableAllHooks").Type != gjson.True {
		return reply{}, err
	}
	return reply{verdict: engine.Deny, reason: "Trilock keeps its hook on: " + file.Path + " now sets disableAllHooks. Remove that before the next session."}, nil
}
