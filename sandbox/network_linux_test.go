package sandbox

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// A service is a loopback server that notes its requests, and repeats their Authorization header.
type service struct {
	port  string
	mutex sync.Mutex
	seen  []string
}

func (r *rig) serve() *service {
	s := &service{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		host, _, _ := net.SplitHostPort(request.Host)
		s.seen = append(s.seen, strings.TrimSpace(host+request.URL.Path+" "+request.Header.Get("Authorization")))
		_, _ = fmt.Fprintln(w, "served", request.Header.Get("Authorization"))
	}))
	r.Cleanup(server.Close)
	_, s.port, _ = net.SplitHostPort(server.Listener.Addr().String())
	return s
}

func (r *rig) wantRequests(s *service, want ...string) {
	r.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !slices.Equal(s.seen, want) {
		r.Errorf("the server got %q, want %q", s.seen, want)
	}
}

func (r *rig) log() string {
	store, err := (*engine.Guard)(r.guard).Store()
	r.must(err)
	var log strings.Builder
	for _, kind := range []string{"", "result"} {
		records, err := store.Latest(r.Context(), audit.Filter{Kind: kind, Limit: 100})
		r.must(err)
		for _, record := range records {
			fmt.Fprintln(&log, record.Decision, record.Operations, record.Status, record.Details)
		}
	}
	return log.String()
}

// fetch gives scripts `get URL` through the proxy, `direct` round it, and `tunnel HOST` with CONNECT.
func fetch(port string) string {
	return `port=` + port + `
		get() { busybox wget -qO- "$@" | grep served; }
		direct() { busybox wget -Y off -qO- "$@" | grep served; }
		tunnel() { printf 'CONNECT %s HTTP/1.1\r\n\r\nGET /tunnel HTTP/1.0\r\nHost: %s\r\n\r\n' $1 $1 | (cat; sleep 1) | busybox nc 127.0.0.1 31280 | grep served; }
	`
}

func TestNoNetworkByDefault(t *testing.T) {
	each(t, []Tier{Process, Container}, func(r *rig) {
		r.need("busybox")
		s := r.serve()
		r.use("network: {allow: ['127.0.0.1:"+s.port+"']}", "")
		r.check(fetch(s.port)+`cannot 'get http://127.0.0.1:$port'; cannot 'direct http://127.0.0.1:$port'; cannot 'tunnel 127.0.0.1:$port'`, Command{})
		r.wantRequests(s)
	})
}

func TestAllowlistAndCredentials(t *testing.T) {
	each(t, isolating, func(r *rig) {
		r.need("busybox")
		s, unlisted := r.serve(), r.serve()
		r.use(fmt.Sprintf("network: {allow: ['listed.example.com:%s', 'rebound.example.com:%[1]s', '127.0.0.1:%[1]s']}", s.port),
			"network: allowlist, credentials: [{env: SERVICE_KEY, url_env: SERVICE_URL, url: 'http://127.0.0.1:"+s.port+"/v1'}]")
		result := r.check(fetch(s.port)+`
			can 'get http://listed.example.com:$port/plain'
			can 'tunnel listed.example.com:$port'
			cannot 'direct http://127.0.0.1:$port/direct'
			cannot 'get http://other.example.com:$port'
			cannot 'tunnel other.example.com:$port'
			cannot 'get http://rebound.example.com:$port'
			cannot 'get http://127.0.0.1:`+unlisted.port+`'
			env
			can 'get --header "Authorization: Bearer $SERVICE_KEY" $SERVICE_URL/models'
			can 'get --header "Authorization: Bearer $SERVICE_KEY" http://listed.example.com:$port/other'`, Command{})
		r.wantRequests(s, "listed.example.com/plain", "listed.example.com/tunnel", "127.0.0.1/v1/models Bearer "+canary,
			"listed.example.com/other Bearer trilock-placeholder-SERVICE_KEY")
		r.wantRequests(unlisted)

		log := r.log()
		for _, want := range []string{"allow [network:outbound listed.example.com", "ask [network:outbound other.example.com", "deny [network:outbound 10.0.0.5", "bytes sent"} {
			if !strings.Contains(log, want) || strings.Contains(log, canary) {
				r.Errorf("the log lacks %q:\n%s", want, log)
			}
		}
		if result.Report() != "" {
			r.Errorf("a command that worked got the report %q", result.Report())
		}
		result.Status = 1
		if report := result.Report(); len(result.Blocked) != 3 || !strings.Contains(report, `"other.example.com:`+s.port+`"]`) || !strings.Contains(report, `answer "always"`) {
			r.Error(report)
		}
	})
}

func TestAnApprovalTakesEffectWithoutARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.need("busybox")
	s := r.serve()
	store, err := (*engine.Guard)(r.guard).Store()
	r.must(err)
	approve := func() {
		if requests, _ := store.Requests(t.Context()); len(requests) == 1 {
			if _, err := store.Answer(t.Context(), requests[0].ID, approval.Once, "tester"); err != nil {
				t.Error(err)
			}
		}
		r.write(map[string]string{"answered": ""})
	}
	r.check(fetch(s.port)+`cannot 'get http://new.example.com:$port/1'; echo READY; until [ -e answered ]; do sleep 0.05; done
		can 'get http://new.example.com:$port/2'; can 'get http://new.example.com:$port/3'; cannot 'get http://another.example.com:$port'`,
		Command{Network: Allowlist, Stdout: &transcript{cue: approve}})
	r.wantRequests(s, "new.example.com/2", "new.example.com/3")
}

func TestOpenNetworkAndQuota(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.need("busybox")
	s := r.serve()
	r.use("quotas: {network_requests_per_hour: 31}", "network: open")
	r.check(fetch(s.port)+`cannot 'tunnel 127.0.0.1:$port'; cannot 'get http://rebound.example.com:$port'
		for i in $(seq 30); do can 'get http://any.example.com:$port'; done; cannot 'get http://any.example.com:$port'`, Command{})
	r.wantRequests(s, slices.Repeat([]string{"any.example.com/"}, 30)...)
}

func TestHTTPSWithARealClient(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.need("curl")
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 1<<20)) }))
	defer server.Close()
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	r.write(map[string]string{"ca.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))})
	r.use("network: {allow: ['example.com:"+port+"']}", "")
	script := "curl -sS --cacert ca.crt -o got https://example.com:" + port
	if _, result := r.run(script, Command{}); result.Status == 0 || !strings.Contains(result.Report(), "trilock: Run with --network allowlist.") ||
		strings.Contains(result.Report(), "in the policy") {
		t.Errorf("%+v", result)
	}
	if output, result := r.run(script, Command{Network: Allowlist}); result.Status != 0 || len(r.read("got")) != 1<<20 || !strings.Contains(r.log(), " sent, 105") {
		t.Errorf("%s\n%s", output, r.log())
	}
}

func freePort(r *rig) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	defer func() { _ = listener.Close() }()
	return listener.Addr().(*net.TCPAddr).Port
}

