package otlp

import (
	"bufio"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newGuard(t *testing.T, location string) (*engine.Guard, *state.Store) {
	rules := must(engine.ParsePolicy("tools: {lookup: {level: auto}, wipe: {level: deny}}\nquotas: {tool_calls_per_hour: null}"))
	guard := must(engine.New(rules, engine.Options{Workspace: t.TempDir(), Store: location}))
	t.Cleanup(func() { _ = guard.Close() })
	return guard, must(guard.Store())
}

func TestTheCollectorsReceiverReadsIt(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the receiver")
	} else if os.Getenv("TRILOCK_TEST_OTLP") == "" {
		testenv.Missing(t, "TRILOCK_TEST_OTLP names no receiver; see .ci/setup.d/otlp.sh")
	}
	t.Setenv("HOME", t.TempDir())
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	must(0, free.Close())
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	receiver := exec.CommandContext(ctx, os.Getenv("TRILOCK_TEST_OTLP"), free.Addr().String())
	_, output := must(receiver.StdinPipe()), bufio.NewScanner(must(receiver.StdoutPipe()))
	receiver.Stderr = os.Stderr
	must(0, receiver.Start())
	var running sync.WaitGroup
	defer func() { stop(); running.Wait(); _ = receiver.Wait() }()

	guard, store := newGuard(t, engine.InMemory)
	const trace, parent = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	token := "ghp_" + "k3J9xQ7mZp2Lw8Rt5Vb1" + "Nc6Yd4Hs0Fg3Ae7U"
	caller := engine.Caller{Agent: "bot", Trace: trace, Span: parent, User: &engine.User{ID: "艾达"}}
	call := engine.Call{Tool: "lookup", Arguments: []byte(`{"word":"茶"}`), Caller: caller}
	must(guard.Inspect(ctx, engine.Result{Call: call, ID: guard.Admit(ctx, call).ID, Duration: 1500 * time.Millisecond}))
	guard.Admit(ctx, engine.Call{Tool: "wipe", Arguments: []byte(`{"with":"` + token + `"}`), Caller: engine.Caller{Trace: "not hex"}})
	reservation := must(guard.ReserveModel(ctx, caller, engine.Model{Name: "main", URL: "http://127.0.0.1"}, engine.Estimate{}))
	must(0, reservation.Settle(&engine.Tokens{Input: 7, Output: 3}))
	must(0, store.Pause(ctx, "bot", "grace", ""))
	records := must(store.Verify(ctx)).Records

	config := &policy.OTLP{Endpoint: policy.Endpoint{URL: "http://" + free.Addr().String()}}
	running.Go(func() { Run(ctx, store, func() *policy.OTLP { return config }, slog.New(slog.DiscardHandler)) })
	const spans = 5
	var lines []string
	for len(lines) < int(records)+spans && output.Scan() {
		lines = append(lines, output.Text())
	}
	got := gjson.Parse("[" + strings.Join(lines, ",") + "]")
	for path, want := range map[string]string{
		`#(name=="trilock.call").body|@fromstr|arguments.word`:         "茶",
		`#(name=="trilock.call").attributes.user\.id`:                  "艾达",
		`#(name=="trilock.call").resource.service\.name`:               "trilock",
		`#(name=="trilock.call").span`:                                 got.Get(`#(name=="judge lookup").span`).Str,
		`#(name=="trilock.admin").severity`:                            "Info",
		`#(name=="execute_tool lookup").trace`:                         trace,
		`#(name=="execute_tool lookup").parent`:                        parent,
		`#(name=="execute_tool lookup").duration`:                      "1.5s",
		`#(name=="judge wipe").status`:                                 "Error",
		`#(name=="judge wipe").attributes.trilock\.rule`:               "tool-level",
		`#(name=="model main").attributes.gen_ai\.usage\.input_tokens`: "7",
		`#(signal=="logs")#|#`:                                         fmt.Sprint(records),
	} {
		if value := got.Get(path).String(); value != want || want == "" {
			t.Errorf("%s is %q, want %q", path, value, want)
		}
	}
	if t.Failed() || strings.Contains(got.Raw, token) {
		t.Error(strings.Join(lines, "\n"))
	}
}

// Two servers write and send at once, to a receiver that fails in several ways.
func TestEveryRecordArrives(t *testing.T) {
	for name, locate := range map[string]func(testing.TB) string{
		"sqlite": func(t testing.TB) string { return filepath.Join(t.TempDir(), "store.db") }, "postgres": testenv.Postgres,
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HOME", t.TempDir())
			t.Setenv(state.KeyFileVariable, filepath.Join(t.TempDir(), "key"))
			t.Setenv("OTLP_KEY", "sesame")
			var requests, received atomic.Int64
			var seen sync.Map
			receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body := must(io.ReadAll(must(gzip.NewReader(r.Body))))
				switch n := requests.Add(1); {
				case r.Header.Get("Authorization") != "Bearer sesame" || r.URL.Path != "/otel/v1/logs":
					t.Errorf("got %s %v", r.URL, r.Header)
				case n == 1:
					_, _ = io.WriteString(w, "<html>Sign in</html>")
				case n == 2:
					http.Redirect(w, r, "/elsewhere", http.StatusFound)
				case n%3 == 0:
					w.WriteHeader(http.StatusServiceUnavailable)
				default:
					for _, id := range gjson.GetBytes(body, "resourceLogs.0.scopeLogs.0.logRecords.#.attributes.0.value.stringValue").Array() {
						if _, again := seen.LoadOrStore(id.Str, true); again {
							t.Errorf("%s came twice, though no answer was lost", id)
						}
						received.Add(1)
					}
				}
			}))
			defer receiver.Close()
			config := &policy.OTLP{Endpoint: policy.Endpoint{URL: receiver.URL + "/otel/", KeyEnv: "OTLP_KEY"}, Signals: []policy.Signal{policy.Logs}}

			ctx, stop := context.WithTimeout(t.Context(), time.Minute)
			var writing, sending sync.WaitGroup
			defer func() { stop(); sending.Wait() }()
			var store *state.Store
			for location, i := locate(t), 0; i < 2; i++ {
				guard, own := newGuard(t, location)
				store = own
				e := &exporter{store: own, marks: own.Values("otlp"), signal: policy.Logs, log: slog.New(slog.DiscardHandler)}
				sending.Go(func() {
					for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
						_, _ = e.step(ctx, config)
					}
				})
				writing.Go(func() {
					for n := range 400 {
						arguments := fmt.Sprintf(`{"n":%d,"text":%q}`, n, strings.Repeat("word ", map[bool]int{true: 120_000}[n == 200]))
						guard.Admit(ctx, engine.Call{Tool: "lookup", Arguments: []byte(arguments), Caller: engine.Caller{Agent: fmt.Sprint("bot", i)}})
					}
				})
			}
			writing.Wait()
			for want := must(store.Verify(ctx)).Records; received.Load() < want; time.Sleep(10 * time.Millisecond) {
				if ctx.Err() != nil {
					t.Fatalf("%d of %d records arrived", received.Load(), want)
				}
			}
			if calls := must(store.Latest(ctx, audit.Filter{Kind: audit.KindCall, Limit: 1000})); len(calls) != 800 {
				t.Errorf("%d calls were recorded", len(calls))
			}
		})
	}
}
