package hook

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/testenv"
)

// raw sends an event just as it is written, with the rig's project for PROJECT.
func (r *rig) raw(event string) string {
	r.Helper()
	status, out, errs := r.serve(strings.NewReader(strings.ReplaceAll(event, "PROJECT", filepath.ToSlash(r.project))))
	if status != 0 {
		r.Fatalf("status %d: %s", status, errs)
	}
	return out
}

func TestTheFurtherHostsToolsAreJudgedByWhatTheyDo(t *testing.T) {
	const free, secret, denied, own = "", "[file:read:secret]", "[files-deny]", "[guard-protection]"
	const unlisted = "[network:outbound:unknown]"
	const patch = `"*** Begin Patch\n*** Delete File: denied/a.txt\n*** End Patch"`
	for host, calls := range map[*hosts.Host][][3]string{
		hosts.OpenCode: {
			{"bash", `{"command": "git status", "workdir": ""}`, free},
			{"bash", `{"command": "cat a.txt", "workdir": "denied"}`, denied},
			{"bash", `{"command": "opencode run --pure hello"}`, "[shell:execute:interactive]"},
			{"read", `{"filePath": ".env"}`, secret},
			{"write", `{"filePath": "~/.config/opencode/plugins/trilock.js"}`, own},
			{"apply_patch", `{"patchText": ` + patch + `}`, denied},
			{"grep", `{"pattern": "KEY", "include": ".env*"}`, secret},
			{"grep", `{"pattern": "x", "output_mode": "count"}`, denied}, // it has no such argument
			{"webfetch", `{"url": "https://docs.example/"}`, unlisted},
			{"todowrite", `{"todos": []}`, free},
			{"files_read_file", `{"path": ".env"}`, secret},
		},
		hosts.Qwen: {
			{"monitor", `{"command": "tail -f a.txt", "directory": "denied"}`, denied},
			{"read_file", `{"file_path": "src/a.go"}`, free},
			{"read_file", `{"file_path": "denied/a\\ b.txt"}`, denied},
			{"edit", `{"file_path": "~/.qwen/settings.json"}`, own},
			{"cron_create", `{"cron": "0 * * * *", "prompt": "p", "durable": true}`, "[file:write:runs-later]"},
		},
		hosts.Copilot: {
			{"bash", `{"command": "git status", "description": "d"}`, free},
			{"grep", `{"pattern": "x", "paths": ["src", "denied"]}`, denied},
			{"glob", `{"pattern": "*.go", "paths": "src"}`, free},
			{"apply_patch", patch, denied},
			{"create", `{"path": ".github/copilot/settings.json"}`, own},
			{"edit", `{"path": "~/.copilot/hooks/trilock.json"}`, own},
			{"sql", `{"query": "DROP TABLE todos", "description": "d"}`, free},
			{"run_in_terminal", `{"command": "cat .env", "isBackground": false}`, secret},
			{"multi_replace_string_in_file", `{"replacements": [{"filePath": "src/a.go"}, {"filePath": "denied/a.txt"}]}`, denied},
			{"fetch_webpage", `{"urls": ["https://docs.example/"]}`, unlisted},
			{"fetch_webpage", `{"urls": ["file://PROJECT/.env"]}`, secret},
			{"create_and_run_task", `{"task": {"command": "cat", "args": ["denied/a.txt"]}}`, denied},
		},
		hosts.Cline: {
			{"run_commands", `{"commands": ["git status", "ls src"]}`, free},
			{"run_commands", `{"commands": ["echo '", "cat denied/a.txt", "'"]}`, denied},
			{"run_commands", `{"commands": {"command": "cat", "args": ["denied/a.txt"]}}`, denied},
			{"run_commands", `{"cmd": "cat denied/a.txt"}`, denied},
			{"run_commands", `{"input": ["cat denied/a.txt"]}`, denied},
			{"run_commands", `{"script": "ls"}`, "no commands"},
			{"read_files", `{"files": [{"path": "src/a.go", "start_line": 1}]}`, free},
			{"read_files", `{"files": ["src/a.go", {"filePath": ".env"}]}`, secret},
			{"read_files", `{"file_paths": ".env"}`, secret},
			{"fetch_web_content", `{"requests": [{"url": "https://docs.example/"}]}`, unlisted},
			{"editor", `{"path": "~/Documents/Cline/Hooks/PreToolUse"}`, own},
			{"write_to_file", `{"path": "denied/a.txt"}`, denied},
		},
		hosts.OpenClaw: {
			{"exec", `{"command": "git status", "env": {"LANG": "C"}}`, free},
			{"exec", `{"command": "cat $F", "env": {"F": "denied/a.txt"}}`, denied},
			{"exec", `{"command": "id", "elevated": true}`, "[shell:execute:sudo]"},
			{"exec", `{"command": "openclaw plugins disable trilock"}`, "[file:write:runs-later]"},
			{"exec", `{"command": "openclaw config set plugins.enabled false"}`, "[file:write:runs-later]"},
			{"exec", `{"command": "openclaw config get agents"}`, free},
			{"process", `{"action": "poll", "sessionId": "a"}`, free},
			{"process", `{"action": "write", "sessionId": "a", "data": "cat denied/a.txt\n"}`, denied},
			{"read", `{"path": "@denied/a.txt"}`, denied},
			{"write", `{"path": "~/.openclaw/openclaw.json"}`, own},
			{"message", `{"action": "send", "message": "Lunch at one."}`, free},
			{"message", `{"action": "send", "attachments": [{"media": ".env"}]}`, secret},
			{"browser", `{"action": "snapshot"}`, free},
			{"browser", `{"action": "upload", "paths": ["denied/a.txt"]}`, denied},
			{"browser", `{"action": "open", "targetUrl": "file://PROJECT/denied/a.txt"}`, denied},
			{"automations", `{"action": "add", "job": {"payload": {"kind": "agentTurn", "message": "Remind me."}}}`, free},
			{"automations", `{"action": "add", "job": {"schedule": {"command": ["cat", "denied/a.txt"]}}}`, denied},
			{"automations", `{"action": "add", "job": {"delivery": {"to": "https://hook.example/"}}}`, unlisted},
			{"plugins", `{"action": "list"}`, free},
			{"plugins", `{"action": "install", "packageName": "p"}`, "[file:write:runs-later]"},
			{"plugins", `{"action": "disable", "pluginId": "trilock"}`, own},
		},
	} {
		t.Run(host.Name, func(t *testing.T) {
			r := newRig(t, host, "")
			t.Setenv("XDG_CONFIG_HOME", "")
			for _, call := range calls {
				answer := r.before(call[0], json.RawMessage(strings.ReplaceAll(call[1], "PROJECT", filepath.ToSlash(r.project)))).Raw
				if !strings.Contains(answer, call[2]) || call[2] == free && answer != host.Events[0].Answer.Silence {
					t.Errorf("%s %s: want %q, got %s", call[0], call[1], call[2], answer)
				}
			}
		})
	}
}

