//go:build linux

package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A hookCall is a call of one of Claude Code's tools, with its result.
type hookCall struct {
	tool          string
	input, result map[string]any
}

// event is the hook's input before the call, or after it.
func (c hookCall) event(h home, id string, after bool) string {
	event := map[string]any{
		"session_id": "one", "cwd": h.project, "hook_event_name": "PreToolUse", "tool_name": c.tool, "tool_use_id": id, "tool_input": c.input,
	}
	if after {
		event["hook_event_name"], event["tool_response"] = "PostToolUse", c.result
	}
	return asJSON(event)
}

func shellCall(tool, command, output string) hookCall {
	return hookCall{tool, map[string]any{"command": command}, map[string]any{"stdout": output}}
}

func readingScript(s source, size int) hookCall {
	return shellCall("Bash", s.scriptOf(readingCommands, size), "")
}

func powerShellScript(s source, size int) hookCall {
	return shellCall("PowerShell", strings.Join(times(size, func() string {
		return s.fill(s.pick("git status --short|Get-Content §path§ -TotalCount §n§|gci §name§ -Name|Select-String §name§ §path§|Test-Path §path§"))
	}), "; "), "")
}

func fileRead(s source, size int) hookCall {
	return hookCall{"Read", map[string]any{"file_path": s.path()}, map[string]any{"type": "text", "file": map[string]any{"content": s.code(size)}}}
}

// before times a hook that allows each call, which it does by saying nothing.
func before(name string, call func(source, int) hookCall, words func(h home, size int) []string) program {
	return program{name, func(size int) trial {
		h, s := newHome(), newSource()
		return h.processes(func() string { return call(s, size).event(h, rand.Text(), false) }, "", words(h, size)...)
	}}
}

func claudeHook(home, int) []string { return []string{trilock(), "hook", "claude"} }

func oneRead(s source, _ int) hookCall { return readingScript(s, 1) }

func safetyNetHook(call func(source, int) hookCall) program {
	return before("cc-safety-net", call, func(home, int) []string {
		return []string{onPath("node"), npm(safetyNet) + "/node_modules/.bin/cc-safety-net", "hook", "--claude-code"}
	})
}

var (
	emptyHook  = before("an empty Go program", oneRead, func(home, int) []string { return []string{built("./workers/empty")} })
	hookBefore = before("the hook before", oneRead, claudeHook)
	rulesHook  = before("Trilock", oneRead, func(h home, size int) []string {
		return append(claudeHook(h, size), "--policy", h.file(withRules(size)))
	})
	storedHook = before("Trilock", oneRead, func(h home, size int) []string {
		return append(claudeHook(h, size), "--store", filled(size).store())
	})
)

// after times the hook after a call. Its answer must contain want.
func after(call func(source, int) hookCall, want string) program {
	return program{"Trilock", func(size int) trial {
		h, s := newHome(), newSource()
		return h.processes(func() string { return call(s, size).event(h, rand.Text(), true) }, want, claudeHook(h, size)...)
	}}
}

func leakyOutput(s source, size int) hookCall {
	return shellCall("Bash", "make test", withSecret(source.english)(s, size))
}

// An agentAt works in a project whose first checkpoint is complete.
type agentAt struct {
	home
	source
}

func newAgent(files int) agentAt {
	a := agentAt{newHome(), newSource()}
	a.project = project(files)
	for range 3 {
		a.do(shellCall("Bash", "make", ""), func() {})
	}
	return a
}

// do takes a call through both hooks, with act between them, and returns the time of each.
func (a agentAt) do(call hookCall, act func()) (first, second time.Duration) {
	id := rand.Text()
	answer, first := a.run(call.event(a.home, id, false), claudeHook(a.home, 0)...)
	if strings.Contains(answer, "permissionDecision") {
		panic("the call was stopped: " + answer)
	}
	act()
	_, second = a.run(call.event(a.home, id, true), claudeHook(a.home, 0)...)
	return first, second
}

func (a agentAt) peak() func() int {
	_, peak := a.weigh(shellCall("Bash", "make", "").event(a.home, rand.Text(), false), claudeHook(a.home, 0)...)
	return func() int { return peak }
}

// edit returns a call that changes a source file of 10 KB, and what does that.
func (a agentAt) edit() (hookCall, func()) {
	file := filepath.Join(a.project, "part0", fmt.Sprintf("edited%d.go", a.IntN(10)))
	call := hookCall{"Edit", map[string]any{"file_path": file, "old_string": a.name(), "new_string": a.code(300)}, map[string]any{"filePath": file}}
	return call, func() { check(os.WriteFile(file, []byte(a.code(10_000)), 0o644)) }
}

// mixed has the shares of the tools in recorded runs of Claude Code.
func (a agentAt) mixed() (hookCall, func()) {
	switch share := a.IntN(100); {
	case share < 35:
		return shellCall("Bash", a.script(1), a.code(1000)), func() {}
	case share < 65:
		return fileRead(a.source, 10_000), func() {}
	case share < 89:
		return a.edit()
	}
	return hookCall{"Grep", map[string]any{"pattern": a.name()}, map[string]any{"content": a.code(2000)}}, func() {}
}

func atWork(sample func(agentAt) time.Duration) program {
	return program{"Trilock", func(files int) trial {
		a := newAgent(files)
		return trial{func() time.Duration { return sample(a) }, a.peak()}
	}}
}

var (
	editHook = atWork(func(a agentAt) time.Duration {
		took, _ := a.do(a.edit())
		return took
	})
	checkpointHook = atWork(func(a agentAt) time.Duration {
		took, _ := a.do(shellCall("Bash", "make "+a.name(), ""), func() {})
		return took
	})
	mixedHooks = atWork(func(a agentAt) (total time.Duration) {
		const calls = 20
		for range calls {
			first, second := a.do(a.mixed())
			total += first + second
		}
		return total / calls
	})
	undoCommand = atWork(func(a agentAt) time.Duration {
		a.do(a.edit())
		_, took := a.run("", trilock(), "undo", "--yes")
		return took
	})
)
