# shellcheck shell=bash
# The real coding agents, for the tests that use internal/testenv/testhost. They are linked into one folder,
# beside the Node that OpenClaw needs. Of those that are one binary, only that is installed.
if [ ! -x "$CI_TOOLS/hosts/node_modules/.bin/gemini" ]; then
	command -v npm >/dev/null || apt_install nodejs npm
	npm install --prefix "$CI_TOOLS/hosts" --no-audit --no-fund \
		@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0
fi
export TRILOCK_TEST_HOSTS="$CI_TOOLS/hosts/node_modules/.bin"
if [ ! -x "$TRILOCK_TEST_HOSTS/openclaw" ]; then
	further="$CI_TOOLS/further-hosts/node_modules" platform="linux-$(node -p process.arch)"
	npm install --prefix "$CI_TOOLS/further-hosts" --no-audit --no-fund --ignore-scripts --omit=optional --loglevel=error \
		"node-$platform@24.16.0" "opencode-$platform@1.19.5" "@github/copilot-$platform@1.0.102" "@cline/cli-$platform@3.0.76" \
		@qwen-code/qwen-code@0.24.4 openclaw@2026.9.6
	ln -sf "$further/node-$platform/bin/node" "$further/opencode-$platform/bin/opencode" "$further/@github/copilot-$platform/copilot" \
		"$further/@cline/cli-$platform/bin/cline" "$further/.bin/qwen" "$further/.bin/openclaw" "$TRILOCK_TEST_HOSTS"
fi
