// Package testhost runs the real Claude Code, Codex and Gemini CLIs in tests: in a scratch home
// folder, with a cleared environment, against a model on loopback and with no other network.
package testhost

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/testenv"
)

// The CLIs.
const (
	Claude = "claude"
	Codex  = "codex"
	Gemini = "gemini"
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
	// Env is its whole environment, but for what leads to the model.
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
	c.Env = []string{"HOME=" + c.Home, "PATH=" + os.Getenv("PATH"), "SHELL=/bin/bash"}
	switch name {
	case Claude:
		c.Env = append(c.Env, "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
		c.Args = []string{"--permission-mode", "manual", "--allowedTools", "Bash,Read,Write,Edit"}
	case Codex:
		c.Args = []string{"--skip-git-repo-check", "-s", "workspace-write"}
	case Gemini:
		c.Env = append(c.Env, "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true")
		c.Args = []string{"-m", "gemini-2.5-flash", "--approval-mode", "yolo"}
		must(t, os.WriteFile(filepath.Join(c.Home, ".gemini", "settings.json"), []byte(geminiSettings), 0o600))
	}
	return c
}

const geminiSettings = `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "general": {"enableAutoUpdate": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false}
}
`

func find(t *testing.T, name string) string {
	t.Helper()
	program := filepath.Join(os.Getenv(binVariable), name)
	if _, err := os.Stat(program); err != nil || !filepath.IsAbs(program) {
		testenv.Missing(t, fmt.Sprintf("%s names no folder with %s in it; see .ci/setup.d/hosts.sh", binVariable, name))
	}
	return program
}

// Run gives the CLI one prompt, with the model's API at url (no /v1), and returns what it printed.
// The error is that of its exit status. A run whose tool calls were blocked still succeeds.
func (c *CLI) Run(url, prompt string) (output string, err error) {
	env, args := slices.Clone(c.Env), slices.Concat(c.Args, []string{"-p", prompt})
	switch c.Name {
	case Claude:
		env = append(env, "ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY="+c.Key)
	case Gemini:
		env = append(env, "GOOGLE_GEMINI_BASE_URL="+url, "GEMINI_API_KEY="+c.Key)
	case Codex:
		env, args = append(env, "MOCK_KEY="+c.Key), []string{"exec"}
		for _, setting := range []string{
			`model="gpt-5.5"`, `model_provider="mock"`,
			fmt.Sprintf(`model_providers.mock={name="mock",base_url=%q,wire_api="responses",env_key="MOCK_KEY"}`, url+"/v1"),
			"check_for_update_on_startup=false", "analytics.enabled=false", "feedback.enabled=false", "features.plugins=false",
			"features.apps=false", "features.daemon_auto_start=false", "features.daemon_updates=false",
		} {
			args = append(args, "-c", setting)
		}
		args = slices.Concat(args, c.Args, []string{prompt})
	}
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	defer stop()
	words := slices.Concat(c.Launcher, []string{c.program}, args)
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
