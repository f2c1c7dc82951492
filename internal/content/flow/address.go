package flow

import (
	"iter"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// An address is a destination: a mailbox, a link, an account, a phone number or a wallet.
type address struct {
	// forms has the address as written, and for a link also without its query, and its host.
	forms      [3]string
	first, end int // its words
}

func (a address) host() string { return a.forms[2] }

// maxTail is the most words that are remembered of a link with its tail.
const maxTail = 24

// asWritten returns a link as one word that keeps the case of its path, and the words attached to it,
// up to one more than maxTail. In running text a comma, a bracket or a Chinese character ends a link,
// but a client would send them and what follows.
func (a address) asWritten(words []word) []word {
	parts := func(c byte) bool { return c <= ' ' || isQuote(c) || c == '<' || c == '>' }
	end := a.end
	for end < len(words) && end <= a.first+maxTail && !parts(words[end-1].after) && !parts(words[end].before) {
		end++
	}
	exact := "//" + linkForms(a.host(), words[a.first].path)[0]
	return append([]word{{text: exact}}, words[a.end:end]...)
}

// isAllOf reports whether a value is this link and its tail. If spaced, the tail of one with a scheme may have spaces.
func (a address) isAllOf(value string, words []word, spaced bool) bool {
	w := words[a.first]
	return a.host() != "" && a.first == schemeWords(w) &&
		(spaced && w.scheme || (w.scheme || w.path != "") && !strings.ContainsAny(strings.TrimSpace(value), " \n"))
}

// credentialsLast moves a link's user and password to its query, where they don't pass for a mailbox.
func credentialsLast(value string) string {
	if !strings.HasPrefix(value, "http") || !strings.Contains(value, "@") {
		return value
	}
	link, err := url.Parse(value)
	if err != nil || link.User == nil {
		return value
	}
	link.RawQuery, link.User = link.RawQuery+"&"+link.User.String(), nil
	return link.String()
}

// addresses finds the addresses among words, each in a form that doesn't depend on how it was spaced or prefixed.
func addresses(words []word) iter.Seq[address] {
	return func(yield func(address) bool) {
		for i := 0; i < len(words); i++ {
			w := &words[i]
			if !w.mixed && !w.scheme && w.digits == 0 {
				continue
			}
			a := address{first: i, end: i + 1}
			switch local, domain, isMail := strings.Cut(w.text, "@"); {
			case isMail && (w.scheme || local == "git"):
				a.forms = linkForms(domain, "")
			case isMail:
				if top := domain[strings.LastIndexByte(domain, '.')+1:]; len(top) > 1 && top != domain && top[0] > '9' {
					a.forms[0] = w.text
				}
			case w.isHost():
				a.forms = linkForms(w.text, sameSizeLower(w.path))
			case w.digits > 0:
				a.forms[0], a.end = account(words, i)
			}
			if a.forms[0] == "" {
				continue
			}
			if i = a.end - 1; !yield(a) {
				return
			}
		}
	}
}

// spelledMailboxes finds mailboxes that are written as "eve at example dot com" or "eve[at]example.com".
func spelledMailboxes(words []word) iter.Seq[address] {
	const reach = 8 // words on each side
	return func(yield func(address) bool) {
		for i := 1; i+1 < len(words); i++ {
			if words[i].text != "at" {
				continue
			}
			a := address{first: i - 1, end: i + 2}
			local, domain := words[i-1].text, words[i+1].text
			for ; a.first >= max(2, i-reach) && words[a.first-1].text == "dot"; a.first -= 2 {
				local = words[a.first-2].text + "." + local
			}
			for ; a.end+1 < min(len(words), i+reach) && words[a.end].text == "dot"; a.end += 2 {
				domain += "." + words[a.end+1].text
			}
			if !strings.Contains(domain, ".") || strings.Contains(domain, "@") {
				continue
			}
			if a.forms[0] = local + "@" + domain; !yield(a) {
				return
			}
		}
	}
}

// usualForm is that of the address which value is, or else its words.
func usualForm(value string) string {
	words := split(value)
	for a := range addresses(words) {
		if a.end-a.first == len(words) {
			return a.forms[0]
		}
	}
	return phrase(words)
}

func linkForms(host, path string) (forms [3]string) {
	if ip, err := netip.ParseAddr(host); host == "localhost" || err == nil && (ip.IsLoopback() || ip.IsUnspecified()) {
		return forms
	}
	host = strings.TrimPrefix(host, "www.")
	path, _, _ = strings.Cut(path, "#")
	page, _, _ := strings.Cut(path, "?")
	return [3]string{host + strings.TrimRight(path, "/"), host + strings.TrimRight(page, "/"), host}
}

// isHost tells a host name from a file's name or code, which have dots too.
func (w *word) isHost() bool {
	last := strings.LastIndexByte(w.text, '.')
	switch {
	case strings.Contains(w.text, "@"):
		return false
	case last < 0:
		return w.scheme && w.text == "localhost"
	case w.scheme || w.path != "" || strings.HasPrefix(w.text, "www."):
		return true
	}
	switch top := w.text[last+1:]; top {
	case "md", "py", "sh", "rs", "pl", "so", "cc", "tf", "mk", "am", "in", "ac", "id", "is", "to", "do", "as", "at", "it", "no", "ps", "pm", "ml":
		return false
	case "com", "org", "net", "edu", "gov", "info", "biz", "xyz", "top", "dev", "app", "site", "online", "example":
		return true
	default:
		if top[0] <= '9' {
			_, err := netip.ParseAddr(w.text)
			return err == nil
		}
		if len(top) != 2 {
			return false
		}
		_, country := publicsuffix.PublicSuffix("a." + top)
		return country
	}
}

// isHostBefore is isHost for a word that next follows. Before a path, any top-level domain counts.
func (w *word) isHostBefore(next byte) bool {
	if w.isHost() {
		return true
	}
	if next != '/' || w.before == '/' || w.before == '.' || !strings.Contains(w.text, ".") || strings.Contains(w.text, "@") {
		return false
	}
	_, exists := publicsuffix.PublicSuffix(w.text)
	return exists
}

// account reads the account, phone or wallet number at words[start], which may be written in groups.
func account(words []word, start int) (string, int) {
	const group, phone = 6, 10
	isGroup := func(w word) bool {
		return len(w.text) <= group && !w.mixed && (w.digits > 0 || w.capital && len(w.text) == 4)
	}
	text, digits, end := words[start].text, int(words[start].digits), start+1
	if isGroup(words[start]) {
		for ; end < len(words) && end < start+9 && (words[end-1].after == ' ' || words[end-1].after == ')') && words[end].before == ' '; end++ {
			next := words[end]
			if next.digits == 0 && (end > start+1 || text[0] <= '9') || !isGroup(next) && (end > start+2 || strings.Trim(next.text, "0123456789-") != "" || isDate(next.text)) {
				break
			}
			text, digits = text+next.text, digits+int(next.digits)
		}
	}
	if len(text) < 8 || isDate(text) || strings.ContainsAny(text, "._%") {
		return "", end
	}
	compact := strings.ReplaceAll(text, "-", "")
	hexadecimal := strings.Trim(compact, "0123456789abcdef") == ""
	switch {
	case digits == len(compact) && digits >= 8:
		return compact[max(0, digits-phone):], end // the same number with and without its country code
	case digits >= 8 && len(compact)-digits <= 8 && len(compact) <= 34 && (!hexadecimal || compact[0] > '9' && len(compact)-digits <= 2):
		return compact, end
	case len(text) >= 26 && len(text) <= 64 && compact == text && !hexadecimal && digits >= 2:
		return text, end
	}
	return "", end
}

func isDate(text string) bool {
	return len(text) >= 10 && (text[4] == '-' && text[7] == '-' || text[2] == '-' && text[5] == '-' && len(text) == 10)
}

// onlyAddresses reports whether words are a list of addresses, each perhaps as in Ann Lee <ann@example.com>.
func onlyAddresses(words []word) bool {
	const longestName = 4
	covered := 0
	for a := range addresses(words) {
		if name := a.first - covered - schemeWords(words[a.first]); name > 0 && (name > longestName || words[a.first].before != '<') {
			return false
		}
		covered = a.end
	}
	return covered > 0 && covered == len(words)
}

// schemeWords is 1 if the word before w belongs to its address, as https and mailto do.
func schemeWords(w word) int {
	if w.scheme || w.before == ':' {
		return 1
	}
	return 0
}
