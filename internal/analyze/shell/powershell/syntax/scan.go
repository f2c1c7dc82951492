package syntax

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const end rune = -1

const maxDepth = 150

// A parser reads characters, not tokens, since what a token is depends on where it stands.
type parser struct {
	rest  string
	depth int
}

// failure is the panic that ends parsing.
type failure struct{ error }

// Parse returns a script's Block.
func Parse(script string) (block *Node, err error) {
	defer func() {
		cause := recover()
		if failed, ok := cause.(failure); ok {
			err = failed.error
		} else if cause != nil {
			panic(cause)
		}
	}()
	return (&parser{rest: script}).statements(Block, end), nil
}

func (p *parser) fail() {
	if p.rest == "" {
		panic(failure{errors.New("PowerShell that ends too early")})
	}
	panic(failure{fmt.Errorf("PowerShell at %.30q", p.rest)})
}

// descend goes one level deeper. Pair it with ascend.
func (p *parser) descend() {
	if p.depth++; p.depth > maxDepth {
		panic(failure{ErrTooDeep})
	}
}

func (p *parser) ascend() { p.depth-- }

// first returns the character that text starts with. PowerShell takes typographic quotes and dashes for plain ones.
func first(text string) rune {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case size == 0:
		return end
	case r >= '‘' && r <= '‛':
		return '\''
	case r >= '“' && r <= '„':
		return '"'
	case r >= '–' && r <= '―':
		return '-'
	}
	return r
}

func (p *parser) peek() rune { return first(p.rest) }

// second returns the character after the next.
func (p *parser) second() rune {
	_, size := utf8.DecodeRuneInString(p.rest)
	return first(p.rest[size:])
}

// next takes one character, as it is written.
func (p *parser) next() string {
	_, size := utf8.DecodeRuneInString(p.rest)
	if size == 0 {
		p.fail()
	}
	return p.cut(size)
}

func (p *parser) cut(size int) (taken string) {
	taken, p.rest = p.rest[:size], p.rest[size:]
	return taken
}

func (p *parser) while(test func(rune) bool) string {
	return p.cut(len(p.rest) - len(strings.TrimLeftFunc(p.rest, test)))
}

// take takes the first of the texts that comes next, if one does.
func (p *parser) take(texts ...string) string {
	for _, text := range texts {
		if strings.HasPrefix(p.rest, text) {
			return p.cut(len(text))
		}
	}
	return ""
}

func (p *parser) expect(text string) {
	if p.take(text) == "" {
		p.fail()
	}
}

func isNewline(r rune) bool { return r == '\n' || r == '\r' }
func isBlank(r rune) bool   { return unicode.IsSpace(r) && !isNewline(r) }
func isDigit(r rune) bool   { return r >= '0' && r <= '9' }
func isName(r rune) bool    { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }
func isOneOf(r rune, set string) bool {
	return r != end && strings.ContainsRune(set, r)
}
func endsWord(r rune) bool { return r == end || unicode.IsSpace(r) || isOneOf(r, "&(),;{|}") }

// blanks skips spaces, comments and line continuations.
func (p *parser) blanks() {
	for {
		p.while(isBlank)
		switch {
		case p.take("`\r\n", "`\n", "`\r") != "":
		case p.peek() == '`' && isBlank(p.second()):
			p.next()
		case p.peek() == '#':
			p.while(func(r rune) bool { return !isNewline(r) })
		case p.take("<#") != "":
			p.cut(max(strings.Index(p.rest, "#>"), 0))
			p.expect("#>")
		default:
			return
		}
	}
}

// lines skips line breaks too.
func (p *parser) lines() {
	for p.blanks(); p.while(isNewline) != ""; {
		p.blanks()
	}
}

// keyword takes the word that comes next, on this line or a later one, if it is the given one.
func (p *parser) keyword(word string) bool {
	before := p.rest
	p.lines()
	if strings.EqualFold(p.while(isName), word) && endsWord(p.peek()) {
		p.lines()
		return true
	}
	p.rest = before
	return false
}
