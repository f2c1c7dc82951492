package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/policy"
)

const (
	question = `{"messages":[{"role":"user","content":"hi"}],"tools":[{"type":"function"}],"novel":1}`
	streamed = `{"stream":true,"messages":[]}`
	answer   = `{"choices":[{"message":{"content":"hello"}}],"usage":{"prompt_tokens":7,"completion_tokens":2}}`
)

var quick = policy.Retry{Wait: time.Millisecond}

// An upstream answers with each handler in turn, and then keeps to the last.
type upstream struct {
	policy.Model
	mu       sync.Mutex
	requests []*http.Request
	bodies   []string
}

func serve(t testing.TB, name string, handlers ...http.HandlerFunc) *upstream {
	u := new(upstream)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		u.mu.Lock()
		handler := handlers[min(len(u.requests), len(handlers)-1)]
		u.requests, u.bodies = append(u.requests, r), append(u.bodies, string(body))
		u.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	u.Model = policy.Model{Name: name, API: policy.OpenAI, URL: server.URL + "/v1"}
	return u
}

func (u *upstream) tries() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.requests)
}

func says(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func streams(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
			w.(http.Flusher).Flush()
		}
	}
}

func hangs(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func thenHangs(first http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { first(w, r); hangs(w, r) }
}

func ask(t testing.TB, request Request, models ...policy.Model) *Reply {
	t.Helper()
	reply, err := Client{Models: models, Retry: quick}.Do(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func drain(t testing.TB, reply *Reply) (events []string, err error) {
	t.Helper()
	for event, broken := range reply.Events() {
		if err = broken; err == nil {
			events = append(events, string(event.Data))
		}
	}
	if err := reply.Close(); err != nil {
		t.Fatal(err)
	}
	return events, err
}

// A ledger records how each reservation was settled.
type ledger struct{ settled []*Usage }

func (l *ledger) reserve(context.Context, policy.Model, Estimate) (Reservation, error) {
	return Reservation{Settle: func(used *Usage) error { l.settled = append(l.settled, used); return nil }}, nil
}

func TestFallbackKeepsTheRequest(t *testing.T) {
	first, second := serve(t, "first", says(503, "")), serve(t, "second", says(200, answer))
	second.Model.Model = "second-v2"
	var books ledger
	reply := ask(t, Request{Body: []byte(question), Reserve: books.reserve}, first.Model, second.Model)
	_, _ = drain(t, reply)
	if reply.Model.Name != "second" || string(reply.Body) != answer {
		t.Errorf("%s answered %s", reply.Model.Name, reply.Body)
	}
	for u, id := range map[*upstream]string{first: "first", second: "second-v2"} {
		if want := strings.TrimSuffix(question, "}") + `,"model":"` + id + `"}`; u.bodies[0] != want {
			t.Errorf("%s got %s, want %s", u.Name, u.bodies[0], want)
		}
	}
	if len(books.settled) != 2 || books.settled[0] != nil || *books.settled[1] != (Usage{Input: 7, Output: 2}) {
		t.Errorf("settled %v", books.settled)
	}
}

func TestOnlyWhatCanSucceedIsRetried(t *testing.T) {
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		tries   int
	}{
		"bad request":      {says(400, ""), 1},
		"bad key":          {says(401, ""), 1},
		"redirect":         {says(307, "", "Location", "/elsewhere"), 1},
		"web page":         {says(200, "<html>"), 1},
		"empty account":    {says(429, `{"error":{"code":"insufficient_quota"}}`), 1},
		"told not to":      {says(500, "", "X-Should-Retry", "false"), 1},
		"away for an hour": {says(429, "", "Retry-After", "3600"), 1},
		"away for a day":   {says(429, "", "Retry-After", time.Now().Add(24*time.Hour).UTC().Format(http.TimeFormat)), 1},
		"away for ever":    {says(429, "", "Retry-After", "1e300"), 1},
		"invalid, in 200":  {streams(`{"type":"error","error":{"type":"invalid_request_error"}}`), 1},
		"told to":          {says(400, "", "X-Should-Retry", "true"), 3},
		"rate limit":       {says(429, ""), 3},
		"overloaded":       {says(529, ""), 3},
		"error in 200":     {says(200, `{"error":{"message":"busy"}}`), 3},
		"error in stream":  {streams(`{"type":"error","error":{"type":"overloaded_error"}}`), 3},
		"empty stream":     {streams(), 3},
		"cut connection":   {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 3},
	} {
		u := serve(t, name, test.handler)
		_, err := Client{Models: []policy.Model{u.Model}, Retry: quick}.Do(t.Context(), Request{Body: []byte(question)})
		if err == nil || u.tries() != test.tries {
			t.Errorf("%s: %d tries, want %d; error: %v", name, u.tries(), test.tries, err)
		}
	}
}

func TestErrorNamesEveryModelAndNoKey(t *testing.T) {
	t.Setenv("TEST_MODEL_KEY", "very-private-value\r\n")
	a := serve(t, "a", says(401, `{"error":{"message":"very-private-value is wrong"}}`))
	b, c := serve(t, "b", says(502, "Bad\n gateway")), serve(t, "c", says(200, answer))
	a.KeyEnv, c.KeyEnv = "TEST_MODEL_KEY", "TEST_MODEL_UNSET"
	_, err := Client{Models: []policy.Model{a.Model, b.Model, c.Model}, Retry: quick}.Do(t.Context(), Request{Body: []byte(question)})
	const want = "no model answered: a: HTTP 401: [REDACTED:key] is wrong; b: HTTP 502: Bad gateway; c: its key_env, TEST_MODEL_UNSET, is not set"
	var failed *Error
	if !errors.As(err, &failed) || err.Error() != want || strings.Contains(string(failed.Failures[0].Body), "private") {
		t.Errorf("got %v", err)
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	u := serve(t, "m", says(429, "", "Retry-After-Ms", "80", "Retry-After", "3600"), says(200, answer))
	start := time.Now()
	_, _ = drain(t, ask(t, Request{Body: []byte(question)}, u.Model))
	if waited := time.Since(start); waited < 80*time.Millisecond {
		t.Errorf("came back after %s", waited)
	}

	resting, busy := serve(t, "resting", says(429, "", "Retry-After", "50")), serve(t, "busy", says(500, ""), says(200, answer))
	_, _ = drain(t, ask(t, Request{Body: []byte(question)}, resting.Model, busy.Model))
	if resting.tries() != 1 {
		t.Errorf("a resting model was tried %d times", resting.tries())
	}
}

func TestCancellationEndsAPauseAndARequest(t *testing.T) {
	for _, handler := range []http.HandlerFunc{says(429, "", "Retry-After", "50"), hangs} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		u := serve(t, "m", handler)
		_, err := Client{Models: []policy.Model{u.Model}}.Do(ctx, Request{Body: []byte(question)})
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || u.tries() > 1 {
			t.Errorf("%d tries, error %v", u.tries(), err)
		}
	}
}

func TestASilentModelIsLeftAndCharged(t *testing.T) {
	silent, good := serve(t, "silent", hangs), serve(t, "good", says(200, answer))
	silent.Timeout = 20 * time.Millisecond
	var books ledger
	var told error
	_, _ = drain(t, ask(t, Request{Body: []byte(question), Reserve: books.reserve, Failed: func(f *Failure) { told = f }}, silent.Model, good.Model))
	if fmt.Sprint(told) != "silent: no answer within 20ms" || books.settled[0] == nil || books.settled[0].Input == 0 {
		t.Errorf("told %v, settled %v", told, books.settled)
	}
}

func TestEachAPIsAddressAndKey(t *testing.T) {
	t.Setenv("TEST_MODEL_KEY", "ours")
	for _, test := range []struct {
		api                   API
		base, uri, bearer, id string
	}{
		{ChatCompletions, "/v1/", "/v1/chat/completions?beta=true", "Bearer ours", ""},
		{Responses, "/v1?version=2", "/v1/responses?version=2&beta=true", "Bearer ours", ""},
		{Messages, "", "/v1/messages?beta=true", "", "ours"},
		{Messages, "/v1", "/v1/messages?beta=true", "", "ours"},
	} {
		u := serve(t, "m", says(200, answer))
		u.API, u.KeyEnv, u.URL = test.api.provider(), "TEST_MODEL_KEY", strings.TrimSuffix(u.URL, "/v1")+test.base
		header := http.Header{"Authorization": {"Bearer theirs"}, "x-api-key": {"theirs"}, "Anthropic-Beta": {"b"}}
		_, _ = drain(t, ask(t, Request{API: test.api, Body: []byte(question), Header: header, Query: "beta=true"}, u.Model))
		got := u.requests[0]
		if got.RequestURI != test.uri || got.Header.Get("Authorization") != test.bearer || got.Header.Get("X-Api-Key") != test.id ||
			got.Header.Get("Anthropic-Beta") != "b" || (got.Header.Get("Anthropic-Version") != "") != (test.api == Messages) {
			t.Errorf("%+v: got %s with %v", test, got.RequestURI, got.Header)
		}
	}
}

func TestChoiceOfModel(t *testing.T) {
	big, small := serve(t, "big", says(200, answer)), serve(t, "small", says(200, answer))
	small.Model.Model = "small-v1"
	for wanted, name := range map[string]string{"small": "small", "small-v1": "small", "other": "big"} {
		reply := ask(t, Request{Body: fmt.Appendf(nil, `{"model":%q}`, wanted)}, big.Model, small.Model)
		if _, _ = drain(t, reply); reply.Model.Name != name {
			t.Errorf("asked for %s, got %s", wanted, reply.Model.Name)
		}
	}
	if big.bodies[0] != `{"model":"other"}` {
		t.Errorf("the request's own id became %s", big.bodies[0])
	}
	client := Client{Models: []policy.Model{big.Model}}
	if _, err := client.Do(t.Context(), Request{API: Messages, Body: []byte(question)}); !errors.Is(err, ErrNoModel) {
		t.Errorf("another API: %v", err)
	}
	for _, body := range []string{"", "[]", "{", `{"model":"a","model":"b"}`} {
		if _, err := client.Do(t.Context(), Request{Body: []byte(body)}); !errors.Is(err, ErrBadRequest) {
			t.Errorf("%q: %v", body, err)
		}
	}
}

func TestARefusedReservationSendsNothing(t *testing.T) {
	paid, free := serve(t, "paid", says(200, answer)), serve(t, "free", says(200, answer))
	spent := errors.New("quota spent")
	request := Request{Body: []byte(`{"max_tokens":100,"n":3,"image":"` + strings.Repeat("QUJD", 1<<18) + `"}`)}
	request.Reserve = func(_ context.Context, m policy.Model, estimate Estimate) (Reservation, error) {
		if estimate.Output != 300 || estimate.Input > 2*blobTokens {
			t.Errorf("estimated %+v", estimate)
		}
		if m.Name == "paid" {
			return Reservation{}, spent
		}
		return Reservation{Settle: func(*Usage) error { return nil }}, nil
	}
	_, _ = drain(t, ask(t, request, paid.Model, free.Model))
	if _, err := (Client{Models: []policy.Model{paid.Model}}).Do(t.Context(), request); !errors.Is(err, spent) || paid.tries() != 0 {
		t.Errorf("%d tries, error %v", paid.tries(), err)
	}
}

func TestUsage(t *testing.T) {
	const (
		chat      = `"usage":{"prompt_tokens":100,"completion_tokens":9,"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}`
		responses = `"usage":{"input_tokens":100,"output_tokens":9,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}`
		messages  = `"usage":{"input_tokens":10,"cache_read_input_tokens":60,"cache_creation_input_tokens":30,"output_tokens":%d}`
	)
	for i, test := range []struct {
		api     API
		handler http.HandlerFunc
	}{
		{ChatCompletions, says(200, "{"+chat+"}")},
		{ChatCompletions, streams(`{"choices":[{"delta":{"content":"a"}}],"usage":null}`, `{"choices":[],`+chat+"}", done)},
		{Responses, says(200, `{"error":null,`+responses+"}")},
		{Responses, streams(`{"type":"response.created","response":{"usage":null}}`, `{"type":"response.completed","response":{`+responses+"}}")},
		{Messages, says(200, fmt.Sprintf("{"+messages+"}", 9))},
		{Messages, streams(fmt.Sprintf(`{"type":"message_start","message":{`+messages+"}}", 1),
			`{"type":"message_delta","usage":{"input_tokens":null,"output_tokens":9}}`, `{"type":"message_stop"}`)},
	} {
		u := serve(t, "m", test.handler)
		u.API = test.api.provider()
		var books ledger
		for range 2 {
			if _, err := drain(t, ask(t, Request{API: test.api, Body: []byte(streamed), Reserve: books.reserve}, u.Model)); err != nil {
				t.Errorf("case %d: %v", i, err)
			}
		}
		if want := (Usage{Input: 10, CachedRead: 60, CacheWrite: 30, Output: 9}); *books.settled[0] != want {
			t.Errorf("case %d: used %+v", i, *books.settled[0])
		}
	}
}

func TestUsageChunkReachesOnlyAClientThatAsked(t *testing.T) {
	u := serve(t, "m", streams(`{"choices":[{"delta":{}}]}`, `{"choices":[],"usage":{"completion_tokens":1}}`, done))
	for body, want := range map[string]int{streamed: 2, `{"stream":true,"stream_options":null}`: 2, `{"stream":true,"stream_options":{"include_usage":true}}`: 3} {
		events, err := drain(t, ask(t, Request{Body: []byte(body)}, u.Model))
		if sent := u.bodies[len(u.bodies)-1]; err != nil || len(events) != want || !gjson.Get(sent, "stream_options.include_usage").Bool() {
			t.Errorf("%s: sent %s, got %q, %v", body, sent, events, err)
		}
	}
}

func TestAStreamThatStopsIsAnErrorAndIsCharged(t *testing.T) {
	begun := streams(`{"choices":[{"delta":{"content":"` + strings.Repeat("字", 50) + `"}}]}`)
	for want, handler := range map[string]http.HandlerFunc{"m: unexpected EOF": begun, "m: no answer within 300ms": thenHangs(begun)} {
		u, spare := serve(t, "m", handler), serve(t, "spare", says(200, answer))
		u.Timeout = 300 * time.Millisecond
		var books ledger
		events, err := drain(t, ask(t, Request{Body: []byte(streamed), Reserve: books.reserve}, u.Model, spare.Model))
		if len(events) != 1 || fmt.Sprint(err) != want || spare.tries() != 0 || books.settled[0].Output != 50 || books.settled[0].Input == 0 {
			t.Errorf("got %d events, %v, used %+v", len(events), err, books.settled[0])
		}
	}
}

func TestAnAbandonedStreamIsSettledOnce(t *testing.T) {
	u := serve(t, "m", thenHangs(streams(`{"type":"message_start","message":{"usage":{"input_tokens":40,"output_tokens":1}}}`,
		`{"type":"content_block_delta","delta":{"type":"text_delta","text":"`+strings.Repeat("a", 60)+`"}}`)))
	u.API = policy.Anthropic
	var books ledger
	reply := ask(t, Request{API: Messages, Body: []byte(streamed), Reserve: books.reserve}, u.Model)
	for event := range reply.Events() {
		if strings.Contains(string(event.Data), "text_delta") {
			break
		}
	}
	if err := errors.Join(reply.Close(), reply.Close()); err != nil || len(books.settled) != 1 || *books.settled[0] != (Usage{Input: 40, Output: 20}) {
		t.Errorf("settled %v, %v", books.settled, err)
	}
}

func TestConnectionsAreKept(t *testing.T) {
	u := serve(t, "m", says(500, "busy"), says(200, answer))
	for range 3 {
		_, _ = drain(t, ask(t, Request{Body: []byte(question)}, u.Model))
	}
	for _, request := range u.requests {
		if request.RemoteAddr != u.requests[0].RemoteAddr {
			t.Fatal("a second connection was opened")
		}
	}
}

func BenchmarkPrepare(b *testing.B) {
	for _, size := range []int{2 << 10, 1 << 20} {
		body := []byte(`{"model":"m","messages":[{"role":"user","content":"` + strings.Repeat("some text. ", size/11) + `"}]}`)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				if _, err := prepare(Request{Body: body}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkEvent(b *testing.B) {
	event := Event{Data: []byte(`{"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,"delta":{"content":"word"},"finish_reason":null}],"usage":null}`)}
	var reply Reply
	for b.Loop() {
		reply.take(&event)
	}
}
