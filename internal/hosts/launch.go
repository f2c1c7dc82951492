package hosts

import (
	"strings"

	"github.com/tidwall/gjson"
)

// A Launch says what a host needs to run whole inside a sandbox. Each field is a list of words.
type Launch struct {
	// Servers are the host's own, for its models and its sign-in.
	Servers string
	// Variables are the starts of the names that it takes from the environment, and Env has more to set.
	Variables, Env string
	// Args go before the user's.
	Args string
	// Data is where it keeps its sessions, if that isn't its own folder.
	Data string
	// The rest are paths from its folder. SignIn files are the user's own, since a renewed token must reach
	// them. Copied files are ones that it must be able to change, for a session. Shown ones are read-only.
	SignIn, Copied, Shown string
}

// Launch returns nil for a host that can't be launched.
func (h *Host) Launch() *Launch {
	switch h.Name {
	case "claude":
		return &Launch{
			Servers:   "api.anthropic.com platform.claude.com console.anthropic.com claude.ai",
			Variables: "ANTHROPIC_ CLAUDE_ DISABLE_ MAX_THINKING_TOKENS API_TIMEOUT_MS",
			// Without the first, it refuses to turn its prompts off for root.
			Env:    "IS_SANDBOX=1 DISABLE_AUTOUPDATER=1 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			SignIn: ".credentials.json", Copied: "${CLAUDE_CONFIG_DIR:-~}/.claude.json",
			Shown: "CLAUDE.md keybindings.json agents commands hooks output-styles plugins rules skills *.sh",
		}
	case "codex":
		return &Launch{
			Servers: "api.openai.com chatgpt.com auth.openai.com", Variables: "OPENAI_ CODEX_",
			// No sandbox can start inside another.
			Args:   "-c sandbox_mode=danger-full-access -c check_for_update_on_startup=false",
			SignIn: "auth.json", Copied: "config.toml", Shown: "AGENTS.md AGENTS.override.md agents prompts rules skills *.config.toml",
		}
	case "gemini":
		return &Launch{
			Servers:   "generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com www.googleapis.com",
			Variables: "GEMINI_ GOOGLE_", Env: "GEMINI_CLI_TRUST_WORKSPACE=true", // else it runs no hook
			SignIn: "oauth_creds.json", Copied: "google_accounts.json", Shown: "GEMINI.md .env agents commands extensions policies skills",
		}
	case "qwen":
		return &Launch{
			Servers:   "dashscope.aliyuncs.com dashscope-intl.aliyuncs.com coding.dashscope.aliyuncs.com chat.qwen.ai portal.qwen.ai",
			Variables: "QWEN_ OPENAI_ DASHSCOPE_ BAILIAN_",
			SignIn:    "oauth_creds.json", Shown: "QWEN.md .env agents commands extensions skills",
		}
	case "copilot":
		return &Launch{
			Servers: `api.github.com api.githubcopilot.com api.individual.githubcopilot.com api.business.githubcopilot.com
				api.enterprise.githubcopilot.com`,
			Variables: "COPILOT_", Copied: "config.json",
			Shown: "settings.json mcp-config.json copilot-instructions.md agents skills",
		}
	case "opencode":
		return &Launch{
			Servers:   "opencode.ai models.dev api.anthropic.com api.openai.com",
			Variables: "OPENCODE_ ANTHROPIC_ OPENAI_ XDG_CONFIG_HOME= npm_config_offline=",
			Data:      "~/.local/share/opencode", SignIn: "~/.local/share/opencode/auth.json",
			// Without its packages, it installs them before it starts.
			Shown: "opencode.json opencode.jsonc AGENTS.md agent* command* skill* node_modules package*.json",
		}
	case "cline":
		return &Launch{
			Servers: "api.cline.bot api.anthropic.com api.openai.com openrouter.ai", Variables: "CLINE_ ANTHROPIC_ OPENAI_ OPENROUTER_",
			Copied: "data/settings/providers.json data/settings/global-settings.json data/settings/cline_mcp_settings.json",
			Shown:  "agents rules skills workflows",
		}
	case "openclaw":
		return &Launch{
			Servers: "api.anthropic.com api.openai.com openrouter.ai", Variables: "OPENCLAW_ ANTHROPIC_ OPENAI_ OPENROUTER_",
			Shown: ".env skills",
		}
	}
	return nil
}

// Folder returns the host's own, in which the user's settings are.
func (h *Host) Folder() string { return Expand(h.folder) }

// InFolder returns one of a [Launch]'s paths.
func (h *Host) InFolder(path string) string {
	if strings.HasPrefix(path, "$") || strings.HasPrefix(path, "~") {
		return Expand(path)
	}
	return Expand(h.folder + "/" + path)
}

// HookVariables are what [Host.Read] takes from the environment that a host gives its hook, beside the project.
var HookVariables = []string{"CLAUDE_CODE_ENTRYPOINT"}

// KeepsFolder says whether the model expects a command to start where the last one ended, and the next
// one where this one ends. That is so only for Claude Code's main agent.
func (e *Event) KeepsFolder() (starts, moves bool) {
	starts = e.Host.Name == "claude" && !e.fields["agent_id"].Exists()
	return starts, starts && e.Tool == "Bash" && !gjson.GetBytes(e.Input, "run_in_background").Bool()
}
