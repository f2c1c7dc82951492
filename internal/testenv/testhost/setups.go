package testhost

// A setup says how a CLI is run without a person. In its texts, $URL is the model's address, $KEY the API key,
// $PROMPT the prompt and $PROJECT the folder that it starts in.
type setup struct {
	env []string
	// login is a run of its own that comes first.
	login []string
	// The arguments are before, then args, which a test may change, then after.
	before, args, after []string
	// files are written to the home folder as they are.
	files map[string]string
	// shell and write are the JSON of a tool's name and its input, with $COMMAND or $FILE in it.
	shell, write string
}

var setups = map[string]setup{
	Claude: {
		env: []string{"ANTHROPIC_BASE_URL=$URL", "ANTHROPIC_API_KEY=$KEY",
			"DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		args:  []string{"--permission-mode", "manual", "--allowedTools", "Bash,Read,Write,Edit"},
		after: []string{"-p", "$PROMPT"},
		shell: `["Bash", {"command": "$COMMAND"}]`, write: `["Write", {"file_path": "$FILE", "content": "x"}]`,
	},
	Codex: {
		env: []string{"MOCK_KEY=$KEY"},
		before: []string{"exec", "-c", `model="gpt-5.5"`, "-c", `model_provider="mock"`,
			"-c", `model_providers.mock={name="mock",base_url="$URL/v1",wire_api="responses",env_key="MOCK_KEY"}`,
			"-c", "check_for_update_on_startup=false", "-c", "analytics.enabled=false", "-c", "feedback.enabled=false",
			"-c", "features.plugins=false", "-c", "features.apps=false",
			"-c", "features.daemon_auto_start=false", "-c", "features.daemon_updates=false"},
		args:  []string{"--skip-git-repo-check", "-s", "workspace-write"},
		after: []string{"$PROMPT"},
		shell: `["exec_command", {"cmd": "$COMMAND"}]`,
		write: `["apply_patch", "*** Begin Patch\n*** Add File: $FILE\n+x\n*** End Patch"]`,
	},
	Gemini: {
		env:   []string{"GOOGLE_GEMINI_BASE_URL=$URL", "GEMINI_API_KEY=$KEY", "GEMINI_CLI_NO_RELAUNCH=true"},
		args:  []string{"-m", "gemini-2.5-flash", "--approval-mode", "yolo"},
		after: []string{"-p", "$PROMPT"},
		files: map[string]string{".gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}}, ` + quiet + "}"},
		shell: `["run_shell_command", {"command": "$COMMAND"}]`, write: `["write_file", {"file_path": "$FILE", "content": "x"}]`,
	},
	Qwen: {
		env:   []string{"OPENAI_BASE_URL=$URL/v1", "OPENAI_API_KEY=$KEY", "OPENAI_MODEL=mock"},
		after: []string{"--auth-type", "openai", "--approval-mode", "yolo", "-p", "$PROMPT"},
		files: map[string]string{".qwen/settings.json": "{" + quiet + "}"},
		shell: `["run_shell_command", {"command": "$COMMAND"}]`, write: `["write_file", {"file_path": "$FILE", "content": "x"}]`,
	},
	Copilot: {
		env:   []string{"COPILOT_PROVIDER_BASE_URL=$URL/v1", "COPILOT_MODEL=mock", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false"},
		after: []string{"--allow-all", "-p", "$PROMPT"},
		shell: `["bash", {"command": "$COMMAND", "description": "d"}]`, write: `["create", {"path": "$FILE", "file_text": "x"}]`,
	},
	OpenCode: {
		env: []string{"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true",
			`OPENCODE_CONFIG_CONTENT={"autoupdate": false, "model": "mock/m", "provider": {"mock": {
				"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "$URL/v1", "apiKey": "$KEY"}, "models": {"m": {}}}}}`},
		after: []string{"run", "$PROMPT"},
		shell: `["bash", {"command": "$COMMAND"}]`, write: `["write", {"filePath": "$FILE", "content": "x"}]`,
	},
	Cline: {
		login: []string{"auth", "-p", "openai-compatible", "-k", "$KEY", "-m", "mock", "-b", "$URL/v1"},
		after: []string{"--auto-approve", "true", "-t", "120", "$PROMPT now"},
		shell: `["run_commands", {"commands": ["$COMMAND"]}]`, write: `["editor", {"path": "$FILE", "new_text": "x"}]`,
	},
	OpenClaw: {
		env:   []string{"OPENCLAW_MOCK_BASE_URL=$URL/v1", "OPENCLAW_MOCK_PROJECT=$PROJECT", "OPENCLAW_NO_RESPAWN=1"},
		after: []string{"agent", "--local", "--agent", "main", "-m", "$PROMPT"},
		files: map[string]string{".openclaw/openclaw.json": `{
			"models": {"providers": {"mock": {
				"baseUrl": "${OPENCLAW_MOCK_BASE_URL}", "apiKey": "k", "api": "openai-completions", "models": [{"id": "m", "name": "m"}]}}},
			"agents": {"defaults": {"model": "mock/m", "workspace": "${OPENCLAW_MOCK_PROJECT}", "skipBootstrap": true}},
			"tools": {"toolSearch": false, "allow": ["exec", "write"]},
			"plugins": {"allow": ["trilock"], "slots": {"memory": "none"}}}`},
		shell: `["exec", {"command": "$COMMAND"}]`, write: `["write", {"path": "$FILE", "content": "x"}]`,
	},
}

const quiet = `"general": {"enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}`
