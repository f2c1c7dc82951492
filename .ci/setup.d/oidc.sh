# shellcheck shell=bash
# A real OpenID Connect provider. It runs on the Node.js that mcp.sh installs.
export TRILOCK_TEST_OIDC="$CI_TOOLS/oidc"
if [ ! -d "$TRILOCK_TEST_OIDC/node_modules/oidc-provider" ]; then
	npm install --prefix "$TRILOCK_TEST_OIDC" --no-audit --no-fund --ignore-scripts oidc-provider@9.16.1
fi
