package trilock

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/trilock-project/trilock/internal/engine"
)

// UserInput takes in a message that the user typed. Call it for each one: data flow trusts the
// values that the user names. After a flagged message, calls with side effects ask until the next
// clean one; where the policy refuses flagged input, the error is a [*Refusal].
func (g *Guard) UserInput(ctx context.Context, caller Caller, text string) (Report, error) {
	scan, err := g.inner().UserInput(ctx, caller, text)
	return reportOf(scan), public(err)
}

// SystemPrompt takes in the developer's instructions. Their personal data, such as a support address, may stand in answers.
func (g *Guard) SystemPrompt(ctx context.Context, caller Caller, text string) error {
	return g.inner().SystemPrompt(ctx, caller, text)
}

// A Result is what a tool returned.
type Result struct {
	Tool, Text string
	// Arguments are the call's. Under the coding preset they show whether the text is a local file, which isn't wrapped.
	Arguments json.RawMessage
	// Caller is the call's. Data flow remembers the text for that agent and session only.
	Caller Caller
	// ID is the decision's. With it, the audit log records how the call ended.
	ID       string
	Failed   bool
	Duration time.Duration
}

// An Inspection is a result made fit for a model.
type Inspection struct {
	// Text is redacted, and otherwise as the tool gave it.
	Text string
	// Redactions counts what was hidden, by kind.
	Redactions map[string]int
	// Report has spans in Text. It is empty for a tool that the policy trusts.
	Report Report

	inner engine.Inspection
}

// ForModel returns Text marked as outside content and cut at the policy's limit, with a warning if
// it was flagged. For a trusted tool it is Text itself.
func (i Inspection) ForModel() string {
	i.inner.Parts = engine.Text(i.Text)
	return i.inner.ForModel()
}

// Inspect takes in a tool's result: it redacts and scans it, remembers it for data flow, and
// records how the call ended. On an error the result must not reach the model.
func (g *Guard) Inspect(ctx context.Context, result Result) (Inspection, error) {
	inner, err := g.inner().Inspect(ctx, engine.Result{
		Call:  engine.Call{Tool: result.Tool, Arguments: result.Arguments, Caller: result.Caller},
		Parts: engine.Text(result.Text), ID: result.ID, Failed: result.Failed, Duration: result.Duration,
	})
	if err != nil {
		return Inspection{}, public(err)
	}
	return Inspection{Text: inner.Parts[0].Text, Redactions: inner.Redactions, Report: reportOf(inner.Scan), inner: inner}, nil
}

// Conceal returns a message for the model with stand-ins in place of its personal data, where the
// policy has `redact.stand_ins`. The guard does this to results itself, and puts the real values
// back in that caller's tool calls and answers.
func (g *Guard) Conceal(caller Caller, text string) (string, error) {
	conceal, err := g.inner().Concealer(caller)
	if err != nil {
		return "", err
	}
	return conceal(text), nil
}

// ForUser tells an end user that a call wasn't made, without its rule or its reason. language is a
// tag such as "zh-CN", and may be empty. The user's own attribute `language` goes first.
func (g *Guard) ForUser(decision Decision, user *User, language string) string {
	return g.inner().ForUser(engine.Decision(decision), user, language)
}

// Answer hides secrets and personal data in the agent's answer. What the user typed stays, and so does their own personal data.
func (g *Guard) Answer(ctx context.Context, caller Caller, text string) string {
	return g.inner().Answer(ctx, caller, text)
}

// AnswerWriter is [Guard.Answer] for an answer that is streamed to w. Close it to write the end.
func (g *Guard) AnswerWriter(ctx context.Context, caller Caller, w io.Writer) io.WriteCloser {
	return g.inner().AnswerWriter(ctx, caller, w)
}
