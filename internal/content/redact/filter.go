package redact

import (
	"math/bits"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// A filter finds the places at which a rule may start, with a few instructions for each byte (the shift-and method).
// Each bit stands for one position in a sequence of byte classes, and all sequences are followed at once.
type filter struct {
	classes     [256]uint64 // the positions at which each byte may stand
	first, last uint64      // the positions at which sequences start and end
	labels      uint64      // the part of last that ends a label or keyword
}

var theFilter = sync.OnceValue(func() *filter {
	f := new(filter)
	// Each label and keyword ends in one of these. A group shares one sequence, to save bits.
	for _, group := range [...]string{
		"word sswd rase code", "pass auth onic salt", "cret tial ials oken", "onid ssid arer okie alue",
		"echo plus ogin ring data", "key pwd pat sig com", "pw sk by cn", "zation nature ection",
	} {
		f.add(append(positionsOf(strings.Fields(group+" "+strings.ToUpper(group))), bytesOf(^lower))...)
	}
	f.add("dpqioOD", `"'`) // a JSON Web Key's "d", and o'neil
	f.labels = f.last
	f.add(bytesOf(digit|percent|hyphen) + "@:")
	f.add(positionsOf(strings.Split(chineseInitials, ""))...)
	f.add(slices.Repeat([]string{bytesOf(wordByte)}, minToken)...)
	return f
})

func (f *filter) add(sequence ...string) {
	bit := uint64(1) << bits.Len64(f.last)
	f.first |= bit
	for i, class := range sequence {
		for _, c := range []byte(class) {
			f.classes[c] |= bit << i
		}
	}
	f.last |= bit << (len(sequence) - 1)
}

// positionsOf returns the bytes that words of one length have at each position.
func positionsOf(words []string) []string {
	classes := make([]string, len(words[0]))
	for _, word := range words {
		for i := range classes {
			classes[i] += word[i : i+1]
		}
	}
	return classes
}

func bytesOf(set charset) string {
	var class []byte
	for c, sets := range charsets {
		if sets&set != 0 {
			class = append(class, byte(c))
		}
	}
	return string(class)
}

// follow returns the first byte of text that completes one of the wanted sequences, or else -1 and how far they got.
func (f *filter) follow(text string, wanted uint64) (at int, reached uint64) {
	first := f.first
	for at := range len(text) {
		reached = (reached<<1 | first) & f.classes[text[at]]
		if reached&wanted != 0 {
			return at, reached
		}
	}
	return -1, reached
}

// next returns the start of the first word or character from start on that a rule may want, or of the last one.
func (f *filter) next(text string, start int) int {
	text = text[start:]
	at, _ := f.follow(text, f.last)
	if at < 0 {
		at = len(text) - 1
	}
	for limit := max(0, at-2); at > limit && !utf8.RuneStart(text[at]); {
		at--
	}
	at = len(trimEnd(text[:at], wordByte))
	if at > 0 && (text[at-1] == '(' || text[at-1] == '[') {
		at--
	}
	return start + at
}

// mayBeLabel lets every label and keyword through, and few other words.
func (f *filter) mayBeLabel(word string, after byte) bool {
	at, reached := f.follow(word, f.labels)
	return at >= 0 || reached<<1&f.classes[after]&f.labels != 0
}
