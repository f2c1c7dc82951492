// Package packages reads the user's own package-manager settings, and gives a sandbox the part that
// says where packages come from. No credential comes along, and a project's settings count for nothing.
package packages

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A User is whose settings are read.
type User struct {
	Home string
	// Read returns a file's content, or nothing for one that is missing or that a command could have written.
	Read func(path string) []byte
	// Proxy is the sandbox's proxy. It is nil where there is no network.
	Proxy *url.URL
	// OwnEnvironment says that no repository can have set this process's variables.
	OwnEnvironment bool
}

// Settings are what a sandbox needs to install packages.
type Settings struct {
	// Files are by their path in the home folder.
	Files map[string][]byte
	Env   map[string]string
	// Registries has the "host:port" of each that the user has named.
	Registries []string
	// Paths has the files and folders that the settings name, such as certificates.
	Paths []string

	user User
}

// variables say where packages come from, or whom to trust.
const variables = `npm_config_registry NPM_CONFIG_REGISTRY npm_config_cafile NPM_CONFIG_CAFILE COREPACK_NPM_REGISTRY
	PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST PIP_CERT
	UV_DEFAULT_INDEX UV_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_INSECURE_HOST UV_NATIVE_TLS
	SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CARGO_HTTP_CAINFO ` + goVariables

// Read returns the user's settings for npm, pnpm, pip, uv, Go, Cargo and Maven.
func Read(user User) *Settings {
	s := &Settings{Files: map[string][]byte{}, Env: map[string]string{}, user: user}
	s.readNPM()
	s.readPip()
	s.readUV()
	s.readGo()
	s.readCargo()
	s.readMaven()
	fromFiles := len(s.Registries)
	for name := range strings.FieldsSeq(variables) {
		if value := os.Getenv(name); value != "" {
			s.Env[name] = s.keep(value)
		}
	}
	if !user.OwnEnvironment {
		s.Registries = s.Registries[:fromFiles]
	}
	return s
}

// keep returns a setting's value without the passwords in its URLs, and notes what it names.
func (s *Settings) keep(value string) string {
	if filepath.IsAbs(value) {
		s.Paths = append(s.Paths, value)
		return value
	}
	kept := value
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" \t\n\"", r) }) {
		for _, address := range splitURLs(word) {
			kept = strings.Replace(kept, address, s.keepURL(address), 1)
		}
	}
	return kept
}

// splitURLs returns the URLs of a word such as Go's "https://a,https://b|direct" or Cargo's "sparse+https://a".
func splitURLs(word string) (found []string) {
	for {
		start := strings.LastIndex(word, "://")
		if start < 0 {
			return found
		}
		start = len(strings.TrimRight(word[:start], "abcdefghijklmnopqrstuvwxyz"))
		address := word[start:]
		host := strings.LastIndex(address, "@") + 1 // a password may hold a comma
		if end := strings.IndexAny(address[host:], ",|"); end >= 0 {
			address = address[:host+end]
		}
		found, word = append(found, address), word[:start]
	}
}

func (s *Settings) keepURL(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	beforeScope, _, _ := strings.Cut(rest, "/@") // as in npm's /@scope
	rest = rest[strings.LastIndex(beforeScope, "@")+1:]
	rest, _, _ = strings.Cut(rest, "?")
	address = scheme + "://" + rest
	if host := Address(address); host != "" && !slices.Contains(s.Registries, host) {
		s.Registries = append(s.Registries, host)
	}
	return address
}

// Address returns the "host:port" of a web URL, and "" for anything else.
func Address(webURL string) string {
	parsed, err := url.Parse(webURL)
	if err != nil || parsed.Hostname() == "" {
		return ""
	}
	usual := map[string]string{"http": "80", "https": "443"}[parsed.Scheme]
	if usual == "" {
		return ""
	}
	return net.JoinHostPort(strings.ToLower(parsed.Hostname()), cmp.Or(parsed.Port(), usual))
}

// read returns a settings file as text, whichever editor saved it.
func (s *Settings) read(path ...string) string {
	text := strings.TrimPrefix(string(s.user.Read(filepath.Join(path...))), "\ufeff")
	return strings.ReplaceAll(text, "\r\n", "\n")
}

func (s *Settings) configFolder() string {
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(s.user.Home, ".config"))
}

// give makes a file for the sandbox, unless there is nothing to say.
func (s *Settings) give(name, content string) {
	if content != "" {
		s.Files[name] = []byte(content)
	}
}
