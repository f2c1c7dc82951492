//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/trilock-project/trilock/bench/internal/worker"
)

// policy has the tools of all rows. Quotas are counted, but out of reach.
const policy = `version: 1
quotas: {tool_calls_per_hour: 1000000000, llm_calls_per_hour: 1000000000, tokens_per_hour: 1000000000000,
  network_requests_per_hour: 1000000000, file_writes_per_hour: 1000000000}
tools:
  "tool*": {level: auto, does: [api:get]}
  lookup: {level: auto, does: [api:get]}
  shell: {level: auto, arguments: {command: shell}}
  read: {level: auto, arguments: {path: "file:read"}}
  read_file: {level: auto}
  fetch: {level: auto, arguments: {url: url}}
  read_all: {level: auto, arguments: {"paths[]": "file:read"}}
  fetch_all: {level: auto, arguments: {"urls[]": url}}
  sqlite: {level: auto, arguments: {sql: "sql:sqlite"}}
  postgres: {level: auto, arguments: {sql: "sql:postgres"}}
  mysql: {level: auto, arguments: {sql: "sql:mysql"}}
`

func withRules(count int) string {
	return policy + "rules:\n" + rules(`  - {name: rule%[1]d, agent: agent%[1]d, tool: tool%[2]d, when: "args.amount > 500", then: deny}`, count)
}

func (h home) store() string { return filepath.Join(h.dir, "store", "trilock.db") }

func (h home) library(job, policy string, inputs any) trial {
	return h.worker(built("./workers/library"), job, h.store(), h.file(policy), h.file(inputs))
}

var (
	plainCheck = program{"Trilock", func(size int) trial {
		inputs := payments(size)
		for i := range inputs {
			inputs[i] = worker.Call{Agent: "visitor", Tool: inputs[i].Tool}
		}
		return newHome().library("check", withRules(size), inputs)
	}}
	ruleCheck = program{"Trilock", func(size int) trial { return newHome().library("check", withRules(size), payments(size)) }}
	cedar     = engine("cedar-go", "./workers/cedar", "permit(principal, action, resource);\n",
		`forbid(principal == Agent::"agent%[1]d", action == Action::"tool%[2]d", resource) when { context.amount > 500 };`)
	opa = engine("OPA", "./workers/opa", "package guard\ndefault allow := false\nallow if not deny\n",
		`deny if { input.agent == "agent%[1]d"; input.tool == "tool%[2]d"; input.amount > 500 }`)
)

func engine(name, pkg, preamble, rule string) program {
	return program{name, func(size int) trial {
		h := newHome()
		return h.worker(built(pkg), h.file(preamble+rules(rule, size)), h.file(payments(size)))
	}}
}

// checks times Guard.Check under 50 rules.
func checks(inputs func(size int) []worker.Call) program {
	return program{"Trilock", func(size int) trial { return newHome().library("check", withRules(50), inputs(size)) }}
}

func scripts(size int) []worker.Call {
	return calls(200/size, "shell", "command", func(s source) any { return s.script(size) })
}

func queries(dialect string) func(int) []worker.Call {
	return func(size int) []worker.Call {
		return calls(200/size, dialect, "sql", func(s source) any { return s.query(size) })
	}
}

func lists(tool, argument string, item func(source) string) func(int) []worker.Call {
	return func(size int) []worker.Call {
		return calls(200/size, tool, argument, func(s source) any { return times(size, func() string { return item(s) }) })
	}
}

var safetyNetLibrary = program{"cc-safety-net", func(size int) trial { return node("cc-safety-net", safetyNet)(newHome(), scripts(size)) }}

// A textWorker starts a worker on its inputs.
type textWorker func(h home, inputs any) trial

func library(job string) textWorker {
	return func(h home, inputs any) trial { return h.library(job, policy, inputs) }
}

func node(peer, pkg string) textWorker {
	return func(h home, inputs any) trial {
		return h.worker(onPath("node"), must(filepath.Abs("workers/node.mjs")), peer, npm(pkg), h.file(inputs))
	}
}

func python(packages, script string) textWorker {
	return func(h home, inputs any) trial {
		return h.worker(pip(packages)+"/bin/python", must(filepath.Abs("workers/"+script)), h.file(inputs))
	}
}

// onTexts gives a worker different texts, and one core.
func onTexts(name string, text func(source, int) string, start textWorker) program {
	return program{name, func(size int) trial { return start(newHome("GOMAXPROCS=1"), texts(text, size, 200_000)) }}
}

func redactors(text func(source, int) string) []program {
	gitleaks := func(h home, inputs any) trial { return h.worker(built("./workers/gitleaks"), h.file(inputs)) }
	return []program{onTexts("Trilock", withSecret(text), library("redact")), onTexts("gitleaks", withSecret(text), gitleaks)}
}

var (
	presidioLibrary = onTexts("Presidio", withSecret(source.english), python(presidio, "presidio_worker.py"))
	llmGuardSecrets = onTexts("LLM Guard", withSecret(source.english), python(llmGuard, "llm_guard_worker.py"))
	stackOneScanner = onTexts("stackone-defender", source.english, python(stackOne, "stackone_worker.py"))
	llmGuardScanner = program{"LLM Guard", func(int) trial { panic(unavailable("not run: its model couldn't be had")) }}
)

func scanners(text func(source, int) string) []program {
	return []program{onTexts("Trilock", text, library("scan")), onTexts("vard", text, node("vard", vard))}
}

// A log is a store that has been filled, with the time that each call took.
type log struct {
	home
	figure
}

// filled records count calls in a new store, which later rows query.
var filled = memo(func(count int) log {
	h := newHome()
	fill := h.library(fmt.Sprint(count), policy, calls(5000, "read", "path", func(s source) any { return s.path() }))
	took := fill.sample()
	return log{h, figure{time: took, peakKiB: fill.peakKiB()}}
})

var recording = program{"Trilock", func(size int) trial {
	l := filled(size)
	return trial{func() time.Duration { return l.time }, func() int { return l.peakKiB }}
}}
