package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/sse"
	"github.com/trilock-project/trilock/internal/policy"
)

// MaxReply is the size, in bytes, of the largest whole reply and of the largest event of a stream.
const MaxReply = 64 << 20

// An Event is one event of a streamed reply.
type Event = sse.Event

var errTooLarge = errors.New("the reply is over the limit of 64 MiB")

// A Reply is a model's answer: whole in Body, or a stream of [Reply.Events]. It is for one goroutine;
// to interrupt a stream from another, end the context given to [Client.Do].
type Reply struct {
	// Model is the one that answered.
	Model policy.Model
	// Response gives the status and headers. Don't read its body.
	Response *http.Response
	// Body is the whole reply, a valid JSON object, or nil for a stream.
	Body []byte
	// Waiting, if set, is called when the events that have arrived are used up: the time for a relay to flush.
	Waiting func()

	events    *sse.Reader
	first     Event // read ahead, to see that the stream didn't open with an error
	hideUsage bool
	ended     bool // the API's last event was seen

	ctx     context.Context
	cancel  context.CancelCauseFunc
	timeout time.Duration
	timer   *time.Timer
	key     string

	meter  meter
	worked bool // the provider will charge for this try
	settle func(*Usage) error
}

// Streamed reports whether the reply comes as events.
func (r *Reply) Streamed() bool { return r.events != nil }

// Ended reports whether the event that was read last is the stream's last.
func (r *Reply) Ended() bool { return r.ended }

// Events yields a stream's events as they arrive, up to the API's last one or the provider's own
// error event. If the stream breaks, stalls or stops short, it yields an error and ends.
func (r *Reply) Events() iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for r.Streamed() && !r.ended {
			event, err := r.next()
			if err != nil {
				yield(Event{}, fmt.Errorf("%s: %w", r.Model.Name, err))
				return
			}
			if r.take(&event) && !yield(event, nil) {
				return
			}
		}
	}
}

func (r *Reply) next() (event Event, err error) {
	if r.first.Data != nil {
		event, r.first = r.first, Event{}
		return event, nil
	}
	r.timer.Reset(r.timeout)
	defer r.timer.Stop()
	switch event, err = r.events.Next(); {
	case err != nil && r.ctx.Err() != nil:
		err = context.Cause(r.ctx)
	case errors.Is(err, sse.ErrTooLarge):
		err = errTooLarge
	case errors.Is(err, io.EOF) && r.meter.finished:
		r.ended = true
		return Event{Data: []byte(done)}, nil // some servers leave it out
	case errors.Is(err, io.EOF):
		err = io.ErrUnexpectedEOF
	}
	return event, err
}

// streamBody is a reply's body as its events are read from it.
type streamBody struct{ *Reply }

func (b streamBody) Read(data []byte) (int, error) {
	if b.Waiting != nil {
		b.Waiting()
	}
	return b.Response.Body.Read(data)
}

const done = "[DONE]"

// take counts an event, and reports whether it is meant for the reader.
func (r *Reply) take(event *Event) bool {
	if string(event.Data) == done {
		r.ended = true
		return true
	}
	data := gjson.ParseBytes(event.Data)
	usage := r.meter.event(data)
	switch data.Get("type").Str {
	case "message_stop", "response.completed", "response.incomplete", "response.failed":
		r.ended = true
	}
	if event.Name == "error" || errorIn(data).Exists() {
		event.Data, r.ended = r.scrub(event.Data), true
	}
	// A client that didn't ask for usage may not survive a chunk without choices.
	return !r.hideUsage || !usage || data.Get("choices.0").Exists()
}

// Usage returns the tokens used so far: the provider's count where it gave one, else an estimate.
func (r *Reply) Usage() Usage { return r.meter.total() }

// Close ends the request and settles its quota. A stream may be closed at any point.
func (r *Reply) Close() error {
	if r.Response != nil {
		if r.ended {
			// Reading to the end lets the connection be used again.
			r.timer.Reset(50 * time.Millisecond)
			_, _ = io.CopyN(io.Discard, r.Response.Body, 4096)
		}
		_ = r.Response.Body.Close() // nothing was written
	}
	r.timer.Stop()
	r.cancel(nil)
	settle := r.settle
	r.settle = nil
	switch {
	case settle == nil:
		return nil
	case !r.worked:
		return settle(nil)
	}
	return settle(new(r.Usage()))
}
