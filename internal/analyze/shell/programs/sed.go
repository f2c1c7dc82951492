package programs

import (
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// sed reports its files, and the commands in its script that read, write or run something.
func sed(c *Call) {
	scripts, files := c.Values("script"), c.Operands
	// The BSD form of -i has the backup's suffix as a word of its own.
	if c.Has("inplace") && len(files) > 1 && (files[0].Text == "" || wordlist.Has(".bak .orig", files[0].Text)) {
		files = files[1:]
	}
	if len(scripts) == 0 && !c.Has("file") && len(files) > 0 {
		scripts, files = files[:1], files[1:]
	}
	for _, name := range c.Values("file") {
		if standardInput(name) {
			scripts = append(scripts, c.Content())
		} else if content, ok := c.Written(name); ok {
			scripts = append(scripts, content)
		}
	}
	for _, name := range files {
		if c.Has("inplace") {
			edit(c, name)
		} else {
			read(c, name)
		}
	}
	if c.Last("inplace", "").Text != "" {
		c.mark("opaque") // it writes backups too
	}
	if !c.Has("sandbox") {
		sedScript(c, value.Join("\n", scripts...))
	}
}

func sedScript(c *Call, script value.Value) {
	text := script.Text
	// restOfLine takes an argument that runs to the end of the line.
	restOfLine := func() (argument value.Value) {
		argument.Text, text, _ = strings.Cut(strings.TrimLeft(text, " \t"), "\n")
		if strings.Contains(argument.Text, "$") {
			argument.Marks = script.Marks
		}
		return argument
	}
	for text != "" {
		c.Spend(1)
		command := text[0]
		text = text[1:]
		switch command {
		case '/':
			text = skipDelimited(c, text, '/', true)
		case '\\':
			if text != "" {
				text = skipDelimited(c, text[1:], text[0], true)
			}
		case 's', 'y':
			if text == "" {
				return
			}
			text = skipDelimited(c, skipDelimited(c, text[1:], text[0], command == 's'), text[0], false)
			rest := strings.TrimLeft(text, "gpiImMe0123456789 \t")
			if strings.Contains(text[:len(text)-len(rest)], "e") {
				c.Add(operation.RunUnknown, "sed s///e")
			}
			text = rest // a w flag reads as the w command
		case 'a', 'i', 'c':
			text = skipDelimited(c, text, '\n', false)
		case '#':
			restOfLine()
		case ':', 'b', 't', 'T', 'v':
			inLabel := func(r rune) bool { return !strings.ContainsRune("; \t\n}", r) }
			text = strings.TrimLeftFunc(strings.TrimLeft(text, " \t"), inLabel)
		case '$':
			if script.Is(value.Unknown) { // the name of an unknown part is no command
				text = strings.TrimLeftFunc(text, isNameRune)
			}
		case 'r', 'R':
			c.Read(restOfLine())
		case 'w', 'W':
			c.Write(restOfLine())
		case 'e':
			if line := restOfLine(); line.Text == "" {
				c.Add(operation.RunUnknown, "sed e")
			} else {
				c.Script(line)
			}
		default:
			const others = "0123456789,~+!;{} \t\n\r\v\fIM=dDgGhHlLnNpPqQxzF"
			if !strings.ContainsRune(others, rune(command)) && !script.Is(value.Unknown) {
				return // sed stops at a command that it doesn't know
			}
		}
	}
}

func isNameRune(r rune) bool {
	return r == '_' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
}

// skipDelimited returns what follows the next unescaped delimiter. In a regular expression, one
// inside brackets doesn't count.
func skipDelimited(c *Call, text string, delimiter byte, expression bool) string {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == delimiter:
			return text[i+1:]
		case text[i] == '\\':
			i++
		case text[i] == '[' && expression:
			length := bracketLength(text[i:])
			if length == 0 {
				c.Spend(len(text)) // the search went that far
			}
			i, expression = i+max(length-1, 0), length > 0
		}
	}
	return ""
}

// bracketLength returns the length of the bracket expression that text starts with, or 0 if it isn't closed.
func bracketLength(text string) int {
	i := 1
	if strings.HasPrefix(text, "[^") {
		i++
	}
	for first := i; i < len(text) && text[i] != '\n'; i++ {
		if text[i] == ']' && i > first {
			return i + 1
		}
		if text[i] == '[' && wordlist.HasPrefixOf("[: [. [=", text[i:]) {
			end := strings.Index(text[i+2:], text[i+1:i+2]+"]")
			if end < 0 {
				return 0
			}
			i += end + 3
		}
	}
	return 0
}
