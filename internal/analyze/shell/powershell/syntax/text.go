package syntax

import (
	"strings"
	"unicode"
)

// A text gathers the parts of a word or a string.
type text struct {
	parts   []*Node
	literal strings.Builder
}

func (t *text) add(part *Node) {
	if t.literal.Len() > 0 {
		t.parts = append(t.parts, node(Literal, t.literal.String()))
		t.literal.Reset()
	}
	t.parts = append(t.parts, part)
}

func (t *text) node(kind Kind) *Node {
	if t.literal.Len() > 0 || t.parts == nil {
		t.parts = append(t.parts, node(Literal, t.literal.String()))
	}
	return node(kind, "", t.parts...)
}

// startsWord is false where PowerShell reads another kind of token, such as the dot of .$name.
func (p *parser) startsWord() bool {
	ahead := *p
	switch r := p.peek(); {
	case r == '.':
		return !isOneOf(p.second(), `$'"`)
	case r == '-' && p.second() == '-':
		return strings.HasPrefix(p.rest, "--") // and not typographic dashes
	case isOneOf(r, "123456*"):
		return p.second() != '>'
	default:
		return !endsWord(r) && !isOneOf(r, "<>]") && ahead.parameterName() == ""
	}
}

func (p *parser) word() *Node {
	if !p.startsWord() {
		p.fail()
	}
	var t text
	for !endsWord(p.peek()) {
		if isOneOf(p.peek(), `'"`) {
			p.inQuotes(&t)
		} else {
			p.expand(&t, false)
		}
	}
	word := t.node(Word)
	if plain, _ := word.Plain(); plain == "--%" { // the rest of the line is read by other rules
		p.fail()
	}
	return word
}

func (p *parser) quoted() *Node {
	var t text
	p.inQuotes(&t)
	return t.node(String)
}

// inQuotes reads from a quote to its match. Two quotes stand for one.
func (p *parser) inQuotes(t *text) {
	quote := p.peek()
	p.next()
	for {
		switch {
		case p.peek() == quote:
			if p.next(); p.peek() != quote {
				return
			}
			t.literal.WriteString(p.next())
		case quote == '"':
			p.expand(t, false)
		default:
			t.literal.WriteString(p.next())
		}
	}
}

func (p *parser) hereString() *Node {
	p.next()
	quote := p.peek()
	p.next()
	p.while(isBlank)
	var t text
	for started := false; ; started = true {
		newline := p.take("\r\n", "\n", "\r")
		switch {
		case newline != "" && p.peek() == quote && p.second() == '@':
			p.next()
			p.next()
			return t.node(String)
		case !started && newline == "":
			p.fail()
		case !started:
		case newline != "":
			t.literal.WriteString(newline)
		case quote == '"':
			p.expand(&t, true)
		default:
			t.literal.WriteString(p.next())
		}
	}
}

// expand reads one character, escape, variable or $(…).
func (p *parser) expand(t *text, inHereString bool) {
	if p.take("`") != "" {
		t.literal.WriteString(p.escaped())
	} else if p.take("$(") != "" {
		t.add(p.embedded(inHereString))
	} else if variable := p.dollar(); variable != nil {
		t.add(variable)
	} else {
		t.literal.WriteString(p.next())
	}
}

// escaped leaves `e a letter, as Windows PowerShell does, since there it may be part of a command's name.
func (p *parser) escaped() string {
	if strings.HasPrefix(p.rest, "u{") {
		p.fail()
	}
	character := p.next()
	if i := strings.Index("0abfnrtv", character); i >= 0 {
		return "\x00\a\b\f\n\r\t\v"[i : i+1]
	}
	return character
}

// embedded reads the rest of $(…) inside text. PowerShell finds its end by counting parentheses, also those
// in quotes and comments, and only then parses it.
func (p *parser) embedded(inHereString bool) *Node {
	var script strings.Builder
	for open := 1; ; {
		switch r := p.peek(); {
		case r == '(':
			open++
		case r == ')' && open == 1:
			p.next()
			return (&parser{script.String(), p.depth + 10}).statements(Block, end) // each level is a copy
		case r == ')':
			open--
		case isOneOf(r, "`\"") && p.second() == '"' && !inHereString:
			p.next()
		}
		script.WriteString(p.next())
	}
}

// dollar reads a variable, if one comes next.
func (p *parser) dollar() *Node {
	inName := func(r rune) bool { return isName(r) || r == '?' }
	if p.take("${") != "" {
		name := p.while(func(r rune) bool { return !isOneOf(r, "{}`") && !unicode.IsControl(r) })
		p.expect("}")
		return node(Variable, name)
	}
	if special := p.take("$$", "$?", "$^"); special != "" {
		return node(Variable, special[1:])
	}
	if p.peek() != '$' || !inName(p.second()) && p.second() != ':' {
		return nil
	}
	p.next()
	before := p.rest
	for p.while(inName); p.peek() == ':' && p.second() != ':'; p.while(inName) {
		p.next()
	}
	return node(Variable, before[:len(before)-len(p.rest)])
}
