package sql

import (
	"strings"

	"github.com/trilock-project/trilock/internal/wordlist"
)

const (
	// mysqlNames are reserved by the parser, but not by every MySQL and MariaDB server.
	mysqlNames = "array until ilike cube qualify tablesample external tidb_current_tso"
	// mysqlCharsets are those of the servers that the parser may not know.
	mysqlCharsets = "armscii8 big5 cp1250 cp1251 cp1256 cp1257 cp850 cp852 cp866 cp932 dec8 eucjpms euckr gb18030 gb2312 " +
		"geostd8 greek hebrew hp8 keybcs2 koi8r koi8u latin2 latin5 latin7 macce macroman sjis swe7 tis620 ucs2 ujis " +
		"utf16 utf16le utf32"
)

// respell rewrites what a driver or a server accepts and the parser doesn't, into a form with the same
// tables and functions. The result is only ever parsed. Strings and comments stay as they are.
func respell(dialect Dialect, text string, placeholders bool) string {
	var out strings.Builder
	previous, escapes := "", false
	for len(text) > 0 {
		size := commentLength(dialect, text)
		if size > 0 || text[0] <= ' ' {
			out.WriteString(text[:max(size, 1)])
			text = text[max(size, 1):]
			continue
		}
		escapes = hasEscapes(dialect, text, escapes)
		size = tokenLength(dialect, text, escapes)
		token, spelling := text[:size], text[:size]
		if length := placeholderLength(previous, text); placeholders && length > 0 {
			size, spelling = length, parameter(dialect, previous)
		} else if placeholders && strings.HasPrefix(text, "%%") {
			size = 2
		} else if dialect == MySQL {
			spelling = mysqlSpelling(lowerASCII(previous), token, strings.TrimSpace(text[size:]))
		}
		out.WriteString(spelling)
		text = text[size:]
		if token != "=" || dialect != MySQL { // as in CHARSET = gb2312
			previous = token
		}
	}
	return out.String()
}

// placeholderLength returns the length of the ?, $1, :id, %s or %(id)s that text begins with, or 0.
func placeholderLength(previous, text string) int {
	name := func(from int) int {
		end := from
		for end < len(text) && isWordByte(text[end]) && text[end] != '$' {
			end++
		}
		return end - from
	}
	switch {
	case text[0] == '?':
		return 1 + name(1)
	case text[0] == '$' && strings.Trim(text[1:1+name(1)], "0123456789") == "" && name(1) > 0,
		text[0] == ':' && previous != ":" && name(1) > 0,
		(strings.HasPrefix(text, "%s") || strings.HasPrefix(text, "%d")) && name(1) == 1:
		return 1 + name(1)
	case strings.HasPrefix(text, "%(") && strings.HasPrefix(text[2+name(2):], ")s"):
		return 4 + name(2)
	}
	return 0
}

// parameter returns the dialect's own placeholder, in brackets where a driver fills in a whole list.
func parameter(dialect Dialect, previous string) string {
	own := " ? "
	if dialect == Postgres {
		own = " $1 "
	}
	if isOneOf(previous, "in", "values") {
		return "(" + own + ")"
	}
	return own
}

func mysqlSpelling(previous, token, rest string) string {
	word := lowerASCII(token)
	introduced, isIntroducer := strings.CutPrefix(word, "_")
	namesCharset := previous == "set" || previous == "charset" || previous == "using" && strings.HasPrefix(rest, ")")
	switch {
	case previous == "by" && isOneOf(word, "rollup", "cube") && strings.HasPrefix(rest, "("):
		return "coalesce"
	case wordlist.Has(mysqlNames, word):
		return "`" + token + "`"
	case namesCharset && wordlist.Has(mysqlCharsets, word):
		return "utf8mb4"
	case isIntroducer && wordlist.Has(mysqlCharsets, introduced) && strings.HasPrefix(rest, "'"):
		return "_utf8mb4"
	}
	return token
}
