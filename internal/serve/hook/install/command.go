package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/hook"
	"github.com/trilock-project/trilock/internal/state"
)

// commandLine spells out all that the hook would otherwise take from its environment, which a repository can set.
func (j Job) commandLine() (string, error) {
	if j.Flags.Sandbox && (!j.Host.Rewrites() || runtime.GOOS != "linux") {
		return "", errors.New("--sandbox needs Linux, and a host that lets a hook rewrite a command: " +
			"install without it, and use --server to keep the guard out of the agent's reach")
	}
	if j.Host.NeedsScripts() && runtime.GOOS == "windows" {
		return "", errors.New(j.Host.Title + "'s hook is a shell script, which Windows can't run")
	}
	words, flags := []string{"hook", j.Host.Name, "--home", hook.AccountHome}, j.Flags
	if !j.Managed {
		words[3], flags = hosts.Expand("~"), WithUsersDefaults(flags)
	}
	for _, name := range hook.FolderVariables {
		if value := os.Getenv(name); value != "" && !j.Managed {
			words = append(words, "--env", name+"="+value)
		}
	}
	executable, spelled, err := Command(flags)
	if err != nil {
		return "", err
	}
	return join(j.Host, slices.Concat([]string{executable}, words, spelled))
}

// Command returns this program and the flags for an entry in another's settings. That one starts
// it in other folders, so the paths are absolute.
func Command(f hook.Flags) (executable string, words []string, err error) {
	if state.HasPassword(f.Store) {
		return "", nil, errors.New("the agent can read its hook's settings, so they can't hold the store's password; " +
			"use --server, or keep the password in ~/.pgpass")
	}
	for _, path := range []*string{&f.Policy, &f.Store, &f.KeyFile} {
		if *path != "" && !strings.Contains(*path, "://") {
			if *path, err = filepath.Abs(*path); err != nil {
				return "", nil, err
			}
		}
	}
	executable, err = program()
	return executable, f.Words(), err
}

// WithUsersDefaults names the user's policy if there is one, so that its loss blocks and doesn't loosen.
func WithUsersDefaults(f hook.Flags) hook.Flags {
	if f.Server != "" {
		return f
	}
	f.Policy, f.Store = cmp.Or(f.Policy, os.Getenv("TRILOCK_POLICY")), cmp.Or(f.Store, os.Getenv("TRILOCK_STORE"))
	if file, err := policy.UserFile(); err == nil && f.Policy == "" && exists(file) {
		f.Policy = file
	}
	if path, err := state.Path(""); err == nil && f.Store == "" {
		f.Store = path
	}
	return f
}

// checkStore leaves a managed hook's store alone: it would belong to the administrator.
func (j Job) checkStore() error {
	if j.Managed || j.Flags.Server != "" {
		return nil
	}
	store, err := state.Open(WithUsersDefaults(j.Flags).Store)
	if err != nil {
		return err
	}
	return store.Close()
}

// program prefers the name on PATH, which outlives a package manager's upgrade.
func program() (string, error) {
	running, err := os.Executable()
	if err != nil {
		return "", err
	}
	if strings.Contains(running, string(filepath.Separator)+"go-build") {
		return "", errors.New("`go run` deletes its program afterwards; install trilock first")
	}
	onPath, err := exec.LookPath("trilock")
	first, _ := os.Stat(running)
	if second, _ := os.Stat(onPath); err == nil && filepath.IsAbs(onPath) && os.SameFile(first, second) {
		return onPath, nil
	}
	return running, nil
}

// fallback blocks after a kill, in a host that would let the call pass.
const fallback = " || { echo 'Trilock blocked this, because its hook failed.' >&2; exit 2; }"

func join(host *hosts.Host, words []string) (string, error) {
	line := isolate.Quote(words...)
	switch {
	case host.Handler.Expands && strings.Contains(line, "$"):
		return "", fmt.Errorf("a $ can't be kept in %s's settings, which expand it: %s", host.Title, line)
	case runtime.GOOS == "windows" && !host.GitBash:
		return joinForWindows(words)
	case host.Handler.FailsOpen:
		return line + fallback, nil
	}
	return line, nil
}

// joinForWindows writes a line that cmd and PowerShell read alike.
func joinForWindows(words []string) (string, error) {
	words = slices.Clone(words)
	for i, word := range words {
		spaced := strings.ContainsAny(word, " &()',;")
		if strings.ContainsAny(word, "\"$`%") || spaced && i == 0 {
			return "", fmt.Errorf("cmd and PowerShell would read %s differently; use a plainer path", word)
		} else if spaced {
			words[i] = `"` + word + `"`
		}
	}
	return strings.Join(words, " "), nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
