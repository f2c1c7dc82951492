package policy

import (
	"strings"
	"testing"
)

func TestServedSectionsNameTheirMistakes(t *testing.T) {
	const oidc = "oidc: {issuer: 'https://login.example', url: 'https://guard.example'"
	for text, want := range map[string]string{
		"mcp_servers: {crm: {}}":                                                   "http or https",
		"mcp_servers: {crm: }":                                                     "http or https",
		"mcp_servers: {my__crm: {url: 'https://a.example'}}":                       "small letters",
		"mcp_servers: {crm: {url: 'https://me:s3cr-et@a.example'}}":                "password",
		"mcp_servers: {crm: {url: 'https://a.example', key_env: s3cr-et}}":         "not the secret",
		"mcp_servers: {crm: {url: 'https://a.example', header_env: {K: s3cr-et}}}": "environment variable",
		"mcp_servers: {crm: {url: 'https://a.example', roles: [develper]}}":        `"developer"`,
		"otlp: {url: 'http://collector:4318/v1/logs'}":                             "take /v1/logs off",
		"otlp: {url: 'http://collector:4318', signals: [metrics]}":                 "logs, traces",
		"oidc: {issuer: 'http://login.example', url: 'https://guard.example'}":     "https://",
		"oidc: {issuer: 'https://login.example'}":                                  "oidc.url",
		oidc + ", roles: [{group: a, role: boss}]}":                                "unknown role",
		oidc + ", auditors: [a]}":                                                  "client_id",
	} {
		_, err := Parse([]byte(text), "", Default)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr-et") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestServedSectionsStayOnTheServer(t *testing.T) {
	policy, err := Parse([]byte(`
oidc: {issuer: 'https://inner.example', url: 'https://inner.example'}
mcp_servers: {crm: {url: 'https://inner.example'}}
otlp: {url: 'https://inner.example'}`), "", Default)
	if err != nil {
		t.Fatal(err)
	}
	if shared, err := policy.Shareable("bot"); err != nil || strings.Contains(string(shared), "inner") {
		t.Errorf("%s, %v", shared, err)
	}
}
