// Package oidc learns who someone is from the policy's OpenID Connect provider: from an access token
// that an MCP client brings, or from a sign-in in a browser.
package oidc

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/trilock-project/trilock/internal/policy"
)

const (
	requestTime = 10 * time.Second
	// rediscoverAfter bounds how long a key that the provider has withdrawn is still trusted.
	rediscoverAfter = 15 * time.Minute
	retryAfter      = 2 * time.Second
	maxTokens       = 4096
)

// ErrUnreachable is wrapped by errors that are the provider's fault, and not the person's.
var ErrUnreachable = errors.New("the OIDC provider can't be reached")

// A Provider is safe for concurrent use. It makes no request before it is first needed.
type Provider struct {
	Config *policy.OIDC
	client *http.Client

	mu      sync.Mutex
	known   *discovery
	failure error
	renewAt time.Time
}

// A discovery is the provider's endpoints and keys, with the tokens that those keys have verified.
type discovery struct {
	*gooidc.Provider
	verified *lru.Cache[[sha256.Size]byte, Identity]
}

// New returns the provider that config names.
func New(config *policy.OIDC) *Provider {
	return &Provider{Config: config, client: &http.Client{Timeout: requestTime}}
}

// URL returns the public address of a path on this server.
func (p *Provider) URL(path string) string { return strings.TrimSuffix(p.Config.URL, "/") + path }

// discover keeps what it knows while the provider is down, and makes only the first callers wait.
func (p *Provider) discover() (*discovery, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case time.Now().Before(p.renewAt):
	case p.known == nil:
		p.settleLocked(p.fetch())
	default:
		p.renewAt = time.Now().Add(rediscoverAfter)
		go func() {
			found, err := p.fetch()
			p.mu.Lock()
			defer p.mu.Unlock()
			p.settleLocked(found, err)
		}()
	}
	if p.known == nil {
		return nil, p.failure
	}
	return p.known, nil
}

func (p *Provider) settleLocked(found *discovery, err error) {
	if err != nil {
		p.failure, p.renewAt = err, time.Now().Add(retryAfter)
		return
	}
	p.known, p.renewAt = found, time.Now().Add(rediscoverAfter)
}

func (p *Provider) fetch() (*discovery, error) {
	provider, err := gooidc.NewProvider(gooidc.ClientContext(context.Background(), p.client), p.Config.Issuer)
	if err != nil {
		return nil, fmt.Errorf("%w: %.300s", ErrUnreachable, err.Error())
	}
	verified, _ := lru.New[[sha256.Size]byte, Identity](maxTokens) // fails only for a size below one
	return &discovery{provider, verified}, nil
}

// Verify returns the holder of an access token that was issued for resource, or for the policy's audience.
func (p *Provider) Verify(ctx context.Context, token, resource string) (Identity, error) {
	known, err := p.discover()
	if err != nil {
		return Identity{}, err
	}
	key := sha256.Sum256([]byte(resource + " " + token))
	if identity, ok := known.verified.Get(key); ok && time.Now().Before(identity.Expires) {
		return identity, nil
	}
	parsed, err := known.Verifier(&gooidc.Config{SkipClientIDCheck: true}).Verify(ctx, token)
	if err != nil {
		return Identity{}, err
	}
	isOurs := func(audience string) bool {
		return audience == resource || audience != "" && audience == p.Config.Audience
	}
	if !slices.ContainsFunc(parsed.Audience, isOurs) {
		return Identity{}, fmt.Errorf("the token's audience is %q, and not %s", parsed.Audience, resource)
	}
	claims, err := claimsOf(parsed)
	if err != nil {
		return Identity{}, err
	}
	identity, err := p.identify(claims, parsed.Expiry)
	if err == nil {
		known.verified.Add(key, identity)
	}
	return identity, err
}
