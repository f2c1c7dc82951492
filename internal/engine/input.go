package engine

import (
	"context"
	"strings"

	"github.com/trilock-project/trilock/internal/content/flow"
	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// A Scan is what the injection detector found in a text.
type Scan = injection.Report

// A Detector looks for prompt injections. On its error, the text reaches no model.
type Detector func(ctx context.Context, text string, from injection.Channel) (Scan, error)

// Scan gives a text to the guard's detector and the policy's classifier, and remembers nothing.
func (g *Guard) Scan(ctx context.Context, text string, from injection.Channel) (Scan, error) {
	return g.scan(ctx, g.refreshed(ctx), text, from)
}

func (g *Guard) scan(ctx context.Context, active *activePolicy, text string, from injection.Channel) (Scan, error) {
	scan, err := g.detect(ctx, text, from)
	if err != nil {
		return scan, err
	}
	return g.withClassifier(ctx, active, text, from, scan), nil
}

func (g *Guard) detect(ctx context.Context, text string, from injection.Channel) (Scan, error) {
	if g.options.Detector != nil {
		return g.options.Detector(ctx, text, from)
	}
	return injection.Scan(text, from), nil
}

// UserInput takes in a message that the user typed. After a flagged one, calls with side effects
// ask until the next clean one; where the policy refuses flagged input, the error is a [*Refusal].
func (g *Guard) UserInput(ctx context.Context, caller Caller, text string) (scan Scan, err error) {
	defer failOnPanic(&err)
	active := g.refreshed(ctx)
	g.endTurn(ctx, active, caller)
	refuses := active.Policy().RefusesFlaggedInput()
	scan, err = once(g, active, caller, []string{"user", text}, func(g *Guard) (Scan, int, error) {
		scan, err := g.takeMessage(ctx, active, caller, text, refuses)
		return scan, findingSize * len(scan.Findings), err
	})
	if err != nil || !scan.Injection || !refuses {
		return scan, err
	}
	return scan, &Refusal{Decision{
		Verdict: Deny, Rule: ruleFlaggedInput, Reason: "The message looks like a prompt injection.",
		Fix: policy.SetKey("ask", "injection", "flagged_input").YAML(),
	}}
}

func (g *Guard) takeMessage(ctx context.Context, active *activePolicy, caller Caller, text string, refuses bool) (Scan, error) {
	scan, err := g.scan(ctx, active, text, injection.User)
	if err != nil {
		return scan, err
	}
	words, found, action := text, scan, audit.ActionWarn
	if scan.Injection && refuses { // a refused message vouches for nothing
		words, found, action = "", Scan{Injection: true}, audit.ActionDeny
	} else if active.Policy().Injection.FlaggedInput == Allow {
		found = g.flagOnlyAttachment(ctx, active, text, scan)
	}
	err = g.note(ctx, caller, fromUser, func(key []byte) flow.Note { return flow.FromUser(key, words, found) })
	if err != nil {
		return scan, err
	}
	return scan, g.report(ctx, Result{Call: Call{Caller: caller}}, text, scan, action)
}

// SystemPrompt takes in the developer's instructions. Their personal data, such as a support address, may stand in answers.
func (g *Guard) SystemPrompt(ctx context.Context, caller Caller, text string) error {
	active := g.refreshed(ctx)
	_, err := once(g, active, caller, []string{"system", text}, func(g *Guard) (any, int, error) {
		return nil, 0, g.noteAnswerable(ctx, caller, active.Redactor().PersonalValues(text))
	})
	return err
}

// flagOnlyAttachment narrows what is flagged in a message to the tagged block that an editor has put before it,
// if the rest is clean by itself. What the person typed then still counts as theirs.
func (g *Guard) flagOnlyAttachment(ctx context.Context, active *activePolicy, text string, scan Scan) Scan {
	end := attachmentEnd(text)
	if !scan.Injection || end == 0 {
		return scan
	}
	if typed, err := g.scan(ctx, active, text[end:], injection.User); err != nil || typed.Injection {
		return scan
	}
	scan.Findings = []injection.Finding{{Type: injection.SuspectInstruction, Severity: injection.High, End: end}}
	return scan
}

// attachmentEnd returns where the element with which text starts is last closed, or 0.
func attachmentEnd(text string) int {
	tag, isTagged := strings.CutPrefix(strings.TrimSpace(text), "<")
	if length := strings.IndexAny(tag, " >"); isTagged && length > 0 {
		closing := "</" + tag[:length] + ">"
		if at := strings.LastIndex(text, closing); at >= 0 {
			return at + len(closing)
		}
	}
	return 0
}
