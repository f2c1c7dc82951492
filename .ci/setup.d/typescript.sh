# shellcheck shell=bash
# The TypeScript client, which installing also builds, and the frameworks of its examples. Node comes from mcp.sh.
for folder in clients/typescript examples; do
  (cd "$folder" && PATH="$(dirname "$TRILOCK_TEST_NODE"):$PATH" npm install --no-audit --no-fund --loglevel=error)
done
