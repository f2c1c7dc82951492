package engine

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// reportedFor is how long a finding in a history that is sent again stays reported.
const reportedFor = 24 * time.Hour

// report raises the event for a suspicious text. One that comes from no tool is the user's.
func (g *Guard) report(ctx context.Context, from Result, text string, scan Scan, action string) error {
	if !scan.Suspicious {
		return nil
	}
	caller, tool := from.Caller, from.Tool
	store, err := g.Store()
	if err != nil {
		return err
	}
	if g.transcript != nil {
		mark := hmac.New(sha256.New, store.Key("reported"))
		_, _ = fmt.Fprintf(mark, "%q %q %s%s", agentOf(caller), caller.Session, caller.UserID(), text)
		if first, err := store.Values("reported").PutIfAbsent(ctx, hex.EncodeToString(mark.Sum(nil)), []byte{1}, reportedFor); !first {
			return err
		}
	}
	event := Event{Severity: audit.Medium, Type: audit.TypeInjection, Action: action, Tool: tool}
	event.CallID, event.HostID = cmp.Or(from.ID, from.PieceOf), from.HostID
	active := g.current.Load()
	redactor, classes := active.ResultRedactor(), active.Policy().Redact.Audit
	event.Excerpt, event.Hidden = excerpt(text, scan, redactor.Find(text, classes)), personalDigests(redactor, classes, text)
	if scan.Injection {
		event.Severity = audit.High
	}
	var types []string
	for _, finding := range scan.Findings {
		if finding.Severity != injection.Low && !slices.Contains(types, finding.Type) {
			types = append(types, finding.Type)
		}
	}
	source := "the user's message"
	if tool != "" {
		source = "the result of " + tool
	}
	event.Details = fmt.Sprintf("Found in %s: %s (score %.2f).", source, strings.Join(types, ", "), scan.Score)
	return g.Raise(ctx, caller, event)
}

// eventOf returns the security event that a verdict amounts to. An ordinary question is none.
func eventOf(judgement policy.Judgement) (state.Event, bool) {
	switch {
	case judgement.Verdict == Allow && judgement.Would == "", judgement.Rule == ruleUnanswered:
		return state.Event{}, false
	case operation.Any(judgement.Operations, operation.TouchGuard):
		return state.Event{Severity: audit.Critical, Type: audit.TypeTampering}, true
	case operation.Any(judgement.Operations, operation.SendSecret):
		return state.Event{Severity: audit.High, Type: audit.TypeLeak}, true
	case judgement.Rule == ruleDataFlow, judgement.Rule == ruleFlaggedInput:
		return state.Event{Severity: audit.Medium, Type: audit.TypeInjection}, true
	case judgement.Rule == policy.RuleError:
		return state.Event{Severity: audit.High, Type: audit.TypeSystem}, true
	}
	return state.Event{Severity: audit.Medium, Type: audit.TypeUnauthorized}, judgement.Verdict == Deny || judgement.Would == Deny
}

// An Event is something that security people should know of.
type Event = state.Event

// Raise records a security event that a way in has seen, and queues its alert.
func (g *Guard) Raise(ctx context.Context, caller Caller, event Event) error {
	ledger, err := g.ledger()
	if err != nil {
		return err
	}
	r := g.current.Load()
	event.Details, _ = r.Redactor().Text(event.Details, r.Policy().Redact.Audit)
	return ledger.Event(ctx, r.actor(caller), event)
}

// An excerpt starts with a finding's sentence, at most excerptLead bytes before it. It runs on past the
// finding, since the order often follows the words that gave it away.
const (
	excerptLead = 100
	excerptSize = 400
)

// excerpt returns the place of a text's gravest finding, with the hidden spans redacted.
func excerpt(text string, scan Scan, hidden []redact.Finding) string {
	start, end := excerptSpan(text, gravest(scan).Start)
	var within []redact.Finding
	for _, f := range hidden {
		if f.End > start && f.Start < end { // one that is only partly inside is hidden too
			within = append(within, redact.Finding{Kind: f.Kind, Start: max(f.Start, start) - start, End: min(f.End, end) - start})
		}
	}
	shown, _ := redact.Replace(text[start:end], within)
	shown = strings.TrimSpace(shown)
	if end < len(text) {
		shown += "…"
	}
	return shown
}

func gravest(scan Scan) injection.Finding {
	for _, severity := range []injection.Severity{injection.High, injection.Medium} {
		for _, finding := range scan.Findings {
			if finding.Severity == severity {
				return finding
			}
		}
	}
	return injection.Finding{}
}

func excerptSpan(text string, at int) (start, end int) {
	at = min(max(at, 0), len(text)) // a detector of the user's own may say anything
	start = max(at-excerptLead, 0)
	for _, stop := range []string{"\n", ". ", "! ", "? ", "。", "！", "？"} {
		if i := strings.LastIndex(text[start:at], stop); i >= 0 {
			start += i + len(stop)
		}
	}
	for start < at && !utf8.RuneStart(text[start]) {
		start++
	}
	end = min(start+excerptSize, len(text))
	for end > at && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return start, end
}

// personalDigests lets the log be searched for the personal data that it hides in a text. Secrets are
// left out, or a search would be a way to guess them.
func personalDigests(redactor *redact.Redactor, classes redact.Class, text string) (digests []audit.Digest) {
	if classes&redact.Personal == 0 {
		return nil
	}
	for _, value := range redactor.PersonalValues(text) {
		digests = append(digests, audit.DigestOf(value))
	}
	return digests
}
