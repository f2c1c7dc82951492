# A shop's support agent, which serves every customer with one key.
version: 1
role: support
roles:
  support: {permissions: ["database:read", "refund:create", "sms:send"]}
tools:
  query: {level: auto, arguments: {sql: "sql:sqlite"}}
  refund: {level: auto, does: ["refund:create"]}
  send_sms: {level: auto, does: ["sms:send"], rate: 3/hour}
unlisted_tools: deny
tables:
  allow: [orders]
  rows: {orders: {customer: user.id}}
  hide: [orders.margin]
rules:
  - {name: big-refund, tool: refund, when: "args.amount > 200", then: ask, approvers: finance}
limits:
  - {name: small-refunds, tool: refund, when: "args.amount <= 200", sum: args.amount, per: user.id, max: 500, window: 24h}
redact: {stand_ins: true}
# Only the gateway uses this.
models:
  - {name: main, api: openai, url: "https://api.openai.com/v1", key_env: OPENAI_API_KEY, model: gpt-4.1-mini, price: {input: 0.40, output: 1.60}}
