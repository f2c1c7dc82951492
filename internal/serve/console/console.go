// Package console is the web console for approvers and auditors: the inbox, the audit log, an overview, and a
// place to try the policy. The pages in web/ are served as they are written.
package console

import (
	"cmp"
	"embed"
	"errors"
	"net/http"
	"strings"

	"github.com/trilock-project/trilock/internal/serve/server"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
)

//go:embed web
var web embed.FS

// contentPolicy allows the console's own files, and no way at all to turn a string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

const maxBody = 1 << 20

type console struct {
	*server.Server
	sessions vault
	chain    chainCheck
}

// A viewer is whoever is signed in: an approver, or an auditor, who only reads.
type viewer struct {
	approval.Person
	ReadOnly bool `json:"read_only"`
	keyID    string
}

// Mount adds the console's routes to s.
func Mount(s *server.Server) {
	c := &console{Server: s, sessions: newVault(s.Store, "console-sessions")}
	s.Handle("GET /{$}", harden(http.HandlerFunc(serveFile)))
	s.Handle("GET /console/{file}", harden(http.HandlerFunc(serveFile)))
	for pattern, route := range map[string]http.HandlerFunc{
		"GET provider":  c.offerProvider,
		"POST attempt":  c.beginAttempt,
		"POST link":     c.checkLink,
		"POST sign-in":  c.signIn,
		"POST sign-out": c.signOut,

		"GET changes":         c.changes,
		"GET export/{format}": c.export,
		"GET status":          c.get(c.status),
		"GET requests/{id}":   c.get(c.request),
		"GET grants":          c.get(c.grants),
		"GET records":         c.get(c.records),
		"GET records/{id}":    c.get(c.record),
		"GET endings":         c.get(c.endings),
		"GET agents":          c.get(c.agents),
		"GET overview":        c.get(c.overview),
		"GET observed":        c.get(c.observed),
		"GET users":           c.get(c.users),
		"GET groups":          c.get(c.groups),
		"POST chain":          post(c, c.verifyChain),

		"POST requests/{id}/answer": act(c, c.answer),
		"POST requests/deny":        act(c, c.denyAll),
		"POST grants/{id}/revoke":   act(c, c.revokeGrant),
		"POST pause":                act(c, c.pause),
		"POST resume":               act(c, c.resume),
		"POST try/call":             act(c, c.tryCall),
		"POST try/text":             act(c, c.tryText),
	} {
		s.Handle(strings.Replace(pattern, " ", " /console/api/", 1), harden(route))
	}
}

func harden(route http.Handler) http.Handler {
	route = http.NewCrossOriginProtection().Handler(route)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if r.Method == http.MethodPost && (r.ContentLength < 0 || r.ContentLength > maxBody) {
			server.Fail(w, http.StatusRequestEntityTooLarge, "The console takes up to 1 MiB at a time, with its length stated.")
			return
		}
		route.ServeHTTP(w, r)
	})
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	http.ServeFileFS(w, r, web, "web/"+cmp.Or(r.PathValue("file"), "index.html"))
}

// get serves whoever is signed in. The handler's result is sent as JSON.
func (c *console) get(handle func(*http.Request, viewer) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var out any
		who, err := c.viewer(r)
		if err == nil {
			out, err = handle(r, who)
		}
		c.reply(w, out, err)
	}
}

// post is get for a request with a body.
func post[In any](c *console, handle func(*http.Request, viewer, In) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if who, err := c.viewer(r); err != nil {
			c.reply(w, nil, err)
		} else if server.ReadJSON(w, r, &in) {
			out, err := handle(r, who, in)
			c.reply(w, out, err)
		}
	}
}

// act is post for approvers alone: what changes something, and Try, whose verdicts tell of the server's files.
func act[In any](c *console, handle func(*http.Request, viewer, In) (any, error)) http.HandlerFunc {
	return post(c, func(r *http.Request, who viewer, in In) (any, error) {
		if who.ReadOnly {
			return nil, refusal{http.StatusForbidden, "An auditor can only read."}
		}
		return handle(r, who, in)
	})
}

// A refusal is an error whose text is for the person.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func badRequest(cause error) error { return refusal{http.StatusBadRequest, cause.Error()} }

func (c *console) reply(w http.ResponseWriter, out any, err error) {
	if refused, ok := errors.AsType[refusal](err); ok {
		server.Fail(w, refused.status, refused.text)
	} else if errors.Is(err, state.ErrNotFound) {
		server.Fail(w, http.StatusNotFound, "That is no longer there.")
	} else if err != nil {
		c.Unavailable(w, server.Fail, err)
	} else {
		server.Reply(w, http.StatusOK, out)
	}
}
