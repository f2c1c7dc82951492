// Package redact replaces secrets and personal data in text with markers such as [REDACTED:email].
//
// The text is decoded once, into a view without escapes. One pass over that applies the rules for each format,
// and what they find is mapped back. JSON stays valid, also where it is nested in a JSON string,
// and a [Redactor.Writer] gives the same output for any chunking.
package redact

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Class is a set of kinds of sensitive text.
type Class uint8

// The classes. The zero Class hides nothing.
const (
	Secrets Class = 1 << iota
	Personal
	All = Secrets | Personal
)

var classNames = [...]string{0: "none", Secrets: "secrets", Personal: "personal", All: "all"}

func (c Class) String() string { return classNames[c&All] }

// MarshalText gives the name that [Class.UnmarshalText] reads.
func (c Class) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads "secrets", "personal", "all" or "none".
func (c *Class) UnmarshalText(text []byte) error {
	index := slices.Index(classNames[:], strings.ToLower(string(text)))
	if index < 0 {
		return fmt.Errorf("unknown class %q: use secrets, personal, all or none", text)
	}
	*c = Class(index)
	return nil
}

// A Finding is a span of sensitive text, in bytes.
type Finding struct {
	Kind  string `json:"kind"`
	Start int    `json:"start"`
	End   int    `json:"end"`
}

// Counts says how many findings of each kind were hidden. It is nil when there were none.
type Counts map[string]int

// A Redactor finds and hides sensitive text. It is safe for concurrent use, and
// its zero value applies the built-in rules.
type Redactor struct {
	patterns []pattern
	keep     []func(value string) bool
	known    *Known
}

// New returns a Redactor with the built-in rules and the user's own.
func New(config Config) (*Redactor, error) {
	r := &Redactor{}
	for _, p := range config.Patterns {
		compiled, err := p.compile()
		if err != nil {
			return nil, fmt.Errorf("pattern %q: %w", p.Name, err)
		}
		r.patterns = append(r.patterns, compiled)
	}
	for _, exception := range config.Exceptions {
		expression, err := regexp.Compile(exception)
		if err != nil {
			return nil, fmt.Errorf("exception %q: %w", exception, err)
		}
		expression.Longest()
		r.keep = append(r.keep, func(value string) bool { return value == expression.FindString(value) })
	}
	return r, nil
}

// Except returns a Redactor that also leaves the values for which keep is true.
func (r *Redactor) Except(keep func(value string) bool) *Redactor {
	return &Redactor{patterns: r.patterns, keep: append(slices.Clip(r.keep), keep), known: r.known}
}

// Find lists what [Redactor.Text] would hide, in order and without overlaps.
func (r *Redactor) Find(text string, classes Class) []Finding {
	var at progress
	var merged []Finding
	for _, f := range r.find(text, decode(text, true), classes, &at, true) {
		if last := len(merged) - 1; last >= 0 && f.Start < merged[last].End {
			merged[last].End = max(merged[last].End, f.End)
		} else {
			merged = append(merged, f)
		}
	}
	return merged
}

// PersonalValues returns the personal data in text that is no part of a secret.
func (r *Redactor) PersonalValues(text string) (values []string) {
	personal := r.Find(text, Personal)
	if len(personal) == 0 {
		return nil
	}
	secrets := r.Find(text, Secrets)
	for _, f := range personal {
		for len(secrets) > 0 && secrets[0].End <= f.Start {
			secrets = secrets[1:]
		}
		if len(secrets) == 0 || secrets[0].Start >= f.End {
			values = append(values, text[f.Start:f.End])
		}
	}
	return values
}

// Text hides the given classes. Text with nothing to hide is returned without a copy.
func (r *Redactor) Text(text string, classes Class) (string, Counts) {
	return Replace(text, r.Find(text, classes))
}

// Replace hides the findings that [Redactor.Find] returned for text.
func Replace(text string, findings []Finding) (string, Counts) {
	if len(findings) == 0 {
		return text, nil
	}
	var p printer
	out := p.print(make([]byte, 0, len(text)+32), text, findings, len(text))
	return string(out), p.counts
}

// HasMarker reports whether text holds a marker that a Redactor would write.
func HasMarker(text string) bool {
	s := scanner{view: view{text: text}, final: true}
	for at := 0; ; at++ {
		next := strings.Index(text[at:], markerOpen)
		if next < 0 {
			return false
		}
		if at += next; s.marker(at) > at {
			return true
		}
	}
}

// progress holds the offsets before which the built-in rules and the user's have found all there is.
type progress struct {
	rules, known int   // in the view
	patterns     int   // in the original text, which is what users write their patterns for
	table        table // the one that the rules are in
}

// find goes on from at as far as the text allows, or to its end if it is final. Findings may overlap.
func (r *Redactor) find(text string, decoded view, classes Class, at *progress, final bool) []Finding {
	if classes&All == 0 {
		*at = progress{rules: len(decoded.text), known: len(decoded.text), patterns: len(text)}
		return nil
	}
	s := scanner{view: decoded, filter: theFilter(), classes: classes, final: final, table: at.table}
	at.rules = s.scan(at.rules)
	at.table = s.table
	if r.known != nil && classes&Secrets != 0 {
		at.known = s.scanKnown(r.known, at.known)
	} else {
		at.known = len(s.text)
	}
	for i, f := range s.found {
		s.found[i] = Finding{f.Kind, s.original(f.Start), s.original(f.End)}
	}
	s.view, s.starved = view{text: text}, false
	if slices.ContainsFunc(r.patterns, func(p pattern) bool { return p.class&classes != 0 }) {
		at.patterns = s.scanPatterns(r.patterns, at.patterns)
	} else {
		at.patterns = len(text)
	}
	sortFindings(s.found)
	return slices.DeleteFunc(s.found, func(f Finding) bool {
		return slices.ContainsFunc(r.keep, func(keep func(string) bool) bool { return keep(text[f.Start:f.End]) })
	})
}

// vagueness makes the kind that says more name a value that two rules found.
func vagueness(kind string) int { return slices.Index([]string{"secret"}, kind) }

func sortFindings(findings []Finding) {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(a.Start-b.Start, b.End-a.End, vagueness(a.Kind)-vagueness(b.Kind), strings.Compare(a.Kind, b.Kind))
	})
}
