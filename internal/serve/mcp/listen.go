package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze/urls"
)

const (
	maxSessions = 1024
	bodyTimeout = time.Minute
)

// Listen opens a port for [Proxy.Serve]. It must be on this machine's loopback, since the proxy
// has no credentials of its own to ask for.
func Listen(address string) (net.Listener, error) {
	if !isLoopback(address) {
		return nil, fmt.Errorf("can't listen on %q: give a loopback address, such as 127.0.0.1:8931", address)
	}
	return net.Listen("tcp", address)
}

func isLoopback(hostport string) bool { return urls.IsLoopback((&url.URL{Host: hostport}).Hostname()) }

// Serve serves Streamable HTTP clients until ctx ends. Sessions and credentials are the server's
// own, and pass through.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener, server *Remote) error {
	sessions, _ := lru.New[string, *session](maxSessions) // fails only for a size below one
	front := &http.Server{
		Handler: &httpFront{p, rand.Text()[:8], server, sessions}, ReadHeaderTimeout: bodyTimeout, IdleTimeout: 5 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = front.Close() })()
	if err := front.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type httpFront struct {
	*Proxy
	id       string
	remote   *Remote
	sessions *lru.Cache[string, *session]
}

// sessionOf tells clients apart by their credentials too, since each may be shown other tools.
func (f *httpFront) sessionOf(r *http.Request, id string) *session {
	key := digest(id, r.Header.Get("Authorization"))
	if s, ok := f.sessions.Get(key); ok {
		return s
	}
	s := f.newSession(f.remote)
	// Each client has a data flow of its own, unless the person has said that they share one.
	s.caller.Session = cmp.Or(s.caller.Session, f.id+key)
	earlier, _, _ := f.sessions.PeekOrAdd(key, s)
	return cmp.Or(earlier, s)
}

func (f *httpFront) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply := &httpReply{w: w, passHeader: copyHeaders}
	defer reply.close()
	origin, err := url.Parse(r.Header.Get("Origin"))
	switch {
	case !isLoopback(r.Host) || err != nil || origin.String() != "" && !isLoopback(origin.Host):
		reply.fail(http.StatusForbidden, gjson.Result{}, faultf(codeInvalidRequest, "only clients on this machine are served"))
		return
	case strings.HasPrefix(r.URL.Path, "/.well-known/"):
		http.NotFound(w, r)
		return
	}
	header := http.Header{}
	copyHeaders(header, r.Header)
	reply.begun = func(session string, handshake *gjson.Result) { f.sessionOf(r, session).handshake.Store(handshake) }
	f.sessionOf(r, r.Header.Get(headerSession)).serveHTTP(f.remote, reply, r, header)
}

// serveHTTP serves one request of a client. header is what goes on to the server.
func (s *session) serveHTTP(remote *Remote, reply *httpReply, r *http.Request, header http.Header) {
	x := s.newExchange(reply.event)
	x.header, x.reply = header, reply
	switch r.Method {
	case http.MethodPost:
		s.post(x, reply, r)
	case http.MethodGet:
		ctx, stop := s.whileAdmitted(r.Context())
		defer stop()
		standing := stream{remote: remote, header: x.header, aside: x.aside, reply: reply}
		if _, err := standing.open(ctx); !errors.Is(err, errStreamEnded) {
			s.finish(reply, gjson.Result{}, "", err)
		}
	case http.MethodDelete:
		response, err := remote.do(r.Context(), http.MethodDelete, x.header, "")
		if err == nil {
			reply.follow(response)
			_, err = remote.readBody(response, nil)
			_ = response.Body.Close()
		}
		s.finish(reply, gjson.Result{}, "", err)
	default:
		reply.w.Header().Set("Allow", "GET, POST, DELETE")
		reply.w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

func readMessage(w http.ResponseWriter, r *http.Request) (m *message, id gjson.Result, status int, err error) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return nil, id, http.StatusUnsupportedMediaType, faultf(codeInvalidRequest, "the Content-Type must be application/json")
	}
	controller := http.NewResponseController(w)
	_ = controller.SetReadDeadline(time.Now().Add(bodyTimeout)) // every server of net/http has deadlines
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxMessage))
	_ = controller.SetReadDeadline(time.Time{})
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, idOfBroken(body), http.StatusRequestEntityTooLarge, errTooLarge
	}
	if err == nil {
		m, err = fromClient(body)
	}
	if err == nil {
		err = checkHeaders(r.Header, m)
	}
	if err != nil {
		return nil, idOfBroken(body), http.StatusBadRequest, err
	}
	return m, m.id, 0, nil
}

func (s *session) post(x *exchange, reply *httpReply, r *http.Request) {
	m, id, status, err := readMessage(reply.w, r)
	if err != nil {
		reply.fail(status, id, err)
		return
	}
	ctx := r.Context()
	if !m.isRequest() {
		s.finish(reply, gjson.Result{}, "", s.pass(ctx, m, x))
		return
	}
	if r.Header.Get(headerSession) != "" { // without one, ids of different clients may be the same
		var end func()
		if ctx, end, err = s.begin(ctx, m); err != nil {
			reply.fail(http.StatusBadRequest, id, err)
			return
		}
		defer end()
	}
	if m.method == methodInitialize {
		reply.handshake = &m.params
	}
	answer := s.answer
	if s.shared {
		answer = s.answerShared
	}
	response, err := answer(ctx, m, x)
	s.finish(reply, id, response, err)
}

func (s *session) finish(reply *httpReply, id gjson.Result, response string, err error) {
	var refused *statusError
	switch {
	case err == nil:
		reply.send(0, "application/json", response)
	case reply.isStreaming():
		reply.fail(0, id, s.inspectError(err))
	case errors.As(err, &refused):
		kind, body := "text/plain; charset=utf-8", s.inspectFailure(refused.body, maxRefusal)
		if gjson.Valid(body) {
			kind = "application/json"
		}
		reply.send(refused.status, kind, body)
	case errors.As(err, new(*fault)):
		reply.fail(http.StatusBadRequest, id, s.inspectError(err))
	case validID(id):
		reply.fail(http.StatusOK, id, s.inspectError(err)) // clients show a JSON-RPC error, and drop the connection on a 5xx
	default:
		reply.fail(http.StatusBadGateway, id, s.inspectError(err))
	}
}
