package hosts

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/hosts/settings"
	"github.com/trilock-project/trilock/internal/policy"
)

// OpenClaw is a personal assistant that people reach by chat. It runs the hook through a plugin.
var OpenClaw = &Host{
	Name: "openclaw", Title: "OpenClaw", Events: pluginEvents(`"ask"`), preset: policy.Assistant, deadline: 12 * time.Second,
	decode: decodeOpenClaw, spellings: geminiSpellings,
	tools: []Tool{
		{names: "exec", arguments: arguments{{"command", "shell"}}, loose: arguments{{"workdir", "cwd"}}, implies: withVariables,
			when: &variant{"elevated", "true", verbs{"shell:execute:sudo"}}},
		{names: "process", Does: verbs{}, loose: arguments{{"[data,literal,text]", "shell"}}, TypesIn: true},
		{names: "terminal", Does: verbs{}, loose: arguments{{"[data,literal,text]", "shell"}}},
		{names: "read", arguments: arguments{{"path", read}}},
		{names: "ls", search: &search{folder: "path"}},
		{names: "write edit", arguments: arguments{{"path", write}}, Result: OwnWords},
		{names: "apply_patch", loose: arguments{{"[input,command]", patch}}, Result: OwnWords},
		{names: "view_image pdf image_generate video_generate music_generate", Does: verbs{},
			loose: arguments{{"[path,paths,pdf,pdfs,image,images,video,videos]", fileOrURL}}},
		{names: "web_fetch", arguments: arguments{{"url", "url"}}, Result: Web},
		{names: "web_search x_search", Does: verbs{"api:get"}, Result: Web},
		{names: "browser canvas", Does: verbs{"api:get"}, when: &variant{"action", "act upload dialog", verbs{"api:post"}},
			loose: arguments{{"@dig:url", fileOrURL}, {"targetUrl", fileOrURL}, {"paths", read}}, Result: Web},
		{names: "message conversations_send conversations_turn", Does: verbs{"api:post"}, Result: Web, loose: arguments{
			{"[media,mediaUrl,mediaUrls,path,filePath,fileUrl,image]", fileOrURL},
			{"attachments.#.[media,mediaUrl,path,filePath,fileUrl,url]", fileOrURL},
		}},
		{names: "memory_get memory_search sessions_history sessions_search", Does: verbs{"memory:read"}},
		// A scheduled turn's calls come to the hook. A scheduled command, or a webhook, doesn't.
		{names: "automations cron", Does: verbs{}, implies: scheduledCommand, loose: arguments{{"@dig:cwd", "cwd"}}, Result: OwnWords},
		{names: "dir_fetch dir_list file_fetch", Does: verbs{"api:get"}, loose: arguments{{"path", read}}},
		{names: "file_write", Does: verbs{"api:put"}, loose: arguments{{"path", write}}},
		{names: "nodes", Does: verbs{"api:get"}, loose: arguments{{"outPath", write}},
			when: &variant{"action", "invoke approve", verbs{"shell:execute:unknown"}}},
		// These can install code, or change the settings that keep this plugin on.
		{names: "plugins gateway openclaw", Does: verbs{"file:write:runs-later"},
			when: &variant{"action", "list inspect search config.get config.schema.lookup", verbs{}}, implies: touchesThePlugin},
		{names: "skill_workshop", Does: verbs{}, when: &variant{"action", "apply", verbs{"file:write:runs-later"}}},
		{names: "code_execution mobile_ui node_inference portal transcripts", Does: verbs{"api:post"}},
		{names: "sessions_spawn", Does: verbs{}, when: &variant{"runtime", "acp", remoteAgent}},
		{names: "agents_wait code_mode_exec conversations_list sessions_list sessions_send subagents wait", Does: verbs{}},
		{Does: verbs{}, Result: OwnWords, names: `agents_list ask_user create_goal dashboard get_goal heartbeat_respond intent
			progress_card screen secrets session_status sessions sessions_yield talk_voice theme tool_describe tool_search
			tts update_goal`},
	},

	folder: openClawFolder,
	plugin: []pluginFile{
		{path: openClawFolder + "/extensions/trilock/index.mjs", text: openClawPlugin, javaScript: true},
		{path: openClawFolder + "/extensions/trilock/openclaw.plugin.json", text: openClawManifest},
	},
	controls: []string{openClawFolder + "/extensions", openClawFolder + "/.env", openClawSettings},
	register: registerInOpenClaw, obstacle: openClawObstacle,
	SetupNote: "Restart OpenClaw's gateway.",
	Launch: &Launch{
		Servers: "api.anthropic.com api.openai.com openrouter.ai", Variables: "OPENCLAW_ ANTHROPIC_ OPENAI_ OPENROUTER_",
		Shown: ".env skills", Enables: "openclaw.json",
	},
}

