package redact

import "strings"

// Every rule reads a bounded distance, which keeps time linear and a stream's memory bounded.
const (
	// maxWord is how much of a word or value a rule judges.
	maxWord = 256
	// maxSecret is how far a secret is followed once it is recognised.
	maxSecret = 1 << 20
	// lookBehind is how much a stream keeps of the text before the current word.
	lookBehind = 256
)

// A scanner applies the rules to the view of a text, which may be the beginning of a stream.
// A rule returns the offset at which to go on, or 0 if it found nothing.
//
// Rules read ahead only through at, which notes when they ask for a byte that hasn't come yet.
// Their result is then dropped, and they run again when there is more.
type scanner struct {
	view
	filter  *filter
	classes Class
	final   bool
	starved bool
	found   []Finding
	table   table
}

// scan applies the built-in rules from at, and returns the offset of the first undecided byte.
func (s *scanner) scan(at int) int {
	for at < len(s.text) {
		next, found := at, len(s.found)
		switch {
		case s.table.columns == nil:
			at = s.filter.next(s.text, at)
			next = max(at+1, s.step(at))
		case at < s.table.end:
			next = max(at+1, s.step(at))
		default:
			s.row(at)
		}
		if s.starved {
			s.found = s.found[:found]
			break
		}
		at = next
	}
	return at
}

// step applies the rules that start at at.
func (s *scanner) step(at int) int {
	switch c := s.at(at); {
	case is(c, wordByte):
		end, sets := at, charset(0)
		for limit := min(len(s.text), at+maxWord); end < limit && is(s.text[end], wordByte); end++ {
			sets |= charsets[s.text[end]]
		}
		return max(end, s.word(at, end, sets))
	case c == '[' && s.at(at-1) == 0x1b: // a terminal's colour code, whose last letter would stick to the next word
		if end := s.skip(at+1, "0123456789;"); s.in(end, "mK") {
			return end + 1
		}
	case c == '[':
		return s.marker(at)
	case c == '(' && s.classes&Personal != 0 && s.is(at+1, digit|plus):
		return s.number(at)
	case is(c, high) && s.classes&Secrets != 0:
		return s.chineseLabel(at)
	}
	return 0
}

// word applies the rules that start at a word, until one finds something.
func (s *scanner) word(start, end int, sets charset) (next int) {
	secrets, personal, after := s.classes&Secrets != 0, s.classes&Personal != 0, s.at(end)
	if after == ':' {
		next = s.urlUser(end)
	}
	if next == 0 && secrets {
		next = s.token(start, end, sets)
	}
	if next == 0 && personal && (after == '@' || after == '\'' || sets&percent != 0) {
		next = s.email(start, end)
	}
	if next == 0 && personal && sets&digit != 0 {
		next = s.numberInWord(start, end)
	}
	if next == 0 && secrets {
		next = s.labelled(start, end)
	}
	if next == 0 && secrets && after == ':' {
		next = s.databaseLogin(start, end)
	}
	return next
}

func (s *scanner) add(kind string, start, end int) int {
	s.found = append(s.found, Finding{kind, start, end})
	return end
}

// marker returns the end of the marker at start, or start.
func (s *scanner) marker(start int) int {
	if kind := start + len(markerOpen); s.has(start, markerOpen) {
		if end := s.run(kind, base64URL, maxKind); end > kind && s.at(end) == ']' {
			return end + 1
		}
	}
	return start
}

// line returns what stands before at in its line, as far back as a rule may look.
func (s *scanner) line(at int) string {
	before := s.before(at)
	return before[strings.LastIndexByte(before, '\n')+1:]
}
