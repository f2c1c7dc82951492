// Package testhost runs the coding agents' real CLIs in tests: in a scratch home
// folder, with a cleared environment, against a model on loopback and with no other network.
package testhost

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/testenv"
)

// The CLIs.
const (
	Claude   = "claude"
	Codex    = "codex"
	Gemini   = "gemini"
	Copilot  = "copilot"
	OpenCode = "opencode"
	Qwen     = "qwen"
	Cline    = "cline"
	OpenClaw = "openclaw"
)

// binVariable names the folder that holds them. PATH is not searched: what is there is the developer's own.
const binVariable = "TRILOCK_TEST_HOSTS"

// A CLI is one of them, set up in scratch folders.
type CLI struct {
	Name string
	// Home is its home folder, and Project the folder that it starts in.
	Home, Project string
	// Key is what it sends as its API key.
	Key string
	// Env is its whole environment, but for the CLI's own variables.
	Env []string
	// Args go before the prompt. They start as those that let a shell command run unasked.
	Args []string
	// Launcher is a command that is given the CLI's own as its last arguments.
	Launcher []string

	program string
}

// New sets up the named CLI. Call it only after [Isolated] has returned true.
func New(t *testing.T, name string) *CLI {
	t.Helper()
	if os.Getenv(insideVariable) == "" {
		t.Fatal("a real CLI runs only under testhost.Isolated")
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	c := &CLI{Name: name, Home: filepath.Join(root, "home"), Project: filepath.Join(root, "project"), Key: "not-a-key", program: find(t, name)}
	for _, dir := range []string{filepath.Join(c.Home, "."+name), c.Project} {
		must(t, os.MkdirAll(dir, 0o755))
	}
	c.Env = []string{
		"HOME=" + c.Home, "PATH=" + os.Getenv(binVariable) + ":" + os.Getenv("PATH"), "SHELL=/bin/bash",
		"GEMINI_CLI_TRUST_WORKSPACE=true", // `trilock init` reads it too
	}
	c.Args = slices.Clone(setups[name].args)
	for file, text := range setups[name].files {
		must(t, os.WriteFile(filepath.Join(c.Home, file), []byte(text), 0o600))
	}
	return c
}

func find(t *testing.T, name string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the real coding agents")
	}
	program := filepath.Join(os.Getenv(binVariable), name)
	if _, err := os.Stat(program); err != nil || !filepath.IsAbs(program) {
		testenv.Missing(t, fmt.Sprintf("%s names no folder with %s in it; see .ci/setup.d/hosts.sh", binVariable, name))
	}
	return program
}

// Run gives the CLI one prompt, with the model's API at url (no /v1), and returns what it printed.
// The error is that of its exit status. A run whose tool calls were blocked still succeeds.
func (c *CLI) Run(url, prompt string) (output string, err error) {
	s := setups[c.Name]
	values := strings.NewReplacer("$URL", url, "$KEY", c.Key, "$PROMPT", prompt, "$PROJECT", c.Project)
	fill := func(texts ...[]string) (filled []string) {
		for _, text := range slices.Concat(texts...) {
			filled = append(filled, values.Replace(text))
		}
		return filled
	}
	env := append(fill(s.env), c.Env...)
	if s.login != nil {
		if output, err := c.run(nil, env, fill(s.login)); err != nil {
			return output, err
		}
	}
	return c.run(c.Launcher, env, fill(s.before, c.Args, s.after))
}

func (c *CLI) run(launcher, env, args []string) (string, error) {
	ctx, stop := context.WithTimeout(context.Background(), 6*time.Minute)
	defer stop()
	words := slices.Concat(launcher, []string{c.program}, args)
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Dir, command.Env, command.WaitDelay = c.Project, env, 2*time.Second
	printed, err := command.CombinedOutput()
	return string(printed), err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
