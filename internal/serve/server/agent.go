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
		credential, err := s.Store.Authenticate(r.Context(), state.KindAgent, keyOf(r))
		user, badUser := operation.ParseUser(r.Header.Get(UserHeader))
		switch {
		case errors.Is(err, state.ErrNotFound):
			w.Header().Set("WWW-Authenticate", "Bearer")
			fail(w, http.StatusUnauthorized, "The Trilock key is missing, wrong or revoked. Make one with `trilock keys add AGENT`.")
		case err != nil:
			s.Unavailable(w, fail, err)
		case badUser != nil:
			fail(w, http.StatusBadRequest, UserHeader+" must be an id, or a JSON object with an `id`.")
		default:
			handler(w, r, engine.Caller{
				Agent: credential.Name, Role: credential.Role, User: user,
				Session: r.Header.Get(SessionHeader), Trace: traceID(r), Source: source,
			})
		}
	}))
}

// Unavailable answers for a failure of the server's own, whose cause is for the log and not for an agent.
func (s *Server) Unavailable(w http.ResponseWriter, fail Failer, cause error) {
	s.Log.Error("a request failed", "error", cause)
	fail(w, http.StatusServiceUnavailable, "The guard can't reach its store, so nothing is allowed. The server's log has the cause.")
}

func keyOf(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	return cmp.Or(strings.TrimSpace(token), r.Header.Get("X-Api-Key"))
}

// traceID returns the trace id of a W3C traceparent header, or "" if there is no valid one.
func traceID(r *http.Request) string {
	header := r.Header.Get("Traceparent")
	if len(header) < 55 || header[:2] == "ff" || header[2] != '-' || header[35] != '-' {
		return ""
	}
	id := header[3:35]
	if strings.Trim(id, "0123456789abcdef") != "" || strings.Trim(id, "0") == "" {
		return ""
	}
	return id
}
