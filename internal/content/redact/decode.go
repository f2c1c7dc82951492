package redact

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A view is text as the rules read it: JSON's escapes are decoded, however deeply they are nested,
// and full-width digits and signs and the bars of drawn tables are their ASCII twins.
type view struct {
	text    string
	changes []change // in order; they map offsets back to the original
}

// A change is one character of a view that the original spells otherwise.
type change struct {
	end, originalEnd int
	depth            uint8 // how many JSON strings lie around it; 0 if it wasn't escaped
	wide             bool
}

// decode returns the view of text, without a copy if they are the same.
// Unless text is final, the view ends before a character that may be incomplete.
func decode(text string, final bool) view {
	starts := [...]string{`\`, "\u00a0", "\u3000", "\xe2", "\xef"} // of all that may change
	var (
		next    [len(starts)]int // just past the next place of each
		out     strings.Builder
		changes []change
	)
	if !final {
		text = withoutPartialRune(text)
	}
	copied := 0
	for at := 0; at < len(text); {
		first := len(text)
		for i := range &next {
			if next[i] <= at {
				next[i] = 1 + indexFrom(text, at, starts[i])
			}
			first = min(first, next[i]-1)
		}
		at = first
		r, size, depth, complete := decodeCharacter(text[at:])
		if !complete && !final {
			text = text[:at]
			break
		}
		if twin := asciiTwin(r); twin != r || depth > 0 {
			if changes == nil {
				out.Grow(len(text))
				changes = make([]change, 0, strings.Count(text, `\`)+strings.Count(text, "\xef"))
			}
			out.WriteString(text[copied:at])
			out.WriteRune(twin)
			copied = at + size
			changes = append(changes, change{out.Len(), copied, uint8(depth), twin != r})
		}
		at += size
	}
	if changes == nil {
		return view{text: text}
	}
	out.WriteString(text[copied:])
	return view{out.String(), changes}
}

func withoutPartialRune(text string) string {
	for at := max(0, len(text)-2); at < len(text); at++ {
		if !utf8.FullRuneInString(text[at:]) {
			return text[:at]
		}
	}
	return text
}

func indexFrom(text string, at int, part string) int {
	if next := strings.Index(text[at:], part); next >= 0 {
		return at + next
	}
	return len(text)
}

// decodeCharacter reads the first character of text. It isn't complete if more text could make it another.
func decodeCharacter(text string) (r rune, size, depth int, complete bool) {
	const longest = 1 << maxDepth
	slashes := 0
	for limit := min(longest, len(text)); slashes < limit && text[slashes] == '\\'; {
		slashes++
	}
	if slashes == 0 {
		r, size = utf8.DecodeRuneInString(text)
		return r, size, 0, true
	}
	rest, depth := text[slashes:], 1+bits.TrailingZeros(uint(slashes))
	if slashes == longest || rest == "" {
		return '\\', slashes, depth, slashes == longest
	}
	switch letter := strings.IndexByte("nrtbf/'", rest[0]); {
	case letter >= 0:
		return rune("\n\r\t\b\f/'"[letter]), slashes + 1, depth, true
	case rest[0] == '"':
		level := quoteLevel(uint(slashes))
		if own := 1<<level - 1; own < slashes {
			return '\\', slashes - own, depth, true
		}
		return '"', slashes + 1, level, true
	case rest[0] == 'u' && len(rest) > 4:
		if code, err := strconv.ParseUint(rest[1:5], 16, 16); err == nil {
			return rune(code), slashes + 5, maxDepth, true
		}
	}
	return '\\', slashes, depth, rest[0] != 'u' || len(rest) > 4
}

func asciiTwin(r rune) rune {
	switch {
	case '０' <= r && r <= '：', r == '＝', r == '＋', r == '－', r == '（', r == '）', r == '＠':
		return r - '０' + '0'
	case r == '\u00a0', r == '\u3000':
		return ' '
	case '\u2010' <= r && r <= '\u2013': // the hyphens and short dashes of typeset text
		return '-'
	case r == '│', r == '┃', r == '║', r == '┆', r == '｜':
		return '|'
	}
	return r
}

// lastChange returns the last change that ends at or before end, or the zero change.
func (v *view) lastChange(end int) change {
	after, _ := slices.BinarySearchFunc(v.changes, end+1, func(c change, end int) int { return c.end - end })
	if after == 0 {
		return change{}
	}
	return v.changes[after-1]
}

// original returns the offset in the original text of the character that starts at at.
func (v *view) original(at int) int {
	c := v.lastChange(at)
	return c.originalEnd + at - c.end
}

// spelling says how the original spells the ASCII character at at. It is zero for a plain one.
func (v *view) spelling(at int) change {
	if c := v.lastChange(at + 1); c.end == at+1 {
		return c
	}
	return change{}
}

func (v *view) depth(at int) int { return int(v.spelling(at).depth) }
