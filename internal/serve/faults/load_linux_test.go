package faults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

const (
	readCall   = `{"tool":"read_file","arguments":{"path":"docs/notes.md"}}`
	shellCall  = `{"tool":"shell","arguments":{"command":"go test ./internal/... | tail -n 20"}}`
	sendCall   = `{"tool":"send","arguments":{"text":"The build is green."}}`
	deployCall = `{"tool":"deploy","arguments":{"version":"1.2"}}`
)

// A caller is one kept connection. It costs a fraction of an [http.Client], and shares its cores with the servers.
type caller struct {
	*server
	conn   net.Conn
	reader *bufio.Reader
}

// post returns a body that isn't JSON if no whole answer came.
func (c *caller) post(agent int, path, body string) (reply gjson.Result) {
	var err error
	if c.conn == nil {
		address := c.address.Load()
		if address == nil {
			return reply
		}
		if c.conn, err = net.Dial("tcp", *address); err != nil {
			return reply
		}
		c.reader = bufio.NewReader(c.conn)
	}
	_ = c.conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = fmt.Fprintf(c.conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", path, c.keys[agent], len(body), body)
	response, err := http.ReadResponse(c.reader, nil)
	if err == nil {
		var text []byte
		if text, err = io.ReadAll(response.Body); err == nil {
			return gjson.Parse(string(text))
		}
	}
	c.hangUp()
	return reply
}

func (c *caller) hangUp() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

// spread runs step in some callers, shared evenly between the servers, until it returns false in each. n counts the steps.
func (f *fleet) spread(callers int, step func(c *caller, n int) (more bool)) {
	var next atomic.Int64
	var running sync.WaitGroup
	for i := range callers {
		running.Go(func() {
			c := &caller{server: f.servers[i%len(f.servers)]}
			defer c.hangUp()
			for more := true; more; {
				more = step(c, int(next.Add(1))-1)
			}
		})
	}
	running.Wait()
}

// A load keeps calling, and remembers what the servers said.
type load struct {
	*fleet
	stop func()

	mu           sync.Mutex
	acknowledged map[string]string
	allowed      map[*server]int
	failed       int
	wrong        []string
}

func (f *fleet) startLoad() *load {
	l := &load{fleet: f, acknowledged: map[string]string{}, allowed: map[*server]int{}}
	l.resume()
	return l
}

func (l *load) resume() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	done := make(chan struct{})
	go func() {
		defer close(done)
		l.spread(16, func(c *caller, n int) bool {
			call := readCall
			if n%11 == 0 {
				call = sendCall
			}
			l.note(c.server, c.post(n%len(l.keys), "/v1/check", call))
			time.Sleep(2 * time.Millisecond)
			return ctx.Err() == nil
		})
	}()
	l.stop = func() { cancel(); <-done }
	l.t.Cleanup(l.stop)
	l.flows()
}

func (l *load) note(s *server, reply gjson.Result) {
	id, decision := reply.Get("id").Str, reply.Get("decision").Str
	l.mu.Lock()
	defer l.mu.Unlock()
	if id == "" && reply.Exists() && decision != "deny" || strings.Contains(reply.Raw, password) {
		l.wrong = append(l.wrong, reply.Raw)
	}
	if id == "" {
		l.failed++
		return
	}
	if l.acknowledged[id] = decision; decision == "allow" {
		l.allowed[s]++
	}
}

func (l *load) count(s *server) (allowed, failed int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.allowed[s], l.failed
}

// flows waits until some servers, or all, have allowed more calls than were in flight.
func (l *load) flows(servers ...*server) {
	l.t.Helper()
	if servers == nil {
		servers = l.servers
	}
	for _, s := range servers {
		before, _ := l.count(s)
		eventually(l.t, "a server allows calls", func() bool { allowed, _ := l.count(s); return allowed > before+50 })
	}
}

// fails waits until calls have gone unrecorded, which shows that a fault has struck.
func (l *load) fails() {
	l.t.Helper()
	_, before := l.count(nil)
	eventually(l.t, "calls fail", func() bool { _, failed := l.count(nil); return failed > before+50 })
}

// holds ends the load, uses up what is left of each agent's limit, and checks all that was said against the log.
func (l *load) holds() {
	l.t.Helper()
	l.flows()
	l.stop()
	for agent := range l.keys {
		l.spread(8, func(c *caller, n int) bool {
			reply := c.post(agent, "/v1/check", sendCall)
			l.note(c.server, reply)
			return reply.Get("rule").Str != state.RuleRate && n < 2*sendLimit
		})
	}
	equal(l.t, strings.Join(l.wrong, "\n"), "")
	eventually(l.t, "the test's own connection is back", func() bool { _, err := l.store.Pauses(l.t.Context()); return err == nil })
	recorded, sent := map[string]string{}, map[string]int{}
	for _, r := range l.records(audit.Filter{Kind: audit.KindCall}) {
		if recorded[r.Call] = string(r.Decision); r.Tool == "send" && r.Decision == state.Allow {
			sent[r.Agent]++
		}
	}
	for id, decision := range l.acknowledged {
		if recorded[id] != decision {
			l.t.Fatalf("call %s was answered with %s, and the log says %q", id, decision, recorded[id])
		}
	}
	for agent := range l.keys {
		equal(l.t, sent[agentName(agent)], sendLimit)
	}
	report, err := l.store.Verify(l.t.Context())
	ok(l.t, err)
	l.t.Logf("%d calls acknowledged, %d failed, %d records in %d chains", len(l.acknowledged), l.failed, report.Records, report.Chains)
}
