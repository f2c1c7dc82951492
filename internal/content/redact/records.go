package redact

import "strings"

// Platforms list settings as records: {"name": "DB_PASSWORD", "type": "string", "value": "…"}, also in YAML and HCL.
// The secret may lie beyond other members, which the rules have yet to read, so the scan doesn't go on from it.

const (
	nameKey  = `(?i:name|key|type|label|variable)["']? *[:=] *["']?`
	valueKey = `["']?(\w*[vV]alue|computed|raw)["']? *[:=]`
	// otherMembers stay in one record: neither a closing brace nor the dash of a YAML list is part of one.
	otherMembers = `[\s,]*(?:["']?\w[\w-]*["']? *[:=] *(?:` + scalar + `|\{[^{}]*\}|\[[^\[\]]*\])[\s,]*)*?`
	scalar       = `"[^"\n]*"|'[^'\n]*'|[^\s"'{}\[\],]+(?: [^\s"'{}\[\],:=]+)*`
)

// recordValue hides the value of the record in which the label is a member's value, or that it is the key of.
func (s *scanner) recordValue(l label, start, end int) {
	var key, keyEnd int
	if s.has(end, `":`) && s.at(s.skip(end+2, " ")) == '{' {
		key, keyEnd = s.match(end, `^": *\{`+otherMembers+valueKey)
	} else if s.in(end, "\"'\r\n") && s.isMemberValue(start) {
		key, keyEnd = s.match(end, `^["']?`+otherMembers+valueKey)
	}
	if keyEnd > 0 {
		value, place := s.separator(key, keyEnd)
		s.value(l, value, place)
	}
}

// isMemberValue reports whether the word at start ends the value of a member that names its record.
func (s *scanner) isMemberValue(start int) bool {
	before := trimEnd(s.line(start), dotted|slash|high)
	return hasAnySuffix(before, `"`, "'", ": ") && form(nameKey+`$`).matches(before[max(0, len(before)-16):])
}

// valueBeforeName is recordValue for a record in which the key from start to end comes first.
func (s *scanner) valueBeforeName(start, end int) {
	const name form = `^"? *: *(?:` + scalar + `)` + otherMembers + `"?(?i:name|key)"? *: *["']?([^\s"',]+)`
	opensObject := s.has(end, `":`) && s.at(s.skip(end+2, " ")) == '"' &&
		strings.HasSuffix(strings.TrimRight(s.before(start), "\" \t\r\n"), "{")
	if !opensObject && (s.at(end) != ':' || !s.follows(start, "- ")) {
		return
	}
	if from, to := s.match(end, name); to > 0 {
		if l := labelOf(s.text[from:to]); l.trust != unrelated {
			value, place := s.separator(start, end)
			s.value(l, value, place)
		}
	}
}

// insertedValues hides what an INSERT statement gives the column whose label ends at end.
func (s *scanner) insertedValues(l label, end int) {
	const (
		laterColumns form = "^([\"`\\]]?(?:,\\s*[\"`[]?\\w+[\"`\\]]?)*)\\s*\\)\\s*(?i:values)"
		item         form = `^\s*[(,]\s*('(?:[^'"\n]|'')*'|[\w.+$?:%-]+(?:\([^()"]*\))?)`
	)
	if !s.in(s.skip(end, "\"`]"), ",)") || !containsAny(s.before(end), "INTO ", "into ") {
		return
	}
	_, columns := s.match(end, laterColumns)
	if columns == 0 {
		return
	}
	later, at := strings.Count(s.text[end:columns], ","), s.run(s.skip(columns, ") \t\r\n"), letter, len("values"))
	for range maxItems {
		var starts []int
		for from, to := s.match(at, item); to > 0 && len(starts) < maxCells; from, to = s.match(at, item) {
			starts, at = append(starts, from), to
		}
		at = s.skip(at, " \t\r\n")
		if len(starts) <= later || s.at(at) != ')' {
			return
		}
		if value := starts[len(starts)-1-later]; s.at(value) == '\'' {
			s.value(l, value, inCode)
		}
		at = s.skip(at, "),")
	}
}
