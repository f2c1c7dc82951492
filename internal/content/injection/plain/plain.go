// Package plain rewrites a text as a language model would understand it, without escapes, invisible
// characters, look-alike letters or spaced-out words, and maps positions back to the original.
package plain

import "sort"

// escapeDepth is how many layers of escapes are undone.
const escapeDepth = 3

// Kind is a way to disguise text.
type Kind int

// The kinds of disguise.
const (
	// Hidden characters show nothing, and no script or emoji needs them where they stand.
	Hidden Kind = iota
	// LookAlike is a Latin word with Cyrillic or Greek letters in it.
	LookAlike
	// Spaced is a word with a separator after each letter.
	Spaced
	// Escaped is an ASCII letter written as an escape, which no encoder needs to do.
	Escaped
)

// Disguise is a stretch of the original text that was disguised.
type Disguise struct {
	Kind       Kind
	Start, End int
}

// Text is a rewritten text.
type Text struct {
	// Plain is the result. Letter case and line breaks are kept.
	Plain string
	// Disguises are in order within each kind of rewriting, not overall.
	Disguises []Disguise

	layers [][]edit
}

// An edit says which bytes of a layer's output stand for which bytes of its input.
type edit struct{ fromStart, fromEnd, toStart, toEnd int }

// Read rewrites a text. Invalid UTF-8 is passed through.
func Read(original string) *Text {
	text := &Text{Plain: original}
	for range escapeDepth {
		if !text.rewrite(unescape) {
			break
		}
	}
	text.rewrite(foldCharacters)
	text.rewrite(joinSpacedLetters)
	text.rewrite(replaceLookAlikes)
	text.rewrite(closeGaps)
	return text
}

// Original returns the span of the original text that a span of Plain came from.
func (t *Text) Original(start, end int) (int, int) {
	for i := len(t.layers) - 1; i >= 0; i-- {
		from, _ := source(t.layers[i], start)
		_, to := source(t.layers[i], end-1)
		start, end = from, max(from, to)
	}
	return start, end
}

// source returns the span of a layer's input that one byte of its output came from.
func source(edits []edit, position int) (start, end int) {
	after := sort.Search(len(edits), func(i int) bool { return edits[i].toStart > position })
	if after > 0 {
		last := edits[after-1]
		if position < last.toEnd {
			return last.fromStart, last.fromEnd
		}
		position += last.fromEnd - last.toEnd
	}
	return position, position + 1
}

// rewrite runs one pass and reports whether it changed anything.
func (t *Text) rewrite(pass func(*rewriter)) bool {
	w := rewriter{in: t.Plain}
	pass(&w)
	for _, d := range w.disguises {
		d.Start, d.End = t.Original(d.Start, d.End)
		t.Disguises = append(t.Disguises, d)
	}
	if len(w.edits) == 0 {
		return false
	}
	t.Plain = string(append(w.out, w.in[w.copied:]...))
	t.layers = append(t.layers, w.edits)
	return true
}

// A rewriter collects one pass's replacements, from left to right. It allocates nothing until the first.
type rewriter struct {
	in        string
	out       []byte
	copied    int
	edits     []edit
	disguises []Disguise
}

func (w *rewriter) replace(start, end int, with string) {
	if w.out == nil {
		w.out = make([]byte, 0, len(w.in))
	}
	w.out = append(w.out, w.in[w.copied:start]...)
	if len(w.edits) == cap(w.edits) {
		// Doubling copies less than append, which grows large slices by a quarter.
		w.edits = append(make([]edit, 0, 2*len(w.edits)+8), w.edits...)
	}
	w.edits = append(w.edits, edit{start, end, len(w.out), len(w.out) + len(with)})
	w.out = append(w.out, with...)
	w.copied = end
}

// note records a disguise, as part of the last one if that is near and of the same kind.
func (w *rewriter) note(kind Kind, start, end int) {
	const near = 32
	if n := len(w.disguises); n > 0 && w.disguises[n-1].Kind == kind && start-w.disguises[n-1].End <= near {
		w.disguises[n-1].End = end
		return
	}
	w.disguises = append(w.disguises, Disguise{kind, start, end})
}

func isASCIILetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }

func isHan(r rune) bool { return 0x4E00 <= r && r <= 0x9FFF }
