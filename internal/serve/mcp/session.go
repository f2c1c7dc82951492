package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/engine"
)

// Limits on one client.
const (
	maxInFlight = 1024
	maxTasks    = 1024
)

// A Server is the guarded end: a [Command] or a [Remote].
type Server interface {
	// start makes the server ready. What it sends of its own accord goes to aside.
	start(p *Proxy, aside func(*message)) error
	// send delivers a message and, for a request, waits for the response.
	send(ctx context.Context, m *message, x *exchange) (*message, error)
	// ended is closed when the server is gone for good.
	ended() <-chan struct{}
	// stop ends the server, and says why if it had ended by itself.
	stop() error
}

// An exchange is the way of one message from the client, and of what comes back.
type exchange struct {
	toClient func(raw string) error
	// aside takes the server's own requests and notifications.
	aside func(*message)
	// release lets the client's next message go ahead. It may be called more than once.
	release func()
	// tool is the one that is called, if it is listed.
	tool *tool
	// header and reply are set where the client speaks HTTP.
	header http.Header
	reply  *httpReply
}

// A session is what the proxy knows of one client.
type session struct {
	*Proxy
	server Server
	caller engine.Caller
	// handshake holds the params of initialize, in the revisions that have it.
	handshake atomic.Pointer[gjson.Result]
	catalog   *catalog
	// root takes the place of Dir.
	root atomic.Pointer[string]
	// tasks says which tool each task belongs to.
	tasks *lru.Cache[string, string]
	// gone is closed when the client can answer no more questions.
	gone chan struct{}
	// At the gateway, owner stands for the caller and the server, and whileAdmitted bounds a stream with no end.
	owner         string
	whileAdmitted func(context.Context) (context.Context, context.CancelFunc)

	mu       sync.Mutex
	inFlight map[string]*flight
}

type flight struct {
	method string
	cancel context.CancelCauseFunc
	done   chan struct{}
}

var errCancelled = errors.New("the client cancelled the request")

func (p *Proxy) newSession(server Server) *session {
	tasks, _ := lru.New[string, string](maxTasks) // fails only for a size below one
	return &session{
		Proxy: p, server: server, caller: p.Caller, catalog: new(catalog), tasks: tasks,
		gone: make(chan struct{}), inFlight: map[string]*flight{}, whileAdmitted: context.WithCancel,
	}
}

func (s *session) newExchange(toClient func(string) error) *exchange {
	x := &exchange{toClient: toClient, release: func() {}}
	x.aside = func(m *message) { s.relay(m, x) }
	return x
}

// begin makes a request one that the client can cancel. Call end when it has been answered.
func (s *session) begin(ctx context.Context, m *message) (_ context.Context, end func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := keyOf(m.id)
	if s.inFlight[key] != nil {
		return nil, nil, faultf(codeInvalidRequest, "another request with this id is still running")
	}
	if len(s.inFlight) >= maxInFlight {
		return nil, nil, fmt.Errorf("%d requests are running already", maxInFlight)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	f := &flight{m.method, cancel, make(chan struct{})}
	s.inFlight[key] = f
	return ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.inFlight, key)
		cancel(nil)
		close(f.done)
	}, nil
}

// cancel ends a request, and waits until it can no longer reach the server.
func (s *session) cancel(id gjson.Result) {
	s.mu.Lock()
	f := s.inFlight[keyOf(id)]
	s.mu.Unlock()
	if f != nil {
		f.cancel(errCancelled)
		<-f.done
	}
}

// pass takes a notification or a response to the server, unless it answers the proxy's own question.
func (s *session) pass(ctx context.Context, m *message, x *exchange) error {
	if m.isResponse() && strings.HasPrefix(m.id.Str, s.questionPrefix()) {
		if waiting, ok := s.questions.LoadAndDelete(m.id.Str); ok {
			waiting.(chan *message) <- m
		}
		return nil
	}
	if s.shared && mayReachOthers(m, x) {
		return nil
	}
	if s.FollowsRoots && m.isResponse() {
		if values, err := valuesOfURI(m.result.Get("roots.0.uri").Str); err == nil && len(values) > 0 && values[0].Text != "" {
			s.root.Store(&values[0].Text)
		}
	}
	if m.method == methodCancelled {
		s.cancel(m.params.Get("requestId"))
	}
	_, err := s.forward(ctx, m, x)
	return err
}

// answer returns the response to a request. On an error, nothing that the server said may go on.
func (s *session) answer(ctx context.Context, m *message, x *exchange) (response string, err error) {
	defer failOnPanic(&err)
	switch m.method {
	case methodCallTool:
		return s.callTool(ctx, m, x)
	case methodRead:
		return s.readResource(ctx, m, x)
	case methodInitialize:
		s.handshake.Store(&m.params)
	}
	reply, err := s.forward(ctx, m, x)
	if err == nil && s.shared {
		reply, err = s.withOwnTasks(ctx, reply)
	}
	switch {
	case err != nil:
		return "", err
	case m.method == methodListTools && reply.result.Exists():
		return s.listTools(ctx, reply)
	case m.method == methodInitialize || m.method == "server/discover":
		return s.greeting(ctx, reply)
	}
	return s.inspect(ctx, reply, s.sourceOf(m))
}

// failOnPanic must be deferred directly.
func failOnPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the proxy failed: %v", cause)
	}
}

func (s *session) forward(ctx context.Context, m *message, x *exchange) (*message, error) {
	if s.Timeout > 0 && m.method != methodListen {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, s.Timeout)
		defer stop()
	}
	reply, err := s.server.send(ctx, m, x)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		if m.isRequest() && (!s.shared || x.header.Get(headerSession) != "") {
			go s.withdraw(m, x)
		}
		return nil, errors.New("the server didn't answer in time")
	}
	return reply, err
}

// withdraw tells the server that nobody waits for a request any more.
func (s *session) withdraw(m *message, x *exchange) {
	ctx, stop := context.WithTimeout(context.Background(), listTimeout)
	defer stop()
	_, _ = s.server.send(ctx, notification(methodCancelled, `{"requestId":`+m.id.Raw+"}"), x.own())
}

// own returns the exchange for a message that the proxy sends in the course of x.
func (x *exchange) own() *exchange {
	return &exchange{toClient: x.toClient, aside: x.aside, release: func() {}, header: x.header}
}

// relay takes a server's own request or notification to the client.
func (s *session) relay(m *message, x *exchange) {
	ctx := context.Background()
	if m.method == "notifications/tools/list_changed" {
		s.catalog.forget()
	}
	raw, err := s.inspect(ctx, m, s.sourceOf(m))
	if err == nil {
		err = x.toClient(raw)
	}
	if err != nil {
		s.logf("the server's %s didn't reach the client: %v", m.method, err)
		if m.isRequest() {
			go func() { _, _ = s.forward(ctx, known(errorResponse(m.id, err)), x.own()) }()
		}
	}
}

// sourceOf says where the text in a server's message, or in its response to m, comes from.
func (s *session) sourceOf(m *message) source {
	from := source{Result: engine.Result{Call: engine.Call{Tool: m.method, Caller: s.caller}}}
	if name, ok := s.tasks.Get(m.params.Get("taskId").Str); ok {
		from.Tool, from.tool = name, s.catalog.get(strings.TrimPrefix(name, s.prefix()))
	} else if !strings.Contains(m.method, "tasks") {
		from.listing = strings.HasSuffix(m.method, "/list")
		from.Incidental = from.listing || !m.isRequest() || m.method == "ping" || m.method == "completion/complete" || m.method == "elicitation/create"
	}
	return from
}
