package syntax

import (
	"strings"
	"unicode"

	"github.com/trilock-project/trilock/internal/wordlist"
)

// expression reads operands and operators. Among a method's arguments, commas make no list.
func (p *parser) expression(commas bool) *Node {
	operation := node(Operation, "")
	for {
		if commas {
			operation.add(p.list(p.unary))
		} else {
			operation.add(p.unary())
		}
		operator := p.operator()
		if operator == "" {
			break
		}
		operation.add(node(Operator, operator))
		p.lines()
	}
	if len(operation.Parts) == 1 {
		return operation.Parts[0]
	}
	return operation
}

func (p *parser) operator() string {
	const (
		comparisons = "eq ne gt ge lt le like notlike match notmatch replace contains notcontains in notin split"
		others      = "and or xor band bor bxor shl shr is isnot as join f"
	)
	p.blanks()
	switch r := p.peek(); {
	case r == '-' && unicode.IsLetter(p.second()):
		p.next()
		name := strings.ToLower(p.while(unicode.IsLetter))
		withCase := isOneOf(first(name), "ci") && wordlist.Has(comparisons, name[1:])
		if !withCase && !wordlist.Has(comparisons, name) && !wordlist.Has(others, name) {
			p.fail()
		}
		return "-" + name
	case p.second() == '=', r == '*' && p.second() == '>', strings.HasPrefix(p.rest, "??="):
		return ""
	}
	return p.take("..", "??", "+", "-", "*", "/", "%", "? ", ": ")
}

func (p *parser) unary() *Node {
	p.descend()
	defer p.ascend()
	operator := p.take("++", "--", "!", "+", ",")
	if operator == "" && p.peek() == '-' {
		p.next()
		operator = "-" + strings.ToLower(p.while(unicode.IsLetter))
		if !wordlist.Has("- -not -bnot -join -split", operator) {
			p.fail()
		}
	}
	if operator != "" {
		p.lines()
		return node(Unary, operator, p.unary())
	}
	operand := p.postfix()
	if operator := p.take("++", "--"); operator != "" {
		return node(Unary, operator, operand)
	}
	return operand
}

// postfix reads a value with its members, calls and indexes.
func (p *parser) postfix() *Node {
	object := p.primary()
	for {
		switch {
		case p.peek() == '.' && p.second() != '.':
			p.next()
			object = p.member(object)
		case p.take("[") != "":
			p.lines()
			object = node(Index, "", object, p.expression(true))
			p.lines()
			p.expect("]")
		default:
			return object
		}
	}
}

// member fails on a space after the dot, which PowerShell reads in two ways.
func (p *parser) member(object *Node) *Node {
	name := p.while(isName)
	if name == "" { // a property may be named by a string or a variable, which picks as an index does
		object = node(Index, "", object, p.primary())
		if isOneOf(p.peek(), "({") {
			p.fail()
		}
		return object
	}
	switch p.peek() {
	case '(':
		return p.arguments(node(Method, name, object))
	case '{':
		return node(Method, name, object, p.primary())
	}
	return node(Member, name, object)
}

func (p *parser) arguments(call *Node) *Node {
	p.expect("(")
	if p.lines(); p.take(")") != "" {
		return call
	}
	for more := true; more; more = p.take(",") != "" {
		p.lines()
		call.add(p.expression(false))
		p.lines()
	}
	p.expect(")")
	return call
}

func (p *parser) primary() *Node {
	p.descend()
	defer p.ascend()
	switch r := p.peek(); {
	case r == '\'', r == '"':
		return p.quoted()
	case r == '@' && isOneOf(p.second(), `'"`):
		return p.hereString()
	case r == '(':
		return p.group()
	case r == '[':
		return p.typed()
	case p.take("$(") != "":
		return p.statements(Block, ')')
	case p.take("@(") != "":
		return p.statements(Array, ')')
	case p.take("{") != "":
		return p.statements(Script, '}')
	case p.take("@{") != "":
		return p.hash()
	}
	if variable := p.dollar(); variable != nil {
		return variable
	}
	number := p.number()
	if number == "" {
		p.fail()
	}
	return node(Literal, number)
}

// number takes a number such as 2, 1.5 or 10MB, unless it only starts a word such as 7z.
func (p *parser) number() string {
	before := p.rest
	if p.while(isDigit) == "" {
		return ""
	}
	if p.peek() == '.' && isDigit(p.second()) {
		p.next()
		p.while(isDigit)
	}
	if unit := p.while(isName); unit != "" && !wordlist.Has("kb mb gb tb", strings.ToLower(unit)) ||
		!endsWord(p.peek()) && !isOneOf(p.peek(), "+-*/%]=>#") && !strings.HasPrefix(p.rest, "..") {
		p.rest = before
	}
	return before[:len(before)-len(p.rest)]
}

func (p *parser) hash() *Node {
	hash := node(Hash, "")
	for p.more('}') {
		if name := p.while(isName); name != "" {
			hash.add(node(Literal, name))
		} else {
			hash.add(p.postfix())
		}
		p.blanks()
		p.expect("=")
		p.lines()
		hash.add(p.statement())
	}
	return hash
}

// typed reads what starts with a type's name.
func (p *parser) typed() *Node {
	name := p.typeName()
	if p.take("::") != "" {
		name += "::" + p.while(isName)
		if strings.HasSuffix(name, ":") {
			p.fail()
		}
		if p.peek() == '(' {
			return p.arguments(node(Static, name))
		}
		return node(Type, name)
	}
	ahead := *p
	if ahead.blanks(); isOneOf(ahead.peek(), `$(@['"{`) || isDigit(ahead.peek()) {
		p.blanks()
		return node(Cast, name, p.unary())
	}
	return node(Type, name)
}

func (p *parser) typeName() string {
	open := 0
	name := p.while(func(r rune) bool {
		switch {
		case open < 0:
			return false
		case r == '[':
			open++
		case r == ']' && open == 1:
			open = -1
		case r == ']':
			open--
		}
		return isName(r) || isOneOf(r, "[]., +")
	})
	if open >= 0 {
		p.fail()
	}
	return name
}
