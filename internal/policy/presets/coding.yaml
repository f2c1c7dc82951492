# For a coding agent at work in one project.
unlisted_tools: auto # left to the host's own prompts
roles:
  developer: {ask: [api:delete, database:write]}
ordinary: {local_servers: true, local_databases: true, worktrees: true, dependencies: true, browsing: true,
  env_templates: true, undoable: true, learning: true}
injection: {flagged_input: allow} # the person at the keyboard is the owner
files:
  outside: ask
  temp: true
  disposable: [node_modules, dist, build, target, coverage, .venv, .next, .turbo, .gradle, .tox,
    __pycache__, .pytest_cache, .mypy_cache, .ruff_cache, .nuxt, .svelte-kit, .parcel-cache,
    htmlcov, .nox, .nyc_output, "*.egg-info", "*.pyc", .DS_Store]
redact: {answers: secrets}
monitor: {burst: {calls: 100}} # an agent reads many files at once
quotas: # only a runaway reaches these
  llm_calls_per_hour: 10000
  tool_calls_per_hour: 20000
  tokens_per_hour: 1000000000
  file_writes_per_hour: 20000
  network_requests_per_hour: 20000
  total_cost_usd_per_day: null
