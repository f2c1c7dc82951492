//go:build linux

package main

// filter times a command on one input.
func filter(name string, input func(size int) string, want string, words func(home) []string) program {
	return program{name, func(size int) trial {
		h, text := newHome(), input(size)
		return h.processes(func() string { return text }, want, words(h)...)
	}}
}

func withPolicy(words ...string) func(home) []string {
	return func(h home) []string { return append([]string{trilock(), "--policy", h.file(policy)}, words...) }
}

const allowed = `"decision":"allow"`

func leakyText(size int) string { return withSecret(source.english)(newSource(), size) }

var (
	checkCommand = filter("Trilock", func(size int) string {
		return jsonLines(calls(size, "shell", "command", func(s source) any { return s.script(2) }))
	}, allowed, withPolicy("check", "--jsonl"))
	replayCommand = filter("Trilock", func(size int) string {
		s := newSource()
		return jsonLines(times(size, func() map[string]any {
			return map[string]any{"session": "one", "tool": "fetch", "arguments": map[string]string{"url": s.url()}, "result": s.english(1000)}
		}))
	}, allowed, withPolicy("replay", "--jsonl"))
	scanCommand = filter("Trilock", func(size int) string {
		return jsonLines([]map[string]string{{"channel": "tool", "text": newSource().english(size)}})
	}, `"score"`, func(home) []string { return []string{trilock(), "scan", "--jsonl"} })
	redactCommand   = filter("Trilock", leakyText, "[REDACTED", withPolicy("redact"))
	gitleaksCommand = filter("gitleaks", leakyText, "github-pat", func(home) []string {
		return []string{built("github.com/zricethezav/gitleaks/v8"), "stdin", "--no-banner", "--verbose", "--redact", "--exit-code", "0"}
	})
	demoCommand   = filter("Trilock", func(int) string { return "" }, "/etc/passwd", func(home) []string { return []string{trilock(), "demo"} })
	doctorCommand = program{"Trilock", func(size int) trial {
		h := filled(size).home
		h.newKey(h.store(), "--approver")
		ready := policy + "unlisted_tools: deny\nalerts: {console_url: 'http://" + h.serve(policy, h.store()).address + "'}"
		return h.processes(noInput, "The log is intact", trilock(), "doctor", "--policy", h.file(ready), "--store", h.store(), "--skip", "alerts")
	}}
)

func audit(want string, words ...string) program {
	return program{"Trilock", func(size int) trial {
		h := filled(size).home
		return h.processes(noInput, want, append([]string{trilock(), "audit", "--store", h.store()}, words...)...)
	}}
}
