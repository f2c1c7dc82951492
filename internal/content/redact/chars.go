package redact

import (
	"slices"
	"strings"
)

// A charset is a set of bytes.
type charset uint16

const (
	lower charset = 1 << iota
	upper
	digit
	underscore
	hyphen
	dot
	plus
	percent
	slash
	equals
	blank
	high // part of a character outside ASCII
	other

	letter    = lower | upper
	alnum     = letter | digit
	base64URL = alnum | underscore | hyphen
	base64Std = alnum | plus | slash | equals
	capitals  = upper | digit
	dotted    = base64URL | dot
	padded    = base64URL | base64Std
	wordByte  = base64URL | dot | plus | percent
)

var charsets = func() (table [256]charset) {
	for c := range 0x80 {
		table[c], table[0x80+c] = other, high
	}
	for c := range byte(26) {
		table['a'+c], table['A'+c], table['0'+c%10] = lower, upper, digit
	}
	table['_'], table['-'], table['.'], table['+'], table['%'] = underscore, hyphen, dot, plus, percent
	table['/'], table['='], table[' '], table['\t'] = slash, equals, blank, blank
	return table
}()

func is(c byte, set charset) bool { return charsets[c]&set != 0 }

func only(text string, set charset) bool { return leading(text, set) == text }

// leading returns the start of text that consists of set.
func leading(text string, set charset) string {
	end := 0
	for end < len(text) && is(text[end], set) {
		end++
	}
	return text[:end]
}

// trimEnd drops the end of text that consists of set.
func trimEnd(text string, set charset) string {
	for text != "" && is(text[len(text)-1], set) {
		text = text[:len(text)-1]
	}
	return text
}

// setsOf returns the sets that text has bytes of.
func setsOf(text string) (sets charset) {
	for i := range len(text) {
		sets |= charsets[text[i]]
	}
	return sets
}

func isVisible(c byte) bool { return ' ' < c && c <= '~' }

func hasSuffixFold(text, suffix string) bool {
	return len(text) >= len(suffix) && strings.EqualFold(text[len(text)-len(suffix):], suffix)
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func hasAnySuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

// lastPart splits a name such as dbPassword or DB_PASSWORD before its last word, which it gives in lower case.
func lastPart(name string) (rest, part string) {
	end := len(name)
	for end > 0 && !is(name[end-1], letter) {
		end--
	}
	start := len(trimEnd(name[:end], lower))
	if start == end {
		start = len(trimEnd(name[:end], upper))
	} else if start > 0 && is(name[start-1], upper) {
		start--
	}
	return name[:start], strings.ToLower(name[start:end])
}

// looksRandom tells generated text from words: it changes often between digits, capitals and small letters.
func looksRandom(text string) bool {
	changes, count := 0, 0
	for i := 1; i < len(text); i++ {
		before, now := charsets[text[i-1]]&alnum, charsets[text[i]]&alnum
		if before == 0 || now == 0 {
			continue
		}
		count++
		switch {
		case before == now, before == upper && now == lower:
		case before == digit || now == digit:
			changes += 3
		case i+2 < len(text) && is(text[i+1], lower) && is(text[i+2], lower): // as in camelCase
		default:
			changes += 3
		}
	}
	return changes >= 6 && changes*4 >= count
}

// followers lists, for each letter, those that commonly follow it in the words of programs and their comments.
var followers = [26]string{
	"bcdfgiklmnprstuvy", "aeilorsu", "acefghiklmorstuy", "abcdefilnorsu", "abcdefgilmnopqrstvwxy",
	"aefilorstuy", "aceghinorsu", "aeiortu", "abcdefglmnoprstvxz", "w",
	"egis", "adeilostuvy", "abdeimopsu", "acdefgiklmnopstuvy", "abcdfgiklmnoprstuvw",
	"aehikloprstuw", "u", "abcdefgiklmnoprstuvwy", "acefhiklmnoprstuwy", "acdefhilmoprstuwy",
	"abcdefgilmnprst", "aeio", "adehinorst", "ceipt", "mnps",
	"ei",
}

// isGibberish tells random letters from words, by rare pairs of letters and stray capitals.
// It is keener than looksRandom, for values that a label has announced.
func isGibberish(text string) bool {
	odd := 0
	for i := 1; i < len(text); i++ {
		a, b := text[i-1], text[i]
		switch {
		case !is(a, letter) || !is(b, letter):
		case is(a, lower) && is(b, upper):
			if i+2 >= len(text) || !is(text[i+1], lower) || !is(text[i+2], lower) {
				odd++
			}
		case strings.IndexByte(followers[(a|' ')-'a'], b|' ') < 0:
			odd++
		}
	}
	if setsOf(text[min(1, len(text)):])&letter == letter {
		return odd >= 2 && odd*7 >= len(text)
	}
	return odd >= 4 && odd*3 >= len(text)
}

// isFiller reports whether text is mostly a stand-in such as xxxxxxxx or ********.
func isFiller(text string) bool {
	filler := 0
	for _, c := range "xX*." {
		if strings.Contains(text, strings.Repeat(string(c), 3)) {
			filler += strings.Count(text, string(c))
		}
	}
	return filler*2 >= len(text)
}
