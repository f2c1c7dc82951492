package document

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Edits change places in one JSON text, at the cost of one copy for all. They must not overlap.
type Edits []Edit

// An Edit puts JSON in place of the bytes from Start to End.
type Edit struct {
	Start, End int
	With       string
}

// Replace puts JSON in place of a value.
func (e *Edits) Replace(old gjson.Result, with string) {
	*e = append(*e, Edit{old.Index, old.Index + len(old.Raw), with})
}

// Apply returns the edited text of a value that holds all the places.
func (e Edits) Apply(document gjson.Result) string {
	if len(e) == 0 {
		return document.Raw
	}
	slices.SortFunc(e, func(a, b Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	pieces, done := make([]string, 0, 2*len(e)+1), 0
	for _, change := range e {
		pieces = append(pieces, document.Raw[done:change.Start-document.Index], change.With)
		done = change.End - document.Index
	}
	return strings.Join(append(pieces, document.Raw[done:]), "")
}

// Quote returns text as a JSON string. Invalid UTF-8 is replaced.
func Quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return string(quoted)
}

// Places are the parts of a message, each with the value that it was found in.
type Places struct {
	Parts  []Part
	Values []gjson.Result
}

// Add notes a string as a text or as media, and any other value as JSON.
func (p *Places) Add(form Form, label string, value gjson.Result) {
	part := Part{Form: form, Label: label, Text: value.Raw}
	if form == Text || form == Media {
		part.Text = value.Str
	}
	p.Parts, p.Values = append(p.Parts, part), append(p.Values, value)
}

// Fill returns the message with texts in place of its parts. All else stays byte for byte.
func (p *Places) Fill(message gjson.Result, texts []string) string {
	var edits Edits
	for i, part := range p.Parts {
		switch text := texts[i]; {
		case text == part.Text:
		case part.Form == Text || part.Form == Media || !gjson.Valid(text): // a number alone is hidden as text is
			edits.Replace(p.Values[i], Quote(text))
		default:
			edits.Replace(p.Values[i], text)
		}
	}
	return edits.Apply(message)
}
