package redact

import "strings"

// minToken is the length of the shortest word that is searched for a vendor's prefix.
const minToken = 16

const wordEnd = `\.*(?:$|[^\w.+%-])`

// shapes holds the tokens that a vendor's prefix doesn't describe. The form starts at a word, and its group is hidden.
// It is tried only if that word, with the byte after it, is at least so long and holds the clue.
var shapes = [...]struct {
	kind, clue string
	least      int
	form       form
}{
	{"airtable-token", "pat", 82, `^(pat[\w-]{14}\.[a-z\d]{64})` + wordEnd},
	{"azure-key", "JQQJ9", 84, `^([[:alnum:]]{52}JQQJ9[[:alnum:]]{27,31})` + wordEnd},
	{"azure-key", "AZDO", 84, `^([[:alnum:]]{76}AZDO[[:alnum:]]{4,8})` + wordEnd},
	{"azure-secret", "Q~", 6, `^(...\dQ~[\w.~-]{30,}[\w~-])`},
	{"cloudflare-token", "v1.0-", 176, `^(v1\.0-[\w-]{171})` + wordEnd},
	{"dify-key", "app-", 28, `^(app-[[:alnum:]]{24})` + wordEnd},
	{"discord-token", ".", 59, `^([MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,})`},
	{"grafana-token", "eyJrIjoi", 78, `^(eyJrIjoi[\w+-]{70,})`},
	{"harness-key", "at.", 72, `^([ps]at\.[\w-]{22}\.[\w.-]{45})` + wordEnd},
	{"mailchimp-key", "-us", 36, `^([a-z\d]{32}-us\d\d?)` + wordEnd},
	{"openshift-token", "sha256~", 7, `^(sha256~[\w.~-]{30,}[\w~-])`},
	{"square-token", "EAAA", 64, `^(EAAA[\w+-]{60})\.*(?:$|[^\w.+%/=-])`},
	{"terraform-token", ".atlasv1.", 69, `^([\w-]*\.atlasv1\.[\w=-]{60,})`},
	{"x-token", "%3D", 100, `^(A{21}[\w%+-]{79,})`},
	{"zhipu-key", ".", 49, `^([a-z\d]{32}\.[[:alnum:]]{16})` + wordEnd},
	{"webhook-secret", "hooks.slack", 16, `^hooks\.slack\.com/(?:services|workflows|triggers)/([\w/-]{20,})`},
	{"webhook-secret", "discord", 12, `^discord(?:app)?\.com/api/webhooks/([\w/-]{20,})`},
	{"webhook-secret", "open.", 15, `^open\.(?:feishu\.cn|larksuite\.com)/open-apis/bot/v2/hook/([\w/-]{20,})`},
	{"webhook-secret", ".webhook.", 20, `^[\w.-]*\.webhook\.office\.com/webhookb2/([\w-]+@[\w/-]*)`},
}

// token finds a secret that shows what it is by its own form, in or from the word at start.
func (s *scanner) token(start, end int, sets charset) (next int) {
	word, after := s.text[start:end], s.at(end)
	switch {
	case strings.HasSuffix(word, "----BEGIN"):
		next = s.privateKey(max(start, end-len("-----BEGIN")), end)
	case strings.HasPrefix(word, "LS0tLS1CRUdJTi"):
		next = s.encodedKey(start)
	case word == "Private-Lines" && after == ':':
		next = s.keyBody(0, end)
	case after == ':' && sets&digit != 0:
		next = s.telegram(start, end)
	}
	if len(word) < minToken && after != '/' && after != '~' {
		return next
	}
	triedJWT := false
	for at := start; at < end && next == 0; at++ {
		if at > start && is(s.text[at-1], alnum) && s.at(at-3) != '%' {
			continue
		}
		if !triedJWT && s.has(at, "eyJ") {
			next, triedJWT = s.jwt(at), true
		} else {
			next = s.vendorToken(at)
		}
	}
	if next == 0 && (sets&digit != 0 || after == '/' && sets&dot != 0) {
		next = s.shapedToken(start, end)
	}
	return next
}

// hyphenatedName is one of short parts, such as SSH's sk-ssh-ed25519-cert-v01.
const hyphenatedName form = `^([a-z\d]{0,9}-)*[a-z\d]{0,9}$`

