package redact

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// value hides the value at first, if it is a literal that fits its label.
func (s *scanner) value(l label, first int, place place) int {
	if place == nowhere || s.at(first) == 0 {
		return 0
	}
	ownsLine := place == inSetting && isEnvName(l.name) || place == inMapping && s.follows(first, l.name+": ")
	if ownsLine && l.trust == certain && s.isGeneratedLine(first) {
		return s.add(l.kind, first, s.until(first, ""))
	}
	if s.in(first, "bru") && s.in(first+1, `"'`) && place != inProse && place != inJSON { // Python's b"…"
		first++
	}
	if place == inMapping && (s.has(first, `"""`) || s.has(first, "'''")) && s.depth(first) == s.depth(first+2) {
		first += 2
	}
	start, quoted := first, false
	if r, next := s.character(first); strings.ContainsRune("\"'`“‘「", r) {
		start = next
		_, quoted = s.quotedEnd(first, maxWord)
		if place != inJSON && (s.closesString(first, start) || !quoted && s.at(start) == '+') { // "Bearer "+token
			return 0
		}
		if place == inJSON && !quoted {
			place = inMapping
		}
	} else if place == inCode && !s.is(first, digit) {
		return 0
	}
	extent := func(limit int) int {
		if !quoted {
			return s.bareEnd(start, limit, place)
		}
		end, _ := s.quotedEnd(first, limit)
		return end
	}
	end := extent(maxWord)
	text := s.text[start:end]
	isCutShort := s.has(end, "...") && !isGibberish(text)
	if isCutShort || !l.fits(text, quoted, place) || !quoted && !s.isLiteral(l, text, end, place) || isStandIn(text) {
		return 0
	}
	// A vendor's token gets its own kind, and the rule for key blocks follows them across lines.
	if strings.HasPrefix(text, "-----BEGIN") || strings.Contains(text, markerOpen) {
		return 0
	}
	end = extent(maxSecret)
	kind, found := l.kind, len(s.found)
	if word := s.run(start, wordByte, maxWord); word > start && s.token(start, word, setsOf(s.text[start:word])) > 0 {
		token := s.found[found]
		s.found = s.found[:found]
		if token.Start > end || token.End > end && quoted {
			return 0
		}
		kind, end = token.Kind, max(end, token.End)
	}
	return s.add(kind, start, end)
}

// isGeneratedLine reports whether the rest of a line of an env or YAML file is one password drawn from the whole keyboard.
// No sign is an operator or a separator there.
func (s *scanner) isGeneratedLine(start int) bool {
	end := s.until(start, "'`\\")
	return s.in(end, "\x00\r\n\"") && isKeyboardPassword(s.text[start:end])
}

func isKeyboardPassword(text string) bool {
	return len(text) >= 12 && strings.ContainsAny(text, "!#*<>?@^~[]{}()") &&
		setsOf(text)&high == 0 && looksRandom(withoutSigns(text)) &&
		!isWordy(text) && !hasField(text) && !containsAny(text, "$(", markerOpen)
}

func withoutSigns(text string) string {
	if only(text, alnum) {
		return text
	}
	return string(slices.DeleteFunc([]byte(text), func(c byte) bool { return !is(c, alnum) }))
}

func isSign(r rune) bool { return r >= utf8.RuneSelf || !is(byte(r), alnum) }

// closesString tells the quote in {"prompt": "password: ", …} and "token: "+(…) from one that opens a value at start.
func (s *scanner) closesString(quote, start int) bool {
	if !s.endsMember(start) && !s.has(start, "+(") {
		return false
	}
	end, closed := s.quotedEnd(quote, maxWord)
	text := s.text[start:end]
	return !closed || strings.ContainsAny(text, ", \\\"\r\n\t") || !isJumble(text)
}

// endsMember reports whether the text from at on is what follows a string in JSON.
func (s *scanner) endsMember(at int) bool { return s.in(s.skip(at, " \t\r\n"), ",:}]") }

// quotedEnd returns where the string that the quote at open begins ends, and false if its line ends first.
func (s *scanner) quotedEnd(open, limit int) (int, bool) {
	closing, start := s.character(open)
	if closing >= utf8.RuneSelf {
		closing++
	}
	at := start
	for at < start+limit {
		r, next := s.character(at)
		switch {
		case r == '\'' && closing == r && at > start && s.at(next) == '\'' && s.at(next+1) != '\'':
			next++ // YAML and SQL double a quote
		case r == closing && (s.depth(at) <= s.depth(open) || r != '"' && s.depth(open) > 0):
			return at, true
		case s.endsLine(at) && s.depth(at) == 0, r == '"' && closing != r && s.endsMember(next):
			return at, false
		}
		at = next
	}
	return at, true
}

