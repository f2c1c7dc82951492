// Package hook answers the hooks of coding agents.
//
// The hosts run a tool when its hook fails, so every failure here is turned into a block. An
// allowed call gets silence, which leaves the host's own permissions in force.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/serve/replay"
)

// Deadline is how long a hook may take. The host's own time-out must be longer.
const Deadline = 20 * time.Second

// blockStatus, with a reason on standard error, blocks in every host.
const blockStatus = 2

// A Hook answers one event of one host.
type Hook struct {
	Host *Host
	// Agent is the name in the audit log, quotas and pauses. It defaults to the host's.
	Agent, Role string
	// Workspace replaces the project that the host names.
	Workspace string
	Ask       AskMode
	// Deadline defaults to [Deadline].
	Deadline time.Duration
	// WithGuard calls use with a guard for the given workspace and protected files.
	WithGuard func(options engine.Options, use func(*engine.Guard) error) error

	// sandbox, if set, is the `trilock run` command line, up to its flags, that shell commands are put behind.
	sandbox []string
}

// An AskMode says where a question goes.
type AskMode string

// The modes. The zero value picks the host's prompt where a person is known to see it.
const (
	AskHost  AskMode = "host"
	AskStore AskMode = "store"
)

// A reply is a hook's answer in no host's terms. The zero value is no opinion.
type reply struct {
	// verdict is Deny, Ask or empty, and reason is for the model.
	verdict engine.Verdict
	reason  string
	// notice is for the person, and label goes beside a result. Aside does so where output can't be used.
	notice, label, aside string
	// input replaces a call's arguments. Output replaces a result in its own shape, and text as plain text.
	input, output []byte
	text          string
}

// Serve reads an event from in, answers it on out, and returns the process's exit status. The
// caller should then exit: work that missed the deadline is still running.
func (h *Hook) Serve(ctx context.Context, in io.Reader, out, errs io.Writer) (status int) {
	ctx, stop := context.WithTimeout(ctx, cmp.Or(h.Deadline, Deadline))
	defer stop()
	e, err := within(ctx, func() (*event, error) { return h.Host.read(in) })
	if err != nil {
		return Block(errs, err)
	}
	answer, err := within(ctx, func() (reply, error) { return h.answer(ctx, e) })
	if err != nil {
		answer = e.failure(err)
	}
	if document := e.host.encode(e, answer); document != nil {
		if err := write(out, document); err != nil {
			return Block(errs, err)
		}
	}
	return 0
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

func (e *event) failure(cause error) reply {
	if e.stage == afterCall {
		text := failed("withheld the result of this call, which did run", cause)
		return reply{output: e.blanked(text), text: text, notice: text}
	}
	return reply{verdict: engine.Deny, reason: failed("blocked this", cause)}
}

func (h *Hook) answer(ctx context.Context, e *event) (answer reply, err error) {
	switch e.stage {
	case unwatched:
		return reply{}, nil
	case settingsChange:
		return keepHooksOn(e)
	}
	options, err := h.options(e)
	if err != nil {
		return reply{}, err
	}
	err = h.WithGuard(options, func(guard *engine.Guard) (err error) {
		switch e.stage {
		case userPrompt:
			answer, err = h.takePrompt(ctx, guard, e)
		case afterCall:
			answer, err = h.inspect(ctx, guard, e)
		default:
			answer = h.admit(ctx, guard, e, options.Workspace)
		}
		return err
	})
	return answer, err
}

func (h *Hook) caller(e *event) engine.Caller {
	return engine.Caller{Agent: cmp.Or(h.Agent, e.host.Name), Role: h.Role, Session: e.session, Source: "hook:" + e.host.Name}
}

func (h *Hook) takePrompt(ctx context.Context, guard *engine.Guard, e *event) (reply, error) {
	scan, err := guard.UserInput(ctx, h.caller(e), e.prompt)
	if refusal := (*engine.Refusal)(nil); errors.As(err, &refusal) {
		return reply{verdict: engine.Deny, reason: fmt.Sprintf("Trilock refused this message [%s]. %s", refusal.Rule, refusal.Reason)}, nil
	}
	if scan.Injection {
		return reply{notice: "Trilock flagged a likely prompt injection in this message."}, err
	}
	return reply{}, err
}

// call returns the event's tool call as the guard should see it.
func (h *Hook) call(e *event) (engine.Call, error) {
	call := engine.Call{Tool: e.tool, Arguments: e.input, Caller: h.caller(e), Dir: e.dir}
	known, builtIn := e.host.tools()[e.tool]
	if !builtIn {
		call.Infer = true
		return call, nil
	}
	return call, known.declare(&call, e)
}

func (h *Hook) admit(ctx context.Context, guard *engine.Guard, e *event, workspace string) (answer reply) {
	call, err := h.call(e)
	refuse := func(rule, reason string) reply {
		return reply{verdict: engine.Deny, reason: terminal.Safe(guard.Refuse(ctx, call, rule, reason).Message())}
	}
	if err != nil {
		return refuse(operation.RuleInvalid, fmt.Sprintf("The call can't be judged: %v.", err))
	}
	if h.sandbox != nil {
		if answer.input, err = h.sandboxed(ctx, e, workspace); err != nil {
			return refuse(ruleNoSandbox, fmt.Sprintf("The command can't be run in the sandbox: %v.", err))
		}
	}
	call.HostID = e.callID(answer.input)
	if e.canAsk && (h.Ask == AskHost || h.Ask == "" && e.attended) {
		call.Approver = func(context.Context, engine.Question) (engine.Answer, string, error) {
			return engine.Decline, "", engine.ErrLeftToHost
		}
	}
	decision := guard.Admit(ctx, call)
	switch {
	case decision.Allowed():
		return answer
	case decision.Verdict == engine.Ask && call.Approver != nil && decision.RequestID == "":
		answer.verdict = engine.Ask
	default:
		answer = reply{verdict: engine.Deny}
	}
	answer.reason = terminal.Safe(decision.Message())
	answer.notice = answer.reason + advice(decision, guard.Policy())
	return answer
}

// advice is kept from the model, which shouldn't learn how to loosen the policy.
func advice(decision engine.Decision, policy *engine.Policy) string {
	if decision.Fix == "" {
		return ""
	}
	return terminal.SafeLines(fmt.Sprintf("\nTo allow such calls, merge this into %s:\n%s", policy.Editable(), strings.TrimSpace(decision.Fix)))
}

// Explain tells a person what would be said of a call to one of the host's tools, made in the current folder.
func (h *Hook) Explain(ctx context.Context, tool string, arguments []byte) (text string, verdict engine.Verdict, err error) {
	e := &event{host: h.Host, tool: tool, input: arguments}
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
