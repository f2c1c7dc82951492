package programs

import (
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// awk reports where a program runs a command, or reads or writes a file of its own choosing.
func awk(c *Call, program value.Value) {
	tokens := awkTokens(c, program.Text)
	c.Spend(len(program.Text) * 4)
	at := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ";"
		}
		return tokens[i]
	}
	// operand returns the token at i if it is a whole fixed string, which end then follows.
	operand := func(i, end int) value.Value {
		if !strings.HasPrefix(at(i), `"`) || !wordlist.Has("; } ) { > ( && ||", at(end)) {
			return value.Output(0)
		}
		text, _ := stringLiteral(at(i))
		if strings.Contains(text, "$") {
			return program.With(text)
		}
		return value.Of(text)
	}
	printing, depth := -1, 0 // printing is the depth of brackets at which a print statement started
	for i, token := range tokens {
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		case ";", "}":
			printing = -1
		case "print", "printf":
			printing = depth
		case "system":
			c.Script(operand(i+2, i+3))
		case "|":
			if at(i+1) == "getline" {
				c.Script(operand(i-1, i-2))
			} else {
				c.WithInput(value.Output(c.Stdin.Marks&value.Downloaded), func() { c.Script(operand(i+1, i+2)) })
			}
		case ">":
			if printing == depth {
				c.Write(operand(i+1, i+2))
			}
		case "<":
			if at(i-1) == "getline" || at(i-2) == "getline" {
				read(c, operand(i+1, i+2))
			}
		}
	}
}

// awkTokens leaves out comments, and gives a regular expression as "/" and a line's end as ";".
func awkTokens(c *Call, text string) []string {
	var tokens []string
	for text != "" {
		previous := ";"
		if len(tokens) > 0 {
			previous = tokens[len(tokens)-1]
		}
		rest, token := text[1:], text[:1]
		switch {
		case token == " ", token == "\t", token == "\n" && wordlist.Has(", && ||", previous):
			token = ""
		case token == "\n":
			token = ";"
		case token == `\`:
			token, rest = "", strings.TrimPrefix(rest, "\n")
		case token == "#":
			token, rest = "", strings.TrimLeftFunc(rest, func(r rune) bool { return r != '\n' })
		case token == `"`:
			rest = skipDelimited(c, rest, '"', false)
			token = text[:len(text)-len(rest)]
		case token == "/" && wordlist.Has("; { } ( , ~ ! && || = ? : print", previous):
			rest = skipDelimited(c, rest, '/', true)
		case wordlist.HasPrefixOf("&& || >= <=", text):
			token, rest = text[:2], text[2:]
		case wordlist.HasPrefixOf(">> |&", text):
			rest = text[2:]
		case isNameRune(rune(text[0])):
			rest = strings.TrimLeftFunc(text, isNameRune)
			token = text[:len(text)-len(rest)]
		}
		text = rest
		if token != "" {
			tokens = append(tokens, token)
		}
	}
	return tokens
}
