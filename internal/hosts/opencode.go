package hosts

import _ "embed"

// OpenCode runs the hook through a plugin.
var OpenCode = &Host{
	Name: "opencode", Title: "OpenCode", Events: pluginEvents(""),
	decode: func(e *Event) { e.Project = e.Dir },
	tools: []Tool{
		{names: "bash", arguments: arguments{{"command", "shell"}}, loose: arguments{{"workdir", "cwd"}}},
		{names: "read lsp", arguments: arguments{{"filePath", read}}},
		{names: "write edit", arguments: arguments{{"filePath", write}}, Result: OwnWords},
		{names: "apply_patch", arguments: arguments{{"patchText", "text"}}, loose: arguments{{"patchText", patch}}, Result: OwnWords},
		{names: "glob list", search: &search{folder: "path", pattern: "pattern"}},
		{names: "grep", search: &search{folder: "path", pattern: "include", showsContent: true}},
		{names: "webfetch", arguments: arguments{{"url", "url"}}, Result: Web},
		{names: "websearch", Does: verbs{"api:get"}, Result: Web},
		{names: "read_mcp_resource", Does: verbs{"api:get"}, loose: arguments{{"uri", resource}}},
		{names: "task", Does: verbs{}},
		{names: "invalid plan_exit question skill todowrite", Does: verbs{}, Result: OwnWords},
	},

	folder: openCodeFolder,
	plugin: []pluginFile{{path: openCodeFolder + "/plugins/trilock.js", text: openCodePlugin, javaScript: true}},
	// Another plugin could change a call after it was judged.
	controls: []string{openCodeFolder + "/plugins", openCodeFolder + "/plugin"},
	Launch: &Launch{
		Servers:   "opencode.ai models.dev api.anthropic.com api.openai.com",
		Variables: "OPENCODE_ ANTHROPIC_ OPENAI_ XDG_CONFIG_HOME= npm_config_offline=",
		Data:      "~/.local/share/opencode", SignIn: "~/.local/share/opencode/auth.json",
		// Without its packages, it installs them before it starts.
		Shown: "opencode.json opencode.jsonc AGENTS.md agent* command* skill* node_modules package*.json",
	},
}

const openCodeFolder = "${XDG_CONFIG_HOME:-~/.config}/opencode"

//go:embed plugins/opencode.js
var openCodePlugin string
