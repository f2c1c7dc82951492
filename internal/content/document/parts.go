package document

import (
	"encoding/base64"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/trilock-project/trilock/internal/content/redact"
)

// A Form says how a part of a result is read.
type Form int

// The forms.
const (
	// Text is anything that the model reads as it stands.
	Text Form = iota
	// JSON is a value of the tool's own design, where a key may give a secret away.
	JSON
	// Metadata is JSON for the client and not for the model. It is only redacted.
	Metadata
	// Media is Base64. A picture or a sound passes as it is, and anything else is read as the text that it holds.
	Media
)

// A Part is one piece of a tool's result.
type Part struct {
	Form Form
	// Label is the key of a text, where that may tell what it is, as "password" does.
	Label string
	Text  string
}

// Labelled returns the text behind its label.
func (p Part) Labelled() string {
	if p.Label == "" {
		return p.Text
	}
	return p.Label + ": " + p.Text
}

// maxDocuments is how many JSON texts of one result are scanned apart, which keeps their structure for data flow.
const maxDocuments = 4

// A Reading is a result with its sensitive values hidden.
type Reading struct {
	// Parts answer to the result's, one for one.
	Parts []Part
	// Texts are all that a model can read in the parts, each thing once.
	Texts  []string
	Counts redact.Counts
}

// Read redacts each part once. Plain texts are searched together, since a key may be spread over several.
func Read(parts []Part, find func(string) []redact.Finding) Reading {
	r := Reading{Parts: slices.Clone(parts)}
	var prose []*Part
	var documents []string
	for i := range r.Parts {
		part := &r.Parts[i]
		switch {
		case part.Form == Media:
			documents = append(documents, r.redactMedia(part, find))
		case part.Form != Text:
			plain := Plain(part.Text)
			if hidden := r.redactDocument(plain, find); hidden != plain {
				part.Text = hidden
			}
		case part.Label == "" && Starts(part.Text):
			part.Text = r.redactDocument(part.Text, find)
			documents = append(documents, part.Text)
		case part.Text != "":
			prose = append(prose, part)
		}
	}
	rest := r.redactProse(prose, find)
	repeats := Repeats(r.Parts)
	for _, part := range r.Parts {
		if part.Form == JSON && !repeats(part.Text) {
			documents = append(documents, Plain(part.Text))
		}
	}
	for _, text := range documents {
		if text = withoutMedia(text); len(r.Texts) < maxDocuments && text != "" {
			r.Texts = append(r.Texts, text)
		} else if text != "" {
			rest = append(rest, text)
		}
	}
	if len(rest) > 0 {
		r.Texts = append(r.Texts, strings.Join(rest, "\n"))
	}
	return r
}

func (r *Reading) replace(text string, findings []redact.Finding) string {
	text, counts := redact.Replace(text, findings)
	if r.Counts == nil {
		r.Counts = counts
		return text
	}
	for kind, count := range counts {
		r.Counts[kind] += count
	}
	return text
}

// redactDocument leaves the pictures and sound in a document whole.
func (r *Reading) redactDocument(document string, find func(string) []redact.Finding) string {
	findings := find(document)
	if len(findings) == 0 {
		return document
	}
	pictures := slices.Collect(media(document))
	findings = slices.DeleteFunc(findings, func(f redact.Finding) bool {
		after, _ := slices.BinarySearchFunc(pictures, f.Start, func(s String, at int) int { return s.start - at })
		return after > 0 && f.End < pictures[after-1].end
	})
	return r.replace(document, findings)
}

// redactMedia returns the redacted text that a part holds, if it holds any.
func (r *Reading) redactMedia(part *Part, find func(string) []redact.Finding) string {
	decoded, err := base64.StdEncoding.DecodeString(part.Text)
	if err != nil {
		part.Text = r.redactDocument(part.Text, find)
		return part.Text
	}
	if !utf8.Valid(decoded) {
		return ""
	}
	hidden := r.redactDocument(string(decoded), find)
	if hidden != string(decoded) {
		part.Text = base64.StdEncoding.EncodeToString([]byte(hidden))
	}
	return hidden
}

// redactProse returns each part's labelled text, redacted. A value that spans parts leaves a marker in each.
func (r *Reading) redactProse(parts []*Part, find func(string) []redact.Finding) []string {
	lines := make([]string, len(parts))
	for i, part := range parts {
		lines[i] = part.Labelled()
	}
	findings, end := find(strings.Join(lines, "\n")), -1
	for i, part := range parts {
		end += 1 + len(lines[i])
		start := end - len(part.Text)
		var own []redact.Finding
		for ; len(findings) > 0 && findings[0].Start < end; findings = findings[1:] {
			f := findings[0]
			if f.End > start {
				f.Start, f.End = max(f.Start, start)-start, min(f.End, end)-start
				own = append(own, f)
			}
			if findings[0].End > end {
				break
			}
		}
		if own != nil {
			part.Text = r.replace(part.Text, own)
			lines[i] = part.Labelled()
		}
	}
	return lines
}

// withoutMedia blanks pictures and sound, and leaves all else at its offset.
func withoutMedia(document string) string {
	var blanked []byte
	for s := range media(document) {
		if blanked == nil {
			blanked = []byte(document)
		}
		for i := s.start + 1; i < s.end-1; i++ {
			blanked[i] = ' '
		}
	}
	if blanked == nil {
		return document
	}
	return string(blanked)
}

// Repeats returns a test of whether a document says nothing that the plain parts don't, as MCP's structured
// content mostly does. The parts are read once, and only if it is used.
func Repeats(parts []Part) func(document string) bool {
	texts := sync.OnceValue(func() map[string]bool {
		said := map[string]bool{}
		for _, part := range parts {
			said[part.Text] = said[part.Text] || part.Form == Text || part.Form == Media
		}
		return said
	})
	documents := sync.OnceValue(func() (compact []string) {
		for _, part := range parts[:min(len(parts), maxDocuments)] {
			if part.Form == Text && Starts(part.Text) {
				compact = append(compact, Compact(part.Text))
			}
		}
		return compact
	})
	return func(document string) bool {
		return slices.Contains(documents(), Compact(document)) || onlyCopies(document, texts())
	}
}

// onlyCopies reports whether a document holds some of the texts, and beside them only a protocol's words.
func onlyCopies(document string, texts map[string]bool) bool {
	hasCopy := false
	for s := range Strings(document) {
		isShape := IsWord(s.Text) && (s.IsKey || s.Key == "type" || s.Key == "mimeType")
		if !isShape && !texts[s.Text] {
			return false
		}
		hasCopy = hasCopy || !isShape
	}
	return hasCopy
}
