package redact

import (
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/wordlist"
)

// isLiteral tells an unquoted secret from the code or prose that follows a label just as often.
func (s *scanner) isLiteral(l label, text string, end int, place place) bool {
	if place == inJSON {
		return true
	}
	if s.isMinified(l, text, end) || (place == inMapping || !isEnvName(l.name)) && s.isCode(l, text, end) {
		return false
	}
	if isJumble(text) {
		return true
	}
	name := strings.TrimLeft(text, "&*!@-+:([{")
	if isGibberish(text) {
		name = strings.TrimPrefix(name, "$")
	}
	head := leading(name, alnum|underscore|dot)
	rest := name[len(head):]
	switch {
	case place == inMapping && s.isExpression(l, text, head, end),
		!isEnvName(l.name) && isCodeName(name) && (l.trust != certain || setsOf(name)&digit == 0),
		head == l.name && strings.HasPrefix(rest, ")"),                       // as in f(token=token)[0]
		place == inMapping && len(head) <= 2 && hasAnyPrefix(rest, ",", "}"), // minified, as in {token:e,user:t}
		rest != "" && (head == "" || isOperation(text, head, rest)):
		return false
	case rest != "" && !isName(name), !isName(strings.TrimRight(name, "=")):
		return true
	}
	return looksRandom(name) && setsOf(name)&(dot|underscore) == 0 || s.isWholeSetting(l, text, name, end, place)
}

// isOperation reports whether text is the name head with an operator after it.
func isOperation(text, head, rest string) bool {
	opens := hasAnyPrefix(rest, "(", "[", "{", "<")
	generated := (looksRandom(text) || isGibberish(text)) && !isName(head) || setsOf(rest)&digit != 0 && !opens
	return !generated && (opens || hasAnyPrefix(rest, ",", ";", ")", "|", "==", "->", "::", "?.") || isSetting(text))
}

// isWholeSetting judges a text that reads as a name. It is a value only as a whole setting, and not written as code is.
func (s *scanner) isWholeSetting(l label, text, name string, end int, place place) bool {
	inEnvFile := place == inSetting && isEnvName(l.name)
	before := strings.TrimSuffix(s.before(end), l.name+"="+text)
	isArgument := hasAnySuffix(before, "(", ", ") || s.endsLine(s.skip(end+1, " "))
	if s.in(end, ")([") || s.at(end) == ',' && (!inEnvFile || !only(text, lower) || isArgument) {
		return false
	}
	isCamel := setsOf(name[1:])&upper != 0 &&
		(is(name[0], lower) || containsAny(strings.ToLower(name), "pass", "pw", "secret", "str", "field", "type"))
	asCode := setsOf(name)&(dot|underscore) != 0 || name != text || isCamel
	if place == inSetting {
		return inEnvFile || !asCode && (s.in(end, ";&<") || len(name) >= 6)
	}
	// Code that ends a line with `password: a_name` nearly always says "password" twice. YAML needn't.
	if l.trust == certain && only(text, lower|underscore|digit) && hasAnySuffix(s.before(end-len(text)), ":", ": ") {
		asCode = asCode && !isEnvName(l.name) && strings.Contains(name, "pass")
	}
	isLong := len(name) >= 6 || wordlist.Has("admin root guest", name)
	return !asCode && isLong && s.in(s.skip(end, " \t"), "\x00\r\n#")
}

