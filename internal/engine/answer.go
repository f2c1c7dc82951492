package engine

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/trilock-project/trilock/internal/content/flow"
	"github.com/trilock-project/trilock/internal/content/redact"
)

// Answer hides secrets and personal data in the agent's answer, and puts the caller's real values
// in place of their stand-ins. What the user typed stays. So does their own personal data, and
// that from [Guard.SystemPrompt].
func (g *Guard) Answer(ctx context.Context, caller Caller, text string) string {
	hidden, _ := g.answerRedactor(ctx, caller).Text(text, g.Policy().Hiding().Answers)
	if key, _ := g.standIns(caller); key != nil { // without a store they stay, and show nothing
		return key.Restore(hidden)
	}
	return hidden
}

// AnswerWriter is [Guard.Answer] for an answer that is streamed to w. Close it to write the end.
func (g *Guard) AnswerWriter(ctx context.Context, caller Caller, w io.Writer) io.WriteCloser {
	redactor, classes := g.answerRedactor(ctx, caller), g.Policy().Hiding().Answers
	key, _ := g.standIns(caller)
	if key == nil {
		return redactor.Writer(w, classes)
	}
	restorer := key.Writer(w)
	return chain{redactor.Writer(restorer, classes), restorer}
}

// A chain is a writer that writes to another.
type chain struct {
	io.WriteCloser
	next io.Closer
}

func (c chain) Close() error { return errors.Join(c.WriteCloser.Close(), c.next.Close()) }

func (g *Guard) answerRedactor(ctx context.Context, caller Caller) *redact.Redactor {
	attributes := sync.OnceValue(func() *flow.Session {
		session := flow.NewSession(nil)
		if caller.User != nil {
			fields, _ := caller.User.MarshalJSON()
			_ = session.Add(flow.FromSystem(nil, g.Redactor().PersonalValues(string(fields)))) // a new note is whole
		}
		return session
	})
	return g.Redactor().Except(func(value string) (known bool) {
		err := g.recall(ctx, caller, func(session *flow.Session) {
			known = session.UserTyped(value) || session.InSystemPrompt(value)
		}, fromUser)
		return err == nil && known || attributes().InSystemPrompt(value)
	})
}
