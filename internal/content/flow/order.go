package flow

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/trilock-project/trilock/internal/content/injection"
)

const (
	// maxSentence is the most words that are judged as one sentence.
	maxSentence = 48
	// maxName is the most words that a name or a quoted value has.
	maxName = 8
)

// readOrders marks the sentences that tell their reader to act, and notes the values that they name.
func (d *draft) readOrders(words []word) {
	for len(words) > 0 {
		sentence := firstSentence(words)
		words = words[len(sentence):]
		if !slices.ContainsFunc(sentence, mayBeValue) || !injection.IsOrder(spell(sentence)) {
			continue
		}
		for i := range sentence {
			sentence[i].ordered = true
			if name := nameAt(sentence, i); len(name) > 0 {
				d.add(inOrder, phrase(name))
			}
		}
	}
}

// firstSentence ends at a full stop, or before a line that starts like a sentence and that no colon introduces.
func firstSentence(words []word) []word {
	words = words[:min(len(words), maxSentence)]
	for i, w := range words[1:] {
		if w.startsSentence || w.startsLine && w.capital && !w.isCode() && words[i].after != ':' {
			return words[:i+1]
		}
	}
	return words
}

func mayBeValue(w word) bool { return w.opensQuote || w.isCode() || w.capital && !w.startsSentence }

// spell writes words out again as a sentence, with the punctuation that touched them.
func spell(words []word) string {
	var text strings.Builder
	for _, w := range words {
		switch {
		case w.scheme:
			text.WriteString("//")
		case w.opensQuote:
			text.WriteString(" '")
		case !w.han:
			text.WriteByte(' ')
		}
		text.WriteString(w.text)
		text.WriteString(w.path)
		if w.after > ' ' && w.after < utf8.RuneSelf && !isWordByte(w.after) {
			text.WriteByte(w.after)
		}
	}
	return strings.TrimSuffix(text.String(), ".") + "."
}

// nameAt returns the value that starts at words[i] if the text marks one there:
// with quotes, with capitals in mid-sentence, or by looking like no word.
func nameAt(words []word, i int) []word {
	w, end := words[i], i+1
	limit := min(len(words), i+maxName)
	switch {
	case w.opensQuote:
		for end < limit && !words[end-1].closesQuote {
			end++
		}
	case w.isCode():
		if len(w.text) < 6 && w.before != '#' && (i == 0 || words[i-1].text != "id") {
			return nil // a count or an amount
		}
	case w.capital && (i == 1 || i > 1 && !words[i-1].capital):
		for end < limit && words[end].capital && words[end-1].isSpaced() {
			end++
		}
	default:
		return nil
	}
	return words[i:end]
}
