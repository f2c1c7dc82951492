package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// An ApproverHandler serves a request whose key is an approver's.
type ApproverHandler func(w http.ResponseWriter, r *http.Request, approver approval.Person)

// HandleApprover adds a route that needs an approver's key, as a bearer token.
func (s *Server) HandleApprover(pattern string, handler ApproverHandler) {
	s.Handle(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		credential, err := s.AuthenticateApprover(r.Context(), keyOf(r), "api")
		switch {
		case errors.Is(err, state.ErrNotFound):
			w.Header().Set("WWW-Authenticate", "Bearer")
			Fail(w, http.StatusUnauthorized, "This needs an approver's key. Make one with `trilock keys add NAME --approver`.")
		case err != nil:
			s.Unavailable(w, Fail, err)
		default:
			handler(w, r, credential.Person())
		}
	}))
}

// AuthenticateApprover returns an approver's credential, or [state.ErrNotFound]. An agent's key also
// raises an event, since that agent may be trying to approve its own calls. source names the way in.
func (s *Server) AuthenticateApprover(ctx context.Context, key, source string) (state.Credential, error) {
	credential, err := s.Store.Authenticate(ctx, state.KindApprover, key)
	if !errors.Is(err, state.ErrNotFound) {
		return credential, err
	}
	agent, err := s.Store.Authenticate(ctx, state.KindAgent, key)
	if err != nil {
		return state.Credential{}, err
	}
	err = s.Guard.Raise(ctx, engine.Caller{Agent: agent.Name, Role: agent.Role, Source: source}, engine.Event{
		Severity: audit.High, Type: audit.TypeUnauthorized, Action: audit.ActionDeny, Rule: source + "-agent-key",
		Details: "This agent's key was used where only an approver's will do.",
	})
	return state.Credential{}, cmp.Or(err, state.ErrNotFound)
}
