// Package wordlist looks a word up in a list that is written as one string, with spaces, tabs or line breaks
// between its words. Such a list is a constant, so it costs a process nothing at its start.
package wordlist

import (
	"strings"
	"sync"
)

// Has reports whether word is one of the words of list. Letter case matters.
func Has(list, word string) bool {
	for start := 0; word != ""; start++ {
		next := strings.Index(list[start:], word)
		if next < 0 {
			break
		}
		start += next
		end := start + len(word)
		if (start == 0 || isSpace(list[start-1])) && (end == len(list) || isSpace(list[end])) {
			return !strings.ContainsAny(word, " \t\n")
		}
	}
	return false
}

// Set returns [Has] for a list of hundreds of words that is asked often. It builds a map at its first use.
func Set(list string) func(word string) bool {
	members := sync.OnceValue(func() map[string]bool {
		members := map[string]bool{}
		for word := range strings.FieldsSeq(list) {
			members[word] = true
		}
		return members
	})
	return func(word string) bool { return members()[word] }
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }

// HasPrefixOf reports whether text starts with one of the list's words.
func HasPrefixOf(list, text string) bool {
	for word := range strings.FieldsSeq(list) {
		if strings.HasPrefix(text, word) {
			return true
		}
	}
	return false
}
