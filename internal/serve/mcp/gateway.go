package mcp

import (
	"cmp"
	"context"
	"crypto/cipher"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/server"
	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	gatewayPath   = "/mcp/"
	gatewaySource = "mcp-gateway"
	// recheckEvery is how often the caller of a stream with no end is identified again.
	recheckEvery = 5 * time.Second
)

// A gateway fronts the policy's servers for many callers. It keeps nothing that another server on
// the same store would need, so any request may go to any of them.
type gateway struct {
	*server.Server
	client *http.Client
	seal   cipher.AEAD

	mu        sync.Mutex
	policy    *engine.Policy
	upstreams map[string]*upstream
}

// An upstream is one of the policy's servers.
type upstream struct {
	policy.MCPServer
	proxy  *Proxy
	remote *Remote
	// catalogs has one for all callers, unless the server's tools may differ between them.
	catalogs *lru.Cache[string, *catalog]
}

// Mount adds the MCP gateway to s.
func Mount(s *server.Server) {
	g := &gateway{Server: s, client: newClient(), seal: store.Cipher(s.Store.Key("mcp sessions"))}
	s.Handle(gatewayPath+"{name}", g.withUpstream(g.serve))
	describe := func(w http.ResponseWriter, r *http.Request, _ *upstream) { s.DescribeResource(w, pathOf(r)) }
	s.Handle("GET "+server.MetadataPath+gatewayPath+"{name}", g.withUpstream(describe))
}

func pathOf(r *http.Request) string { return gatewayPath + r.PathValue("name") }

func (g *gateway) withUpstream(serve func(http.ResponseWriter, *http.Request, *upstream)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch up, err := g.upstreamOf(r); {
		case err != nil:
			g.Log.Error("an MCP server can't be used", "server", r.PathValue("name"), "error", err)
			server.Fail(w, http.StatusServiceUnavailable, "The gateway lacks this server's credentials. Its log has the cause.")
		case up == nil:
			server.Fail(w, http.StatusNotFound, fmt.Sprintf("The policy's mcp_servers has no %.100q.", r.PathValue("name")))
		default:
			serve(w, r, up)
		}
	}
}

