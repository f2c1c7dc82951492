package redact

import (
	"strings"

	"github.com/trilock-project/trilock/internal/wordlist"
)

const (
	// placeholder is text that stands for a value by its signs alone.
	placeholder form = `^[•●*#?_ -]*$|…|\*{4}|\.{3}$|^AWS4-HMAC-SHA256$|` +
		`^(<.*>|\{[^;]*\}|\[.*\]|%.*%|[$%].)$|^\$(\(|env:|[A-Z\d_]*$)|` + // a template or variable
		`^:[a-z\d_]*(pass|pw|token|secret|key)[a-z\d_]*$|` + // a parameter in SQL
		`^\\(.*\\)?(x1b|033|e)\[` // a terminal's colour
	// readersHint is words, in lower case, that ask the reader for a value or give its type.
	readersHint form = `^(your|required\||(var)?char\()|[_-]here$|_your_|-your-|placeholder|redacted|` +
		`(replace|change)[_-]?me|replace[_-]with`
	typesAndStates = `password passwd pass pwd token none null true false undefined empty unset todo string text bytes bool
		boolean number integer object credentials optional required hidden masked default enabled disabled invalid
		incorrect missing expired unknown include omit same-origin incomplete option options argument requires
		passwort kennwort wachtwoord senha salasana adgangskode passord`

	// reference is what has a secret's name without being one.
	reference form = `^(\.\.?/|~/|C:[\\\t]|(arn|env|file|vault):|ENC\[|os\.environ/|[\w.+%-]*://)|` + // where it is kept
		`^projects/(.*/)?secrets/|^/([a-z._-]{3,}|Users)(/|$)|\.(pem|key|json|txt|ya?ml|p12|crt)$|` +
		`^(latest$|workspace:|[\^~<>=v ]*\d{1,4}(\.(\d{1,3}|x)){2}($|[ -]))|` + // "generate-password": "^1.7.0"
		`^\^\(\?|\[(.*(a-z|A-Z|0-9)|\^[\\\r\n\t]|\\x|-1\])` // a regular expression or query, such as Items[-1].Id
)

func isStandIn(text string) bool { return isPlaceholder(text) || reference.matches(text) }

// isPlaceholder reports whether text stands for a value: a variable, a template, a type or a hint to the reader.
func isPlaceholder(text string) bool {
	isMasked := (hasSuffixFold(text, "xxxx") || strings.HasSuffix(text, "***")) &&
		!isGibberish(strings.TrimRight(text, "xX*"))
	switch {
	case isMasked, isFiller(text), !only(text, alnum) && (hasField(text) || placeholder.matches(text)):
		return true
	case text[0] == '$':
		return isName(text[1:])
	case text[0] == '%':
		return hasAnyPrefix(text, "%s", "%v") && !isJumble(text)
	case looksRandom(text):
		return false
	}
	text = strings.ToLower(strings.TrimSuffix(text, "!")) // GraphQL's String!
	return strings.HasPrefix(text, "<") || wordlist.Has(typesAndStates, text) || readersHint.matches(text)
}

// hasField reports whether text has a part to be filled in, as in "${name}", "a.{name}.b" and "sk-$(command)".
func hasField(text string) bool {
	const field form = `^[^{]*\{[a-z_]{3,}\}|^[\w.-]*\$\([a-z]{3,}( |$)`
	if containsAny(text, "${", "{{", "#{", "%(", "<%") && (containsAny(text, "}", ")s", "%>") || !isJumble(text)) {
		return true
	}
	return containsAny(text, "{", "$(") && field.matches(text)
}

// isContract knows the public address of a token on Ethereum.
func isContract(text string) bool { return len(text) == 42 && strings.HasPrefix(text, "0x") }

func isDecimal(text string) bool {
	return len(text) <= 20 && strings.Count(text, ".") == 1 && only(text, digit|dot)
}
