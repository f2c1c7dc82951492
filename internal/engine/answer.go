package engine

import (
	"context"
	"io"

	"github.com/trilock-project/trilock/internal/content/flow"
	"github.com/trilock-project/trilock/internal/content/redact"
)

// Answer hides secrets and personal data in the agent's answer. What the user typed stays,
// and so does personal data from [Guard.SystemPrompt].
func (g *Guard) Answer(ctx context.Context, caller Caller, text string) string {
	hidden, _ := g.answerRedactor(ctx, caller).Text(text, g.Policy().Redact.Answers)
	return hidden
}

// AnswerWriter is [Guard.Answer] for an answer that is streamed to w. Close it to write the end.
func (g *Guard) AnswerWriter(ctx context.Context, caller Caller, w io.Writer) io.WriteCloser {
	return g.answerRedactor(ctx, caller).Writer(w, g.Policy().Redact.Answers)
}

func (g *Guard) answerRedactor(ctx context.Context, caller Caller) *redact.Redactor {
	return g.Redactor().Except(func(value string) (typed bool) {
		err := g.recall(ctx, caller, func(session *flow.Session) {
			typed = session.UserTyped(value) || session.InSystemPrompt(value)
		}, fromUser)
		return err == nil && typed
	})
}
