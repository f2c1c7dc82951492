// Package egress is a sandbox's only way out: an HTTP proxy that asks about each connection and
// adds credentials that the command never sees.
package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trilock-project/trilock/internal/isolate/inside"
	"github.com/trilock-project/trilock/internal/operation"
)

const (
	// maxConnections keeps a command from using up the guard's descriptors. It counts both
	// ends of a tunnel. More are dropped.
	maxConnections = 2048
	maxHeaderBytes = 64 << 10
)

// A Proxy serves one sandbox. Make it with [New].
type Proxy struct {
	// Connect judges and makes one connection to "host:port". An [*operation.Refusal] is a 403.
	// Call done when the connection has closed.
	Connect     func(ctx context.Context, address string) (conn net.Conn, done func(sent, received int64), err error)
	Credentials []Credential
	// Services answer at [URL], each under its name as the first segment of the path.
	Services map[string]http.Handler

	ctx       context.Context
	stop      context.CancelFunc
	requests  queue
	start     func()
	transport *http.Transport

	mutex sync.Mutex
	open  map[*metered]bool
	busy  sync.WaitGroup
}

// New returns a proxy that still needs its Connect.
func New() *Proxy {
	p := &Proxy{Services: map[string]http.Handler{}, open: map[*metered]bool{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.requests = queue{make(chan net.Conn), p.ctx.Done()}
	p.transport = &http.Transport{
		DialContext:        func(ctx context.Context, _, address string) (net.Conn, error) { return p.Dial(ctx, address) },
		DisableCompression: true, TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: 30 * time.Second,
		DisableKeepAlives: true, // each request is judged and counted
	}
	p.start = sync.OnceFunc(func() {
		server := &http.Server{
			Handler: p, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: time.Minute,
			ErrorLog: Silent(), BaseContext: func(net.Listener) context.Context { return p.ctx },
		}
		go func() { _ = server.Serve(p.requests) }() // its only error is the end of the listener
	})
	return p
}

func localAddress() string { return fmt.Sprintf("127.0.0.1:%d", inside.ProxyPort) }

// URL returns the proxy's address inside the sandbox.
func URL() string { return "http://" + localAddress() }

// Env returns the variables that lead a command's clients to the proxy. With loopback, requests for
// localhost go there too, for a policy that lists one of the host's local services.
func (p *Proxy) Env(loopback bool) []string {
	// Checks for a newer npm or pip would be recorded as violations, and blamed for a command's failure.
	env := []string{"NODE_USE_ENV_PROXY=1", "npm_config_update_notifier=false", "PIP_DISABLE_PIP_VERSION_CHECK=1"}
	set := func(name, value string) { env = append(env, name+"="+value, strings.ToLower(name)+"="+value) }
	set("HTTP_PROXY", URL())
	set("HTTPS_PROXY", URL())
	if !loopback {
		set("NO_PROXY", "localhost,127.0.0.1,::1")
	}
	for _, credential := range p.Credentials {
		env = append(env, credential.Env+"="+credential.placeholder(), credential.URLEnv+"="+URL()+"/"+credential.Env)
	}
	return env
}

// Serve answers the HTTP requests on a connection from the sandbox.
func (p *Proxy) Serve(conn net.Conn) {
	client, err := p.track(conn, func(int64, int64) {})
	if err != nil {
		return
	}
	p.start()
	select {
	case p.requests.conns <- client:
	case <-p.ctx.Done(): // Close has closed it
	}
}

// Stream lets serve speak any other protocol on a connection, and then closes that.
func (p *Proxy) Stream(conn net.Conn, serve func(context.Context, net.Conn)) {
	if client, err := p.track(conn, func(int64, int64) {}); err == nil {
		serve(p.ctx, client)
		_ = client.Close()
	}
}

// Close ends every connection, and returns when all are accounted for.
func (p *Proxy) Close() {
	p.mutex.Lock()
	p.stop()
	open := slices.Collect(maps.Keys(p.open))
	p.mutex.Unlock()
	for _, conn := range open {
		_ = conn.Close()
	}
	p.busy.Wait()
}

// Hold keeps [Proxy.Close] waiting until release is called. It fails once the proxy has closed.
func (p *Proxy) Hold() (release func(), err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.ctx.Err() != nil {
		return nil, net.ErrClosed
	}
	p.busy.Add(1)
	return p.busy.Done, nil
}

// Dial makes a connection through Connect, which ends with the proxy at the latest.
func (p *Proxy) Dial(ctx context.Context, address string) (net.Conn, error) {
	release, err := p.Hold()
	if err != nil {
		return nil, err
	}
	defer release()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)() // a transport's dial outlives its request
	conn, done, err := p.Connect(ctx, address)
	if err != nil {
		return nil, err
	}
	return p.track(conn, done)
}

// track counts a connection's bytes for done, and closes it with the proxy. On an error it is closed.
func (p *Proxy) track(raw net.Conn, done func(sent, received int64)) (net.Conn, error) {
	p.mutex.Lock()
	if p.ctx.Err() != nil || len(p.open) >= maxConnections {
		p.mutex.Unlock()
		done(0, 0)
		return nil, errors.Join(net.ErrClosed, raw.Close())
	}
	defer p.mutex.Unlock()
	conn := &metered{Conn: raw}
	conn.closed = sync.OnceFunc(func() {
		p.mutex.Lock()
		delete(p.open, conn)
		p.mutex.Unlock()
		done(conn.sent.Load(), conn.received.Load())
		p.busy.Done()
	})
	p.open[conn] = true
	p.busy.Add(1)
	return conn, nil
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	case r.URL.Host == "" || r.URL.Host == localAddress():
		p.serveLocal(w, r)
	default:
		// The server has put the URL's host in place of any Host header, so no other site is reached.
		p.forward(w, r, &httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) { request.Out.URL.RawQuery = r.URL.RawQuery }})
	}
}

func (p *Proxy) serveLocal(w http.ResponseWriter, r *http.Request) {
	name, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if service := p.Services[name]; service != nil {
		service.ServeHTTP(w, r)
	} else {
		p.serveCredential(w, r, name)
	}
}

// forward follows no redirect: the client does, through the proxy again.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, through *httputil.ReverseProxy) {
	through.Transport, through.FlushInterval, through.ErrorLog = p.transport, -1, Silent()
	through.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) { Refuse(w, err) }
	through.ServeHTTP(w, r)
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	upstream, err := p.Dial(r.Context(), r.URL.Host)
	if err != nil {
		Refuse(w, err)
		return
	}
	defer func() { _ = upstream.Close() }()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = client.Close() }()
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	if _, err := upstream.Write(early); err == nil {
		Join(client, upstream)
	}
}

// Refuse answers a request that couldn't be forwarded.
func Refuse(w http.ResponseWriter, err error) {
	if refusal, ok := errors.AsType[*operation.Refusal](err); ok {
		http.Error(w, fmt.Sprintf("trilock blocked this connection (%s): %s", refusal.Rule, refusal.Reason), http.StatusForbidden)
		return
	}
	http.Error(w, "trilock: "+err.Error(), http.StatusBadGateway)
}

// Silent keeps a command's broken requests off the user's terminal.
func Silent() *log.Logger { return log.New(io.Discard, "", 0) }
