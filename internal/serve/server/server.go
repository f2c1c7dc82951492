// Package server is the HTTP server under the decision API, the gateway and the console: listening,
// limits, agents' keys, metrics and logs.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"golang.org/x/sync/errgroup"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/oidc"
	"github.com/trilock-project/trilock/internal/serve/otlp"
	"github.com/trilock-project/trilock/internal/state"
)

// Limits on a request.
const (
	MaxBody      = 64 << 20
	maxHeader    = 64 << 10
	headerTime   = 10 * time.Second
	readTime     = time.Minute
	stallTime    = 30 * time.Second // for each write to a client
	idleTime     = 2 * time.Minute
	shutdownTime = 30 * time.Second
)

// Config says how a server is reached. The zero value serves plain HTTP and logs nothing.
type Config struct {
	CertFile, KeyFile string
	// Hosts are the names that clients may use, beside localhost and IP addresses.
	Hosts []string
	Log   *slog.Logger
}

// A Server routes requests to handlers that share one guard.
type Server struct {
	Guard *engine.Guard
	Store *state.Store
	Log   *slog.Logger

	config   Config
	tls      *tls.Config
	mux      *http.ServeMux
	stopping context.Context
	stop     context.CancelFunc
	provider atomic.Pointer[oidc.Provider]
}

// New returns a server with /healthz and /metrics.
func New(guard *engine.Guard, config Config) (*Server, error) {
	store, err := guard.Store()
	if err != nil {
		return nil, err
	}
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	s := &Server{Guard: guard, Store: store, Log: config.Log, config: config, mux: http.NewServeMux()}
	if s.TLS() {
		certificate, err := tls.LoadX509KeyPair(config.CertFile, config.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("load the TLS certificate: %w", err)
		}
		s.tls = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.mux.HandleFunc("GET /healthz", s.health) // a load balancer's probe may use any Host
	s.Handle("GET /metrics", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		metrics.WritePrometheus(w, true)
	}))
	s.Handle("/", http.HandlerFunc(s.noRoute))
	return s, nil
}

// noRoute explains the commonest mistake, a base URL with a /v1 too few or too many.
func (s *Server) noRoute(w http.ResponseWriter, r *http.Request) {
	serves := func(method, path string) bool {
		_, pattern := s.mux.Handler(&http.Request{Method: method, URL: &url.URL{Path: path}})
		return pattern != "/" && pattern != ""
	}
	path, status, hint := r.URL.Path, http.StatusNotFound, ""
	other := map[bool]string{true: http.MethodGet, false: http.MethodPost}[r.Method == http.MethodPost]
	switch {
	case serves(other, path):
		w.Header().Set("Allow", other)
		status, hint = http.StatusMethodNotAllowed, " Use "+other+"."
	case serves(r.Method, "/v1"+path):
		hint = " Add /v1 to the client's base URL."
	case strings.HasPrefix(path, "/v1/v1/"):
		hint = " Take /v1 off the client's base URL."
	}
	Fail(w, status, fmt.Sprintf("Trilock doesn't serve %s %q.%s", r.Method, path, hint))
}

// TLS reports whether the server itself encrypts.
func (s *Server) TLS() bool { return s.config.CertFile != "" }

// URL is where the server is reached on listener.
func (s *Server) URL(listener net.Listener) string {
	if s.TLS() {
		return "https://" + listener.Addr().String()
	}
	return "http://" + listener.Addr().String()
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// UntilShutdown returns a context that also ends when the server begins to stop, for requests that only wait.
func (s *Server) UntilShutdown(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(s.stopping, cancel)
	return ctx, func() { release(); cancel() }
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	if err := s.Store.Probe(ctx); err != nil {
		s.Log.Error("the store can't be written", "error", err)
		Fail(w, http.StatusServiceUnavailable, "The store can't be written, so every call is denied.")
		return
	}
	Reply(w, http.StatusOK, map[string]string{"status": "ok"})
}

// Serve answers on listener until ctx ends, and then lets the requests under way finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: maxHeader,
		ReadHeaderTimeout: headerTime, ReadTimeout: readTime, IdleTimeout: idleTime, TLSConfig: s.tls,
	}
	serve := func() error { return server.Serve(listener) }
	if s.TLS() {
		serve = func() error { return server.ServeTLS(listener, "", "") }
	}
	s.Log.Info("listening", "url", s.URL(listener), "policy", s.Guard.Policy().Source(), "workspace", s.Guard.Workspace())
	if s.Guard.Policy().Observes() {
		s.Log.Warn(policy.ObserveWarning)
	}
	if address, ok := listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() && !s.TLS() {
		s.Log.Warn("keys travel unencrypted; use --tls-cert, or a proxy in front that encrypts")
	}
	s.Store.StartAlerts()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := serve(); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		otlp.Run(ctx, s.Store, func() *policy.OTLP { return s.Guard.Policy().OTLP }, s.Log)
		return nil
	})
	group.Go(func() error {
		s.watchPolicy(ctx)
		s.Guard.StopWaiting()
		s.stop()
		s.Log.Info("stopping")
		grace, cancel := context.WithTimeout(context.Background(), shutdownTime)
		defer cancel()
		if server.Shutdown(grace) != nil {
			return server.Close()
		}
		return nil
	})
	return group.Wait()
}