// isCode knows declarations, types, macros and names whose numbers would pass for random, as in Uint8Array.
func (s *scanner) isCode(l label, text string, end int) bool {
	const (
		declaration form = `\b(let|const|var|val|mut|auto|final) +(\w+ )?[\w$]+ += +$`
		macro       form = `^[a-z_]+!(\[|\($)|^&?\[(0?[uif](8|16|32|64)|0)$|^\*?\[\d+\](byte|u?int)`
		typeName    form = `(Array|Buffer|Bytes)$|^(bytes|u?int|[uif])\d+$`
	)
	before := s.before(end - len(text))
	if !only(text, digit) && strings.HasSuffix(before, " = ") && declaration.matches(before) ||
		containsAny(text, "!", "[") && macro.matches(text) {
		return true
	}
	name := strings.TrimLeft(text, "&*")
	head := leading(name, alnum|underscore|dot)
	rest := name[len(head):]
	if !isIdentifier(head) {
		return false
	}
	endsStatement := s.in(end, ",;") && s.endsLine(s.skip(end+1, " ")) || s.has(end, " }") || s.has(end, " = ")
	if rest != "" {
		return hasAnyPrefix(rest, "(", "<") && (hasAnySuffix(rest, ")", ">", "(") || s.in(end, `,"'`))
	}
	isCompound := setsOf(head[1:])&(upper|underscore|dot) != 0
	return isCompound && (endsStatement || s.at(end) == ')') ||
		hasOnlySizes(head) && (l.trust != certain || typeName.matches(head))
}

// isIdentifier reports whether text is words with one or two numbers among them.
func isIdentifier(text string) bool {
	numbers := strings.FieldsFunc(text, isNoDigit)
	if len(numbers) == 0 || len(numbers) > 2 || is(text[0], digit) || !only(text, alnum|underscore|dot) {
		return false
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return !is(byte(r), letter) })
	apart := strings.Join(words, "_")
	hasWords := isWordy(strings.Join(words, "")) || hasOnlySizes(text) && len(numbers[0]) > 1
	return len(text) <= 48 && hasWords && !looksRandom(apart) && !isGibberish(apart)
}

// hasOnlySizes reports whether each number in text is one that names a type, cipher or curve.
func hasOnlySizes(text string) bool {
	const sizes = "8 16 32 64 128 192 256 384 448 509 512 1024 2048 4096 25519"
	numbers := strings.FieldsFunc(text, isNoDigit)
	return !slices.ContainsFunc(numbers, func(n string) bool { return !wordlist.Has(sizes, n) })
}

func isNoDigit(r rune) bool { return r < '0' || r > '9' }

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
	isOwner := dotted && len(owner) <= 16 && only(owner, lower|digit|underscore) && !is(text[0], digit)
	return isOwner && member != "" && (len(member) < 20 || !isGibberish(member)) ||
		strings.HasPrefix(rest, "(") && (strings.HasSuffix(rest, ")") || s.in(end, `,"'`)) ||
		text[0] == '[' && (strings.HasSuffix(text, "{") || strings.Contains(text, "]::")) ||
		rest == "(" && only(head, letter) && len(head) > 12 && s.endsLine(end) || s.has(end, " | None") ||
		len(head) > 10 && containsAny(head, "Key", "Token", "Secret", "Password") && (rest != "" || s.in(end, ",)"))
}

// isJumble knows a password drawn from the whole keyboard, whose brackets and operators would pass for code.
// Code is mostly words, and where it isn't, it is held together by dots and commas.
func isJumble(text string) bool {
	function, argument, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	isCall := only(function, dotted) &&
		(argument == "" || len(function) >= 3 && only(function, lower|digit) && only(argument, dotted))
	if len(text) < 10 || isCall || hasAnyPrefix(text, "&#x", "[]") ||
		strings.Count(text, ".")+strings.Count(text, ",") > len(text)/16 {
		return false
	}
	return !isWordy(text) && (looksRandom(text) || isGibberish(text)) &&
		(setsOf(text)&letter == letter || len(text) >= 32)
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
	return tight && (hasAnySuffix(before, "{", ",", ";") || strings.HasPrefix(l.name, "this."))
}

// isCodeName knows the names that code gives to secrets and their types, such as UserAPIKeyAuth and Ed25519PrivateKey.
// Their initials and digits would pass for random.
func isCodeName(text string) bool {
	if !containsAny(text, "Key", "Token", "Secret", "Password", "Cred", "Auth", "Proxy", "JW") ||
		!only(text, alnum|underscore|dot) || is(text[0], digit) || is(text[len(text)-1], digit) {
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
