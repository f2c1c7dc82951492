package redact

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// at returns the byte at i, or 0 outside the text.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.text)) {
		return s.text[i]
	}
	s.starved = s.starved || i > 0 && !s.final
	return 0
}

func (s *scanner) is(at int, set charset) bool { return is(s.at(at), set) }

func (s *scanner) in(at int, list string) bool { return strings.IndexByte(list, s.at(at)) >= 0 }

func (s *scanner) endsLine(at int) bool { return s.in(at, "\x00\r\n") }

// character returns the character that starts at at, and its end.
func (s *scanner) character(at int) (rune, int) {
	rest := s.text[min(at, len(s.text)):]
	if !utf8.FullRuneInString(rest) {
		s.at(len(s.text))
	}
	r, size := utf8.DecodeRuneInString(rest)
	return r, at + size
}

// run returns the end of the bytes of set from start on, of which it takes at most limit.
func (s *scanner) run(start int, set charset, limit int) int {
	end := start
	for end < start+limit && s.is(end, set) {
		end++
	}
	return end
}

// skip passes the bytes of list, no further than a word is long.
func (s *scanner) skip(start int, list string) int {
	end := start
	for end < start+maxWord && s.in(end, list) {
		end++
	}
	return end
}

// until goes on to white space, a double quote or a byte of list, no further than a word is long.
func (s *scanner) until(start int, list string) int {
	end := start
	for end < start+maxWord && (s.is(end, alnum) || s.at(end) > ' ' && s.at(end) != '"' && !s.in(end, list)) {
		end++
	}
	return end
}

func (s *scanner) has(at int, prefix string) bool {
	for i := range len(prefix) {
		if s.at(at+i) != prefix[i] {
			return false
		}
	}
	return true
}

// before returns the text that ends at end, as far back as a rule may look.
func (s *scanner) before(end int) string { return s.text[max(0, end-lookBehind/2):end] }

func (s *scanner) follows(at int, text string) bool { return strings.HasSuffix(s.text[:at], text) }

// A form is a regular expression. It is compiled at its first use, since most texts need none.
type form string

var compiledForms sync.Map

func (f form) compiled() *regexp.Regexp {
	expression, ok := compiledForms.Load(f)
	if !ok {
		expression = regexp.MustCompile(string(f))
		compiledForms.Store(f, expression)
	}
	return expression.(*regexp.Regexp)
}

// matches reports whether text has the form. Any text has the empty one.
func (f form) matches(text string) bool { return f == "" || f.compiled().MatchString(text) }

// match reads a form that starts with ^ from at on, no further than two words are long.
// It returns the place of the form's last group, or of all of it if it has none. Without a match, end is 0.
func (s *scanner) match(at int, f form) (start, end int) {
	var found []int
	if ahead := s.text[min(at, len(s.text)):]; s.final || len(ahead) > 2*maxWord {
		found = f.compiled().FindStringSubmatchIndex(ahead[:min(len(ahead), 2*maxWord)])
	} else { // slower, but it tells whether the form has read to the end
		reader := strings.NewReader(ahead)
		found = f.compiled().FindReaderSubmatchIndex(reader)
		s.at(len(s.text) - reader.Len())
	}
	if found == nil {
		return 0, 0
	}
	return at + found[len(found)-2], at + found[len(found)-1]
}
