// Package hook answers the hooks of coding agents.
//
// The hosts run a tool when its hook fails, so every failure here is turned into a block. An
// allowed call gets silence, which leaves the host's own permissions in force.
package hook

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/replay"
)

// MaxInput is the largest event, in bytes.
const MaxInput = 64 << 20

// blockStatus, with a reason on standard error, blocks in every host.
const blockStatus = 2

// A Hook answers one event of one host.
type Hook struct {
	Host *hosts.Host
	Flags
	// Workspace replaces the project that the host names.
	Workspace string
	// Deadline defaults to the host's.
	Deadline time.Duration
	// WithGuard calls use with a guard for the given workspace and protected files.
	WithGuard func(options engine.Options, use func(*engine.Guard) error) error

	// sandbox is nil unless shell commands run in one.
	sandbox *sandbox
}

// Serve reads an event from in, answers it on out, and returns the process's exit status. The
// caller should then exit: work that missed the deadline is still running.
func (h *Hook) Serve(ctx context.Context, in io.Reader, out, errs io.Writer) (status int) {
	ctx, stop := context.WithTimeout(ctx, cmp.Or(h.Deadline, h.Host.Deadline()))
	defer stop()
	e, err := within(ctx, func() (*hosts.Event, error) { return h.read(in) })
	if err != nil {
		return Block(errs, err)
	}
	answer, err := within(ctx, func() (hosts.Reply, error) { return h.answer(ctx, e) })
	if err != nil {
		answer = failure(e, err)
	}
	if _, err := io.WriteString(out, e.Encode(answer)); err != nil {
		return Block(errs, err)
	}
	return 0
}

func (h *Hook) read(in io.Reader) (*hosts.Event, error) {
	var input strings.Builder
	if _, err := io.Copy(&input, io.LimitReader(in, MaxInput+1)); err != nil {
		return nil, fmt.Errorf("read the event: %w", err)
	}
	if input.Len() > MaxInput {
		return nil, fmt.Errorf("the event is over the limit of %d bytes", MaxInput)
	}
	return h.Host.Read(input.String())
}

// Block reports a failure in the one way that every host takes as a block, and returns the exit status for it.
func Block(errs io.Writer, cause error) (status int) {
	_, _ = fmt.Fprintln(errs, failed("blocked this", cause))
	return blockStatus
}

func failed(outcome string, cause error) string {
	return terminal.SafeLines("Trilock " + outcome + beforeCause + cause.Error() + afterCause)
}

const beforeCause, afterCause = ", because its hook failed: ", ". Ask the user to run `trilock doctor`."

// Cause returns the cause in a hook's report of its failure, without the words that are meant for a model.
func Cause(report string) (cause string, isFailure bool) {
	_, cause, isFailure = strings.Cut(strings.TrimSpace(report), beforeCause)
	return strings.TrimSuffix(cause, afterCause), isFailure
}

// within turns a panic or the end of ctx into an error.
func within[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("it crashed: %v", cause)
			}
			done <- err
		}()
		debug.SetPanicOnFault(true) // the store is mapped into memory
		value, err = work()
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, errors.New("it ran out of time")
	}
}

func failure(e *hosts.Event, cause error) hosts.Reply {
	if e.Stage == hosts.AfterCall {
		text := failed("withheld the result of this call, which did run", cause)
		return hosts.Reply{Output: blanked(e, text), Text: text, Notice: text}
	}
	return hosts.Reply{Verdict: engine.Deny, Reason: failed("blocked this", cause)}
}

func (h *Hook) answer(ctx context.Context, e *hosts.Event) (answer hosts.Reply, err error) {
	switch e.Stage {
	case hosts.Unwatched:
		return hosts.Reply{}, nil
	case hosts.SessionEnd:
		return hosts.Reply{}, h.endSession(e)
	case hosts.SettingsChange:
		off, err := e.SwitchesOff()
		if off != nil {
			answer = hosts.Reply{Verdict: engine.Deny, Reason: "Trilock keeps its hook on: " + off.Cause + ". Remove that before the next session."}
		}
		return answer, err
	}
	options, err := h.options(e)
	if err != nil || h.isRewritten(e) {
		return hosts.Reply{}, err
	}
	options.OpensStore = true
	err = h.WithGuard(options, func(guard *engine.Guard) (err error) {
		switch e.Stage {
		case hosts.UserPrompt:
			answer, err = h.takePrompt(ctx, guard, e)
		case hosts.AfterCall:
			answer, err = h.inspect(ctx, guard, e)
		default:
			answer = h.admit(ctx, guard, e, options.Workspace)
		}
		return err
	})
	return answer, err
}

// options say where the event's guard works and what it protects.
func (h *Hook) options(e *hosts.Event) (engine.Options, error) {
	project, err := filepath.Abs(cmp.Or(h.Workspace, e.Project)) // with neither, the folder that the host started the hook in
	options := engine.Options{Workspace: project, Protect: e.Host.Controls(project), Undo: true}
	here, _ := os.Stat(project)
	home, _ := os.Stat(hosts.Expand("~"))
	if err == nil && h.Workspace == "" && (project == filepath.Dir(project) || os.SameFile(here, home)) {
		// A session started there has no project. A guard concludes that only of its current folder.
		options.Workspace, err = "", os.Chdir(project)
	}
	return options, err
}

