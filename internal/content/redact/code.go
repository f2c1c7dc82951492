package redact

import (
	"strings"

	"github.com/trilock-project/trilock/internal/wordlist"
)

// isLiteral tells an unquoted secret from the code or prose that follows a label just as often.
func (s *scanner) isLiteral(l label, text string, end int, place place) bool {
	if place == inJSON {
		return true
	}
	if s.isMinified(l, text, end) {
		return false
	}
	if isJumble(text) {
		return true
	}
	name := strings.TrimLeft(text, "&*!@-+:([{")
	if isGibberish(text) {
		name = strings.TrimPrefix(name, "$")
	}
	head := len(leading(name, alnum|underscore|dot))
	if place == inMapping && s.isExpression(l, text, name[:head], end) ||
		!isEnvName(l.name) && isCodeName(name) && (l.trust != certain || setsOf(name)&digit == 0) ||
		name[:head] == l.name && strings.HasPrefix(name[head:], ")") { // as in f(token=token)[0]
		return false
	}
	if rest := name[head:]; rest != "" {
		if place == inMapping && head <= 2 && (rest[0] == ',' || rest[0] == '}') { // minified code, as in {token:e,user:t}
			return false
		}
		generated := (looksRandom(text) || isGibberish(text)) && !isName(name[:head]) || setsOf(rest)&digit != 0 && !strings.ContainsAny(rest[:1], "([{<")
		operator := strings.ContainsAny(rest[:1], "([{<,;)|") || hasAnyPrefix(rest, "==", "->", "::", "?.") || isSetting(text)
		if operator && !generated || head == 0 {
			return false
		}
		if !isName(name) {
			return true
		}
	}
	if !isName(strings.TrimRight(name, "=")) || looksRandom(name) && setsOf(name)&(dot|underscore) == 0 {
		return true
	}
	// What is left reads as a name. It is a value only as a whole setting, and unless it is written as code is.
	before := strings.TrimSuffix(s.before(end), l.name+"="+text)
	isArgument := hasAnySuffix(before, "(", ", ") || s.endsLine(s.skip(end+1, " "))
	if s.in(end, ")([") || s.at(end) == ',' && (place != inSetting || !isEnvName(l.name) || !only(text, lower) || isArgument) {
		return false
	}
	if place == inSetting && isEnvName(l.name) {
		return true
	}
	asCode := setsOf(name)&(dot|underscore) != 0 || name != text ||
		setsOf(name[1:])&upper != 0 && (is(name[0], lower) || containsAny(strings.ToLower(name), "pass", "pw", "secret", "str", "field", "type"))
	if place == inSetting {
		return !asCode && (s.in(end, ";&<") || len(name) >= 6)
	}
	// Code that ends a line with `password: a_name` nearly always says "password" twice. YAML needn't.
	if name == text && hasAnySuffix(s.before(end-len(text)), ":", ": ") && setsOf(name)&dot == 0 && l.trust == certain && only(name, lower|underscore|digit) {
		asCode = asCode && !isEnvName(l.name) && strings.Contains(name, "pass")
	}
	return !asCode && (len(name) >= 6 || wordlist.Has("admin root guest", name)) && s.in(s.skip(end, " \t"), "\x00\r\n#")
}

// isExpression knows the code that has enough digits to pass for a secret. The text starts with the name head.
func (s *scanner) isExpression(l label, text, head string, end int) bool {
	if only(text, digit) { // a numbered constant, such as ErrBadPassword = 1819
		return len(text) < 6 && setsOf(l.name)&letter == letter
	}
	if number := strings.TrimPrefix(text, "-"); strings.HasPrefix(number, "0x") && len(number) <= len("0xffffffff") {
		return true
	}
	owner, member, dotted := strings.Cut(head, ".")
	rest := text[strings.Index(text, head)+len(head):]
	return dotted && member != "" && (len(member) < 20 || !isGibberish(member)) && len(owner) <= 16 && only(owner, lower|digit|underscore) && !is(text[0], digit) ||
		strings.HasPrefix(rest, "(") && (strings.HasSuffix(rest, ")") || s.in(end, `,"'`)) ||
		text[0] == '[' && (strings.HasSuffix(text, "{") || strings.Contains(text, "]::")) ||
		rest == "(" && only(head, letter) && len(head) > 12 && s.endsLine(end) || s.has(end, " | None") ||
		len(head) > 10 && containsAny(head, "Key", "Token", "Secret", "Password") && (rest != "" || s.in(end, ",)"))
}

// isJumble knows a password drawn from the whole keyboard, whose brackets and operators would pass for code.
// Code is mostly words, and where it isn't, it is held together by dots and commas.
func isJumble(text string) bool {
	function, argument, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	isCall := only(function, dotted) && (argument == "" || len(function) >= 3 && only(function, lower|digit) && only(argument, dotted))
	if len(text) < 10 || isCall || hasAnyPrefix(text, "&#x", "[]") ||
		strings.Count(text, ".")+strings.Count(text, ",") > len(text)/16 {
		return false
	}
	return !isWordy(text) && (looksRandom(text) || isGibberish(text)) && (setsOf(text)&letter == letter || len(text) >= 32)
}

// isWordy reports whether much of text lies in runs of letters that could be words.
func isWordy(text string) bool {
	inWords := 0
	for i := 3; i < len(text); i++ {
		if is(text[i-3], letter) && only(text[i-2:i+1], lower) {
			inWords++
		}
	}
	return inWords*5 > len(text)
}

// isMinified knows a script without spaces, in which what follows a name runs on into the next expressions.
func (s *scanner) isMinified(l label, text string, end int) bool {
	if !containsAny(text, "||", "??", "=>", "()", "})", "){", "=null") && !s.has(end, "})") {
		return false
	}
	before := s.before(end - len(text))
	before, tight := strings.CutSuffix(before[:max(len(before)-1, 0)], l.name)
	return tight && before != "" && (strings.Contains("{,;", before[len(before)-1:]) || strings.HasPrefix(l.name, "this."))
}

// isCodeName knows the names that code gives to secrets and their types, such as UserAPIKeyAuth and Ed25519PrivateKey.
// Their initials and digits would pass for random.
func isCodeName(text string) bool {
	if !containsAny(text, "Key", "Token", "Secret", "Password", "Cred", "Auth", "Proxy", "JW") || !only(text, alnum|underscore|dot) ||
		is(text[0], digit) || is(text[len(text)-1], digit) {
		return false
	}
	inWords, numbers := 0, 0
	for i := 1; i < len(text); i++ {
		if is(text[i], lower) && is(text[i-1], lower) {
			inWords++
		} else if is(text[i], digit) && !is(text[i-1], digit) {
			numbers++
		}
	}
	return numbers <= 1 && inWords*4 >= len(text)
}

// isName reports whether text reads as an identifier, or several joined by dots: words, with few digits at their ends.
func isName(text string) bool {
	if text == "" || !only(text, dotted) || is(text[0], digit) {
		return false
	}
	digits := 0
	for part := range strings.FieldsFuncSeq(text, isSign) {
		for _, number := range [...]string{"64", "32", "256", "512", "128", "16"} {
			if part == number || !strings.HasPrefix(part, number) {
				part = strings.Replace(part, number, "", 1)
			}
		}
		if looksRandom(part) || len(part) >= 7 && isGibberish(part) {
			return false
		}
		for i := range len(part) {
			if is(part[i], digit) {
				digits++
			}
		}
	}
	return digits == 0 || digits == 1 && setsOf(text)&(dot|underscore) != 0
}
