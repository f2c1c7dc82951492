package server

import "github.com/trilock-project/trilock/internal/serve/oidc"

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
