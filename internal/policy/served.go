package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"
)

// An Endpoint is a service that `trilock serve` calls with credentials from its own environment.
type Endpoint struct {
	URL       string            `yaml:"url" doc:"Its address."`
	KeyEnv    string            `yaml:"key_env" doc:"The environment variable that holds its bearer token, if it needs one."`
	HeaderEnv map[string]string `yaml:"header_env" doc:"Other headers to send, each with the environment variable that holds its value."`
}

// Validate never quotes a value, which may be a secret in the wrong place.
func (e Endpoint) Validate() error {
	for name, variable := range e.HeaderEnv {
		if !httpguts.ValidHeaderFieldName(name) || !variableName(variable) {
			return errors.New("header_env takes a header's name and the name of an environment variable, as in {X-Api-Key: CRM_KEY}")
		}
	}
	return cmp.Or(checkURL("url", e.URL), checkVariable("key_env", e.KeyEnv))
}

// Header reads the credentials from the environment.
func (e Endpoint) Header() (http.Header, error) {
	header := http.Header{}
	for _, variable := range e.Variables() {
		if strings.TrimSpace(os.Getenv(variable)) == "" {
			return nil, fmt.Errorf("the server's environment variable %s is not set", variable)
		}
	}
	for name, variable := range e.HeaderEnv {
		header.Set(name, strings.TrimSpace(os.Getenv(variable)))
	}
	if e.KeyEnv != "" {
		header.Set("Authorization", "Bearer "+strings.TrimSpace(os.Getenv(e.KeyEnv)))
	}
	return header, nil
}

// Variables names those that hold the credentials.
func (e Endpoint) Variables() []string {
	variables := slices.Sorted(maps.Values(e.HeaderEnv))
	if e.KeyEnv != "" {
		variables = append(variables, e.KeyEnv)
	}
	return variables
}

// MCPServers are the remote servers that `trilock serve` fronts, each at /mcp/NAME.
type MCPServers = map[ServerName]MCPServer

// A ServerName is part of an address, and of the names of that server's tools.
type ServerName string

// Validate rules out underscores, with which the tools of two servers could have one name.
func (n ServerName) Validate() error {
	if n == "" || strings.Trim(string(n), "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return fmt.Errorf("the name %q must have only small letters, digits and hyphens", n)
	}
	return nil
}

// An MCPServer speaks Streamable HTTP.
type MCPServer struct {
	Endpoint   `yaml:",inline"`
	Roles      []string      `yaml:"roles" doc:"The roles that may connect. Left out, every role may."`
	UserHeader string        `yaml:"user_header" doc:"A header in which the server is told the caller's user.id. Left out, it isn't told."`
	NoPin      bool          `yaml:"no_pin" doc:"Let its tools' definitions change. They are still scanned."`
	Timeout    time.Duration `yaml:"timeout" doc:"How long it may take over one request; 1h if left out."`
}

// Validate reports the first field that can't be used.
func (s MCPServer) Validate() error {
	switch {
	case s.Timeout < 0:
		return errors.New("timeout must not be negative")
	case s.UserHeader != "" && !httpguts.ValidHeaderFieldName(s.UserHeader):
		return errors.New("user_header must be the name of a header, such as X-User")
	}
	return s.Endpoint.Validate()
}

// Admits reports whether a role may connect.
func (s MCPServer) Admits(role string) bool { return s.Roles == nil || slices.Contains(s.Roles, role) }

// OTLP names a receiver of OTLP over HTTP, such as http://collector:4318.
type OTLP struct {
	Endpoint `yaml:",inline"`
	Signals  []Signal `yaml:"signals" doc:"What is sent: logs, traces or, if left out, both."`
}

// Validate catches the address of one signal in place of the receiver's.
func (o OTLP) Validate() error {
	for _, signal := range Logs.Words() {
		if strings.HasSuffix(strings.TrimRight(o.URL, "/"), "/v1/"+signal) {
			return fmt.Errorf("take /v1/%s off otlp.url, since Trilock adds it", signal)
		}
	}
	return o.Endpoint.Validate()
}

// Sends reports whether a signal goes out. A nil OTLP sends none.
func (o *OTLP) Sends(signal Signal) bool {
	return o != nil && (o.Signals == nil || slices.Contains(o.Signals, signal))
}

// A Signal is a kind of telemetry.
type Signal string

// The signals.
const (
	Logs   Signal = "logs"
	Traces Signal = "traces"
)

// Words lists the signals.
func (Signal) Words() []string { return []string{"logs", "traces"} }

// checkServed finds unknown roles in the sections that `trilock serve` applies.
func (p *Policy) checkServed(root *yaml.Node) (err error) {
	for _, server := range p.MCPServers {
		err = cmp.Or(err, at(cmp.Or(member(root, "mcp_servers"), root), p.checkRoles(server.Roles...)))
	}
	for _, entry := range cmp.Or(p.OIDC, &OIDC{}).Roles {
		err = cmp.Or(err, at(cmp.Or(member(root, "oidc"), root), p.checkRoles(entry.Role)))
	}
	return err
}
