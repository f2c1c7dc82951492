package sql

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Parameters are the values that a tool binds to a statement's placeholders.
type Parameters struct {
	// JSON is a list or an object. It is empty where the values aren't known.
	JSON string
	// Given says that the call may have parameters, known or not.
	Given bool
}

type bindings struct {
	// values has the placeholders that every driver binds alike, by their offset in the parsed text.
	values map[int]term
	// stray is a sign in a string or comment that a driver may take for a placeholder. Many fill them in
	// as text, where the value's own quotes would end the string, and the rest of it would be SQL.
	stray string
}

type placeholder struct {
	offset   int
	spelling string
}

// name is what follows the sign: a word, a number or nothing.
func (p placeholder) name() string {
	if p.spelling[0] == '%' {
		return strings.TrimPrefix(p.spelling[1:max(len(p.spelling)-2, 1)], "(")
	}
	return p.spelling[1:]
}

func (p placeholder) isForeignTo(dialect Dialect) bool {
	sign := p.spelling[0]
	return sign == '%' || dialect == Postgres && sign != '$' || dialect == MySQL && sign != '?'
}

func (p placeholder) hasStyleOf(other placeholder) bool {
	return p.spelling[0] == other.spelling[0] && (p.name() == "") == (other.name() == "")
}

// bind pairs the placeholders of text with their values. parsed is text, or its respelling.
func (given Parameters) bind(dialect Dialect, text, parsed string) (b bindings) {
	if !given.Given {
		return b
	}
	written, quoted := placeholders(dialect, text)
	var inTree []placeholder
	if parsed != text {
		inTree, _ = placeholders(dialect, parsed)
	} else {
		// The text has parsed as it is, so other dialects' placeholders are operators in it.
		for _, p := range written {
			if p.isForeignTo(dialect) {
				quoted = append(quoted, p)
			}
		}
		written = slices.DeleteFunc(written, func(p placeholder) bool { return p.isForeignTo(dialect) })
		inTree = written
	}
	oneStyle := len(written) == len(inTree) && every(written, func(p placeholder) bool { return p.hasStyleOf(written[0]) })
	values := readValues(given.JSON)
	for _, p := range quoted {
		// A driver of another style would fail on the real placeholders, unless a value could hide them from the server.
		isHarmless := oneStyle && p.spelling[0] != written[0].spelling[0] && values.plain && p.spelling != reshaping
		if !isHarmless && values.mayFill(p) || dialect == MySQL && p.spelling[0] == '$' && parsed != text {
			b.stray = p.spelling[:1]
		}
	}
	if !oneStyle {
		return b
	}
	b.values = make(map[int]term, len(written))
	ranks := map[string]int{}
	for i, p := range written {
		ranks[p.spelling] = cmp.Or(ranks[p.spelling], len(ranks)+1)
		number, _ := strconv.Atoi(p.name())
		switch {
		case p.name() == "":
			number = i + 1
		case number != ranks[p.spelling] && p.spelling[0] != '?' && (dialect != Postgres || p.spelling[0] != '$'):
			number = 0 // some drivers go by its number, and others by where it first comes
		}
		b.values[inTree[i].offset] = values.at(number, p)
	}
	return b
}

// placeholders returns those of text, and what looks like one but is quoted, or is a lone percent sign.
func placeholders(dialect Dialect, text string) (written, quoted []placeholder) {
	previous, escapes := "", false
	for at := 0; at < len(text); {
		rest := text[at:]
		if rest[0] <= ' ' {
			at++
			continue
		}
		size := commentLength(dialect, rest)
		if size == 0 {
			escapes = hasEscapes(dialect, rest, escapes)
			size = tokenLength(dialect, rest, escapes)
			if isWordByte(rest[0]) && rest[0] != '$' {
				previous, at = rest[:size], at+size
				continue
			}
			length := placeholderLength(previous, rest)
			if dialect == SQLite && (rest[0] == '@' || rest[0] == '$') && len(rest) > 1 && isWordByte(rest[1]) {
				length = 1 + tokenLength(dialect, rest[1:], false)
			}
			previous = rest[:size]
			if length > 0 {
				written = append(written, placeholder{at, rest[:length]})
				at += length
				continue
			}
			if strings.HasPrefix(rest, "%%") {
				size = 2
			}
		}
		quoted = appendLookalikes(quoted, rest[:size])
		at += size
	}
	return written, quoted
}

