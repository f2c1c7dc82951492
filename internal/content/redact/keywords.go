package redact

import (
	"strings"

	"github.com/trilock-project/trilock/internal/wordlist"
)

const (
	netrcLogin form = `machine\s+\S+\s+login\s+\S+\s+$`
	// lastArgument is the password in BasicAuth("name", "…") and getConnection(url, "name", "…").
	lastArgument form = `^=?\((?: *(?:"[^"\n]*"|'[^'\n]*'|[\w.+%-]*),){1,2} *("[^\n]*?"|'[^\n]*?')\)`
	// keyParameter is a private part of a JSON Web Key, the shortest of which has 32 bytes.
	keyParameter form = `^"[ \t]*:\s*("[\w-]{43})`
)

// keyword applies the rule of a word that has a format of its own. For any other word, known is false.
func (s *scanner) keyword(start, end int) (next int, known bool) {
	name, after := s.text[start:end], s.at(end)
	switch {
	case hasSuffixFold(name, "authorization"):
		return s.authorization(start, end), true
	case strings.EqualFold(name, "cookie"), strings.EqualFold(name, "set-cookie"):
		if colon := s.skip(end, "\"' "); s.at(colon) == ':' {
			next = s.cookies(colon + 1)
		}
		return next, true
	case name == "Secret" && hasAnySuffix(s.before(start), "kind: ", `kind: "`, `kind": "`, `kind":"`):
		s.secretAfterKind(end)
		return 0, true
	case name == "data" && (after == ':' || s.has(end, `":`)):
		s.secretBeforeKind(start)
		return 0, true
	case name == "SecureString" && s.in(end, `"'`): // a parameter's type in AWS
		s.recordValue(label{name, "secret", certain}, start, end)
		return 0, true
	case strings.EqualFold(name, "value"):
		s.header(label{name: name, trust: byRow}, start, end)
		s.valueBeforeName(start, end)
		return 0, true
	case after == ' ':
		return s.spacedKeyword(start, end)
	case after == '(' && hasAnySuffix(name, "BasicAuth", ".login", "getConnection", "NetworkCredential", "Credentials"),
		name == "auth" && s.has(end, "=("):
		if value, found := s.match(end, lastArgument); found > 0 {
			next = s.value(commandLabel, value, inProse)
		}
		return next, true
	case after == '"' && s.at(start-1) == '"' && wordlist.Has("d p q dp dq qi", name):
		value, found := s.match(end, keyParameter)
		if setsOf(s.text[value:found])&letter == letter && s.depth(value) == s.depth(end) {
			next = s.value(label{"key", "private-key", possible}, value, inJSON)
		}
		return next, true
	case after == '=' && s.in(start-1, "?&") && wordlist.Has(signatures, strings.ToLower(name)):
		return s.value(label{name, "token", possible}, end+1, inSetting), true
	}
	isTestResult := name == "PASS" && after == ':' && !strings.Contains(s.before(start), "USER")
	isBadge := name == "token" && s.follows(start, ".svg?") // which is there to be published
	return 0, isTestResult || isBadge
}

const signatures = "key sig signature x-amz-signature x-goog-signature"

// spacedKeyword is keyword for a word that a space follows.
func (s *scanner) spacedKeyword(start, end int) (next int, known bool) {
	switch name, before := s.text[start:end], s.before(start); {
	case strings.EqualFold(name, "bearer"):
		return s.value(label{name, "token", likely}, s.skip(end, " "), inProse), true
	case strings.EqualFold(name, "by") && (hasSuffixFold(before, "identified ") || s.follows(start, "_password ")) &&
		(name == "BY" || containsAny(before, "user ", "grant ")):
		return s.value(label{name, "password", certain}, s.skip(end, " "), inCode), true
	case strings.EqualFold(name, "ConvertTo-SecureString"):
		return s.value(commandLabel, s.skip(end, " "), inCode), true
	case name == "password" && netrcLogin.matches(before):
		return s.value(commandLabel, s.skip(end, " "), inSetting), true
	case name == "echo":
		return s.pipedPassword(end), true
	case name == "sqlplus":
		return s.password(s.match(end+1, oracleLogin)), true
	}
	return 0, false
}

// authorization finds the credentials in an Authorization header of any scheme.
func (s *scanner) authorization(start, end int) int {
	const schemes = "basic bearer token bot apikey api-key key negotiate ntlm ssws oauth"
	l := label{s.text[start:end], "token", likely}
	value, place := s.separator(start, end)
	scheme := s.skip(value, "\"'")
	if space := s.run(scheme, letter|hyphen, 16); place != nowhere && s.at(space) == ' ' {
		if wordlist.Has(schemes, strings.ToLower(s.text[scheme:space])) {
			return s.value(l, s.skip(space, " "), inSetting)
		}
		if s.is(scheme, upper) && s.value(l, s.skip(space, " "), inProse) > 0 { // a vendor's own scheme
			return s.found[len(s.found)-1].End
		}
	}
	return s.value(l, value, place)
}

// cookies finds the session values in the list of cookies at start.
func (s *scanner) cookies(start int) (next int) {
	at := s.skip(start, "\"' [")
	for range maxItems {
		sign := s.run(at, dotted, 64)
		if sign == at || s.at(sign) != '=' {
			break
		}
		end := s.run(sign+1, wordByte|base64Std, 16*maxWord)
		name, value := strings.ToLower(s.text[at:sign]), s.text[sign+1:end]
		isOpaque := len(value) >= 8 && (looksRandom(value) || setsOf(value)&digit != 0)
		if isOpaque && !wordlist.Has("max-age path domain", name) {
			next = s.add("cookie", sign+1, end)
		}
		end = s.marker(end)
		if s.at(end) != ';' {
			break
		}
		at = s.run(end+1, blank, 1)
	}
	return next
}
