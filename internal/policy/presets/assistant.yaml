# For a personal assistant that its owner, and other people, reach by chat.
unlisted_tools: auto
files: {outside: ask, temp: true}
redact: {answers: secrets}
quotas: # only a runaway reaches these
  llm_calls_per_hour: 2000
  tool_calls_per_hour: 5000
  tokens_per_hour: 200000000
  file_writes_per_hour: 2000
  network_requests_per_hour: 2000
  total_cost_usd_per_day: null
