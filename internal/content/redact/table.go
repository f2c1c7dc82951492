package redact

import "strings"

const (
	maxCells = 64
	maxRow   = 4 << 10
)

// A table is CSV, TSV or one drawn with bars, whose header has a label. Its rows are read as the scanner comes to them.
//
// Columns are counted from the end of the line, because a stream has forgotten the start of a long header.
type table struct {
	end       int // of the last line that was read
	separator byte
	depth     int // how many JSON strings lie around the table
	least     int // cells in a row
	exact     bool
	started   bool
	columns   []label // from the first label on; nil outside a table
}

type cell struct{ start, end int }

// header notes the table whose header has a label at start, if there is one.
func (s *scanner) header(l label, start, end int) {
	at := s.skip(end, ` "`)
	if start < s.table.end || !s.in(at, ",;\t|\r\n") {
		return
	}
	line := s.line(start)
	t := table{separator: s.at(at), exact: len(line) < len(s.before(start)) || start < lookBehind/2}
	if colon := strings.LastIndexByte(line, ':'); colon >= 0 { // the table may be the value of a JSON member
		line, t.exact = line[colon+1:], true
	}
	t.exact = t.exact && !strings.Contains(line, `["`)
	previous := strings.LastIndexAny(line, ",;\t|")
	if s.endsLine(at) {
		if previous < 0 || !form(`^[ "]*([A-Za-z]+ ){0,3}$`).matches(line[previous+1:]) {
			return
		}
		t.separator = line[previous]
	}
	// Prose and code put a space after a comma, and code is indented with tabs.
	tight := t.separator != '|'
	isCode := t.separator == '\t' && line != "" && !is(line[0], alnum|high) && line[0] != '"'
	const spaced form = `(^|[^A-Za-z]) ([A-Za-z]+ ){0,3}$`
	if tight && (!s.endsLine(at) && !s.startsName(at+1) || s.at(start-1) == ' ' && spaced.matches(line)) {
		return
	}
	columns := []label{l}
	for s.at(at) == t.separator && len(columns) < maxCells {
		first := s.skip(at+1, ` "`)
		for at = first; at < first+maxWord && s.at(at) != t.separator && s.inHeading(at); {
			at++
		}
		if tight && !s.startsName(first) {
			break
		}
		columns, at = append(columns, labelOf(strings.TrimSpace(s.text[first:at]))), s.skip(at, `"`)
	}
	t.end, t.depth, t.least = at, s.depth(at), strings.Count(line, string(t.separator))+len(columns)
	if s.in(at, "\r\n") && !isCode {
		t.columns = columns
	}
	if !s.starved {
		s.table = t
	}
}

func (s *scanner) startsName(at int) bool { return s.is(at, letter|underscore|high) || s.at(at) == '"' }

func (s *scanner) inHeading(at int) bool { return s.is(at, dotted|blank|slash|high) || s.in(at, "()") }

// row hides the labelled cells of the line that follows the break at at, or ends the table.
func (s *scanner) row(at int) {
	t, start := s.table, s.skip(at, "\r")+1
	cells, end := s.cells(make([]cell, 0, maxCells), start)
	opening := s.skip(start, " \t\r\n")
	isRule := t.separator == '|' && s.endsLine(s.skip(start, " |+:-")) && !s.endsLine(s.skip(start, " "))
	isFalseStart := !t.started && (t.separator == '|' || s.in(opening, ",:]}") || s.has(opening, "FROM "))
	fits := len(cells) == t.least || len(cells) > t.least && !t.exact
	goesOn := at == t.end && s.at(start-1) == '\n' && (isRule || fits && !isFalseStart)
	if goesOn && !isRule {
		s.hideCells(cells)
	}
	t.end, t.started = end, true
	if !goesOn || !s.in(end, "\r\n") {
		t = table{}
	}
	if !s.starved {
		s.table = t
	}
}

func (s *scanner) hideCells(cells []cell) {
	t := &s.table
	for i, l := range t.columns {
		// A list of fields has "password" in its first column too, above other names. Code is aligned with tabs,
		// manuals are drawn with bars, and a lexer or a design has tokens too.
		index, place := len(cells)-len(t.columns)+i, inJSON
		if index == 0 || t.separator == '\t' || t.separator == '|' || l.trust == likely {
			place = inProse
		}
		c := cells[index]
		text := s.text[c.start:c.end]
		if l.trust != unrelated && !strings.Contains(text, markerOpen) && l.fits(text, false, place) && !isStandIn(text) {
			s.add(l.kind, c.start, c.end)
		}
	}
}

// cells appends a row's cells without their padding and quotes, and returns where the row ends.
func (s *scanner) cells(cells []cell, start int) ([]cell, int) {
	t := &s.table
	isQuote := func(at int) bool { return s.at(at) == '"' && s.depth(at) == t.depth }
	for at := start; ; at++ {
		at = min(s.skip(at, " "), len(s.text))
		quoted := isQuote(at)
		if quoted {
			at++
		}
		first := at
		for ; at < start+maxRow && !s.endsLine(at) && (quoted || s.at(at) != t.separator); at++ {
			if quoted && isQuote(at) && isQuote(at+1) { // CSV doubles a quote in a cell
				at++
			} else if s.at(at) == '"' {
				break
			}
		}
		text := strings.TrimRight(s.text[first:at], " ")
		cells = append(cells, cell{first, first + len(text)})
		if quoted && isQuote(at) {
			at++
		}
		if s.at(at) != t.separator || len(cells) == maxCells {
			return cells, at
		}
	}
}
