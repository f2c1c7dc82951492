package server

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state"
)

// These headers name the conversation that a request belongs to, and its end user: an id, or the user's JSON.
const (
	SessionHeader = "Trilock-Session"
	UserHeader    = "Trilock-User"
)

// An AgentHandler serves a request whose key has fixed the caller's name and role.
type AgentHandler func(w http.ResponseWriter, r *http.Request, caller engine.Caller)

// HandleAgent adds a route that needs an agent's key, as a bearer token or in x-api-key. source
// names the way in for the audit log.
func (s *Server) HandleAgent(pattern, source string, fail Failer, handler AgentHandler) {
	s.Handle(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if caller, rejection := s.agentOf(r, source); rejection != nil {
			rejection.Answer(w, fail)
		} else {
			handler(w, r, caller)
		}
	}))
}

// A Rejection says why a request's credentials won't do.
type Rejection struct {
	Status int
	// Challenge is the value of WWW-Authenticate, if other credentials might.
	Challenge, Message string
}

// Answer tells the client.
func (r *Rejection) Answer(w http.ResponseWriter, fail Failer) {
	if r.Challenge != "" {
		w.Header().Set("WWW-Authenticate", r.Challenge)
	}
	fail(w, r.Status, r.Message)
}

func (s *Server) agentOf(r *http.Request, source string) (engine.Caller, *Rejection) {
	caller := callerOf(r, source)
	credential, err := s.Store.Authenticate(r.Context(), state.KindAgent, keyOf(r))
	user, badUser := operation.ParseUser(r.Header.Get(UserHeader))
	switch {
	case errors.Is(err, state.ErrNotFound):
		const message = "The Trilock key is missing, wrong or revoked. Make one with `trilock keys add AGENT`."
		return caller, &Rejection{http.StatusUnauthorized, "Bearer", message}
	case err != nil:
		return caller, s.unavailable(err)
	case badUser != nil:
		return caller, &Rejection{http.StatusBadRequest, "", UserHeader + " must be an id, or a JSON object with an `id`."}
	}
	caller.Agent, caller.Role, caller.User = credential.Name, credential.Role, user
	return caller, nil
}

// callerOf returns what any request may say of itself.
func callerOf(r *http.Request, source string) engine.Caller {
	caller := engine.Caller{Session: r.Header.Get(SessionHeader), Source: source}
	caller.Trace, caller.Span = operation.ParseTraceparent(r.Header.Get("Traceparent"))
	return caller
}

// Unavailable answers for a failure of the server's own, whose cause is for the log and not for an agent.
func (s *Server) Unavailable(w http.ResponseWriter, fail Failer, cause error) {
	s.unavailable(cause).Answer(w, fail)
}

func (s *Server) unavailable(cause error) *Rejection {
	s.Log.Error("a request failed", "error", cause)
	const message = "The guard can't reach its store, so nothing is allowed. The server's log has the cause."
	return &Rejection{http.StatusServiceUnavailable, "", message}
}

func keyOf(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	return cmp.Or(strings.TrimSpace(token), r.Header.Get("X-Api-Key"))
}
