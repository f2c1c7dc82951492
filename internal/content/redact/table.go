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
		columns, at = append(columns, headingOf(strings.TrimSpace(s.text[first:at]))), s.skip(at, `"`)
	}
	t.end, t.depth, t.least = at, s.depth(at), strings.Count(line, string(t.separator))+len(columns)
	t.started = hasAnySuffix(s.before(start-len(line)), "┐\n", "╮\n", "╗\n") // under a border, no rule need follow
	if s.in(at, "\r\n") && !isCode {
		t.columns = columns
	}
	if !s.starved {
		s.table = t
	}
}

func headingOf(name string) label {
	if strings.EqualFold(name, "value") {
		return label{name: name, trust: byRow}
	}
	return labelOf(name)
}

// isRule reports whether a line is one that is drawn between rows.
func isRule(line string) bool {
	isDrawn := func(r rune) bool { return strings.ContainsRune(" |+:=-", r) || '─' <= r && r <= '╿' }
	return strings.TrimSpace(line) != "" && strings.TrimLeftFunc(line, isDrawn) == ""
}

func (s *scanner) startsName(at int) bool { return s.is(at, letter|underscore|high) || s.at(at) == '"' }

func (s *scanner) inHeading(at int) bool { return s.is(at, dotted|blank|slash|high) || s.in(at, "()") }

// row hides the labelled cells of the line that follows the break at at, or ends the table.
func (s *scanner) row(at int) {
	t, start := s.table, s.skip(at, "\r")+1
	cells, end := s.cells(make([]cell, 0, maxCells), start)
	opening := s.skip(start, " \t\r\n")
	isDrawn := t.separator == '|' && isRule(s.text[min(start, end):end])
	isFalseStart := !t.started && (t.separator == '|' || s.in(opening, ",:]}") || s.has(opening, "FROM "))
	fits := len(cells) == t.least || len(cells) > t.least && !t.exact
	goesOn := at == t.end && s.at(start-1) == '\n' && (isDrawn || fits && !isFalseStart)
	if goesOn && !isDrawn {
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
		if l.trust == byRow {
			l, place = s.labelIn(cells[:index]), inJSON
		}
		s.hideCell(l, cells[index], place)
	}
}

// labelIn returns the first of the cells that is a label.
func (s *scanner) labelIn(cells []cell) label {
	for _, c := range cells {
		if name := s.text[c.start:c.end]; !strings.Contains(name, " ") && labelOf(name).trust != unrelated {
			return labelOf(name)
		}
	}
	return label{}
}

func (s *scanner) hideCell(l label, c cell, place place) int {
	text := s.text[c.start:c.end]
	isOther := strings.Contains(text, markerOpen) || isDate(text) || isEnvName(text) && strings.Contains(text, "_") ||
		s.table.separator == '|' && strings.Contains(text, " ")
	if l.trust == unrelated || isOther || !l.fits(text, false, place) || isStandIn(text) {
		return 0
	}
	return s.add(l.kind, c.start, c.end)
}

// nextCell hides the cell after a label that ends a cell between bars, or the cell after that which says its type.
func (s *scanner) nextCell(l label, start, end int) int {
	const next form = "^[ *`]*\\| *(?:(?:Secure)?String *\\| *)?[`']?([^\\s|\"'`]+)"
	bar := s.skip(end, " *`")
	if s.at(bar) != '|' || !s.spelling(bar).wide && (s.at(bar+1) != ' ' || !strings.Contains(s.line(start), "|")) {
		return 0
	}
	from, to := s.match(end, next)
	if to == 0 {
		return 0
	}
	// A program that draws a box lists values. Manuals have bars too, and there the next cell may be any word.
	place := inProse
	if s.spelling(bar).wide && isEnvName(l.name) && s.at(s.skip(to, " ")) == '|' && !isCapitalised(s.text[from:to]) {
		place = inJSON
	}
	return s.hideCell(l, cell{from, to}, place)
}

func isCapitalised(word string) bool { return is(word[0], upper) && only(word[1:], lower) }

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