// upstreamOf returns the server that a request names, as the policy has it now, or nil.
func (g *gateway) upstreamOf(r *http.Request) (up *upstream, err error) {
	name, inForce := r.PathValue("name"), g.Guard.Refresh(r.Context())
	config, listed := inForce.MCPServers[policy.ServerName(name)]
	if !listed {
		return nil, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.policy != inForce {
		g.policy, g.upstreams = inForce, map[string]*upstream{}
	}
	if g.upstreams[name] == nil {
		g.upstreams[name], err = g.newUpstream(name, config)
	}
	return g.upstreams[name], err
}

func (g *gateway) newUpstream(name string, config policy.MCPServer) (*upstream, error) {
	header, err := config.Header()
	if err != nil {
		return nil, err
	}
	catalogs, _ := lru.New[string, *catalog](maxSessions) // fails only for a size below one
	return &upstream{
		MCPServer: config, catalogs: catalogs,
		remote: &Remote{address: config.URL, header: header, client: g.client, shared: true, secrets: secretsIn(header)},
		proxy: &Proxy{
			Guard: g.Guard, Memory: g.Store.Values(Namespace), Name: gatewayPath + name, Listed: name, shared: true,
			Caller: engine.Caller{Agent: "trilock", Source: gatewaySource}, Unpinned: config.NoPin,
			Timeout: cmp.Or(config.Timeout, time.Hour), Log: slog.NewLogLogger(g.Log.Handler(), slog.LevelInfo).Writer(),
		},
	}, nil
}

func (g *gateway) admit(r *http.Request, up *upstream) (engine.Caller, *server.Rejection) {
	caller, rejection := g.Identify(r, pathOf(r), gatewaySource)
	if rejection == nil && !up.Admits(caller.Role) {
		message := fmt.Sprintf("The role %s may not use the MCP server %s.", caller.Role, r.PathValue("name"))
		return caller, &server.Rejection{Status: http.StatusForbidden, Message: message}
	}
	return caller, rejection
}

func (g *gateway) serve(w http.ResponseWriter, r *http.Request, up *upstream) {
	caller, rejection := g.admit(r, up)
	if rejection != nil {
		rejection.Answer(w, server.Fail)
		return
	}
	s, header := up.sessionOf(caller), up.headerFor(r, caller)
	if sealed := r.Header.Get(headerSession); sealed != "" {
		id, err := g.openSession(sealed, s.owner)
		if err != nil { // a client answers 404 with a new handshake
			server.Fail(w, http.StatusNotFound, "You have no such session.")
			return
		}
		header.Set(headerSession, id)
	} else if r.Method != http.MethodPost { // a stream outside any session would carry every caller's messages
		w.Header().Set("Allow", http.MethodPost)
		server.Fail(w, http.StatusMethodNotAllowed, "Outside a session, only POST is served.")
		return
	}
	reply := &httpReply{w: w, passHeader: func(to, from http.Header) {
		passOnly(to, from, "Allow", "Retry-After", headerVersion)
		if id := from.Get(headerSession); id != "" {
			to.Set(headerSession, cmp.Or(r.Header.Get(headerSession), g.sealSession(id, s.owner)))
		}
	}}
	defer reply.close()
	s.whileAdmitted = func(ctx context.Context) (context.Context, context.CancelFunc) { return g.whileAdmitted(ctx, r) }
	s.serveHTTP(up.remote, reply, r, header)
}

// sessionOf returns a session for one request.
func (up *upstream) sessionOf(caller engine.Caller) *session {
	s := up.proxy.newSession(up.remote)
	s.caller, s.owner = caller, digest(up.proxy.Name, up.URL, caller.Agent, caller.UserID())
	var viewer string
	if up.NoPin || up.UserHeader != "" {
		viewer = s.owner
	}
	if known, ok := up.catalogs.Get(viewer); ok {
		s.catalog = known
	} else {
		up.catalogs.Add(viewer, s.catalog)
	}
	return s
}

// headerFor passes only the protocol's own headers, so never a token or a cookie.
func (up *upstream) headerFor(r *http.Request, caller engine.Caller) http.Header {
	header := http.Header{}
	passOnly(header, r.Header, "Accept", "Traceparent", "Tracestate", headerVersion, headerMethod, headerName)
	for name, values := range r.Header {
		if strings.HasPrefix(name, headerParam) {
			header[name] = values
		}
	}
	if up.UserHeader != "" {
		header.Set(up.UserHeader, encodeHeader(caller.UserID()))
	}
	return header
}

func passOnly(to, from http.Header, names ...string) {
	for _, name := range names {
		if values := from[name]; values != nil {
			to[name] = values
		}
	}
}

// sealSession makes of the server's session id one that only its owner can use, at any gateway on the store.
func (g *gateway) sealSession(id, owner string) string {
	return base64.RawURLEncoding.EncodeToString(g.seal.Seal(nil, nil, []byte(id), []byte(owner)))
}

func (g *gateway) openSession(sealed, owner string) (string, error) {
	data, err := base64.RawURLEncoding.DecodeString(sealed)
	if err == nil {
		data, err = g.seal.Open(nil, nil, data, []byte(owner))
	}
	return string(data), err
}

// whileAdmitted returns a context that ends when the server stops, or would no longer take the request.
func (g *gateway) whileAdmitted(ctx context.Context, r *http.Request) (context.Context, context.CancelFunc) {
	ctx, cancel := g.UntilShutdown(ctx)
	go func() {
		defer cancel()
		for sleep(ctx, recheckEvery); ctx.Err() == nil; sleep(ctx, recheckEvery) {
			up, _ := g.upstreamOf(r)
			if up == nil {
				return
			}
			if _, rejection := g.admit(r, up); rejection != nil {
				return
			}
		}
	}()
	return ctx, cancel
}