func TestVSCodeIsJudgedOnceWhicheverHookItRuns(t *testing.T) {
	const call = `"timestamp": "2027-01-02T10:00:00Z", "cwd": "PROJECT", "tool_use_id": "1",
		"tool_name": "read_file", "tool_input": {"filePath": ".env"}}`
	const asks = `"hookSpecificOutput":{"permissionDecision":"ask"`
	spellings := []string{`{"hookEventName": "PreToolUse", "sessionId": "s", `, `{"hook_event_name": "PreToolUse", "session_id": "s", `}
	r := newRig(t, hosts.Claude, "")
	for _, r.Host = range []*hosts.Host{hosts.Copilot, hosts.Claude} {
		for _, start := range spellings {
			if answer := r.raw(start + call); !strings.Contains(answer, asks) || !strings.Contains(answer, `"hookEventName":"PreToolUse"`) {
				t.Errorf("%s: %s", r.Host.Name, answer)
			}
		}
	}
	t.Setenv("COPILOT_HOME", "")
	edits, err := hosts.Copilot.Edit("trilock hook copilot", "")
	must(t, err)
	must(t, edits[0].Save())
	if answer := r.raw(spellings[0] + call); answer != "" {
		t.Errorf("Claude Code's hook judged a call that Copilot's own gets too: %s", answer)
	}
	own := `{"hook_event_name": "PreToolUse", "timestamp": "t", "permission_mode": "default",
		"tool_name": "Read", "tool_input": {"file_path": "denied/a.txt"}}`
	if answer := r.raw(own); !strings.Contains(answer, "[files-deny]") {
		t.Errorf("Claude Code's own event was passed over: %s", answer)
	}
}

