package sql

import "strings"

// An outline is what must be known of SQL text before, or without, parsing it.
type outline struct {
	// tooNested is set when parsing would take too much stack or time.
	tooNested bool
	// statements counts the non-empty stretches between semicolons.
	statements int
	// misleading is set when the parser's tree would lack something that the server runs.
	misleading bool
}

func scan(dialect Dialect, text string) (o outline) {
	var brackets [8]level
	cost := meter{dialect: dialect, maxWork: 4 * max(MaxLength, len(text)), level: level{readings: 1}, outer: brackets[:0]}
	inStatement, escapes, beforeBrackets := false, false, ""
	for len(text) > 0 {
		if text[0] <= ' ' {
			text = text[1:]
			continue
		}
		if n := commentLength(dialect, text); n > 0 {
			o.misleading = o.misleading || dialect == MySQL && isActiveComment(text[:n])
			text = text[n:]
			continue
		}
		escapes = hasEscapes(dialect, text, escapes)
		token := text[:tokenLength(dialect, text, escapes)]
		text = text[len(token):]
		if !cost.take(token) {
			return outline{tooNested: true}
		}
		if !inStatement && token != ";" {
			o.statements++
		}
		inStatement = token != ";"
		if dialect == MySQL && token != "(" {
			// Of WITH a AS (…) (WITH b AS (…) SELECT …), the parser keeps only the first clause.
			o.misleading = o.misleading || beforeBrackets == ")(" && isOneOf(token, "with")
			beforeBrackets = token
		} else if beforeBrackets == ")" {
			beforeBrackets = ")("
		}
	}
	return o
}

// hasEscapes reports whether a backslash escapes in the token that text begins with, given whether it did in the last.
// In PostgreSQL, E turns that on for the string that it touches and for that string's continuations.
func hasEscapes(dialect Dialect, text string, inLast bool) bool {
	return dialect == MySQL || inLast && text[0] == '\'' ||
		dialect == Postgres && (strings.HasPrefix(text, "E'") || strings.HasPrefix(text, "e'"))
}

func tokenLength(dialect Dialect, text string, backslashEscapes bool) int {
	size := 1
	switch c := text[0]; {
	case c == '\'' || c == '"':
		return quotedLength(text, backslashEscapes)
	case c == '`' && dialect != Postgres:
		return quotedLength(text, false)
	case c == '[' && dialect == SQLite:
		return through(text, 1, "]")
	case c == '$' && dialect == Postgres:
		return dollarQuotedLength(text)
	case isWordByte(c):
		for size < len(text) && isWordByte(text[size]) {
			size++
		}
	}
	return size
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

// through returns the length of text up to the end of the first closer after from, or all of it.
func through(text string, from int, closer string) int {
	if i := strings.Index(text[from:], closer); i >= 0 {
		return from + i + len(closer)
	}
	return len(text)
}

// commentLength returns the length of the comment that text begins with, or 0.
func commentLength(dialect Dialect, text string) int {
	switch {
	case strings.HasPrefix(text, "/*"):
		if dialect == Postgres {
			return nestedCommentLength(text)
		}
		return through(text, 2, "*/")
	case strings.HasPrefix(text, "--"):
		if dialect == MySQL && len(text) > 2 && text[2] > ' ' {
			return 0
		}
		if dialect == Postgres {
			if end := strings.IndexAny(text, "\r\n"); end >= 0 {
				return end
			}
		}
		return through(text, 2, "\n")
	case text[0] == '#' && dialect == MySQL:
		return through(text, 1, "\n")
	}
	return 0
}

func nestedCommentLength(text string) int {
	for i, depth := 2, 1; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			if i, depth = i+1, depth-1; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// isActiveComment finds what MySQL, MariaDB or TiDB runs, depending on its version, and the
// optimizer hints that change a setting or that hold a quote, inside which "*/" ends nothing.
func isActiveComment(comment string) bool {
	if strings.HasPrefix(comment, "/*+") {
		return strings.ContainsAny(comment, "'\"`") || strings.Contains(lowerASCII(comment), "set_var")
	}
	return strings.HasPrefix(comment, "/*!") || strings.HasPrefix(comment, "/*M!") || strings.HasPrefix(comment, "/*T!")
}

func quotedLength(text string, backslashEscapes bool) int {
	for i, quote := 1, text[0]; i < len(text); i++ {
		switch {
		case text[i] == '\\' && backslashEscapes, text[i] == quote && i+1 < len(text) && text[i+1] == quote:
			i++
		case text[i] == quote:
			return i + 1
		}
	}
	return len(text)
}

// dollarQuotedLength returns the length of $tag$…$tag$, or 1 for the dollar sign of a parameter.
func dollarQuotedLength(text string) int {
	end := 1
	for end < len(text) && text[end] != '$' && isWordByte(text[end]) {
		end++
	}
	if end == len(text) || text[end] != '$' || '0' <= text[1] && text[1] <= '9' {
		return 1
	}
	return through(text, end+1, text[:end+1])
}
