package engine

import (
	"context"
	"errors"
	"os/user"
	"time"

	"github.com/trilock-project/trilock/internal/engine/ask"
	"github.com/trilock-project/trilock/internal/state/approval"
)

// An Approver puts a question to a person, and says who answered. Any error denies the call, but
// for [ErrNobody] and [ErrLeftToHost]. It may be called from several goroutines.
type Approver func(ctx context.Context, question Question) (answer Answer, by string, err error)

type (
	// A Question shows a person the whole call and why the guard asks. Printing it is safe.
	Question = ask.Question
	// An Answer is what a person says. No answer lifts a denial.
	Answer = approval.Answer
)

// The answers. Always covers what [Question.Always] says, and counts as Once where that is empty.
const (
	Once    = approval.Once
	Always  = approval.Always
	Decline = approval.Deny
)

var (
	// ErrNobody from an approver turns the call into a stored request that a person can answer later.
	ErrNobody = errors.New("nobody can be asked on the spot")
	// ErrLeftToHost from an approver records the call and returns [Ask]: the host has its own prompt.
	ErrLeftToHost = errors.New("the host asks the person itself")
)

const terminalTimeout = 2 * time.Minute

// TerminalApprover asks on the process's terminal, one call at a time. Enter alone or two minutes
// of silence deny. With no terminal the call is refused and becomes a stored request.
func TerminalApprover(ctx context.Context, question Question) (Answer, string, error) {
	answer, err := question.Ask(ctx, terminalTimeout)
	if errors.Is(err, ask.ErrNoTerminal) {
		return Decline, "", ErrNobody
	}
	by := "terminal"
	if account, unknown := user.Current(); unknown == nil {
		by = account.Username
	}
	return answer, by, err
}
