package engine

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// A masker redacts the texts about one call.
type masker struct {
	redactor *redact.Redactor
	classes  redact.Class
	// arguments are the call's, redacted.
	arguments string
	// known replaces what was found in them: in an operation, $PASSWORD has lost the name that gave it away.
	known *strings.Replacer
	// digests stand for the personal data that was found in them.
	digests []audit.Digest
}

// A value shorter than this would turn up inside ordinary words.
const minKnown = 6

func (p *pendingCall) masker(classes redact.Class) masker {
	redactor := p.active.Redactor()
	for _, m := range p.maskers {
		if m.classes == classes && m.redactor == redactor {
			return m
		}
	}
	m := newMasker(redactor, classes, p.call.Arguments)
	if p.judgement.Verdict == Ask { // only such a call is likely to come this way again
		p.maskers = append(p.maskers, m)
	}
	return m
}

func newMasker(redactor *redact.Redactor, classes redact.Class, arguments []byte) masker {
	m := masker{redactor: redactor, classes: classes, arguments: `"(over the size limit)"`}
	if len(arguments) > analyze.MaxSize {
		return m
	}
	text := string(withoutNeedlessEscapes(arguments))
	findings := redactor.Find(text, classes)
	m.arguments, _ = redact.Replace(text, findings)
	var pairs []string
	for _, finding := range findings {
		if value := text[finding.Start:finding.End]; len(value) >= minKnown {
			pairs = append(pairs, value, "[REDACTED:"+finding.Kind+"]")
		}
	}
	if len(findings) > 0 {
		m.digests = personalDigests(redactor, classes, text)
	}
	if pairs != nil {
		m.known = strings.NewReplacer(pairs...)
	}
	return m
}

// withoutNeedlessEscapes keeps a secret, or a Chinese word for one, from passing unread.
func withoutNeedlessEscapes(raw []byte) []byte {
	if !slices.Contains(raw, '\\') {
		return raw
	}
	plain := jsontext.Value(slices.Clone(raw))
	if plain.Format(jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(false)) != nil {
		return raw
	}
	return plain
}

func (m masker) hide(text string) string {
	if text, _ = m.redactor.Text(text, m.classes); m.known != nil {
		return m.known.Replace(text)
	}
	return text
}

func (m masker) hideOperations(ops []Operation) []Operation {
	hidden := slices.Clone(ops)
	for i := range hidden {
		hidden[i].Target = m.hide(hidden[i].Target)
	}
	return hidden
}
