package server_test

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/server"
	"github.com/trilock-project/trilock/internal/state/audit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, file string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func newServer(t *testing.T, config server.Config) *server.Server {
	file := write(t, filepath.Join(t.TempDir(), "policy.yaml"), []byte("role: reader"))
	options := server.Options(cmp.Or(config.Log, slog.New(slog.DiscardHandler)))
	options.Store = engine.InMemory
	guard := must(engine.Open(file, policy.Default, options))
	t.Cleanup(func() { _ = guard.Close() })
	return must(server.New(guard, config))
}

// start serves until stop, which returns once the server has.
func start(t *testing.T, s *server.Server) (url string, stop func()) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := s.Serve(ctx, listener); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return s.URL(listener), stop
}

func get(client *http.Client, url string) string {
	response := must(client.Get(url))
	defer func() { _ = response.Body.Close() }()
	return string(must(io.ReadAll(response.Body)))
}

func TestOtherSitesAreKeptOut(t *testing.T) {
	s := newServer(t, server.Config{Hosts: []string{"guard.example"}})
	for _, test := range []struct {
		host, origin string
		length       int64
		want         int
	}{
		{"localhost:8787", "http://localhost:8787", 0, 200}, {"[::1]:8787", "", 0, 200}, {"GUARD.example", "", 0, 200},
		{"10.0.0.5:8787", "https://guard.example", 0, 200},
		{"rebound.example:8787", "", 0, 421}, {"localhost:8787", "http://localhost:3000", 0, 403}, {"localhost", "null", 0, 403},
		{"localhost", "", server.MaxBody + 1, 413},
	} {
		request, response := httptest.NewRequest("GET", "/metrics", nil), httptest.NewRecorder()
		request.Host, request.ContentLength = test.host, test.length
		request.Header.Set("Origin", test.origin)
		if s.ServeHTTP(response, request); response.Code != test.want {
			t.Errorf("%+v: got %d", test, response.Code)
		}
	}
}

func TestAWrongRouteSaysWhatToChange(t *testing.T) {
	s := newServer(t, server.Config{})
	s.Handle("POST /v1/messages", http.NotFoundHandler())
	for _, test := range []struct {
		method, path string
		status       int
		want         string
	}{
		{"POST", "/messages", 404, "Add /v1"}, {"POST", "/v1/v1/messages", 404, "Take /v1 off"},
		{"GET", "/v1/messages", 405, "Use POST"}, {"POST", "/metrics", 405, "Use GET"},
		{"POST", "/v1/embeddings", 404, `serve POST \"/v1/embeddings\"."`},
	} {
		response := httptest.NewRecorder()
		s.ServeHTTP(response, httptest.NewRequest(test.method, "http://localhost"+test.path, nil))
		if response.Code != test.status || !strings.Contains(response.Body.String(), test.want) {
			t.Errorf("%+v: got %d %s", test, response.Code, response.Body)
		}
	}
}

func TestHealthFailsWhileTheStoreCanOnlyBeRead(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file can't be moved")
	}
	file := filepath.Join(t.TempDir(), "trilock.db")
	guard := must(engine.New(must(engine.ParsePolicy("role: reader")), engine.Options{Store: file}))
	defer func() { _ = guard.Close() }()
	s := must(server.New(guard, server.Config{}))
	for _, step := range []struct {
		from, to string
		want     int
	}{{file, file + ".aside", 503}, {file + ".aside", file, 200}} {
		must(0, os.Rename(step.from, step.to))
		must(s.Store.Pauses(t.Context()))
		response := httptest.NewRecorder()
		if s.ServeHTTP(response, httptest.NewRequest("GET", "/healthz", nil)); response.Code != step.want {
			t.Errorf("%+v: got %d", step, response.Code)
		}
	}
}

func TestTLSAndMetrics(t *testing.T) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	dir, certificate := t.TempDir(), lender.TLS.Certificates[0]
	s := newServer(t, server.Config{
		CertFile: write(t, filepath.Join(dir, "cert"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})),
		KeyFile:  write(t, filepath.Join(dir, "key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))})),
	})
	url, _ := start(t, s)
	s.Guard.Admit(t.Context(), engine.Call{Tool: "stranger"})
	if page := get(lender.Client(), url+"/metrics"); !strings.HasPrefix(url, "https:") || !strings.Contains(page, `trilock_decisions_total{decision="ask",rule="unlisted-tool"}`) {
		t.Errorf("%s: %s", url, page)
	}
}

func TestThePolicyFollowsItsFile(t *testing.T) {
	s := newServer(t, server.Config{})
	start(t, s)
	for _, step := range [][3]string{{"role: admin", "policy-reloaded", "admin"}, {"rol: reader", "policy-broken", "admin"}} {
		write(t, s.Guard.Policy().File(), []byte(step[0]))
		for deadline := time.Now().Add(30 * time.Second); len(must(s.Store.Records(t.Context(), audit.Filter{Rule: step[1]})).Records) == 0; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("no event %s", step[1])
			}
		}
		if role := s.Guard.Policy().Role; role != step[2] {
			t.Errorf("after %q the role is %s", step[0], role)
		}
	}
}

func TestShutdownLetsRequestsFinishAndEndsWaiting(t *testing.T) {
	s := newServer(t, server.Config{})
	entered := make(chan struct{})
	s.Handle("GET /wait", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, release := s.UntilShutdown(r.Context())
		defer release()
		close(entered)
		<-ctx.Done()
		_, _ = io.WriteString(w, "finished")
	}))
	url, stop := start(t, s)
	go func() { <-entered; stop() }()
	if got := get(http.DefaultClient, url+"/wait"); got != "finished" {
		t.Errorf("got %q", got)
	}
}
