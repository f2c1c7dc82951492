package engine

import (
	"strings"
	"unicode/utf8"

	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/state/audit"
)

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
