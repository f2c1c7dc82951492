package redact

import (
	"encoding/base64"
	"iter"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/trilock-project/trilock/internal/wordlist"
)

const (
	// minKnown is the length of the shortest value that is searched for. A shorter one would turn up by chance.
	minKnown = 8
	// knownStart is how many bytes of a value its index holds.
	knownStart = 4
)

// Known is a set of secret values, which are hidden wherever they stand. It is safe for concurrent use.
type Known struct {
	starts  [1 << 10]uint64 // a bit for the hash of each key of byStart
	byStart map[string][]string
}

// NewKnown indexes values, so that the time of a search doesn't grow with their number. It returns nil for none.
func NewKnown(values []string) *Known {
	if len(values) == 0 {
		return nil
	}
	k := &Known{byStart: map[string][]string{}}
	for _, value := range values {
		for _, spelled := range spellings(value) {
			if len(spelled) >= minKnown {
				start, hash := spelled[:knownStart], hashOfStart(spelled)
				k.starts[hash/64] |= 1 << (hash % 64)
				k.byStart[start] = append(k.byStart[start], spelled)
			}
		}
	}
	return k
}

// spellings returns a value as a view, an address and base64 have it. There it may start at any of three bytes.
func spellings(value string) []string {
	all := slices.Compact([]string{decode(value, true).text, url.QueryEscape(value)})
	for start := range min(3, len(value)) {
		rest := []byte(value[start:])
		all = append(all, base64.StdEncoding.EncodeToString(rest[:len(rest)/3*3]))
	}
	return all
}

func hashOfStart(text string) uint16 {
	start := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
	return uint16(start * 2654435761 >> 16)
}

// With returns a Redactor that also hides the known values, as secrets.
func (r *Redactor) With(known *Known) *Redactor {
	return &Redactor{patterns: r.patterns, keep: r.keep, known: known}
}

// scanKnown is [scanner.scan] for known values.
func (s *scanner) scanKnown(known *Known, at int) int {
	s.starved = false
	for text := s.text; at+knownStart <= len(text); at++ {
		hash := hashOfStart(text[at : at+knownStart])
		if known.starts[hash/64]&(1<<(hash%64)) == 0 {
			continue
		}
		found := len(s.found)
		for _, value := range known.byStart[text[at:at+knownStart]] {
			const numeric = alnum | dot | hyphen
			end := at + len(value)
			if s.has(at, value) && (!isJSONNumber(value) || !s.is(at-1, numeric) && !s.is(end, numeric)) {
				s.add("secret", at, end)
			}
		}
		if s.starved {
			s.found = s.found[:found]
			return at
		}
	}
	if s.final {
		return len(s.text)
	}
	for limit := at - utf8.UTFMax; at > max(0, limit) && at < len(s.text) && !utf8.RuneStart(s.text[at]); {
		at--
	}
	return at
}

// SecretValues returns the values in the text of a secret file that can be hidden wherever they appear:
// those that look generated, and those with a secret's name that aren't ordinary words.
// The file may have settings in env, YAML, JSON, TOML or INI form, or a value alone on each line.
func SecretValues(text string) []string {
	var values, ordinary, wordy []string
	for name, value := range settings(text) {
		_, noun := lastPart(name)
		isNamed := labelOf(name).trust >= likely || wordlist.Has("salt pepper seed", noun)
		switch {
		case len(value) < minKnown || isPublic(name) || isPlaceholder(value):
		case strings.Contains(value, "://"):
			values, ordinary = append(values, secretsInURL(value)...), append(ordinary, value)
		case isGenerated(value) && (isNamed || !reference.matches(value)):
			values = append(values, value)
		case isNamed && !reference.matches(value) && isUncommon(value):
			wordy = append(wordy, value)
		default:
			ordinary = append(ordinary, value)
		}
	}
	// A development password is often the name of the project, user or database too.
	wordy = slices.DeleteFunc(wordy, func(value string) bool { return slices.Contains(ordinary, value) })
	return append(values, wordy...)
}

// settings yields the name and value of each setting in text, also of one that is commented out.
// A line that is no setting is a value without a name.
func settings(text string) iter.Seq2[string, string] {
	const setting form = `([\w.-]+)["']?(?:[ \t]*=[ \t]*|:[ \t]+|": *)` +
		"(?:\"((?:[^\"\\\\]|\\\\.)*)\"|'([^']*)'|`([^`]*)`|" +
		`([^\s"'={\[](?:\S| +[^\s#])*|[{\[][^\s"]+$))`
	return func(yield func(name, value string) bool) {
		for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			line = strings.TrimSpace(line)
			found := setting.compiled().FindAllStringSubmatch(line, -1)
			if quote := strings.IndexAny(line, `"'`); found == nil && quote > 0 && line[quote-1] == '=' && quote < len(line)-1 {
				line = line[quote:] // the first line of a value that has several
			}
			if found == nil && !yield("", strings.Trim(line, `"',- `)) {
				return
			}
			for _, parts := range found {
				if !yield(parts[1], strings.Join(parts[2:], "")) {
					return
				}
			}
		}
	}
}

// isPublic knows the names of values that are there to be published, as those that a bundler gives to the browser.
func isPublic(name string) bool {
	return containsAny(strings.ToLower(name), "public", "publishable") || hasAnyPrefix(name, "VITE_", "REACT_APP_")
}

// isGenerated tells a random value from a name with numbers, such as that of a model, host, region or bucket.
func isGenerated(value string) bool {
	const hostOrAddress form = `^([\w.+-]+@)?([a-z\d-]+\.)+[a-z]{2,12}(:\d+)?$`
	if setsOf(value)&(blank|high) != 0 && !isKeyboardSalad(value) || hostOrAddress.matches(value) {
		return false
	}
	isRandom := func(part string) bool {
		return len(part) >= minKnown && !isIdentifier(part) && (looksRandom(part) || isGibberish(part)) ||
			len(part) >= 20 && setsOf(part)&digit != 0
	}
	return isJumble(value) || isKeyboardPassword(value) ||
		slices.ContainsFunc(strings.FieldsFunc(value, isSign), isRandom)
}

// isUncommon reports whether a password of words is unlikely to stand in a text for another reason.
func isUncommon(value string) bool {
	return !only(value, letter|hyphen|underscore|dot) || len(value) >= 16
}

// secretsInURL returns the password of an address and its long random parts, but nothing of its host.
func secretsInURL(address string) (values []string) {
	for _, f := range new(Redactor).Find(address, Secrets) {
		if value := address[f.Start:f.End]; isGenerated(value) || isUncommon(value) {
			plain, _ := url.PathUnescape(value)
			values = append(values, value, plain)
		}
	}
	_, rest, _ := strings.Cut(address, "://")
	_, path, _ := strings.Cut(rest, "/")
	for part := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune("/?&=", r) }) {
		if len(part) >= 16 && isGenerated(part) {
			values = append(values, part)
		}
	}
	return values
}
