// Package urls turns URLs and hosts into operations, and connects only where a policy allows.
//
// The client that will open a URL is unknown, so a URL that two clients could read as different
// hosts is refused rather than interpreted.
package urls

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/trilock-project/trilock/internal/operation"
)

// MaxLength is the longest URL accepted, in bytes.
const MaxLength = 64 << 10

// Rules that this package refuses under.
const (
	RuleScheme    = "url-scheme"
	RuleAmbiguous = "url-ambiguous"
	RuleForbidden = "network-forbidden"
	RuleUnlisted  = "network-unlisted"
)

// Analyze returns the api operation of a request and then its network:outbound operation.
// An empty method is GET. Every error is an [*operation.Refusal], and none repeats credentials.
func Analyze(method, rawURL string) ([]operation.Operation, error) {
	scheme, server, path, err := split(rawURL)
	if err != nil {
		return nil, err
	}
	if server.port == defaultPort(scheme) {
		server.port = 0
	}
	host := server.String()
	authority := host
	if server.port == 0 && server.addr.Is6() {
		authority = "[" + host + "]"
	}
	request := operation.Operation{Verb: verb(method), Target: scheme + "://" + authority + normalPath(path)}
	connection := operation.Operation{Verb: operation.NetworkOutbound, Target: host}
	if request.Verb == operation.APIGet {
		connection.Link = rawURL
	}
	return []operation.Operation{request, connection}, nil
}

// Host returns the network:outbound operation for a host with an optional port, as ssh, nc and
// CONNECT name it. Ports 80 and 443 are left out of the target, as they are for a URL.
func Host(hostport string) (operation.Operation, error) {
	server, err := parseEndpoint(hostport)
	if err != nil {
		return operation.Operation{}, err
	}
	return operation.Operation{Verb: operation.NetworkOutbound, Target: server.target()}, nil
}

func verb(method string) operation.Verb {
	switch strings.ToUpper(method) {
	case "", "GET", "HEAD", "OPTIONS":
		return operation.APIGet
	case "PUT", "PATCH":
		return operation.APIPut
	case "DELETE":
		return operation.APIDelete
	}
	return operation.APIPost
}

func defaultPort(scheme string) uint16 {
	if scheme == "http" {
		return 80
	}
	return 443
}

// split does not use net/url, which is only one of the readings that matter and which rejects
// paths that other clients send, such as "/100%".
func split(rawURL string) (scheme string, server endpoint, path string, err error) {
	if len(rawURL) > MaxLength {
		return "", server, "", operation.Refuse(operation.RuleLimit, "the URL is longer than %d bytes", MaxLength)
	}
	if strings.ContainsFunc(rawURL, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return "", server, "", operation.Refuse(RuleAmbiguous, "the URL has a control character")
	}
	scheme, rest, found := strings.Cut(rawURL, "://")
	if scheme = strings.ToLower(scheme); !found || scheme != "http" && scheme != "https" {
		return "", server, "", operation.Refuse(RuleScheme, "the URL must begin with http:// or https://")
	}
	authority, path := cutAny(rest, "/?#")
	if strings.HasPrefix(path, "#") && strings.Contains(path, "@") {
		return "", server, "", operation.Refuse(RuleAmbiguous, "some clients would take the host from after the @ in this URL; put a / before the #")
	}
	if credentials, hostport, found := strings.Cut(authority, "@"); found {
		if strings.Contains(hostport, "@") || strings.ContainsFunc(credentials, needsEscape) {
			return "", server, "", operation.Refuse(RuleAmbiguous, "the URL's user name or password has a character that must be percent-encoded")
		}
		authority = hostport
	}
	if !strings.HasPrefix(authority, "[") && strings.Count(authority, ":") > 1 {
		return "", server, "", operation.Refuse(RuleAmbiguous, "the URL's host has several colons; an IPv6 address needs square brackets")
	}
	server, err = parseEndpoint(authority)
	path, _ = cutAny(path, "?#")
	return scheme, server, path, err
}

func cutAny(s, separators string) (before, from string) {
	if i := strings.IndexAny(s, separators); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

func needsEscape(r rune) bool { return r > '~' || strings.ContainsRune(" \"<>[\\]^`{|}", r) }

// normalPath spells a path as a lenient server reads it, so that a rule about a path prefix holds:
// with no needless escapes, backslashes, dot segments or doubled slashes.
func normalPath(path string) string {
	path = strings.ReplaceAll(unescapeUnreserved(cmp.Or(path, "/")), `\`, "/")
	if strings.Contains(path, "/.") {
		path = new(url.URL).ResolveReference(&url.URL{Path: path}).Path
	}
	for strings.Contains(path, "//") {
		path = strings.ReplaceAll(path, "//", "/")
	}
	return path
}

// unescapeUnreserved undoes the escapes that mean nothing: those of letters, digits, -._~ and non-ASCII text.
func unescapeUnreserved(path string) string {
	if !strings.Contains(path, "%") {
		return path
	}
	plain := make([]byte, 0, len(path))
	for i := 0; i < len(path); i++ {
		c := path[i]
		if c == '%' && i+2 < len(path) {
			code, err := strconv.ParseUint(path[i+1:i+3], 16, 8)
			if r := rune(code); err == nil && (r >= utf8.RuneSelf || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-._~", r)) {
				c, i = byte(code), i+2
			}
		}
		plain = append(plain, c)
	}
	return strings.ToValidUTF8(string(plain), "\ufffd")
}
