package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/door"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/serve/keeper"
)

// Bash runs sandboxed commands. It isn't looked up, since a repository can set PATH.
const Bash = "/bin/bash"

const ruleNoSandbox = "sandbox-unavailable"

// UseSandbox puts shell commands behind this program's `trilock run`, with the hook's own policy and store
// and the changes that [ResetEnvironment] returned.
func (h *Hook) UseSandbox(environment []string) (err error) {
	h.sandbox = &sandbox{reset: environment}
	h.sandbox.program, err = os.Executable()
	return err
}

type sandbox struct {
	program string
	reset   []string
}

// A sandboxedCall is a shell tool's call on its way to its session's sandbox.
type sandboxedCall struct {
	event   *hosts.Event
	program string
	request keeper.Request
	flags   []string
}

// session returns the socket of the event's session, and the flags of its guard.
func (h *Hook) session(e *hosts.Event, workspace string) (socket string, flags []string, err error) {
	own := Flags{Policy: h.Policy, Store: h.Store, Server: h.Server, KeyFile: h.KeyFile, Agent: h.caller(e).Agent, Role: h.Role}
	flags = append(own.Words(), "--preset", string(e.Host.Preset()), "--workspace", workspace, "--session="+e.Session)
	socket, err = keeper.Socket(flags...)
	return socket, flags, err
}

// endSession kills what the session's commands have left running.
func (h *Hook) endSession(e *hosts.Event) error {
	options, err := h.options(e)
	if err != nil || h.sandbox == nil {
		return err
	}
	socket, _, err := h.session(e, options.Workspace)
	if err == nil {
		keeper.End(socket)
	}
	return err
}

func isCommand(value engine.Value) bool { return value.Kind == analyze.Shell }

// toSandbox returns nil for a call that runs no command, or where there is no sandbox. It moves the call
// to the folder in which the command will start.
func (h *Hook) toSandbox(ctx context.Context, e *hosts.Event, workspace string, call *engine.Call) (s *sandboxedCall, err error) {
	if h.sandbox == nil {
		return nil, nil
	}
	commands := e.Commands()
	tool, _ := e.Host.Tool(e.Tool)
	switch {
	case tool.TypesIn, commands == nil && !slices.ContainsFunc(call.Implied, isCommand):
		return nil, nil
	case commands == nil || e.Answer.Input == "":
		return nil, fmt.Errorf("%s lets no hook rewrite it here", e.Host.Title)
	case workspace == "":
		return nil, errors.New("the session has no project folder; start it in one")
	}
	for _, command := range commands {
		// A stray bracket in the original could close one that the host puts around the whole.
		parse := exec.CommandContext(ctx, Bash, "--norc", "-n", "-c", "--", command)
		parse.Env = []string{"LC_ALL=C.UTF-8"}
		if complaint, err := parse.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%s (%w)", bytes.TrimSpace(complaint), err)
		}
	}
	s = &sandboxedCall{event: e, program: h.sandbox.program, request: keeper.Request{Reset: h.sandbox.reset}}
	if s.request.Socket, s.flags, err = h.session(e, workspace); err != nil {
		return nil, err
	}
	if starts, moves := e.KeepsFolder(); starts && e.Dir != "" {
		call.Dir = keeper.Folder(s.request.Socket, e.Dir)
		s.request.Dir = call.Dir
		if moves {
			s.request.From = e.Dir
		}
	}
	return s, nil
}

// input returns the tool's input with its command put behind `trilock run`. A call that a person has
// approved, or that runs only if they do, takes its operations along.
//
// A host applies its own rules to the rewritten command, where a rule against `git push` would
// find nothing. So the original follows on a line that the host reads and the shell never reaches.
func (s *sandboxedCall) input(decision engine.Decision) []byte {
	if s == nil {
		return nil
	}
	for _, op := range decision.Operations {
		if (decision.ApprovedBy != "" || decision.Verdict == engine.Ask) && op.Verb != operation.ShellExecute {
			s.request.Approved = append(s.request.Approved, op.String())
		}
	}
	lines := s.event.Commands()
	for i, command := range lines {
		words := slices.Concat([]string{s.program, "run"}, s.request.Words(), s.flags, []string{"--", Bash, "-c", "--", command})
		lines[i] = "exec " + isolate.Quote(words...) + rewriteEnd + command
	}
	return s.event.WithCommands(lines)
}

// isRewritten reports an event that repeats a command which the hook has judged and put in the sandbox.
// If a model wrote such a command itself, the earlier event has put that in the sandbox too.
func (h *Hook) isRewritten(e *hosts.Event) bool {
	return h.sandbox != nil && e.AfterRewrite && strings.HasPrefix(e.Command(), "exec "+isolate.Quote(h.sandbox.program, "run", door.Flag)+" ")
}