// callID ties a result to its call. Where the host has no id, what the call is aimed at stands in.
func callID(e *hosts.Event) string {
	aim := cmp.Or(e.Command(), e.Argument("file_path"), string(e.Input))
	if at := strings.LastIndex(aim, rewriteEnd); at >= 0 {
		aim = aim[at+len(rewriteEnd):] // a result's event has the rewritten command
	}
	return cmp.Or(e.ID, fmt.Sprintf("%x", sha256.Sum256([]byte(e.Session+" "+e.Tool+" "+aim))))
}

// rewriteEnd comes between a sandboxed command and the original.
const rewriteEnd = "; exit 125\n"

func (h *Hook) caller(e *hosts.Event) engine.Caller {
	return engine.Caller{
		Agent: cmp.Or(h.Agent, e.Host.Name), Role: h.Role, Session: e.Session, User: e.User, Source: "hook:" + e.Host.Name,
	}
}

func (h *Hook) takePrompt(ctx context.Context, guard *engine.Guard, e *hosts.Event) (hosts.Reply, error) {
	scan, err := guard.UserInput(ctx, h.caller(e), e.Prompt)
	if refusal := (*engine.Refusal)(nil); errors.As(err, &refusal) {
		return hosts.Reply{Verdict: engine.Deny, Reason: fmt.Sprintf("Trilock refused this message [%s]. %s", refusal.Rule, refusal.Reason)}, nil
	}
	if scan.Injection {
		return hosts.Reply{Notice: "Trilock flagged a likely prompt injection in this message."}, err
	}
	if guard.Policy().Observes() {
		return hosts.Reply{Notice: "Trilock is in " + policy.ObserveWarning}, err
	}
	return hosts.Reply{}, err
}

// call returns the event's tool call as the guard should see it.
func (h *Hook) call(e *hosts.Event) (engine.Call, error) {
	call, err := e.Call()
	return engine.Call{
		Tool: e.Tool, Arguments: call.JSON, Caller: h.caller(e), Dir: e.Dir,
		Declared: call.Declared, Infer: call.Declared == nil, Implied: call.Implied,
	}, err
}

func (h *Hook) admit(ctx context.Context, guard *engine.Guard, e *hosts.Event, workspace string) (answer hosts.Reply) {
	call, err := h.call(e)
	refuse := func(rule, reason string) hosts.Reply {
		return hosts.Reply{Verdict: engine.Deny, Reason: terminal.Safe(guard.Refuse(ctx, call, rule, reason).Message())}
	}
	if err != nil {
		return refuse(operation.RuleInvalid, fmt.Sprintf("The call can't be judged: %v.", err))
	}
	if h.sandbox != nil && call.Declared != nil && call.Declared.Arguments["command"] == analyze.PowerShell {
		return refuse(ruleNoSandbox, "PowerShell can't be run in the sandbox. Use the bash tool.")
	}
	sandboxed, err := h.toSandbox(ctx, e, workspace, &call)
	if err != nil {
		return refuse(ruleNoSandbox, fmt.Sprintf("The command can't be run in the sandbox: %v.", err))
	}
	call.HostID = callID(e)
	if e.Answer.Ask != "" && (h.Ask == AskHost || h.Ask == "" && e.Attended) {
		call.Approver = func(context.Context, engine.Question) (engine.Answer, string, error) {
			return engine.Decline, "", engine.ErrLeftToHost
		}
	}
	decision := guard.Admit(ctx, call)
	switch {
	case decision.Allowed():
		answer.Input = sandboxed.input(decision)
		answer.Notice = terminal.Safe(decision.Notice)
		return answer
	case decision.Verdict == engine.Ask && call.Approver != nil && decision.RequestID == "":
		answer.Verdict, answer.Input = engine.Ask, sandboxed.input(decision)
	default:
		answer = hosts.Reply{Verdict: engine.Deny}
	}
	answer.Reason = terminal.Safe(decision.Message())
	answer.Notice = strings.TrimSpace(answer.Reason+" "+terminal.Safe(decision.Notice)) + advice(decision, guard.Policy())
	return answer
}

// advice is kept from the model, which shouldn't learn how to loosen the policy.
func advice(decision engine.Decision, inForce *engine.Policy) string {
	if decision.Fix == "" {
		return ""
	}
	how := "merge this into " + inForce.Editable()
	if !inForce.IsShared() {
		how = "run `trilock allow` in a terminal, or " + how
	}
	return terminal.SafeLines(fmt.Sprintf("\nTo allow such calls, %s:\n%s", how, strings.TrimSpace(decision.Fix)))
}

// Explain tells a person what would be said of a call to one of the host's tools, made in the current folder.
func (h *Hook) Explain(ctx context.Context, tool string, arguments []byte) (text string, verdict engine.Verdict, err error) {
	e := &hosts.Event{Host: h.Host, Tool: tool, Input: arguments}
	options, err := h.options(e)
	if err != nil {
		return "", "", err
	}
	err = h.WithGuard(options, func(guard *engine.Guard) error {
		call, err := h.call(e)
		decision := guard.Check(ctx, call)
		text, verdict = replay.Explain(decision, guard.Policy()), decision.Verdict
		return err
	})
	return text, verdict, err
}
