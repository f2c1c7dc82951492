# Every policy starts from this preset.
version: 1
role: developer
roles:
  reader:
    permissions: [file:read, api:get, memory:read, database:read]
  developer:
    permissions: [file:read, api:get, memory:read, database:read, file:write, file:delete,
      api:post, api:put, shell:execute, memory:write, git:commit, git:push]
  admin:
    permissions: [file:read, api:get, memory:read, database:read, file:write, file:delete,
      api:post, api:put, shell:execute, memory:write, git:commit, git:push, api:delete, database:write]
    confirm: true
unlisted_tools: confirm
files: {read: [.], write: [.], outside: deny}
network: {allow: [api.openai.com, api.anthropic.com, api.github.com]}
redact: {results: secrets, approvers: secrets, audit: all, answers: all}
injection: {flagged_input: ask, data_flow: ask}
undo:
  enabled: true
  keep_days: 14
  max_size_mb: 2048
  leave_out: [node_modules, dist, build, target, coverage, htmlcov, venv, .venv, .tox, .nox, __pycache__, ".*_cache",
    .gradle, .next, .nuxt, .turbo, .svelte-kit, .parcel-cache, .nyc_output, .dart_tool, "*.egg-info"]
quotas:
  llm_calls_per_hour: 100
  tool_calls_per_hour: 500
  tokens_per_hour: 1000000
  file_writes_per_hour: 50
  network_requests_per_hour: 200
  total_cost_usd_per_day: 10
monitor:
  burst: {calls: 10, window: 10s}
  repeats: {count: 3}
  rare_tool: {percent: 10, history: 100}