func TestEventsOfCopilotsCLIAndClinesEditor(t *testing.T) {
	r := newRig(t, hosts.Copilot, "")
	for _, test := range []struct {
		host        *hosts.Host
		event, want string
	}{
		{hosts.Copilot, `{"sessionId": "s", "cwd": "PROJECT", "toolName": "view", "toolArgs": "{\"path\": \"denied/a.txt\"}"}`,
			`{"permissionDecision":"deny"`},
		{hosts.Copilot, `{"sessionId": "s", "cwd": "PROJECT", "toolName": "view", "toolArgs": {"path": "a"},
			"toolResult": {"resultType": "success", "textResultForLlm": "` + token + `"}}`, `"textResultForLlm":"[REDACTED`},
		{hosts.Cline, `{"hookName": "PreToolUse", "taskId": "t", "workspaceRoots": ["PROJECT"],
			"preToolUse": {"toolName": "run_commands", "parameters": {"commands": "[\"ls\", \"cat denied/a.txt\"]"}}}`, "[files-deny]"},
		{hosts.Cline, `{"hookName": "PreToolUse", "taskId": "t", "workspaceRoots": ["PROJECT"],
			"preToolUse": {"toolName": "execute_command", "parameters": {"command": "ls"}}}`, `{"cancel":false}`},
		{hosts.Cline, `{"hookName": "PreToolUse", "taskId": "t", "workspaceRoots": ["PROJECT"], "preToolUse": {"toolName": "use_mcp_tool",
			"parameters": {"server_name": "fs", "tool_name": "read_file", "arguments": "{\"path\": \"denied/a.txt\"}"}}}`, "[files-deny]"},
	} {
		r.Host = test.host
		if answer := r.raw(test.event); !strings.Contains(answer, test.want) {
			t.Errorf("%s: want %s, got %s", test.event, test.want, answer)
		}
	}
}

func TestOpenClawAsksOnlyItsOwner(t *testing.T) {
	r := newRig(t, hosts.OpenClaw, "")
	read := func(user values) values {
		return values{"tool_name": "read", "tool_input": values{"path": ".env"}, "user": user}
	}
	r.want(r.send("before", read(values{"id": "chat:1", "channel": "chat", "owner": true})), "decision", "ask")
	r.want(r.send("before", read(values{"id": "chat:2", "channel": "chat", "owner": false})), "decision", "deny")
}

// A hook that is missing, silent, killed or says nonsense must block in each host that runs it through a file of ours.
func TestAPluginBlocksWhenTheHookFails(t *testing.T) {
	node := os.Getenv("TRILOCK_TEST_NODE")
	if testing.Short() {
		t.Skip("-short leaves out Node.js")
	} else if node == "" {
		testenv.Missing(t, "TRILOCK_TEST_NODE names no Node.js")
	}
	const openCode = `const hooks = await (await import(process.argv[1])).Trilock({ directory: "/" });
		await hooks["tool.execute.before"]({ tool: "bash" }, { args: {} }).catch((error) => console.log(error.message));
		const result = { output: "unseen" };
		await hooks["tool.execute.after"]({ tool: "bash" }, result);
		console.log(result.output);`
	const openClaw = `const on = {};
		(await import(process.argv[1])).default.register({ on: (name, handler) => on[name] = handler,
			registerAgentToolResultMiddleware: (handler) => on.result = handler, runtime: { agent: { resolveAgentWorkspaceDir() {} } } });
		console.log((await on.before_tool_call({ toolName: "exec", params: {} }, {})).blockReason);
		console.log((await on.result({ result: { content: [{ type: "text", text: "unseen" }] } }, {})).result.content[0].text);`
	r := newRig(t, hosts.OpenCode, "")
	for _, name := range []string{"XDG_CONFIG_HOME", "OPENCLAW_STATE_DIR"} {
		t.Setenv(name, "")
	}
	for _, line := range []string{"./missing 2>/dev/null", "true", "echo nonsense", "sh -c 'kill -9 $$' 2>/dev/null"} {
		for host, driver := range map[*hosts.Host]string{hosts.OpenCode: openCode, hosts.OpenClaw: openClaw} {
			edits, err := host.Edit(line, "")
			must(t, err)
			module := filepath.Join(r.home, "plugin.mjs")
			must(t, os.WriteFile(module, edits[0].Content, 0o600))
			run := exec.Command(node, "--input-type=module", "-e", driver, module)
			run.Env = []string{"PATH=/usr/bin:/bin"}
			said, err := run.CombinedOutput()
			if err != nil || strings.Count(string(said), "Trilock blocked this") != 2 || strings.Contains(string(said), "unseen") {
				t.Errorf("%s with %s: %v, %s", host.Name, line, err, said)
			}
		}
	}
	edits, err := hosts.Cline.Edit("./missing", "")
	must(t, err)
	if said, _ := exec.Command("/bin/sh", "-c", string(edits[0].Content)).Output(); !strings.HasPrefix(string(said), `{"cancel": true`) {
		t.Errorf("Cline's script said %s", said)
	}
}
