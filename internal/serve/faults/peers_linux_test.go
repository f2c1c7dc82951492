package faults

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
)

const (
	chatPath   = "/v1/chat/completions"
	modelQuota = 12
)

// An upstream is a model that does as the user's message says: hang, pause, flood or answer.
type upstream struct{ received, open atomic.Int64 }

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u.received.Add(1)
	u.open.Add(1)
	defer u.open.Add(-1)
	body, _ := io.ReadAll(r.Body)
	says := func(word string) bool { return strings.Contains(string(body), word) }
	if says("answer") {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"choices":[{"index":0,"message":{"role":"assistant","content":"Done."},"finish_reason":"stop"}],"usage":{"prompt_tokens":5,"completion_tokens":2}}`)
		return
	}
	if !says("hang") {
		w.Header().Set("Content-Type", "text/event-stream")
		chunk, chunks := `data: {"choices":[{"index":0,"delta":{"content":"`+strings.Repeat("Some words. ", 1000)+`"}}]}`+"\n\n", 1
		if says("flood") {
			chunks = 4000 // far more than the sockets' buffers hold
		}
		for ; chunks > 0 && r.Context().Err() == nil; chunks-- {
			_, _ = io.WriteString(w, chunk)
		}
		_ = http.NewResponseController(w).Flush()
	}
	<-r.Context().Done()
}

func chat(message string, stream bool) string {
	return fmt.Sprintf(`{"model":"main","stream":%t,"max_tokens":10,"messages":[{"role":"user","content":%q}]}`, stream, message)
}

func withModel(t *testing.T, timeout string) (*load, *upstream) {
	heavy(t)
	u := new(upstream)
	model := httptest.NewServer(u)
	t.Cleanup(model.Close)
	return newFleet(t, postgres(t), setup{policy: fmt.Sprintf(`quotas: {llm_calls_per_hour: %d, tokens_per_hour: 1000000000, tool_calls_per_hour: 1000000000, network_requests_per_hour: 1000000000}
models: [{name: main, api: openai, url: %q, timeout: %s}]
retry: {rounds: 1}`, modelQuota, model.URL+"/v1", timeout)}).startLoad(), u
}

// settles checks that nothing stays open, that the model saw only recorded calls within the quota, and that it is served again.
func (l *load) settles(u *upstream) {
	l.t.Helper()
	eventually(l.t, "the model's connections close", func() bool { return u.open.Load() == 0 })
	var calls []audit.Record
	eventually(l.t, "every model call is settled", func() bool {
		calls = l.records(audit.Filter{Kind: audit.KindModel, Decision: "allow"})
		for _, call := range calls {
			if call.Status == "" {
				return false
			}
		}
		return true
	})
	equal(l.t, int64(len(calls)), u.received.Load())
	status, _ := l.servers[0].do(0, http.MethodPost, chatPath, chat("answer", false))
	equal(l.t, status, http.StatusTooManyRequests)
	equal(l.t, u.received.Load(), modelQuota)
	status, _ = l.servers[1].do(1, http.MethodPost, chatPath, chat("answer", false))
	equal(l.t, status, http.StatusOK)
	l.holds()
}

func TestTheUpstreamHangs(t *testing.T) {
	l, u := withModel(t, "2s")
	var callers sync.WaitGroup
	for i := range 2 * modelQuota {
		callers.Go(func() {
			request := []string{chat("hang", false), chat("hang", true), chat("pause", true)}[i%3]
			if _, reply := l.servers[i%2].do(0, http.MethodPost, chatPath, request); !strings.Contains(reply, `"error"`) {
				t.Errorf("got no error: %.200s", reply)
			}
		})
	}
	l.flows()
	callers.Wait()
	l.settles(u)
}

// open sends a request but for its last bytes, and reads nothing.
func (s *server) open(request *http.Request, unsent int) *net.TCPConn {
	var text strings.Builder
	ok(s.t, request.Write(&text))
	conn := must(net.Dial("tcp", request.Host)).(*net.TCPConn)
	s.t.Cleanup(func() { _ = conn.Close() })
	ok(s.t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	must(io.WriteString(conn, text.String()[:text.Len()-unsent]))
	return conn
}

func TestClientsStallOrVanish(t *testing.T) {
	l, u := withModel(t, "5m")
	var stalled []*net.TCPConn
	for i := range modelQuota {
		s := l.servers[i%2]
		conn := s.open(s.request(0, http.MethodPost, chatPath, chat([]string{"flood", "flood", "pause", "pause", "pause", "pause"}[i%6], true)), 0)
		equal(t, must(bufio.NewReader(conn).ReadString('\n')), "HTTP/1.1 200 OK\r\n")
		if i%6 < 2 {
			stalled = append(stalled, conn)
		} else { // with a reset, or with a plain close
			ok(t, errors.Join(conn.SetLinger(i%2), conn.Close()))
		}
	}
	for i := range 100 { // in the body, or in the headers
		s := l.servers[i%2]
		stalled = append(stalled, s.open(s.request(2, http.MethodPost, "/v1/check", deployCall), []int{1, len(deployCall) + 10}[i/2%2]))
	}
	eventually(t, "the vanished clients' streams end", func() bool { return u.open.Load() <= modelQuota/3 })
	l.flows()
	if *long {
		l.stop()
		for _, conn := range stalled[modelQuota/3:] {
			if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatal("the server never hung up")
			}
		}
		l.resume()
	} else {
		for _, conn := range stalled {
			ok(t, conn.Close())
		}
	}
	l.settles(u)
	equal(t, len(l.records(audit.Filter{Tool: "deploy"})), 0)
}

func TestNobodyAnswers(t *testing.T) {
	heavy(t)
	l := newFleet(t, postgres(t), setup{policy: roomy + "approvals: {expiry: 3s}"}).startLoad()
	var waiters sync.WaitGroup
	replies := make([]gjson.Result, 200) // far more than a server has database connections
	for i := range replies {
		waiters.Go(func() {
			replies[i] = l.servers[i%2].check(i%4, fmt.Sprintf(`{"wait":600,"tool":"deploy","arguments":{"version":%d}}`, i))
		})
	}
	l.flows()
	waiters.Wait()
	equal(t, len(l.records(audit.Filter{Tool: "deploy", Decision: "ask"})), len(replies))
	// Each process's reading of the database's clock is late by the time that the reading took to arrive.
	eventually(t, "the requests expire here too", func() bool { return len(must(l.store.Requests(t.Context()))) == 0 })
	for _, reply := range replies {
		_, err := l.store.Answer(t.Context(), reply.Get("request_id").Str, approval.Once, "grace")
		if _, late := errors.AsType[*approval.ClosedError](err); !late || reply.Get("decision").Str != "ask" {
			t.Errorf("got %s, and a late answer got %v", reply.Raw, err)
		}
	}
	l.holds()
	equal(t, len(l.records(audit.Filter{Tool: "deploy", Decision: "allow"})), 0)
}