func appendLookalikes(found []placeholder, token string) []placeholder {
	for i := 0; i < len(token); i++ {
		switch c := token[i]; {
		case strings.HasPrefix(token[i:], "%%"):
			i++
		case c == '%':
			found = append(found, placeholder{spelling: percentForm(token[i+1:])})
		case c == '$' && i+1 < len(token) && strings.IndexByte("{(<[/", token[i+1]) >= 0: // pg-promise's ${name}
			found = append(found, placeholder{spelling: "$"})
		case c == '?' || c == '$' || c == ':':
			if length := placeholderLength("", token[i:]); length > 0 {
				found = append(found, placeholder{spelling: token[i : i+length]})
			}
		}
	}
	return found
}

// reshaping stands for Python's %.1s and %(any text)s, which can cut a value down to its quote or swallow SQL.
const reshaping = "%."

func percentForm(rest string) string {
	if rest = strings.TrimLeft(rest, "-+ #*0123456789"); strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "(") {
		return reshaping
	}
	return "%"
}

// values are a call's parameters. The zero value stands for unknown ones.
type values struct {
	// plain says that none of them could begin a comment or a string, or end the statement.
	plain bool
	list  []gjson.Result
	named map[string]gjson.Result
}

func readValues(json string) values {
	switch parsed := gjson.Parse(json); {
	case parsed.IsArray():
		return values{plain: isPlain(parsed), list: parsed.Array()}
	case parsed.IsObject():
		return values{plain: isPlain(parsed), named: parsed.Map()}
	}
	return values{}
}

func isPlain(value gjson.Result) bool {
	plain := !strings.ContainsAny(value.Str, "#;'\"`$[\\") && !strings.Contains(value.Str, "--") && !strings.Contains(value.Str, "/*")
	if value.Type == gjson.JSON {
		value.ForEach(func(_, item gjson.Result) bool {
			plain = isPlain(item)
			return plain
		})
	}
	return plain
}

func (v values) mayFill(p placeholder) bool {
	number, err := strconv.Atoi(p.name())
	switch {
	case p.spelling[0] == '%' || p.spelling[0] == '?' || p.spelling == "$" && v.named != nil || v.list == nil && v.named == nil:
		return true
	case v.list != nil:
		return err == nil && 1 <= number && number <= len(v.list)
	}
	return v.named[p.name()].Exists() || v.named[p.spelling].Exists()
}

// at returns the value of a placeholder, which has a number from 1 if it can take one from a list.
func (v values) at(number int, p placeholder) term {
	var value gjson.Result
	if 1 <= number && number <= len(v.list) {
		value = v.list[number-1]
	}
	name := p.name()
	// Drivers differ on whether a key has the sign.
	for _, sign := range []string{"", ":", "@", "$", "?"} {
		if other, ok := v.named[sign+name]; ok && name != "" {
			if value.Exists() && value.Raw != other.Raw {
				return term{}
			}
			value = other
		}
	}
	switch value.Type {
	case gjson.String:
		return term{kind: aString, text: value.Str}
	case gjson.Number:
		return term{kind: aNumber, text: value.Raw}
	}
	return term{}
}

// misreadsPlaceholder reports one that the dialect's parser would take for a column: $1, or the s after an operator =%.
func misreadsPlaceholder(dialect Dialect, text string) bool {
	return dialect == MySQL && strings.Contains(text, "$1") || dialect == Postgres && strings.Contains(text, "=%s")
}
