package sql

import (
	"slices"
	"strings"
)

// A meter follows the tokens of a text and bounds what parsing it will cost.
//
// The PostgreSQL and MySQL parsers try one reading of a few constructs and fall back to another,
// so nesting those takes exponential time: 200 bytes can take a minute, and a parse can't be stopped.
type meter struct {
	dialect Dialect
	// maxWork is how many bytes a parser may be made to read, counting each re-reading.
	maxWork int
	// level is the innermost bracket, and outer the ones around it.
	level level
	outer []level
	cases int
	// previous is the last token, and run how many like it came in a row.
	previous string
	run      int
	joins    int
	work     int
}

type level struct {
	// readings is how often a parser may read each token here.
	readings int
	// intervals counts MySQL's INTERVALs that still lack their unit. Each triples the readings.
	intervals int
}

// take accounts for one token and reports whether the text is still within the limits.
func (m *meter) take(token string) bool {
	run := 1
	if m.previous != "" && runKind(token[0]) != 0 && runKind(token[0]) == runKind(m.previous[0]) {
		run = m.run + 1
		m.work += m.run // runs of operators or strings, and MySQL's joins, take quadratic time
	}
	switch token {
	case "(", "[", "{":
		m.outer = append(m.outer, m.level)
		m.level.intervals = 0
		if m.dialect != SQLite && isOneOf(m.previous, "substring", "overlay", "json_object", "json_value") {
			m.level.readings *= 2
		}
	case ")", "]", "}":
		if last := len(m.outer) - 1; last >= 0 {
			m.level, m.outer = m.outer[last], m.outer[:last]
		}
	case ",", ";":
		m.endIntervals(m.level.intervals)
	default:
		m.word(token)
	}
	m.previous, m.run = token, run
	m.work += m.level.readings * len(token)
	return m.work <= m.maxWork && len(m.outer)+m.cases <= MaxDepth
}

func (m *meter) word(word string) {
	switch {
	case isOneOf(word, "case"):
		m.cases++
	case isOneOf(word, "end"):
		m.cases = max(m.cases-1, 0)
	case m.dialect == SQLite:
	case m.previous == "(" && isOneOf(word, "select", "with", "values", "table"):
		m.level.readings *= m.run // each bracket is tried as the start of the query
	case m.dialect != MySQL:
	case isOneOf(word, "join"):
		m.joins++
		m.work += m.joins / 8
	case isOneOf(word, "interval"):
		m.level.intervals++
		m.level.readings *= 3
	case m.level.intervals > 0 && strings.ContainsAny(m.previous[:1], `)'"?0123456789`):
		if unit, _, _ := strings.Cut(word, "_"); isOneOf(unit, "microsecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year") {
			m.endIntervals(1)
		}
	}
}

func (m *meter) endIntervals(n int) {
	for range n {
		m.level.intervals--
		m.level.readings /= 3
	}
}

// runKind groups the tokens that begin with c with those that they form a run with.
func runKind(c byte) byte {
	switch c {
	case '(':
		return '('
	case '\'', '"':
		return '\''
	case '+', '-', '*', '/', '<', '>', '=', '~', '!', '@', '#', '%', '^', '&', '|', '?':
		return '+'
	}
	return 0
}

func isOneOf(word string, keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool {
		return len(word) == len(keyword) && strings.EqualFold(word, keyword)
	})
}
