# The policy under which both clients are tested.
version: 1
roles:
  coder: {permissions: [code:run]}
tools:
  run_code: {level: auto}
  read_file: {level: auto, arguments: {path: "file:read"}}
  send: {level: auto, does: [api:post]}
  pay: {level: confirm, does: [api:post]}
  profile: {level: auto, does: [api:get]}
  refund: {level: auto, does: [api:post]}
rules:
  - {name: big-refund, tool: refund, when: "args.amount > 200", then: ask, approvers: finance}
  - {name: own-profile, tool: profile, when: "args.customer != user.id", then: deny}
limits:
  - {name: daily-refunds, tool: refund, sum: args.amount, per: user.id, max: 1000, window: 24h}
redact: {stand_ins: true}