// bareEnd returns where an unquoted value ends.
func (s *scanner) bareEnd(start, limit int, place place) int {
	if place == inJSON {
		end := s.run(start, wordByte, maxWord)
		if end == start || !isJSONNumber(s.text[start:end]) {
			return start
		}
		return end
	}
	end, open := start, 0
	for at := start; at < start+limit && (s.is(at, alnum) || !s.endsBareValue(at)); at++ {
		if s.in(at, "([{") {
			open++
		} else if s.in(at, ")]}") {
			open--
		}
		// Punctuation belongs to the value only if more of it follows.
		if !s.in(at, ",;.:\\") && (open >= 0 || !s.in(at, ")]}>")) {
			end = at + 1
		}
	}
	return end
}

func (s *scanner) endsBareValue(at int) bool {
	if s.in(at, "&;,") {
		_, setting := s.match(at+1, `^[\w.-]+(?: [A-Za-z]*)?=`) // also "User Id="
		return setting > 0
	}
	// The last is the end of an image in a Markdown link.
	return !isVisible(s.at(at)) || s.in(at, "\"'`") || s.spelling(at).wide || s.has(at, "</") || s.has(at, ")](")
}

// fits reports whether text could be the secret that l announces.
func (l label) fits(text string, quoted bool, place place) bool {
	sets := setsOf(text)
	hasDigit, generated := sets&digit != 0, looksRandom(text) || sets&blank == 0 && isGibberish(text)
	if l.trust != certain && (isCodeName(text) || isDecimal(text) || l.kind == "token" && isContract(text)) {
		hasDigit, generated = false, false
	}
	inEnvFile := isEnvName(l.name) && place == inSetting
	switch {
	case len(text) < 4:
		return false
	case l.trust == phrase:
		return only(text, lower|blank) && strings.Count(text, " ") >= 11 && (strings.Count(text, " ")+1)%3 == 0
	case l.trust == possible:
		return len(text) >= 16 && generated && only(text, wordByte|base64Std)
	case place == inProse && l.trust == certain:
		isOdd := generated || hasDigit && (quoted || !isName(text))
		return len(text) >= 6 && isOdd && sets&(blank|high) == 0 && !isSetting(text)
	case place == inProse:
		return len(text) >= 12 && generated && only(text, wordByte|base64Std) && !isSetting(text)
	case !looksRandom(text) && l.isNamedBy(text):
		return false
	case l.trust == certain:
		return sets&high == 0 || hasDigit
	case len(text) < 8, sets&high != 0, sets&blank != 0 && !isKeyboardSalad(text) && (l.kind != "secret" || !inEnvFile):
		return false
	case generated, strings.ContainsAny(text[1:], "!#$^") && sets&letter == letter, hasDigit && !isName(text):
		return true
	}
	// Words make a secret only where the label leaves no doubt, as in JWT_SECRET=… and "client_secret": "…".
	rest, _ := lastPart(l.name)
	return l.kind != "password" && (inEnvFile || quoted && l.kind == "secret" && rest != "" && is(l.name[0], lower))
}

// isKeyboardSalad knows the keys that WordPress and others draw from all printable characters, the space among them.
func isKeyboardSalad(text string) bool {
	return len(text) >= 40 && strings.Count(text, " ") <= len(text)/16 &&
		looksRandom(text) && strings.ContainsAny(text, "!#$^|~")
}

func isSetting(text string) bool {
	name, _, found := strings.Cut(text, "=")
	return found && only(name, lower|underscore|hyphen)
}

// isNamedBy reports whether text is a name or message about the secret, as in HeaderAPIKey = "X-Api-Key".
func (l label) isNamedBy(text string) bool {
	name, value := strings.ToLower(withoutSigns(l.name)), strings.ToLower(withoutSigns(text))
	if strings.Contains(name, value) && containsAny(value, "pass", "pwd", "secret", "token", "key", "cred") ||
		setsOf(text)&(lower|underscore) == underscore && isEnvName(text) {
		return true
	}
	if strings.Contains(text, " ") {
		describes := is(text[0], upper) && strings.Count(text, " ") >= 4 && containsAny(text, " the ", " to ", " be ")
		return describes || containsAny(value, "password", "passphrase", "passwort", "motdepasse") ||
			hasAnySuffix(text, ".", " ") || text[0] == ' '
	}
	return len(name) > len("password") && strings.HasSuffix(value, name)
}
