//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// project is a git repository with that many files, about ten to a folder.
var project = memo(func(files int) string {
	h, s := newHome(), newSource()
	for n := range files {
		name := filepath.Join(h.project, fmt.Sprintf("part%d/group%d/%d%s", n/200, n/10, n, filepath.Base(s.path())))
		check(os.MkdirAll(filepath.Dir(name), 0o755))
		check(os.WriteFile(name, nil, 0o644))
	}
	h.run("", onPath("git"), "init", "--quiet")
	h.run("", "git", "add", ".")
	time.Sleep(2 * time.Second) // the sandbox doesn't trust the times of folders that have just changed
	return h.project
})

// sandboxed times `true` in a sandbox that can write to the project and has no network.
func sandboxed(name string, words func(h *home) []string) program {
	return program{name, func(files int) trial {
		h := newHome()
		h.project = project(files)
		command := append(words(&h), "true")
		return h.processes(noInput, "", command...)
	}}
}

func (h *home) docker() (engine, image string) {
	h.env = append(h.env, "DOCKER_HOST="+setting("TRILOCK_TEST_DOCKER_HOST"))
	return setting("TRILOCK_TEST_ENGINE"), setting("TRILOCK_TEST_IMAGE")
}

func tier(name string) program {
	return sandboxed("Trilock", func(h *home) []string {
		settings := map[string]string{"tier": name}
		switch name {
		case "container":
			settings["engine"], settings["image"] = h.docker()
		case "microvm":
			settings["guest"] = setting("TRILOCK_TEST_GUEST")
		}
		return []string{trilock(), "run", "--policy", h.file(map[string]any{"version": 1, "sandbox": settings}), "--"}
	})
}

// laterCommand is a command of an agent's session, which an earlier one has started. The session ends with the benchmark.
var laterCommand = sandboxed("Trilock", func(h *home) []string {
	const event = `{"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": {"command": "true"}}`
	answer, _ := h.run(event, trilock(), "hook", "codex", "--sandbox")
	_, line, _ := strings.Cut(answer, `"exec `)
	line, _, _ = strings.Cut(line, "/bin/bash")
	words := strings.Fields(strings.ReplaceAll(line, "'", ""))
	h.run("", append(words, "true")...)
	return words
})

var (
	bubblewrap = sandboxed("bubblewrap", func(h *home) []string {
		return []string{onPath("bwrap"), "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
			"--tmpfs", "/tmp", "--tmpfs", h.dir, "--bind", h.project, h.project}
	})
	codexSandbox = sandboxed("Codex", func(*home) []string {
		native := must(filepath.Glob(npm(codex) + "/node_modules/@openai/codex-linux-*/vendor/*/bin/codex"))[0] // without its launcher in Node.js
		return []string{native, "sandbox", "-c", "sandbox_mode=workspace-write", "-c", "analytics.enabled=false", "--"}
	})
	srt = sandboxed("sandbox-runtime", func(h *home) []string {
		settings := h.file(`{"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}`)
		return []string{onPath("node"), npm(sandboxRuntime) + "/node_modules/.bin/srt", "--settings", settings}
	})
	dockerRun = sandboxed("docker run", func(h *home) []string {
		engine, image := h.docker()
		const sameLimits = "run --rm --init --interactive --log-driver none --read-only --cap-drop ALL --security-opt no-new-privileges " +
			"--network none --memory 512m --memory-swap 512m --pids-limit 256 --cpus 0.5 --tmpfs /tmp --volume"
		return append(append([]string{engine}, strings.Fields(sameLimits)...), h.project+":/project", image)
	})
)
