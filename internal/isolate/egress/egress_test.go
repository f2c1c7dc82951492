package egress

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/transform"
	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/testenv"
)

const key = "the-real-key"

// A bench is a proxy before one server, which answers for every host whose name ends in .ok.
type bench struct {
	*Proxy
	address string
	mutex   sync.Mutex
	ended   []string
}

func newBench(t testing.TB, handler http.HandlerFunc) *bench {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{address: listener.Addr().String()}
	b.Proxy = New()
	b.Credentials = []Credential{{Env: "KEY", URLEnv: "URL", Key: key, URL: &url.URL{Scheme: "http", Host: "service.ok", Path: "/v1"}}}
	b.Connect = func(_ context.Context, address string) (net.Conn, func(int64, int64), error) {
		if host, _, _ := net.SplitHostPort(address); !strings.HasSuffix(host, ".ok") {
			return nil, nil, operation.Refuse("unlisted", "not %s", address)
		}
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		return conn, func(sent, received int64) {
			b.mutex.Lock()
			defer b.mutex.Unlock()
			b.ended = append(b.ended, fmt.Sprint(address, " ", sent, received))
		}, err
	}
	go isolate.Accept(listener, b.Serve)
	t.Cleanup(func() { _ = listener.Close() })
	t.Cleanup(b.Close)
	return b
}

func (b *bench) open(t testing.TB, request string) net.Conn {
	conn, err := net.Dial("tcp", b.address)
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
	_, _ = io.WriteString(conn, request) // a refusal may come before the end
	return conn
}

func (b *bench) send(t testing.TB, line, headers string) string {
	conn := b.open(t, line+" HTTP/1.1\r\nConnection: close\r\n"+headers+"\r\n")
	defer func() { _ = conn.Close() }()
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

func TestTheKeyGoesOnlyToItsServiceAndNeverComesBack(t *testing.T) {
	seen := make(chan string, 1)
	b := newBench(t, func(w http.ResponseWriter, r *http.Request) {
		request := fmt.Sprint(r.Host, r.URL, " ", r.Header["X-Api-Key"], r.Header["X-Note"])
		seen <- request
		w.Header().Set("X-Echo", request)
		if r.URL.Path == "/v1/zipped" {
			w.Header().Set("Content-Encoding", "gzip")
		}
		http.Redirect(w, r, "http://other.ok/"+r.Header.Get("X-Api-Key"), http.StatusFound)
	})
	const headers = "Host: other.ok\r\nX-Api-Key: trilock-placeholder-KEY\r\nX-Note: trilock-placeholder-KEY\r\n"
	const keyed, plain = " [" + key + "] [trilock-placeholder-KEY]", " [trilock-placeholder-KEY] [trilock-placeholder-KEY]"
	for line, want := range map[string][2]string{
		"GET /KEY/a%2Fb?q=1":               {"302", "service.ok/v1/a%2Fb?q=1" + keyed},
		"GET http://127.0.0.1:31280/KEY/a": {"302", "service.ok/v1/a" + keyed},
		"GET /KEY//other.ok/":              {"302", "service.ok/v1//other.ok/" + keyed},
		"GET /KEY/zipped":                  {"502", "service.ok/v1/zipped" + keyed},
		"GET http://first.ok/KEY/a?a;b":    {"302", "first.ok/KEY/a?a;b" + plain},
		"GET /KEY/%2e%2e/admin":            {"403"},
		"TRACE /KEY/a":                     {"403"},
		"GET /KEY.other.ok/":               {"404"},
		"GET http://unlisted.example/":     {"403"},
		"CONNECT unlisted.example:443":     {"403"},
		"GET ftp://first.ok/":              {"502"},
	} {
		answer, got := b.send(t, line, headers), ""
		if len(seen) > 0 {
			got = <-seen
		}
		if !strings.HasPrefix(answer, "HTTP/1.1 "+want[0]) || got != want[1] || strings.Contains(answer, key) {
			t.Errorf("%s: the server got %q, and the client\n%s", line, got, answer)
		}
	}
}

func TestEventsAreNotHeldBack(t *testing.T) {
	b := newBench(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "data: first\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	conn := b.open(t, "GET /KEY/events HTTP/1.1\r\nHost: x\r\n\r\n")
	defer func() { _ = conn.Close() }()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "data: first\n" {
		t.Errorf("%q, %v", line, err)
	}
}

func TestClosingAccountsForOpenTunnels(t *testing.T) {
	b := newBench(t, func(w http.ResponseWriter, _ *http.Request) { w.Header()["Date"] = nil })
	const request, answer = "GET / HTTP/1.1\r\nHost: a\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
	conn := b.open(t, "CONNECT a.ok:443 HTTP/1.1\r\n\r\n"+request)
	defer func() { _ = conn.Close() }()
	if _, err := io.ReadFull(conn, make([]byte, len("HTTP/1.1 200 Connection established\r\n\r\n"+answer))); err != nil {
		t.Fatal(err)
	}
	b.Close()
	if got, want := fmt.Sprint(b.ended), fmt.Sprintf("[a.ok:443 %d %d]", len(request), len(answer)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMaskingDoesNotDependOnHowTheAnswerIsCut(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		letters := rapid.SampledFrom([]byte("ab"))
		secret := rapid.SliceOfN(letters, 1, 5).Draw(t, "key")
		text := bytes.Repeat(rapid.SliceOf(letters).Draw(t, "text"), rapid.IntRange(1, 400).Draw(t, "times"))
		mask := bytes.Repeat([]byte("*"), len(secret))
		for _, source := range []io.Reader{bytes.NewReader(text), iotest.OneByteReader(bytes.NewReader(text))} {
			got, err := io.ReadAll(transform.NewReader(source, masker{key: secret, mask: mask}))
			if want := bytes.ReplaceAll(text, secret, mask); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("got %s, %v; want %s", got, err, want)
			}
		}
	})
}

func FuzzRequestLine(f *testing.F) {
	for _, seed := range []string{"GET /KEY/a", "GET /%4BEY/../a", "POST http://u@other.ok/KEY", "GET //other.ok/KEY", "OPTIONS *"} {
		f.Add(seed)
	}
	b := newBench(f, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == key && (r.Host != "service.ok" || !strings.HasPrefix(r.URL.Path, "/v1/")) {
			_, _ = io.WriteString(w, "MISDIRECTED")
		}
		_ = r.Write(w)
	})
	f.Fuzz(func(t *testing.T, line string) {
		if strings.HasPrefix(line, "CONNECT") || strings.Contains(line, key) || strings.ContainsAny(line, "\n") || strings.Contains(line, "MISDIRECTED") {
			return
		}
		if answer := b.send(t, line, "Host: other.ok\r\nAuthorization: trilock-placeholder-KEY\r\n"); strings.Contains(answer, key) || strings.Contains(answer, "MISDIRECTED") {
			t.Error(answer)
		}
	})
}

func BenchmarkTunnel(b *testing.B) {
	block := make([]byte, 16<<20)
	proxy := newBench(b, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(block) })
	b.SetBytes(int64(len(block)))
	for b.Loop() {
		conn := proxy.open(b, "CONNECT a.ok:443 HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n")
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
	}
}
