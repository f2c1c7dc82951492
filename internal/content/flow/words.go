package flow

import (
	"iter"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A word is a run of letters and digits with the punctuation of an address inside it, or one Chinese character.
type word struct {
	text   string // in lower case
	path   string // what follows a host name in a link, as written
	digits int32
	before byte // the punctuation or space around it, or 0 at an end
	after  byte

	capital, han, ordered      bool
	mixed                      bool // it has punctuation inside
	scheme                     bool // it follows ://
	opensQuote, closesQuote    bool
	startsSentence, startsLine bool
}

func split(text string) []word { return appendWords(nil, text) }

// pieceSize bounds the memory that reading a long text takes.
const pieceSize = 16 << 10

var wordBuffers = sync.Pool{New: func() any { return new([]word) }}

// pieces yields the words of text in overlapping parts, each valid until the next.
func pieces(text string) iter.Seq[[]word] {
	const overlap = 1 << 10
	return func(yield func([]word) bool) {
		buffer := wordBuffers.Get().(*[]word)
		defer wordBuffers.Put(buffer)
		for start := 0; ; {
			end := wordEdge(text, start+pieceSize, 1)
			if *buffer = appendWords((*buffer)[:0], text[start:end]); !yield(*buffer) || end == len(text) {
				return
			}
			start = wordEdge(text, end-overlap, -1)
		}
	}
}

// wordEdge moves from at in steps until it is no longer inside a word.
func wordEdge(text string, at, step int) int {
	at = min(max(at, 0), len(text))
	for moved := 0; at > 0 && at < len(text) && text[at] > ' ' && moved < 200; moved++ {
		at += step
	}
	return at
}

// phrase is the form in which a whole value is remembered.
func phrase(words []word) string {
	if len(words) == 1 {
		return words[0].text
	}
	var b strings.Builder
	for i, w := range words {
		if i > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(w.text)
	}
	return b.String()
}

func appendWords(words []word, text string) []word {
	text = plain(unescape(text))
	lower := sameSizeLower(text)
	sentence, line := true, true
	for at := 0; at < len(text); {
		r, size := rune(text[at]), 1
		if r == ' ' {
			at++
			continue
		} else if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(text[at:])
		}
		if !isWordRune(r) {
			sentence = sentence || r == '。' || (r == '.' || r == '!' || r == '?') && (at+1 == len(text) || text[at+1] <= ' ')
			line = line || r == '\n'
			at += size
			continue
		}
		words = append(words, word{})
		w, end := &words[len(words)-1], at+size
		w.han, w.capital, w.startsSentence, w.startsLine = isUnspaced(r), text[at] != lower[at], sentence, line
		if !w.han {
			end = w.measure(lower, at)
		}
		w.text = lower[at:end]
		if at > 0 {
			w.before = text[at-1]
			w.scheme = w.before == '/' && strings.HasSuffix(text[:at], "://")
		}
		if end < len(text) && (w.mixed || w.scheme) && strings.IndexByte("/:?", text[end]) >= 0 && w.isHostBefore(text[end]) {
			w.path = text[end:linkEnd(text, end)]
			end += len(w.path)
		}
		if end < len(text) {
			w.after = text[end]
		}
		w.opensQuote, w.closesQuote = isQuote(w.before) && (at < 2 || !isWordByte(text[at-2])), isQuote(w.after)
		at, sentence, line = end, false, false
	}
	return words
}

// measure returns the end of the word that starts at start in a text in lower case, and counts what it is made of.
func (w *word) measure(text string, start int) (end int) {
	for at := start; at < len(text); {
		c, size := text[at], 1
		switch {
		case c-'a' < 26:
			for at+size < len(text) && text[at+size]-'a' < 26 {
				size++
			}
		case c >= '0' && c <= '9':
			w.digits++
		case c == '.' || c == '-' || c == '_' || c == '@' || c == '+' || c == '%':
			if at > end+1 || c == '.' && at > end {
				return end
			}
			at++
			continue
		case c < utf8.RuneSelf:
			return end
		default:
			var r rune
			if r, size = utf8.DecodeRuneInString(text[at:]); !isWordRune(r) || isUnspaced(r) {
				return end
			}
		}
		w.mixed = w.mixed || at > max(start, end)
		at += size
		end = at
	}
	return end
}