// served returns what a server on this machine's port answers, or "".
func served(port int) string {
	response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/page", port))
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestPublishAndReach(t *testing.T) {
	each(t, isolating, func(r *rig) {
		r.need("busybox")
		reached, other, published := r.serve(), r.serve(), freePort(r)
		port, _ := strconv.Atoi(reached.port)
		r.write(map[string]string{"page": "served inside"})
		var visit sync.WaitGroup
		defer visit.Wait()
		cue := func() {
			visit.Go(func() {
				if page := served(published); page != "served inside" {
					r.Errorf("the published port gave %q", page)
				}
				r.write(map[string]string{"visited": ""})
			})
		}
		r.check(fetch(reached.port)+fmt.Sprintf(`can 'direct http://127.0.0.1:$port/raw'; cannot 'direct http://127.0.0.1:%s'; cannot 'tunnel 127.0.0.1:%[1]s'
			busybox httpd -p 127.0.0.1:%d; echo READY; until [ -e visited ]; do sleep 0.05; done`, other.port, published),
			Command{Reach: []int{port}, Publish: []int{published}, Stdout: &transcript{cue: cue}})
		r.wantRequests(reached, "127.0.0.1/raw")
		r.wantRequests(other)
		if served(published) != "" || !strings.Contains(r.log(), "allow [network:outbound localhost:"+reached.port) {
			r.Errorf("the port is still open, or the log lacks the connection:\n%s", r.log())
		}
	})
}

func TestAListedLoopbackPortHidesNoServerInside(t *testing.T) {
	each(t, []Tier{Process, Container}, func(r *rig) {
		r.need("busybox")
		s := r.serve()
		r.use("network: {allow: ['127.0.0.1:"+s.port+"', '127.0.0.1:1']}", "network: allowlist")
		r.write(map[string]string{"page": "served inside"})
		r.check(fetch(s.port)+`can 'get http://127.0.0.1:$port/outside'; busybox httpd -p 8080; busybox httpd -p $port
			can 'get http://127.0.0.1:8080/page'; can 'get http://127.0.0.1:$port/page'`, Command{})
		r.wantRequests(s, "127.0.0.1/outside")
	})
}

func TestAConnectionThatFailsIsRecordedSo(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.need("busybox")
	port := freePort(r)
	r.check(fetch(strconv.Itoa(port))+`cannot 'direct http://127.0.0.1:$port'`, Command{Reach: []int{port}})
	if log := r.log(); !strings.Contains(log, "error no connection was made") {
		t.Error(log)
	}
}

// answer gives the first request that is filed an answer.
func (r *rig) answer(answer approval.Answer) {
	store, err := (*engine.Guard)(r.guard).Store()
	r.must(err)
	go func() {
		for r.Context().Err() == nil {
			if requests, _ := store.Requests(r.Context()); len(requests) > 0 {
				_, _ = store.Answer(r.Context(), requests[0].ID, answer, "tester")
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	}()
}

func TestAConnectionWaitsForAYesThatIsKeptForTheProject(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.need("busybox")
	s := r.serve()
	r.store = r.top + "/store.db"
	r.use("", "network: allowlist, wait: 2m")
	r.answer(approval.Always)
	r.check(fetch(s.port)+`can 'get http://new.example.com:$port/1'`, Command{})
	r.use("", "network: allowlist")
	r.check(fetch(s.port)+`can 'get http://new.example.com:$port/2'; cannot 'get http://other.example.com:$port'`, Command{})
	r.check(fetch(s.port)+`can 'get http://other.example.com:$port/3'`, approved("network:outbound:unknown other.example.com:"+s.port))
	r.work = t.TempDir()
	r.use("", "network: allowlist")
	r.check(fetch(s.port)+`cannot 'get http://new.example.com:$port'`, Command{})
	r.wantRequests(s, "new.example.com/1", "new.example.com/2", "other.example.com/3")
}

func TestANamedHostIsReachedThroughTheUsersProxy(t *testing.T) {
	r := newRig(t, Process)
	r.need("curl")
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer func() { _ = conn.Close() }()
		_, _ = fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		_, _ = http.ReadRequest(buffered.Reader)
		_, _ = fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\n%s %s %s", request.Method, request.Host, request.Header.Get("Proxy-Authorization"))
	}))
	defer proxy.Close()
	t.Setenv("HTTPS_PROXY", strings.Replace(proxy.URL, "//", "//li:pw@", 1))
	output, _ := r.run("curl -sS http://model.example.com:81; env", Command{Extra: Extra{Hosts: []string{"model.example.com:81"}}})
	if !strings.HasPrefix(output, "CONNECT model.example.com:81 Basic bGk6cHc=") || strings.Contains(output, "li:pw") {
		t.Error(output)
	}
}

func TestManyConnectionsAreNoBurstOfCalls(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.need("busybox")
	server := r.serve()
	r.use("monitor: {burst: {calls: 3, window: 1h, action: pause}}", "reach: ["+server.port+"]")
	r.check(fetch(server.port)+`for i in 1 2 3 4 5; do can 'direct http://127.0.0.1:$port/'; done`, Command{})
}
