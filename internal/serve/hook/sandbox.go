package hook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/hosts"
)

// Bash runs sandboxed commands. It isn't looked up, since a repository can set PATH.
const Bash = "/bin/bash"

const ruleNoSandbox = "sandbox-unavailable"

// UseSandbox puts shell commands behind this program's `trilock run`, with the hook's own policy and store
// and the changes that [ResetEnvironment] returned.
func (h *Hook) UseSandbox(environment []string) error {
	if h.Server != "" {
		return errors.New("--sandbox enforces a local policy, so it doesn't go with --server")
	}
	program, err := os.Executable()
	if len(environment) > 0 {
		h.sandbox = append([]string{"/usr/bin/env"}, environment...)
	}
	flags := Flags{Policy: h.Policy, Store: h.Store, Agent: cmp.Or(h.Agent, h.Host.Name), Role: h.Role}
	h.sandbox = slices.Concat(h.sandbox, []string{program, "run", "--tier", "process", "--preset", string(h.Host.Preset())}, flags.Words())
	return err
}

// sandboxed returns the input of a shell tool with its command put behind `trilock run`, and nil for any other tool.
//
// A host applies its own rules to the rewritten command, where a rule against `git push` would
// find nothing. So the original follows on a line that the host reads and the shell never reaches.
func (h *Hook) sandboxed(ctx context.Context, e *hosts.Event, workspace string) ([]byte, error) {
	command := e.Command()
	switch {
	case command == "":
		return nil, nil
	case e.Answer.Input == "":
		return nil, fmt.Errorf("%s lets no hook rewrite it here", e.Host.Title)
	case workspace == "":
		return nil, errors.New("the session has no project folder; start it in one")
	}
	// A stray bracket in that line could close one that the host puts around the whole.
	parse := exec.CommandContext(ctx, Bash, "--norc", "-n", "-c", "--", command)
	parse.Env = []string{"LC_ALL=C.UTF-8"}
	if complaint, err := parse.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s (%w)", bytes.TrimSpace(complaint), err)
	}
	line := Quote(slices.Concat(h.sandbox, []string{"--workspace", workspace, "--", Bash, "-c", "--", command})...)
	return sjson.SetRawBytes(e.Input, "command", []byte(document.Quote("exec "+line+rewriteEnd+command)))
}

// Quote returns a POSIX shell command that has exactly these words.
func Quote(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:") != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
