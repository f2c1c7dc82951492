package redact

import (
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/trilock-project/trilock/internal/wordlist"
)

// email finds an address whose local part is the word at start, or that the word holds percent-encoded.
func (s *scanner) email(start, end int) int {
	sign, host := end, end+1
	if s.at(end) == '\'' && s.in(end-1, "oOdD") && !s.is(end-2, alnum) { // as in o'neil
		sign = s.run(end+1, wordByte, 64)
		host = sign + 1
	}
	if encoded := strings.Index(s.text[start:end], "%40"); encoded > 0 {
		sign, host = start+encoded, start+encoded+len("%40")
	} else if s.at(sign) != '@' {
		return 0
	}
	start = min(sign, s.skip(start, "-.+%"))
	if start == sign || s.text[start:sign] == "git" {
		return 0
	}
	domain := strings.TrimRight(s.text[host:s.run(host, alnum|hyphen|dot, maxWord)], ".-")
	// A sentence may follow the full stop without a space.
	if last := strings.LastIndexByte(domain, '.'); last > 0 && is(domain[last+1], upper) && !isMailDomain(domain) {
		domain = domain[:last]
	}
	end = host + len(domain)
	isCode := s.at(end) == '_' || s.has(end, "()")
	if !isMailDomain(domain) || isCode || s.isLogin(start, end) {
		return 0
	}
	return s.add("email", start, end)
}

// isLogin knows the user@host of ssh, scp and rsync.
func (s *scanner) isLogin(start, end int) bool {
	const ssh form = `(ssh|sftp) $|ssh (-\S*[ \t]+([^\s@-][^\s@]*[ \t]+)?)+$`
	before := s.before(start)
	if s.at(end) == ':' && (s.in(end+1, "/~") || containsAny(before, "scp ", "rsync ")) {
		return true
	}
	return containsAny(before, "ssh ", "sftp ") && ssh.matches(before)
}

func isMailDomain(domain string) bool {
	last := strings.LastIndexByte(domain, '.')
	if last < 1 {
		return false
	}
	top := strings.ToLower(domain[last+1:])
	if top == "com" {
		return true
	}
	if is(domain[0], digit) && form(`(?i)^[^.]*\.(md|py|sh|rs|so|zip|mov|map|target)$`).matches(domain) {
		return false // as in icon@2x.zip
	}
	_, known := publicsuffix.PublicSuffix("a." + top)
	return known || wordlist.Has("test example invalid local localhost localdomain internal corp lan", top)
}
