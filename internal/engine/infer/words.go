package infer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/trilock-project/trilock/internal/wordlist"
)

// words are the parts of a name or a description, in lower case. A vocabulary is a [wordlist].
type words []string

// split cuts at punctuation and where camelCase starts a word.
func split(text string) (parts words) {
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		start := 0
		for i := 1; i < len(field); i++ {
			if isUpper(field[i]) && (isLower(field[i-1]) || isUpper(field[i-1]) && i+2 < len(field) && isLower(field[i+1])) {
				parts, start = append(parts, strings.ToLower(field[start:i])), i
			}
		}
		parts = append(parts, strings.ToLower(field[start:]))
	}
	return parts
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

// are reports whether the words, joined by underscores, are an entry.
func (w words) are(vocabulary string) bool { return wordlist.Has(vocabulary, strings.Join(w, "_")) }

func (w words) any(vocabulary string) bool {
	return slices.ContainsFunc(w, func(word string) bool { return wordlist.Has(vocabulary, word) })
}

func (w words) endIn(vocabulary string) bool {
	return len(w) > 0 && wordlist.Has(vocabulary, w[len(w)-1])
}
