package redact

import (
	"strings"
	"sync"

	"github.com/trilock-project/trilock/internal/wordlist"
)

// A trust says how surely a label announces a secret, and so how little the value must look like one.
type trust uint8

const (
	unrelated trust = iota
	byRow           // a table's column of values, each with its name in its row
	phrase          // mnemonic: only the dozen words that restore a wallet
	possible        // AMAP_KEY, sig: only a long random value
	likely          // token, secret: a value that isn't words
	certain         // password: any literal
)

// A label is a name that announces a secret.
type label struct {
	name  string
	kind  string
	trust trust
}

type noun struct {
	words, qualifiers string
	name              form
	kind              string
	trust             trust
}

func (n *noun) fits(name, qualifier string) bool {
	return (n.qualifiers == "" || wordlist.Has(n.qualifiers, qualifier)) &&
		(n.name == "" || !only(name, lower) && n.name.matches(name))
}

// nouns says what a name announces by its last word, and the word before that if qualifiers are given.
// The first entry that fits decides.
var nouns = [...]noun{
	{passwords, "forgot show hide toggle reset change update generate enter invalid wrong", "", "password", likely},
	{passwords + " pwd", "", "", "password", certain},
	{"pass pw psk", `db mysql pg redis smtp mail email admin root user login ftp ssh proxy default auth wifi wpa`,
		"", "password", certain},
	{"pass pw psk", "", `^[A-Z\d_]*[\d_][A-Z]+[\d_]*$`, "password", certain},
	{"pass pw psk", "first second last next single render", "", "", unrelated},
	{"pass pw psk", "", "", "password", likely},
	{"mnemonic", "", "", "private-key", phrase},
	{"salt", "", envName, "secret", possible},
	{"secret credential credentials", "existing", "", "", unrelated}, // in a Helm chart, the name of one
	{"secret credential credentials", "", "", "secret", likely},
	// These mark a page, a version or a request. An agent needs them for its next call.
	{"token", `page next forward backward starting continuation pagination sync cursor resume cancel cancellation
		idempotency creation lock change per`, "", "", unrelated},
	{"token", "key request client", `(?i)(PublicKey|ClientRequest|^Client)Token$`, "", unrelated},
	{"token", "", "", "token", likely},
	{"key", `api secret access private app auth client encryption encrypt signing sign master license account
		subscription session shared service admin aes hmac jwt consumer application mch preshared
		openai anthropic gemini deepseek stripe`, "", "api-key", likely},
	{"key", "public pub cache primary foreign partition sort object idempotency gpg site publishable", "", "", unrelated},
	{"key", "", envName + `|^[Xx]-`, "api-key", possible},
	{"auth", "redis basic http proxy", envName, "password", likely},
	{"auth authorization sk pat sessionid jsessionid phpsessid", "", "", "token", possible},
}

const (
	passwords = "password passwd passphrase passcode requirepass masterauth sshpass storepass keypass bindpw rootpw"
	// afterNouns may end a label, as in DB_PASSWORD_PROD.
	afterNouns = "prod production dev test staging old new live value hex base data string confirm confirmation"
	envName    = `^[A-Z\d_]+$`
)

func labelOf(name string) label {
	if setsOf(name)&high != 0 && chineseLabelOf(name).trust != unrelated || isErrorName(name) {
		return chineseLabelOf(name)
	}
	rest, last := lastPart(name)
	if rest != "" && wordlist.Has(afterNouns, last) {
		rest, last = lastPart(rest)
	}
	_, qualifier := lastPart(rest)
	for _, word := range [...]string{"password", "passwd", "secret", "token", "key"} {
		if joined, ok := strings.CutSuffix(last, word); ok && joined != "" {
			qualifier, last = joined, word
		}
	}
	for _, i := range entriesByNoun()[last] {
		if n := &nouns[i]; n.fits(name, qualifier) {
			return label{name, n.kind, n.trust}
		}
	}
	return label{}
}

var entriesByNoun = sync.OnceValue(func() map[string][]int {
	entries := map[string][]int{}
	for i := range nouns {
		for word := range strings.FieldsSeq(nouns[i].words) {
			entries[word] = append(entries[word], i)
		}
	}
	return entries
})

// isErrorName knows constants such as ErrBadPassword, whose value is a code or a message.
func isErrorName(name string) bool {
	return len(name) > 3 && name[:3] == "Err" && is(name[3], upper) || hasAnyPrefix(name, "ERR_", "ERRCODE_")
}

func isEnvName(name string) bool { return only(name, capitals|underscore) }

// labelled finds a secret by the word before it.
func (s *scanner) labelled(start, end int) int {
	name := s.text[start:end]
	if name[0] == '-' && len(name) > 1 {
		if next := s.commandPassword(start, end); next > 0 {
			return next
		}
	}
	if !s.filter.mayBeLabel(name, s.at(end)) {
		return 0
	}
	if next, known := s.keyword(start, end); known {
		return next
	}
	l := labelOf(name)
	if strings.EqualFold(name, "key") && s.at(start-1) == ' ' && s.is(start-2, letter) {
		_, qualifier := lastPart(s.before(start))
		if wordlist.Has("api secret access", qualifier) {
			l = label{name, "api-key", likely}
		}
	}
	if l.trust == unrelated {
		return 0
	}
	s.header(l, start, end)
	s.recordValue(l, start, end)
	s.insertedValues(l, end)
	if next := s.nextCell(l, start, end); next > 0 {
		return next
	}
	value, place := s.separator(start, end)
	if place == inJSON && s.at(value) == '[' {
		return s.items(l, value, s.depth(end))
	}
	return s.value(l, value, place)
}

// maxItems bounds how much of a list a stream holds back.
const maxItems = 64

// items hides the strings of the JSON list that opens at at, up to the first item that isn't a secret.
func (s *scanner) items(l label, at, depth int) (next int) {
	for count := 0; count < maxItems && (count == 0 || s.at(at) == ','); count++ {
		quote := s.skip(at+1, " \t\r\n[")
		if s.at(quote) != '"' || s.depth(quote) != depth {
			break
		}
		// A sentence in such a list is a form's complaint about the field.
		end, _ := s.quotedEnd(quote, maxWord)
		if strings.Contains(s.text[quote:end], " ") || s.value(l, quote, inJSON) == 0 {
			break
		}
		next = s.found[len(s.found)-1].End
		at = s.skip(next+1, " \t\r\n")
	}
	return next
}