func (s *scanner) vendorToken(start int) int {
	for _, v := range vendorsByInitial()[s.text[start]] {
		if s.at(start+1) != v.prefix[1] || !s.has(start, v.prefix) {
			continue
		}
		from := start + len(v.prefix)
		end := s.run(from, v.body, maxWord/2)
		body := s.text[from:end]
		if len(body) < v.least || isFiller(body) || hyphenatedName.matches(body) {
			return 0
		}
		// A short prefix turns up by chance in encoded data or DNA, or as a part of a longer name.
		isEncoded := len(v.prefix) <= 4 && (s.inEncodedData(start) || strings.Contains(body, "AAAAAAAAAAAA"))
		goesOn := s.is(end, alnum&^v.body) || v.body == capitals && len(body) > 20 || len(body) >= 30 && only(body, upper)
		if isEncoded || goesOn && only(v.prefix, alnum) || v.body&upper == 0 && s.at(start-1) == '-' {
			return 0
		}
		if !looksRandom(body) && !isGibberish(body) && !isUnbroken(body, len(v.prefix)) {
			return 0
		}
		return s.add(v.kind, start, s.tokenEnd(end, v.body))
	}
	return 0
}

// isUnbroken reports whether a token's body has a run too long for a word, unless its prefix is too short to rely on.
func isUnbroken(body string, prefix int) bool {
	for part := range strings.FieldsFuncSeq(body, isSign) {
		if len(part) >= 16 && (prefix > 3 || setsOf(part)&digit != 0 || len(part) >= 30 && len(part) == len(body)) {
			return true
		}
	}
	return false
}

func (s *scanner) inEncodedData(at int) bool {
	const long = 24
	before := s.text[max(0, at-long):at]
	return at >= long && only(before, padded&^equals) && setsOf(before)&alnum == alnum && looksRandom(before)
}

// tokenEnd follows a token to its end, which a sentence's full stop is no part of.
func (s *scanner) tokenEnd(from int, body charset) int {
	return len(trimEnd(s.text[:s.run(from, body, maxSecret)], dot))
}

func (s *scanner) jwt(start int) int {
	const maxHeader = 8 << 10
	header := s.run(start, base64URL|equals, maxHeader)
	if header-start < 10 || s.at(header) != '.' || s.run(header+1, dotted, 10) < header+11 {
		return 0
	}
	end := s.tokenEnd(header, dotted)
	for parts := 0; parts < 4 && s.at(end) == '='; parts++ {
		if end = s.run(end, equals, 2); s.at(end) == '.' && is(s.at(end+1), base64URL) {
			end = s.tokenEnd(end, dotted)
		}
	}
	return s.add("jwt", start, end)
}

func (s *scanner) telegram(start, colon int) int {
	if s.has(start, "bot") {
		start += len("bot")
	}
	if colon-start < 6 || !only(s.text[start:colon], digit) {
		return 0
	}
	end := s.run(colon+1, base64URL, maxWord)
	body := s.text[colon+1 : end]
	if len(body) < 33 || len(body) > 38 || setsOf(body)&letter != letter || !looksRandom(body) ||
		body[8] == '-' && body[13] == '-' && body[18] == '-' { // an account's number and a UUID
		return 0
	}
	return s.add("telegram-token", start, end)
}

// callsItselfSecret knows the tokens of vendors that aren't listed, by a prefix such as acme_pat_ or acme_secret_live_.
func callsItselfSecret(word string) bool {
	const named form = `^[^_]+_(?:[a-z\d]{0,23}_)*?(?:pat|oat|token|tkn|secret|apikey|oauth)_(?:[a-z\d]{0,23}_)*` +
		`([A-Za-z\d-]{24,})[\w-]*$`
	if len(word) < 30 || strings.Count(word, "_") < 2 {
		return false
	}
	body := named.compiled().FindStringSubmatchIndex(word)
	return body != nil && body[2] < 32 && looksRandom(word[body[2]:body[3]])
}

func (s *scanner) shapedToken(start, end int) int {
	word := s.text[start:min(end+1, len(s.text))]
	for i := range shapes {
		shape := &shapes[i]
		if len(word) < shape.least || !strings.Contains(word, shape.clue) {
			continue
		}
		from, to := s.match(start, shape.form)
		token := s.text[from:to]
		isLookalike := shape.kind == "square-token" && s.inEncodedData(start) ||
			shape.kind == "dify-key" && setsOf(token)&upper == 0 // a bundle's name, with its hash
		if setsOf(token)&digit != 0 && (from > start || looksRandom(token)) && !isFiller(token) && !isLookalike {
			return s.add(shape.kind, from, to)
		}
	}
	if word = trimEnd(s.text[start:end], dot); callsItselfSecret(word) {
		return s.add("token", start, start+len(word))
	}
	return 0
}
