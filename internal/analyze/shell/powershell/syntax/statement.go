package syntax

import (
	"strings"
	"unicode"

	"github.com/trilock-project/trilock/internal/wordlist"
)

// statements reads a list, and the character that closes it.
func (p *parser) statements(kind Kind, closer rune) *Node {
	list := node(kind, "")
	for p.more(closer) {
		list.add(p.statement())
	}
	return list
}

// more skips to the next item of a list, or else past the list's end.
func (p *parser) more(closer rune) bool {
	for p.lines(); p.take(";") != ""; {
		p.lines()
	}
	if p.peek() != closer {
		return true
	}
	if closer != end {
		p.next()
	}
	return false
}

func (p *parser) block() *Node {
	p.lines()
	p.expect("{")
	return p.statements(Block, '}')
}

func (p *parser) statement() *Node {
	const unsupported = "filter workflow configuration class enum trap data dynamicparam begin process " +
		"end clean using else elseif catch finally until in from define var parallel sequence inlinescript"
	p.descend()
	defer p.ascend()
	before := p.rest
	word := strings.ToLower(p.while(isName))
	if !endsWord(p.peek()) {
		word = ""
	}
	switch word {
	case "if":
		return p.branches()
	case "foreach":
		return p.forEach()
	case "for":
		return p.counted()
	case "while":
		return node(Loop, "", p.group(), p.block())
	case "do":
		body := p.block()
		if !p.keyword("while") && !p.keyword("until") {
			p.fail()
		}
		return node(Loop, "", body, p.group())
	case "switch":
		return p.cases()
	case "function":
		return p.function()
	case "param":
		return p.declare()
	case "try":
		return p.try()
	case "return", "exit", "throw", "break", "continue":
		if p.endsStatement() {
			return node(Jump, word)
		}
		return node(Jump, word, p.chain())
	}
	if p.rest = before; wordlist.Has(unsupported, word) {
		p.fail()
	}
	return p.chain()
}

func (p *parser) endsStatement() bool {
	p.blanks()
	return p.peek() == end || isOneOf(p.peek(), "\r\n;)}")
}

// group reads one pipeline or assignment in parentheses.
func (p *parser) group() *Node {
	p.lines()
	p.expect("(")
	return p.closed()
}

func (p *parser) closed() *Node {
	p.lines()
	inner := p.chain()
	p.lines()
	p.expect(")")
	return node(Block, "", inner)
}

func (p *parser) branches() *Node {
	branches := node(If, "", p.group(), p.block())
	for p.keyword("elseif") {
		branches.add(p.group(), p.block())
	}
	if p.keyword("else") {
		branches.add(p.block())
	}
	return branches
}

func (p *parser) forEach() *Node {
	p.lines()
	p.expect("(")
	p.lines()
	name := p.dollar()
	if name == nil || name.Kind != Variable || !p.keyword("in") {
		p.fail()
	}
	return node(ForEach, name.Text, p.closed(), p.block())
}

// counted reads for (START; TEST; STEP) {…}.
func (p *parser) counted() *Node {
	p.lines()
	p.expect("(")
	clause := func(closer string) *Node {
		clause := node(Block, "")
		if p.lines(); !p.endsStatement() {
			clause.add(p.chain())
		}
		p.lines()
		p.expect(closer)
		return clause
	}
	start, test, step := clause(";"), clause(";"), clause(")")
	return node(Block, "", start, node(Loop, "", test, p.block(), step))
}

// cases reads a switch as a loop over conditions.
func (p *parser) cases() *Node {
	for p.lines(); p.peek() == '-'; p.lines() {
		if !wordlist.Has("regex wildcard exact casesensitive", strings.ToLower(p.parameter().Text)) {
			p.fail()
		}
	}
	loop := node(ForEach, "_", p.group())
	p.lines()
	p.expect("{")
	for p.more('}') {
		loop.add(node(If, "", p.argument(), p.block()))
	}
	return loop
}

func (p *parser) function() *Node {
	p.lines()
	function := node(Function, p.while(func(r rune) bool { return isName(r) || r == '-' }))
	if p.lines(); p.peek() == '(' {
		function.add(p.declare())
	}
	function.add(p.block().Parts...)
	return function
}

func (p *parser) declare() *Node {
	declared := node(Declare, "")
	p.lines()
	p.expect("(")
	for p.lines(); p.take(")") == ""; p.lines() {
		typed := node(Type, "")
		if p.peek() == '[' {
			typed.Text = p.typeName()
			p.lines()
		}
		variable := p.dollar()
		if variable == nil {
			p.fail()
		}
		variable.add(typed)
		if p.lines(); p.take("=") != "" {
			p.lines()
			variable.add(p.expression(false))
		}
		declared.add(variable)
		p.lines()
		p.take(",")
	}
	return declared
}