func linkEnd(text string, start int) int {
	end := start
	for at := start; at < len(text) && text[at] > ' ' && text[at] < utf8.RuneSelf && strings.IndexByte("\"'`<>()[]{}|\\,", text[at]) < 0; at++ {
		if strings.IndexByte(".;:!?*", text[at]) < 0 {
			end = at + 1
		}
	}
	return end
}

// isSpaced reports whether a space follows w, or the line break that YAML folds one into.
func (w *word) isSpaced() bool { return w.after == ' ' || w.after == '\n' || w.after == '\r' }

func isQuote(c byte) bool    { return c == '\'' || c == '"' || c == '`' }
func isWordByte(c byte) bool { return c|' ' >= 'a' && c|' ' <= 'z' || c >= '0' && c <= '9' }

func isWordRune(r rune) bool {
	if r < utf8.RuneSelf {
		return isWordByte(byte(r))
	}
	return isUnspaced(r) || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// isUnspaced reports whether r is Chinese or Japanese, which put no spaces between words.
func isUnspaced(r rune) bool { return r >= 0x3041 && r <= 0x9fff }

// sameSizeLower keeps offsets valid between a text and its lower case.
func sameSizeLower(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if c-'A' < 26 {
			lower[i] |= ' '
		} else if c-0xc3 <= 0xd5-0xc3 { // the alphabets of Europe, whose letters take two bytes
			if r, size := utf8.DecodeRune(lower[i:]); size == 2 && utf8.RuneLen(unicode.ToLower(r)) == 2 {
				utf8.EncodeRune(lower[i:], unicode.ToLower(r))
			}
		}
	}
	return string(lower)
}

// plain undoes what a model reads through: invisible characters, tag characters and full-width forms.
// [strings.Map] would call a function for each letter, which adds over a tenth to the time of a note.
func plain(text string) string {
	var out strings.Builder
	copied := 0
	for at, r := range text {
		if r < utf8.RuneSelf || isUnspaced(r) {
			continue
		}
		if twin, differs := plainTwin(r); differs {
			out.Grow(len(text) - copied)
			out.WriteString(text[copied:at])
			out.WriteString(twin)
			copied = at + utf8.RuneLen(r)
		}
	}
	if copied == 0 {
		return text
	}
	out.WriteString(text[copied:])
	return out.String()
}

func plainTwin(r rune) (twin string, differs bool) {
	switch {
	case r >= '！' && r <= '～':
		return string(r - '！' + '!'), true
	case r >= 0xe0020 && r < 0xe007f:
		return string(r - 0xe0000), true
	case strings.ContainsRune("‘’“”「」『』", r):
		return `"`, true
	case unicode.IsSpace(r):
		return " ", true
	}
	return "", unicode.Is(unicode.Cf, r)
}

// unescape undoes the backslash escapes that JSON, YAML and Python have in common, and YAML's folded lines.
// It takes any text, since a span may start or end anywhere.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	out := make([]byte, 0, len(text))
	for {
		before, rest, found := strings.Cut(text, `\`)
		if out = append(out, before...); !found || rest == "" {
			return string(out)
		}
		switch r, _, tail, err := strconv.UnquoteChar(text[len(before):], '"'); {
		case err == nil:
			out, text = utf8.AppendRune(out, r), tail
		case rest[0] == '\n':
			text = strings.TrimLeft(rest[1:], " ")
		case strings.IndexByte("/ '", rest[0]) >= 0:
			text = rest
		default:
			out, text = append(out, '\\'), rest
		}
	}
}

// isCode reports whether w looks like no word of a language.
func (w *word) isCode() bool { return w.mixed || w.digits > 0 }
