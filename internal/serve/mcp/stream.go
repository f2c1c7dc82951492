package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/trilock-project/trilock/internal/content/sse"
)

var errStreamEnded = errors.New("the server's stream ended before its response")

// A stream is a server's events, over as many connections as it takes.
type stream struct {
	remote *Remote
	header http.Header
	aside  func(*message)
	// request is the one whose response ends the stream. It is nil for the standing stream.
	request *message
	// reply is set where the client speaks HTTP.
	reply  *httpReply
	lastID string
	retry  time.Duration
}

func (s *stream) open(ctx context.Context) (*message, error) {
	header := s.header.Clone()
	if s.lastID != "" || s.reply == nil {
		header.Set("Accept", eventStream)
	}
	if s.lastID != "" {
		header.Set("Last-Event-ID", s.lastID)
	}
	response, err := s.remote.do(ctx, http.MethodGet, header, "")
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	s.reply.follow(response)
	if !isStream(response) {
		_, err := s.remote.readBody(response, nil)
		return nil, cmp.Or(err, error(&statusError{http.StatusMethodNotAllowed, "it offers no stream"}))
	}
	return s.read(response.Body)
}

func (s *stream) read(body io.Reader) (*message, error) {
	events := sse.NewReader(body, MaxMessage)
	events.ID = s.lastID
	for {
		event, err := events.Next()
		s.lastID = events.ID
		if retry := min(events.Retry, maxRetry); retry > 0 && retry != s.retry {
			s.retry = retry
			s.reply.retry(retry)
		}
		switch {
		case errors.Is(err, sse.ErrTooLarge):
			return nil, fmt.Errorf("the server's answer is refused: %s", errTooLarge.Error())
		case err != nil:
			return nil, errStreamEnded
		case len(bytes.TrimSpace(event.Data)) == 0 || cmp.Or(event.Name, "message") != "message":
			continue
		}
		switch m, err := fromServer(s.remote.scrub(event.Data)); {
		case err != nil:
			return nil, fmt.Errorf("the server's answer is refused: %s", err.Error())
		case !m.isResponse():
			s.aside(m)
		case s.request != nil && keyOf(m.id) == keyOf(s.request.id):
			return m, nil
		}
	}
}
