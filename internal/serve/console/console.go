// Package console is the web console for approvers: the inbox, the audit log, an overview, and a
// place to try the policy. The pages in web/ are served as they are written.
package console

import (
	"embed"
	"errors"
	"net/http"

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

// A handler serves a signed-in approver. Its result is sent as JSON.
type handler func(r *http.Request, approver approval.Person) (any, error)

// Mount adds the console's routes to s.
func Mount(s *server.Server) {
	c := &console{Server: s, sessions: newVault(s.Store, "console-sessions")}
	for pattern, route := range map[string]http.HandlerFunc{
		"GET /{$}":                               serveFile("web/index.html"),
		"GET /console/{file}":                    func(w http.ResponseWriter, r *http.Request) { serveFile("web/"+r.PathValue("file"))(w, r) },
		"POST /console/api/sign-in":              c.signIn,
		"POST /console/api/sign-out":             c.signOut,
		"GET /console/api/changes":               c.changes,
		"GET /console/api/status":                c.get(c.status),
		"GET /console/api/requests/{id}":         c.get(c.request),
		"POST /console/api/requests/{id}/answer": post(c, c.answer),
		"GET /console/api/grants":                c.get(c.grants),
		"POST /console/api/grants/{id}/revoke":   post(c, c.revokeGrant),
		"GET /console/api/records":               c.get(c.records),
		"GET /console/api/records/{id}":          c.get(c.record),
		"POST /console/api/chain":                post(c, c.verifyChain),
		"GET /console/api/overview":              c.get(c.overview),
		"POST /console/api/pause":                post(c, c.pause),
		"POST /console/api/resume":               post(c, c.resume),
		"POST /console/api/try/call":             post(c, c.tryCall),
		"POST /console/api/try/text":             post(c, c.tryText),
	} {
		s.Handle(pattern, harden(route))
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

func serveFile(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, web, name) }
}

func (c *console) get(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var out any
		approver, err := c.approver(r)
		if err == nil {
			out, err = handle(r, approver)
		}
		c.reply(w, out, err)
	}
}

func post[In any](c *console, handle func(r *http.Request, approver approval.Person, in In) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if approver, err := c.approver(r); err != nil {
			c.reply(w, nil, err)
		} else if server.ReadJSON(w, r, &in) {
			out, err := handle(r, approver, in)
			c.reply(w, out, err)
		}
	}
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