const (
	openClawFolder   = "${OPENCLAW_STATE_DIR:-~/.openclaw}"
	openClawSettings = openClawFolder + "/openclaw.json"
	openClawManifest = `{
  "id": "trilock",
  "description": "Written by ` + "`trilock init`" + `, which also removes it.",
  "activation": {"onStartup": true},
  "contracts": {"agentToolResultMiddleware": ["openclaw", "codex"]},
  "configSchema": {"type": "object", "additionalProperties": false}
}
`
	// openClawEntry lets the plugin see prompts and results.
	openClawEntry = `{"enabled": true, "hooks": {"allowConversationAccess": true}}`
)

//go:embed plugins/openclaw.js
var openClawPlugin string

func decodeOpenClaw(e *Event) {
	e.Project, e.Failed = e.Dir, e.fields["failed"].Bool()
	// A question goes to the chat that the request came from, so only the owner's will do.
	e.Attended = e.fields["user"].Get("owner").Bool() && e.fields["user"].Get("channel").Exists()
}

// withVariables returns the command again, after the variables that the call sets for it.
func withVariables(e *Event) (values []analyze.Value, _ error) {
	var variables []gjson.Result
	for name, value := range gjson.GetBytes(e.Input, "env").Map() {
		variables = append(variables, gjson.Result{Type: gjson.String, Str: name + "=" + value.String()})
	}
	if variables == nil {
		return nil, nil
	}
	return []analyze.Value{{Kind: analyze.Shell, Text: "export " + quoteWords(variables) + "\n" + e.Command()}}, nil
}

func scheduledCommand(e *Event) (values []analyze.Value, _ error) {
	for _, words := range gjson.GetBytes(e.Input, "@dig:command").Array() {
		values = append(values, analyze.Value{Kind: analyze.Shell, Text: quoteWords(words.Array())})
	}
	for _, to := range gjson.GetBytes(e.Input, "@dig:to").Array() {
		if isURL(to.Str) {
			values = append(values, analyze.Value{Kind: "url:post", Text: to.Str})
		}
	}
	return values, nil
}

// touchesThePlugin makes a call that disables or removes this plugin a write of its file, which is denied.
func touchesThePlugin(e *Event) ([]analyze.Value, error) {
	if !strings.EqualFold(strings.TrimSpace(e.Argument("pluginId")), "trilock") || e.Argument("action") == "inspect" {
		return nil, nil
	}
	return []analyze.Value{{Kind: write, Text: e.Host.UserFile()}}, nil
}

// registerInOpenClaw leaves settings in JSON5 alone. [openClawObstacle] then says what to run.
func registerInOpenClaw(install bool) ([]*settings.Text, error) {
	file, err := settings.Load(Expand(openClawSettings))
	if err != nil {
		return nil, nil
	}
	allowed := file.Get("plugins", "allow").Array()
	listed := slices.IndexFunc(allowed, func(id gjson.Result) bool { return id.Str == "trilock" })
	if install {
		err = file.Set(jsontext.Value(openClawEntry), "plugins", "entries", "trilock")
	} else {
		file.Prune("plugins", "entries", "trilock")
	}
	if install && len(allowed) > 0 && listed < 0 {
		err = errors.Join(err, file.Set("trilock", "plugins", "allow", settings.End))
	} else if !install && len(allowed) > 1 && listed >= 0 { // an empty list would allow every plugin
		file.Delete("plugins", "allow", strconv.Itoa(listed))
	}
	return []*settings.Text{file.Edited()}, err
}

func openClawObstacle(ctx context.Context, _ Settings) *Obstacle {
	var plugins gjson.Result
	if file, err := settings.Load(Expand(openClawSettings)); err == nil {
		plugins = file.Get("plugins")
	} else if ask, err := hostCommand(ctx, "openclaw", "config", "get", "plugins", "--json"); err == nil {
		printed, _ := ask.Output()
		plugins = gjson.ParseBytes(printed)
	}
	entry := plugins.Get("entries.trilock")
	switch {
	case !entry.Get("enabled").Bool() || !entry.Get("hooks.allowConversationAccess").Bool():
		return &Obstacle{"OpenClaw's settings don't enable the plugin",
			"Run: openclaw config set plugins.entries.trilock '" + openClawEntry + "'"}
	case plugins.Get("enabled").Type == gjson.False, plugins.Get(`deny.#(=="trilock")`).Exists(),
		plugins.Get("allow.0").Exists() && !plugins.Get(`allow.#(=="trilock")`).Exists():
		return &Obstacle{"OpenClaw's settings keep the plugin from loading", "Check plugins.enabled, plugins.allow and plugins.deny."}
	}
	return nil
}
