package mcp

import (
	"context"
	"crypto/cipher"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/store"
)

// providerTime bounds one request to an OAuth provider.
const providerTime = 15 * time.Second

// A grant is what a [Login] has got.
type grant struct {
	Client   *oauth2.Config
	Resource string
	Token    *oauth2.Token
}

// tokens keeps the grant for one server, sealed with the store's key. All proxies of that server share it.
type tokens struct {
	memory Memory
	seal   cipher.AEAD
	key    string
}

func newTokens(s *state.Store, address string) *tokens {
	return &tokens{s.Values(Namespace), store.Cipher(s.Key("mcp logins")), "login/" + digest(strings.TrimSuffix(address, "/"))}
}

func (t *tokens) save(ctx context.Context, g grant) error {
	plain, err := json.Marshal(g)
	if err != nil {
		return err
	}
	return t.memory.Put(ctx, t.key, t.seal.Seal(nil, nil, plain, []byte(t.key)), 0)
}

// load returns a grant without a token if nobody has signed in.
func (t *tokens) load(ctx context.Context) (g grant, err error) {
	data, err := t.memory.Get(ctx, t.key)
	if errors.Is(err, state.ErrNotFound) {
		return grant{Token: new(oauth2.Token)}, nil
	}
	if err == nil {
		data, err = t.seal.Open(nil, nil, data, []byte(t.key))
	}
	if err == nil {
		err = json.Unmarshal(data, &g)
	}
	return g, err
}

func (g grant) needsRefresh(rejected string) bool {
	return g.Token.RefreshToken != "" && (!g.Token.Valid() || g.Token.AccessToken == rejected)
}

// current returns the access token to send, or "". It renews one that has expired or that the server has rejected.
func (t *tokens) current(ctx context.Context, rejected string) (string, error) {
	for ; ctx.Err() == nil; sleep(ctx, 50*time.Millisecond) {
		g, err := t.load(ctx)
		if err != nil {
			return "", err
		}
		if !g.needsRefresh(rejected) {
			return g.Token.AccessToken, nil
		}
		// A provider may revoke the whole grant if a refresh token is used twice, so one process at a time does it.
		if mine, err := t.memory.PutIfAbsent(ctx, t.key+"/refreshing", nil, 3*providerTime); err != nil {
			return "", err
		} else if mine {
			return t.refresh(context.WithoutCancel(ctx), g.Token.AccessToken)
		}
	}
	return "", context.Cause(ctx)
}

// refresh replaces the stale access token, unless another process just has.
func (t *tokens) refresh(ctx context.Context, stale string) (string, error) {
	defer func() { _, _ = t.memory.Take(ctx, t.key+"/refreshing") }() // or else it expires
	g, err := t.load(ctx)
	if err != nil {
		return "", err
	}
	if g.Token.AccessToken != stale {
		return g.Token.AccessToken, nil
	}
	// The library's own refresh can't name the resource, which MCP requires.
	request := clientcredentials.Config{
		ClientID: g.Client.ClientID, ClientSecret: g.Client.ClientSecret,
		TokenURL: g.Client.Endpoint.TokenURL, AuthStyle: g.Client.Endpoint.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Token.RefreshToken}, "resource": {g.Resource}},
	}
	client := &http.Client{Timeout: providerTime, CheckRedirect: sameOrigin}
	if g.Token, err = request.Token(context.WithValue(ctx, oauth2.HTTPClient, client)); err != nil {
		return "", fmt.Errorf("the sign-in can't be renewed, so the user may have to run `trilock mcp login` again: %w", err)
	}
	return g.Token.AccessToken, t.save(ctx, g)
}
