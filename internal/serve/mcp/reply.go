package mcp

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// headerDelay lets a stream's headers go with its first event. That saves a write, and Go's reverse
// proxy may drop a reply whose headers come at once.
const headerDelay = 50 * time.Millisecond

// An httpReply is one JSON body, or a stream of events from the moment that something comes before the response.
type httpReply struct {
	mu                sync.Mutex
	w                 http.ResponseWriter
	status            int
	streaming, closed bool
	// passHeader gives the client what it may see of the server's headers.
	passHeader func(to, from http.Header)
	// begun, if set, learns of the session that the server has given the client for its handshake.
	begun     func(session string, handshake *gjson.Result)
	handshake *gjson.Result
}

// follow takes on the status and headers of the server's own answer.
func (r *httpReply) follow(response *http.Response) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.streaming {
		return
	}
	if r.begun != nil && r.handshake != nil {
		r.begun(response.Header.Get(headerSession), r.handshake)
	}
	r.passHeader(r.w.Header(), response.Header)
	if r.status = response.StatusCode; isStream(response) {
		r.beginStreamLocked()
		time.AfterFunc(headerDelay, func() { _ = r.event("") }) // the next write fails likewise
	}
}

func (r *httpReply) beginStreamLocked() {
	r.streaming = true
	r.w.Header().Set("Content-Type", eventStream)
	r.w.Header().Set("Cache-Control", "no-cache")
}

// retry passes on how long the server wants a client to wait before it connects again.
func (r *httpReply) retry(after time.Duration) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	_, _ = fmt.Fprintf(r.w, "retry: %d\n", after.Milliseconds()) // part of the next event
}

func (r *httpReply) isStreaming() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.streaming
}

func (r *httpReply) event(raw string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.eventLocked(raw)
}

func (r *httpReply) eventLocked(raw string) error {
	if r.closed {
		return http.ErrHandlerTimeout
	}
	if !r.streaming {
		r.beginStreamLocked()
	}
	if raw != "" {
		if _, err := io.WriteString(r.w, "event: message\ndata: "+raw+"\n\n"); err != nil {
			return err
		}
	}
	return http.NewResponseController(r.w).Flush()
}

func (r *httpReply) fail(status int, id gjson.Result, err error) {
	r.send(status, "application/json", errorResponse(id, err))
}

// send ends the reply. A status of 0 is the server's.
func (r *httpReply) send(status int, kind, body string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.streaming:
		_ = r.eventLocked(body) // a client that has left needs no answer
	case body == "":
		r.w.WriteHeader(cmp.Or(status, r.status, http.StatusAccepted))
	default:
		r.w.Header().Set("Content-Type", kind)
		r.w.Header().Set("X-Content-Type-Options", "nosniff")
		r.w.WriteHeader(cmp.Or(status, r.status, http.StatusOK))
		_, _ = io.WriteString(r.w, body)
	}
}

func (r *httpReply) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}
