package flow

import "strings"

// scalars returns the values of a JSON, YAML or Python-literal document, without keys and quotes,
// and false for other text. It only finds where values lie: a full YAML parser would take
// ten times as long as all the rest of a note, and gives no offsets.
func scalars(text string) ([]span, bool) {
	start := len(text) - len(strings.TrimLeft(text, "\ufeff \t\r\n"))
	if start < len(text) && (text[start] == '{' || text[start] == '[') {
		return flowScalars(nil, text, start)
	}
	return blockScalars(text, start)
}

// isListItem reports whether the value at v stands in a list, with no key.
func isListItem(text string, v span) bool {
	before := strings.TrimRight(text[:v.start], " \t\r\n\"'")
	return before != "" && strings.IndexByte("-[,", before[len(before)-1]) >= 0
}

// looksNested reports whether a string holds a document of its own, as MCP's text content often does.
func looksNested(value string) bool {
	value = strings.TrimSuffix(value, `\n`)
	return len(value) > 2 && (value[0] == '{' && value[len(value)-1] == '}' || value[0] == '[' && value[len(value)-1] == ']')
}

// flowScalars reads brackets and what they hold, from at to the end of text.
func flowScalars(values []span, text string, at int) ([]span, bool) {
	for depth := 0; at < len(text); {
		value := span{at, at + 1}
		switch c := text[at]; {
		case c == '{' || c == '[' || c == '(':
			depth, at = depth+1, at+1
			continue
		case c == '}' || c == ']' || c == ')':
			depth, at = depth-1, at+1
			continue
		case c <= ' ' || c == ',' || c == ':' || c == '=':
			at++
			continue
		case depth <= 0:
			return nil, false
		case c == '"' || c == '\'':
			value = span{at + 1, closingQuote(text, at, true)}
			at = value.end + 1
		default:
			for value.end < len(text) && strings.IndexByte(",{}[]()\"'=\n", text[value.end]) < 0 {
				value.end++
			}
			if at = value.end; strings.Contains(strings.TrimSpace(text[value.start:at]), " ") {
				return nil, false
			}
		}
		if at > len(text) { // a result that was cut off
			return append(values, value), true
		}
		if at == len(text) || text[at] != ':' || isTelling(text[value.start:value.end]) {
			values = append(values, value)
		}
	}
	return values, true
}

// isTelling reports whether a key is a value too, such as an address, an id or a sentence.
func isTelling(key string) bool { return len(key) > 32 || strings.ContainsAny(key, " .@0123456789") }

func closingQuote(text string, open int, backslashes bool) int {
	quote := text[open]
	for at := open + 1; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\\' && backslashes, c == quote && !backslashes && strings.HasPrefix(text[at:], "''"):
			at++
		case c == quote:
			return at
		}
	}
	return len(text)
}

// blockScalars reads YAML's lines of "key: value" and "- value".
func blockScalars(text string, at int) (values []span, ok bool) {
	for at < len(text) {
		line := text[at:lineEnd(text, at)]
		rest := strings.TrimLeft(line, " ")
		if trimmed := strings.TrimSpace(rest); trimmed == "" || trimmed == "---" {
			at += len(line) + 1
			continue
		}
		column := -1 // the value goes on in lines that are indented further
		for strings.HasPrefix(rest, "- ") {
			column, rest = len(line)-len(rest), strings.TrimLeft(rest[2:], " ")
		}
		if key := keyLength(rest); key > 0 {
			if start := at + len(line) - len(rest); isTelling(rest[:key-1]) {
				values = append(values, span{start, start + key - 1})
			}
			column, rest = len(line)-len(rest), strings.TrimLeft(rest[key:], " \r")
		}
		if column < 0 {
			return nil, false
		}
		start, end := at+len(line)-len(rest), at+len(line)
		switch {
		case rest == "":
		case rest[0] == '"' || rest[0] == '\'':
			closing := closingQuote(text, start, rest[0] == '"')
			if end = lineEnd(text, closing); closing < end && strings.TrimSpace(text[closing+1:end]) != "" {
				return nil, false
			}
			values = append(values, span{start + 1, closing})
		default:
			end = blockEnd(text, end, column)
			values = append(values, span{start, end})
		}
		at = end + 1
	}
	return values, true
}

// keyLength returns the length of the key without spaces, and its colon, that line starts with, or 0.
func keyLength(line string) int {
	for i := 0; i < min(len(line), 128); i++ {
		switch c := line[i]; {
		case c == ':' && i > 0 && (i+1 == len(line) || line[i+1] <= ' ') && (!isQuote(line[0]) || i > 1 && line[i-1] == line[0]):
			return i + 1
		case c > '~', isWordByte(c), strings.IndexByte(`_-.@+/'"`, c) >= 0:
		default:
			return 0
		}
	}
	return 0
}

func blockEnd(text string, end, column int) int {
	for end < len(text) {
		line := text[end+1 : lineEnd(text, end+1)]
		if rest := strings.TrimLeft(line, " \r"); rest != "" && len(line)-len(rest) <= column {
			break
		}
		end += 1 + len(line)
	}
	return end
}

func lineEnd(text string, at int) int {
	if next := strings.IndexByte(text[at:], '\n'); next >= 0 {
		return at + next
	}
	return len(text)
}