func (p *parser) try() *Node {
	try := node(Try, "", p.block())
	for p.keyword("catch") {
		for p.peek() == '[' {
			p.typeName()
			p.blanks()
			p.take(",")
			p.lines()
		}
		try.add(p.block())
	}
	if p.keyword("finally") {
		try.add(p.block())
	}
	return try
}

// chain reads pipelines that && and || join, up to the end of the statement.
func (p *parser) chain() *Node {
	p.descend()
	defer p.ascend()
	start := p.stage()
	if start.Kind == Output && len(start.Parts) == 1 {
		if operator := p.take("=", "+=", "-=", "*=", "/=", "%=", "??="); operator != "" {
			p.lines()
			return node(Assign, operator, start.Parts[0], p.statement())
		}
	}
	chain := node(Chain, "", p.pipeline(start))
	for !p.endsStatement() {
		operator := p.take("&&", "||")
		if operator == "" {
			p.fail()
		}
		p.lines()
		chain.add(node(Operator, operator), p.pipeline(p.stage()))
	}
	return chain
}

func (p *parser) pipeline(start *Node) *Node {
	pipeline := node(Pipeline, "", start)
	for {
		before := p.rest
		if p.lines(); p.peek() != '|' || p.second() == '|' {
			p.rest = before
			return pipeline
		}
		p.next()
		p.lines()
		pipeline.add(p.command())
	}
}

func (p *parser) stage() *Node {
	if !p.startsExpression() {
		return p.command()
	}
	output := node(Output, "", p.expression(true))
	for p.blanks(); p.redirect(output); {
		p.blanks()
	}
	return output
}

func (p *parser) startsExpression() bool {
	ahead := *p
	return isOneOf(p.peek(), `$(@['"{!,+-`) || ahead.number() != ""
}

func (p *parser) command() *Node {
	command := node(Command, "")
	switch {
	case p.peek() == '&', p.peek() == '.' && (endsWord(p.second()) || isOneOf(p.second(), `$'"`)):
		command.Text = p.next()
		p.blanks()
		command.add(p.argument())
	case p.startsExpression():
		p.fail()
	default:
		command.add(p.word())
		name, plain := command.Parts[0].Plain()
		isFraction := len(name) > 1 && name[0] == '.' && isDigit(rune(name[1]))
		if !plain || isFraction || strings.ContainsAny(name, "#>") {
			p.fail()
		}
	}
	for !p.endsStatement() && !isOneOf(p.peek(), "|&") {
		if !p.redirect(command) {
			command.add(p.parameter())
		}
	}
	return command
}

// redirect adds a redirection to a stage, if one comes next. One that only merges two streams adds nothing.
func (p *parser) redirect(stage *Node) bool {
	stream := ""
	if isOneOf(p.peek(), "123456*") && p.second() == '>' {
		stream = p.next()
		if p.take(">&1") != "" {
			return true
		}
	}
	operator := p.take(">>", ">")
	if operator != "" {
		p.blanks()
		stage.add(node(Redirect, stream+operator, p.argument()))
	}
	return operator != ""
}

// parameter reads -NAME, -NAME:VALUE or any other argument.
func (p *parser) parameter() *Node {
	name := p.parameterName()
	switch {
	case name == "":
		return p.list(p.argument)
	case p.take(":") != "":
		p.blanks()
		return node(Parameter, name, p.list(p.argument))
	}
	return node(Parameter, name)
}

// parameterName takes -NAME, in which nothing is expanded. With a quote in it, that is a word like any other.
func (p *parser) parameterName() string {
	if p.peek() != '-' || !unicode.IsLetter(p.second()) && !isOneOf(p.second(), "_?") {
		return ""
	}
	before := p.rest
	p.next()
	name := p.while(func(r rune) bool { return !endsWord(r) && !isOneOf(first(string(r)), `.[:'"`) })
	if !isOneOf(p.peek(), `'"`) {
		return name
	}
	if strings.ContainsAny(name, "$`") {
		p.fail()
	}
	p.rest = before
	return ""
}

// list reads one item, or an Array of those that commas separate.
func (p *parser) list(item func() *Node) *Node {
	items := node(Array, ",")
	for more := true; more; {
		items.add(item())
		afterItem := len(p.rest)
		p.blanks()
		if more = p.take(",") != ""; more {
			p.lines()
		}
		if more && afterItem-len(p.rest) > 1 {
			items.Text = ""
		}
	}
	if len(items.Parts) == 1 {
		return items.Parts[0]
	}
	return items
}

// argument reads a value where bare text is a string.
func (p *parser) argument() *Node {
	if p.peek() == '$' && p.second() != '(' {
		// Text that follows a variable makes one word with it, unless it picks a member.
		ahead := *p
		if ahead.dollar() == nil || !endsWord(ahead.peek()) && ahead.take(".", "[", "::", "=") == "" {
			return p.word()
		}
	} else if !isOneOf(p.peek(), `$(@'"{`) {
		return p.word()
	}
	argument := p.postfix()
	if !endsWord(p.peek()) && argument.Kind != Script && argument.Kind != Block {
		p.fail()
	}
	return argument
}
