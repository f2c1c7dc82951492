// Package otlp sends the audit log to an OpenTelemetry receiver, as logs and as traces.
//
// It reads what has been committed, so no call waits for it, and the store remembers how far the
// receiver has got. A record is sent again until the receiver has taken it.
package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

const (
	interval    = time.Second
	longestWait = 30 * time.Second
	sendTime    = 10 * time.Second
	// turnTime is how long other servers wait for one that died while it was sending.
	turnTime = 30 * time.Second
)

// Run sends what config asks for, as that changes, until ctx ends. Servers on one store take turns.
func Run(ctx context.Context, store *state.Store, config func() *policy.OTLP, log *slog.Logger) {
	var running sync.WaitGroup
	for _, signal := range []policy.Signal{policy.Logs, policy.Traces} {
		e := &exporter{store: store, marks: store.Values("otlp"), signal: signal, log: log}
		running.Go(func() { e.run(ctx, config) })
	}
	running.Wait()
}

// An exporter sends one signal, so that a receiver which refuses the other holds nothing up.
type exporter struct {
	store  *state.Store
	marks  state.Values
	signal policy.Signal
	log    *slog.Logger
	// retryAfter is the pause that the receiver last asked for.
	retryAfter time.Duration
}

func (e *exporter) run(ctx context.Context, config func() *policy.OTLP) {
	for wait, pause := time.Duration(0), interval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		switch more, err := e.step(ctx, config()); {
		case err != nil && ctx.Err() == nil:
			wait, pause = max(pause, e.retryAfter), min(2*pause, longestWait)
			e.log.Warn("OTLP export failed, and will be tried again", "signal", e.signal, "error", err)
			e.count("failures", 1)
		case more:
			wait, pause = 0, interval
		default:
			wait, pause = interval, interval
		}
	}
}

func (e *exporter) count(what string, n int) {
	metrics.GetOrCreateCounter(fmt.Sprintf("trilock_otlp_%s_total{signal=%q}", what, e.signal)).Add(n)
}

// step sends one batch, if there is one and it is this server's turn.
func (e *exporter) step(ctx context.Context, config *policy.OTLP) (more bool, err error) {
	if !config.Sends(e.signal) {
		return false, nil
	}
	mark := fmt.Sprintf("%s/%x", e.signal, sha256.Sum256([]byte(config.URL)))
	end, err := e.store.Position(ctx)
	if err != nil {
		return false, err
	}
	if sent, err := e.sent(ctx, mark); err != nil || !isBehind(sent, end) {
		return false, err
	}
	if mine, err := e.marks.PutIfAbsent(ctx, mark+"/turn", nil, turnTime); !mine {
		return false, err
	}
	lasting := context.WithoutCancel(ctx)
	defer func() { _, _ = e.marks.Take(lasting, mark+"/turn") }() // or else it expires
	sent, err := e.sent(ctx, mark)                                // another server may just have had its turn
	if err != nil {
		return false, err
	}
	lines, reached, err := e.store.RecordsAfter(ctx, sent, end)
	if err != nil {
		return false, err
	}
	if err := e.send(ctx, config, lines); err != nil {
		return false, err
	}
	encoded, _ := json.Marshal(reached) // of numbers
	return isBehind(reached, end), e.marks.Put(lasting, mark, encoded, 0)
}

// sent returns how far a receiver has got. A new one begins with the oldest record.
func (e *exporter) sent(ctx context.Context, mark string) (position audit.Position, err error) {
	stored, err := e.marks.Get(ctx, mark)
	if errors.Is(err, state.ErrNotFound) {
		return position, nil
	}
	if err == nil {
		err = json.Unmarshal(stored, &position)
	}
	return position, err
}

func isBehind(position, end audit.Position) bool {
	for chain := range end {
		if position[chain] < end[chain] {
			return true
		}
	}
	return false
}

func (e *exporter) send(ctx context.Context, config *policy.OTLP, lines []audit.Line) error {
	batch, size := encode(e.signal, lines)
	if size == 0 {
		return nil
	}
	ctx, stop := context.WithTimeout(ctx, sendTime)
	defer stop()
	request, err := newRequest(ctx, config, e.signal, batch)
	if err != nil {
		return err
	}
	// With no http.Client no redirect is followed, which could carry credentials away or end in a page's 200.
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	e.retryAfter = time.Duration(min(seconds, 3600)) * time.Second
	switch {
	case err != nil:
		return err
	case response.StatusCode/100 != 2:
		return fmt.Errorf("the receiver answered HTTP %d", response.StatusCode)
	case bytes.HasPrefix(bytes.TrimSpace(reply), []byte("<")):
		return errors.New("otlp.url leads to a web page, and not to a receiver")
	}
	// The protocol forbids sending these again.
	partial := gjson.GetBytes(reply, "partialSuccess")
	if rejected := int(partial.Get("rejected*").Int()); rejected > 0 {
		reason := partial.Get("errorMessage").Str
		e.log.Error("the OTLP receiver rejected records", "signal", e.signal, "count", rejected, "reason", reason)
		e.count("rejected", rejected)
	}
	e.count("sent", size)
	return nil
}

func newRequest(ctx context.Context, config *policy.OTLP, signal policy.Signal, batch object) (*http.Request, error) {
	var body bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed) // fails only for another level
	encodeErr := errors.Join(json.MarshalWrite(zipped, batch, jsontext.AllowInvalidUTF8(true)), zipped.Close())
	address, addressErr := url.JoinPath(config.URL, "v1", string(signal))
	header, headerErr := config.Header()
	if err := errors.Join(encodeErr, addressErr, headerErr); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, &body)
	if err != nil {
		return nil, err
	}
	header.Set("Content-Type", "application/json")
	header.Set("Content-Encoding", "gzip")
	request.Header = header
	return request, nil
}
