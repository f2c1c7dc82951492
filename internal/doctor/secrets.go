package doctor

import (
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/engine"
)

// secretVariables are those that the policy itself takes secrets from.
func secretVariables(p *engine.Policy) (names []string) {
	for _, model := range p.Models {
		names = append(names, model.KeyEnv)
	}
	for _, server := range p.MCPServers {
		names = append(names, server.Variables()...)
	}
	if p.OTLP != nil {
		names = append(names, p.OTLP.Variables()...)
	}
	if classifier := p.Injection.Classifier; classifier != nil {
		names = append(names, classifier.KeyEnv)
	}
	if p.OIDC != nil {
		names = append(names, p.OIDC.ClientSecretEnv)
	}
	for _, credential := range p.Sandbox.Credentials {
		names = append(names, credential.Env)
	}
	for _, channel := range p.Alerts.Channels {
		names = append(names, channel.URLEnv, channel.SecretEnv)
	}
	return names
}

// secretsOf returns the secrets that a service's error may repeat and that no pattern would find,
// such as the path of a webhook. p may be nil.
func secretsOf(p *engine.Policy, store string) (secrets []string) {
	var values []string
	if address, err := url.Parse(store); err == nil {
		password, _ := address.User.Password()
		secrets = append(secrets, password, address.Query().Get("password"))
	} else if strings.Contains(store, "://") {
		secrets = append(secrets, store)
	}
	if p != nil {
		for _, name := range secretVariables(p) {
			values = append(values, os.Getenv(name))
		}
		for _, channel := range p.Alerts.Channels {
			values = append(values, channel.URL, channel.Secret)
		}
	}
	for _, value := range values {
		secrets = append(secrets, value)
		if address, err := url.Parse(value); err == nil && address.Host != "" {
			password, _ := address.User.Password()
			secrets = append(secrets, password, address.EscapedPath())
			parts := strings.FieldsFunc(address.Path+"/"+address.RawQuery, func(r rune) bool { return strings.ContainsRune("/&=", r) })
			secrets = append(secrets, slices.DeleteFunc(parts, func(part string) bool { return len(part) < 16 })...)
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < 6 })
}

// withoutSecrets is needed since agents may run doctor. Only a failure quotes outside text.
func (r Report) withoutSecrets(secrets []string) Report {
	for i, check := range r.Checks {
		if check.OK {
			continue
		}
		for _, secret := range secrets {
			check.Detail = strings.ReplaceAll(check.Detail, secret, "[hidden]")
		}
		r.Checks[i].Detail, _ = new(redact.Redactor).Text(check.Detail, redact.Secrets) // with none of the policy's exceptions
	}
	return r
}
