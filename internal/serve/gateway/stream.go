package gateway

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/model"
)

// keepAliveEvery is the longest silence that holding a call causes. Tests shorten it.
var keepAliveEvery = 5 * time.Second

const (
	maxHeld  = model.MaxReply // bytes of calls and other parts that wait in one stream
	maxParts = 4096           // choices, blocks or items of one stream
	done     = "[DONE]"
)

// A relay guards the events of one stream in one API.
type relay interface {
	// event takes the next event, and sends what may be sent by now.
	event(kind string, data gjson.Result) error
	// keepAlive sends something that the API's clients ignore.
	keepAlive()
	// fail sends an error that ends the stream.
	fail(p *problem)
}

// A stream is the client's side of a streamed reply.
type stream struct {
	*exchange
	relay relay
	w     http.ResponseWriter

	out     []byte // not yet flushed
	flushed time.Time
	gone    bool
	held    int
}

func (x *exchange) relayStream(w http.ResponseWriter, reply *model.Reply) {
	defer func() {
		if err := reply.Close(); err != nil {
			x.Log.Error("a model call wasn't settled", "error", err)
		}
	}()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no")
	s := &stream{exchange: x, w: w, flushed: time.Now()}
	s.relay, reply.Waiting = x.codec.relay(s), s.idle
	defer func() {
		s.flush()
		addRefusals(w.Header(), http.TrailerPrefix+refusalHeader, x.refusals())
	}()
	for event, err := range reply.Events() {
		if err != nil {
			err = badReply(err.Error())
		} else if reply.Ended() {
			err = reply.Close() // before the client can ask again, so that its quota is up to date
		}
		if err == nil {
			err = s.take(event)
		}
		if err != nil {
			s.relay.fail(x.explain(err))
		}
		if err != nil || s.gone {
			return
		}
	}
}

func (s *stream) take(event model.Event) (err error) {
	switch {
	case len(event.Data) == 0:
	case string(event.Data) == done:
		err = s.relay.event(done, gjson.Result{})
	case !isObject(event.Data):
		err = badReply("an event is not one JSON object")
	default:
		data := gjson.ParseBytes(event.Data)
		if err = checkEnvelope(data); err == nil {
			err = s.relay.event(cmp.Or(data.Get("type").Str, event.Name), data)
		}
	}
	return err
}

// send queues an event. Its name comes from the model's JSON, and so must not start another line.
func (s *stream) send(name, data string) {
	if strings.ContainsAny(name, "\r\n") {
		return
	}
	s.out = model.Event{Name: name, Data: []byte(data)}.AppendTo(s.out)
}

func (s *stream) sendComment() { s.out = model.Event{}.AppendTo(s.out) }

func (s *stream) flush() {
	if len(s.out) == 0 {
		return
	}
	_, err := s.w.Write(s.out)
	s.gone = s.gone || err != nil || http.NewResponseController(s.w).Flush() != nil
	s.out, s.flushed = s.out[:0], time.Now()
}

// idle is called before each wait, for the model or for a person.
func (s *stream) idle() {
	if len(s.out) == 0 && time.Since(s.flushed) >= keepAliveEvery {
		s.relay.keepAlive()
	}
	s.flush()
}

// hold counts what a relay keeps for later, in bytes and in parts.
func (s *stream) hold(size, parts int) error {
	if s.held += size; s.held > maxHeld || parts > maxParts {
		return badReply("it is over the limit of 64 MiB or 4,096 parts")
	}
	return nil
}

// A text is one run of a reply's words, redacted across the borders of its chunks.
type text struct {
	writer io.WriteCloser
	ready  bytes.Buffer
	hid    bool
	spoke  *bool
}

func (s *stream) newText(isSpeech bool) *text {
	t := &text{spoke: new(bool)}
	if isSpeech {
		t.spoke = &s.spoke
	}
	t.writer = s.Guard.AnswerWriter(s.ctx, s.caller, &t.ready)
	return t
}

// add returns what can be shown by now.
func (t *text) add(chunk string) string {
	t.hold(chunk)
	return t.drain()
}

func (t *text) hold(chunk string) {
	*t.spoke = *t.spoke || chunk != ""
	_, _ = io.WriteString(t.writer, chunk) // a buffer takes any write
}

// end returns what was held back. A nil text has nothing.
func (t *text) end() string {
	if t == nil {
		return ""
	}
	_ = t.writer.Close()
	return t.drain()
}

func (t *text) drain() string {
	shown := string(t.ready.Next(t.ready.Len()))
	t.hid = t.hid || redact.HasMarker(shown)
	return shown
}
