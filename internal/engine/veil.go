package engine

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/content/redact"
)

// A veil redacts the texts about one call.
type veil struct {
	redactor *redact.Redactor
	classes  redact.Class
	// arguments are the call's, redacted.
	arguments string
	// known replaces what was found in them: in an operation, $PASSWORD has lost the name that gave it away.
	known *strings.Replacer
}

// A value shorter than this would turn up inside ordinary words.
const minKnown = 6

func (p *passage) veil(classes redact.Class) veil {
	redactor := p.activePolicy.Redactor()
	for _, v := range p.veils {
		if v.classes == classes && v.redactor == redactor {
			return v
		}
	}
	v := newVeil(redactor, classes, p.call.Arguments)
	if p.judgement.Verdict == Ask { // only such a call is likely to come this way again
		p.veils = append(p.veils, v)
	}
	return v
}

func newVeil(redactor *redact.Redactor, classes redact.Class, arguments []byte) veil {
	v := veil{redactor: redactor, classes: classes, arguments: `"(over the size limit)"`}
	if len(arguments) > analyze.MaxSize {
		return v
	}
	text := string(withoutNeedlessEscapes(arguments))
	findings := redactor.Find(text, classes)
	v.arguments, _ = redact.Replace(text, findings)
	var pairs []string
	for _, finding := range findings {
		if value := text[finding.Start:finding.End]; len(value) >= minKnown {
			pairs = append(pairs, value, "[REDACTED:"+finding.Kind+"]")
		}
	}
	if pairs != nil {
		v.known = strings.NewReplacer(pairs...)
	}
	return v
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

func (v veil) hide(text string) string {
	if text, _ = v.redactor.Text(text, v.classes); v.known != nil {
		return v.known.Replace(text)
	}
	return text
}

func (v veil) hideOperations(ops []Operation) []Operation {
	hidden := slices.Clone(ops)
	for i := range hidden {
		hidden[i].Target = v.hide(hidden[i].Target)
	}
	return hidden
}
