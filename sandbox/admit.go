package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate"
)

func (j *job) asCall() engine.Command {
	return engine.Command{
		Caller: j.Caller, Line: isolate.Quote(j.Args...), Dir: cmp.Or(j.Dir, j.guard.Workspace()), Ephemeral: j.Ephemeral,
	}
}

// admit has the guard judge and record the command while its sandbox is being made. Call finish
// with the sandbox's error when the command has ended.
func (j *job) admit(ctx context.Context) (finish func(error)) {
	if j.Decision.Allowed() {
		j.admitted = func() error { return nil }
		return func(error) {}
	}
	var record engine.Finish
	var decision engine.Decision
	j.admitted = sync.OnceValue(func() error {
		decision, record = j.guard.AdmitCommand(ctx, j.asCall())
		if !decision.Allowed() {
			return &trilock.Refusal{Decision: trilock.Decision(decision)}
		}
		return nil
	})
	go func() { _ = j.admitted() }()
	return func(failure error) {
		if j.admitted() != nil {
			return
		}
		if decision.Notice != "" {
			j.result.note("%s", decision.Notice)
		}
		if err := record(j.result.Status != 0, j.ending(failure)); err != nil {
			j.result.note("The command's end couldn't be recorded: %v.", err)
		}
	}
}

// ending says for the audit log how the command ended.
func (j *job) ending(failure error) string {
	if failure != nil && !errors.Is(failure, context.Canceled) {
		return fmt.Sprintf("the %s sandbox couldn't start", j.Tier)
	}
	return fmt.Sprintf("exit status %d in the %s tier", j.result.Status, j.Tier)
}
