package server

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/oidc"
	"github.com/trilock-project/trilock/internal/state"
)

// MetadataPath comes before a resource's own path in the address of its metadata (RFC 9728).
const MetadataPath = "/.well-known/oauth-protected-resource"

// OIDC returns the provider of the policy in force, or nil if it names none.
func (s *Server) OIDC() *oidc.Provider {
	config := s.Guard.Policy().OIDC
	if config == nil {
		return nil
	}
	provider := s.provider.Load()
	if provider == nil || provider.Config != config {
		provider = oidc.New(config)
		s.provider.Store(provider)
	}
	return provider
}

// DescribeResource tells a client where to get a token for the resource at path.
func (s *Server) DescribeResource(w http.ResponseWriter, path string) {
	provider := s.OIDC()
	if provider == nil {
		Fail(w, http.StatusNotFound, "Nobody can sign in here, since the policy has no oidc section. Use an agent's key.")
		return
	}
	metadata := map[string]any{
		"resource": provider.URL(path), "authorization_servers": []string{provider.Config.Issuer},
		"bearer_methods_supported": []string{"header"},
	}
	if len(provider.Config.TokenScopes) > 0 {
		metadata["scopes_supported"] = provider.Config.TokenScopes
	}
	Reply(w, http.StatusOK, metadata)
}

// Identify returns who makes a request to the resource at path: the holder of an agent's key, or of the
// provider's access token. Either has a user and a role.
func (s *Server) Identify(r *http.Request, path, source string) (engine.Caller, *Rejection) {
	provider, token := s.OIDC(), keyOf(r)
	if provider == nil || strings.HasPrefix(token, state.KeyPrefix) {
		caller, rejection := s.agentOf(r, source)
		if rejection != nil && rejection.Challenge != "" && provider != nil {
			rejection.Challenge = challenge(provider, path, "invalid_token")
		}
		caller.User = cmp.Or(caller.User, &engine.User{ID: caller.Agent})
		caller.Role = cmp.Or(caller.Role, s.Guard.Policy().Role)
		return caller, rejection
	}
	who, rejection := s.holderOf(r, provider, token, path)
	caller := callerOf(r, source)
	caller.Agent, caller.Role, caller.User = who.Agent, who.Role, who.User
	return caller, rejection
}

func (s *Server) holderOf(r *http.Request, provider *oidc.Provider, token, path string) (who oidc.Identity, _ *Rejection) {
	if token == "" {
		return who, &Rejection{http.StatusUnauthorized, challenge(provider, path, ""), "Sign in, or give an agent's key."}
	}
	who, err := provider.Verify(r.Context(), token, provider.URL(path))
	lacks := func(scope string) bool { return !slices.Contains(who.Scopes, scope) }
	switch {
	case errors.Is(err, oidc.ErrUnreachable):
		s.Log.Error("a token can't be checked", "error", err)
		const message = "The sign-in provider can't be reached. The server's log has the cause."
		return who, &Rejection{http.StatusServiceUnavailable, "", message}
	case err != nil:
		message := fmt.Sprintf("The token is refused: %.300s.", err.Error())
		return who, &Rejection{http.StatusUnauthorized, challenge(provider, path, "invalid_token"), message}
	case slices.ContainsFunc(provider.Config.TokenScopes, lacks):
		const message = "The token lacks a scope that oidc.token_scopes lists."
		return who, &Rejection{http.StatusForbidden, challenge(provider, path, "insufficient_scope"), message}
	case who.Role == "":
		message := who.Name + " is in no group to which the policy's oidc.roles gives a role."
		return who, &Rejection{http.StatusForbidden, "", message}
	}
	return who, nil
}

func challenge(provider *oidc.Provider, path, problem string) string {
	text := fmt.Sprintf("Bearer resource_metadata=%q", provider.URL(MetadataPath+path))
	if scopes := provider.Config.TokenScopes; len(scopes) > 0 {
		text += fmt.Sprintf(", scope=%q", strings.Join(scopes, " "))
	}
	if problem != "" {
		text += fmt.Sprintf(", error=%q", problem)
	}
	return text
}
