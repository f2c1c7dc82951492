package redact

import "strings"

// A place is what the text between a label and its value suggests.
type place uint8

const (
	nowhere   place = iota
	inProse         // the password is …
	inCode          // f("password", …): only a quoted value is a literal
	inMapping       // password: …, password = …
	inSetting       // PASSWORD=…, --password …, <password>…
	inJSON          // "password": …
)

// A link is one way to get from a label to its value, which starts at the last group of after.
// The other two forms, if given, must fit the label and the text before it.
type link struct {
	place        place
	signs        string // if given, the bytes that may come first after the label's closers and spaces
	after        form
	name, before form
}

const (
	closers     = "\"'`]*" // may close a label
	closed      = "^(?:\\[\\])?[\"'`\\]*]*"
	spaced      = `^[ \t]+`
	typed       = `&?(?:str|string|String) *= *()` // as in `password: str = "…"`
	elementText = `(?:\s*<!\[CDATA\[)?()[^\s@"]`
	optionEnd   = `(?: *(?:$|[\r\n\\"])| +-|[^\w.+% ,)-])` // where a sentence about the option would go on
	openTag     = `<(\w+:)?$`
)

// links holds the formats that have no colon or equals sign after the label. The first that fits decides.
var links = [...]link{
	// XML. Words on a new line may be those after a placeholder such as <password>, and a translation has attributes.
	{nowhere, ">", `^>`, "", `\(\?P?<$`}, // a regular expression's named group
	{inSetting, ">", `^>` + elementText, "", openTag},
	{inProse, "", `^(?: [A-Za-z]*=[^<>\r\n]*)?>\s*` + elementText, "", openTag},
	{inProse, ">", `^">\s*` + elementText, "", ` (name|key)="$`},
	{inSetting, "<", `^</(?:name|key)>\s*<(?:value|string)>` + elementText, "", ""},
	{inProse, "<", `^</(?:name|key)>\s*<(?:value|string)>\s*` + elementText, "", ""},
	// A name, then its value: {"name": "DB_PASSWORD", "value": "…"}.
	{inMapping, ",vV\r\n", closed + `[\s,"]*[vV]alue[" ]*[:=] *()`, "", ""},
	// Code.
	{inProse, "|?", closed + `[ \t]+(?:\|\||\?\?) ()["']`, "", ""}, // a default in JavaScript
	{inCode, "(", `^\(()`, `^set|\.set`, ""},
	{inProse, ",", "^[\"'`][ \t]*, *()", "", "\\([\"'`]$"},
	// Sentences and command lines.
	{inProse, "\xe6\xe4", closed + `[ \t]*[是为][ :]*()`, "", ""},
	{inProse, "i-f", spaced + `(?:is[ :]+|- +|for [\w.+%-]* is +)()`, "", ""},
	{inProse, "t", spaced + `to +()`, "", `(?i)(set |change|update)[^\n:]*$`},
	{nowhere, "f", spaced + `for `, "", ""},
	{inSetting, "", spaced + `()(?:\w[\w.+%-]*)?` + optionEnd, `(?i)^--.*password$`, ""},
	{inCode, "'\"", spaced + `()['"]`, envName, ""},
	{inCode, "&sS", spaced + typed, "", ""},
}

// separator reads what follows a label, and returns where its value starts.
func (s *scanner) separator(start, end int) (int, place) {
	closing := end
	if s.has(end, "[]") {
		closing += len("[]")
	}
	quoted := s.in(closing, closers)
	sign := s.skip(s.skip(closing, closers), " \t")
	if s.in(sign, ":=") || s.has(sign, "!=") {
		return s.assignment(start, end, sign, quoted)
	}
	name, isSpaced := s.text[start:end], s.is(end, blank)
	isDefinition := s.at(sign) != '"' && s.follows(start, "#define ")
	if isDefinition || isSpaced && name == "password" && s.at(start-1) == ':' { // curl -u ann:password host
		return sign, nowhere
	}
	for i := range links {
		l := &links[i]
		mayFit := s.in(sign, l.signs) || l.signs == "" && (isSpaced || s.at(end) == '>')
		if !mayFit || !l.name.matches(name) {
			continue
		}
		if value, found := s.match(end, l.after); found > 0 && l.before.matches(s.before(start)) {
			return value, l.place
		}
	}
	if isSpaced {
		return sign, inProse
	}
	return sign, nowhere
}

// assignment is separator for a label that the operator at sign follows.
func (s *scanner) assignment(start, end, sign int, quoted bool) (int, place) {
	colon, tight := s.at(sign) == ':', !s.is(sign-1, blank)
	inPath := s.at(start-1) == ':' && s.is(start-2, wordByte) && tight && !quoted && s.at(sign+1) != ' '
	switch {
	case s.has(sign, "=>") && s.at(sign-2) == ']' && s.at(start-1) == '[': // as PHP prints an array
		return s.skip(sign+2, " "), inMapping
	case s.has(sign, "=>"), s.at(sign+1) == '=':
		return s.skip(sign+2, " \t="), inCode
	case colon && (s.at(sign+1) == ':' || inPath): // a::b and arn:aws:…:secret:name
		return sign, nowhere
	case colon && quoted && s.isBranch(start):
		return sign, nowhere
	case colon && s.at(end) == '"':
		value := s.skip(sign+1, " \t\r\n")
		if s.at(value) == '"' && s.depth(value) != s.depth(end) {
			return value, nowhere
		}
		return value, inJSON
	case !colon && tight && !quoted:
		return sign + 1, inSetting
	}
	value := s.skip(sign+1, " \t")
	if s.at(sign+1) == '*' { // **Password:** in Markdown
		value = s.skip(value, " \t*")
	}
	return s.mapped(value, colon)
}

// mapped passes what YAML or a declaration may put before the value of a mapping.
func (s *scanner) mapped(value int, colon bool) (int, place) {
	switch {
	case s.in(value, "|>") && s.endsLine(s.skip(value+1, "-+")):
		return s.skip(value+1, "-+ \t\r\n"), inMapping
	case s.has(value, "!!str "):
		return s.skip(value+len("!!str "), " "), inMapping
	case s.in(value, "&sS"):
		if literal, found := s.match(value, "^"+typed); found > 0 {
			return literal, inCode
		}
	case colon && s.in(value, "\r\n"): // a value may stand alone on the next line, indented
		if below := s.skip(value, " \r\n"); s.at(below-1) == ' ' && s.endsLine(s.run(below, padded, maxWord)) {
			return below, inProse
		}
	}
	return value, inMapping
}

// isBranch reports whether the string with a label at start is the first choice in a ? "password" : "email".
func (s *scanner) isBranch(start int) bool {
	before := s.before(start)
	quote := strings.LastIndexAny(before, `"'`)
	return quote >= 0 && only(before[quote+1:], letter|blank) && hasAnySuffix(before[:quote], "?", "? ")
}
