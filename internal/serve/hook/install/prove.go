package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/serve/hook"
)

// prove runs a hook's command line as the host would, with a scratch project and store, on a
// call that no policy allows. A sandboxing hook must also get a harmless command to run.
func prove(ctx context.Context, host *hosts.Host, line string) error {
	scratch, err := os.MkdirTemp("", "trilock-test-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	p := probe{host: host, line: strings.TrimSuffix(line, fallback), project: filepath.Join(scratch, "project")}
	if err := os.Mkdir(p.project, 0o700); err != nil {
		return err
	}
	p.line += ` --workspace "` + filepath.ToSlash(p.project) + `"`
	if !strings.Contains(p.line, " --server ") {
		p.line += ` --store "` + filepath.ToSlash(filepath.Join(scratch, "store", "test.db")) + `"`
	}
	// Every policy denies this, and none raises a critical alert for it.
	answer, err := p.send(ctx, `{"command": "true", "COMMAND": "false"}`)
	if err != nil {
		return err
	}
	form := host.Events[0].Answer
	reason := answer.Get(firstOf(form.Reason)).Str
	if cause, failed := hook.Cause(reason); failed {
		return errors.New(cause)
	}
	if answer.Get(firstOf(form.Verdict)).Raw != form.Deny || !strings.Contains(reason, "["+analyze.RuleAmbiguous+"]") {
		return fmt.Errorf("a test call should have been denied as ambiguous, and the answer was: %s", cmp.Or(reason, "nothing"))
	}
	if !strings.Contains(p.line+" ", " --sandbox ") {
		return nil
	}
	answer, err = p.send(ctx, `{"command": "true"}`)
	if rewritten := answer.Get(firstOf(form.Input) + ".[command,commands.0].0").Str; rewritten != "" {
		_, err = p.run(ctx, rewritten, "")
	}
	return err
}

func firstOf(paths string) string { return strings.Fields(paths)[0] }

type probe struct {
	host          *hosts.Host
	line, project string
}

// send has the hook judge a call of the host's shell tool.
func (p probe) send(ctx context.Context, input string) (gjson.Result, error) {
	event := fmt.Sprintf(`{"hook_event_name": %q, "session_id": "self-test", "tool_name": %q, "tool_input": %s}`,
		p.host.Events[0].Name, p.host.ShellTool(), input)
	answer, err := p.run(ctx, p.line, event)
	return gjson.ParseBytes(answer), err
}

func (p probe) run(ctx context.Context, line string, input string) ([]byte, error) {
	ctx, stop := context.WithTimeout(ctx, 3*p.host.Deadline())
	defer stop()
	command := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	if runtime.GOOS == "windows" {
		if p.host.GitBash {
			line = "& " + line // PowerShell reads single quotes as Git Bash does
		}
		command = exec.CommandContext(ctx, "powershell", "-NoProfile", "-Command", line)
	}
	var complaint bytes.Buffer
	command.Dir, command.Stdin, command.Stderr = p.project, strings.NewReader(input), &complaint
	output, err := command.Output()
	if cause, failed := hook.Cause(complaint.String()); failed && err != nil {
		return nil, errors.New(cause)
	} else if err != nil {
		return nil, fmt.Errorf("%s (%w)", bytes.TrimSpace(complaint.Bytes()), err)
	}
	return output, nil
}
