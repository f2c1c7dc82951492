package mcp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/testenv/testoidc"
)

// The gateway plays the server that needs OAuth.
func TestProxySignsIn(t *testing.T) {
	for name, test := range map[string]struct {
		clientID string
		seconds  int
	}{"registers itself": {}, "registered client, tokens that always need renewing": {"cli", 9}} {
		t.Run(name, func(t *testing.T) {
			provider := testoidc.Start(t, testoidc.Options{Users: map[string][]string{"ada": nil}, TokenSeconds: test.seconds})
			c := newCompany(t, "")
			front := httptest.NewServer(c.front)
			defer front.Close()
			must(0, c.guard.SetPolicy(must(engine.ParsePolicy(c.guard.Policy().Text()+fmt.Sprintf(
				"\noidc: {issuer: %q, url: %q, token_scopes: [mcp], roles: [{group: '*', role: developer}]}", provider.Issuer, front.URL)))))
			laptop, address := newSite(t, ""), front.URL+"/mcp/crm"
			list := func() (string, error) {
				return laptop.proxy().Describe(t.Context(), must(Target{URL: address}.Server(laptop.guard, engine.Caller{})))
			}
			signedOut := func() {
				t.Helper()
				if _, err := list(); err == nil || !strings.Contains(err.Error(), "trilock mcp login") {
					t.Fatalf("got %v", err)
				}
			}
			login := func(name string) error {
				return Login{URL: address, ClientID: test.clientID, Show: func(page string) {
					back := provider.SignIn(t, page, name)
					go func() {
						for _, visit := range []string{"http://" + back.Host + "/callback?code=stray", back.String()} {
							if response, err := http.Get(visit); err == nil {
								_ = response.Body.Close()
							}
						}
					}()
				}}.Run(t.Context(), laptop.store)
			}

			signedOut()
			if err := login("nobody"); err == nil || !strings.Contains(err.Error(), "no such person") {
				t.Fatalf("got %v", err)
			}
			must(0, login("ada"))
			var proxies sync.WaitGroup
			for range 3 { // the provider ends a grant whose refresh token is used twice
				proxies.Go(func() {
					if text, err := list(); err != nil || !strings.Contains(text, "lookup") {
						t.Errorf("%s, %v", text, err)
					}
				})
			}
			proxies.Wait()

			kept := newTokens(laptop.store, address)
			granted := must(kept.load(t.Context()))
			if stored := must(kept.memory.Get(t.Context(), kept.key)); strings.Contains(string(stored), granted.Token.RefreshToken) {
				t.Error("the store has the token in the clear")
			}
			granted.Token.AccessToken = "withdrawn"
			must(0, kept.save(t.Context(), granted))
			must(list())
			must(0, Logout(t.Context(), laptop.store, address))
			signedOut()
		})
	}
}

func TestGatewayRefusesExpiredAndNarrowTokens(t *testing.T) {
	const site = "https://guard.example.com"
	provider := testoidc.Start(t, testoidc.Options{Users: map[string][]string{"ada": nil}, TokenSeconds: 3})
	c := newCompany(t, fmt.Sprintf("oidc: {issuer: %q, url: %q, token_scopes: [admin]}", provider.Issuer, site))
	asked := time.Now()
	c.keys["ada"] = provider.Token(t, "ada", site+"/mcp/crm")
	expires := time.Now().Add(3 * time.Second)
	challenge := func() string {
		return c.send("ada", http.MethodPost, "crm", rpc("ping", "")).Header().Get("WWW-Authenticate")
	}
	const start = `Bearer resource_metadata="` + site + `/.well-known/oauth-protected-resource/mcp/crm", scope="admin", error=`
	// A slow machine may let the token expire first.
	if got := challenge(); got != start+`"insufficient_scope"` && time.Since(asked) < 2*time.Second {
		t.Error(got)
	}
	time.Sleep(time.Until(expires))
	if got := challenge(); got != start+`"invalid_token"` {
		t.Error(got)
	}
}
