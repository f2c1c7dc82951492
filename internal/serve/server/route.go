package server

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock/internal/engine"
)

// Handle adds a route behind the Host and Origin checks and the limits. It authenticates nobody.
func (s *Server) Handle(pattern string, handler http.Handler) {
	durations := metrics.GetOrCreatePrometheusHistogram(fmt.Sprintf("trilock_request_seconds{route=%q}", pattern))
	s.mux.HandleFunc(pattern, func(plain http.ResponseWriter, r *http.Request) {
		started, w := time.Now(), &response{ResponseWriter: plain, control: http.NewResponseController(plain), status: http.StatusOK}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if status, problem := s.checkOrigin(r); problem != "" {
			Fail(w, status, problem)
		} else {
			r.Body = http.MaxBytesReader(plain, r.Body, MaxBody)
			handler.ServeHTTP(w, r)
		}
		_ = w.control.SetWriteDeadline(time.Now().Add(stallTime)) // for what is still buffered
		durations.UpdateDuration(started)
		level := slog.LevelDebug
		if w.status >= http.StatusBadRequest {
			level = slog.LevelWarn
			metrics.GetOrCreateCounter(fmt.Sprintf(`trilock_request_errors_total{route=%q,status="%d"}`, pattern, w.status)).Inc()
		}
		s.Log.LogAttrs(r.Context(), level, "request", slog.String("route", pattern), slog.Int("status", w.status),
			slog.Duration("took", time.Since(started)), slog.String("client", r.RemoteAddr), slog.String("trace", callerOf(r, "").Trace))
	})
}

func countDecision(decision engine.Decision) {
	metrics.GetOrCreateCounter(fmt.Sprintf("trilock_decisions_total{decision=%q,rule=%q}", decision.Verdict, decision.Rule)).Inc()
}

// checkOrigin keeps web pages out: one that points its own name at this machine sends that name as
// Host, and any other sends its Origin.
func (s *Server) checkOrigin(r *http.Request) (status int, problem string) {
	host := r.Host
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	_, notAddress := netip.ParseAddr(strings.Trim(host, "[]"))
	if notAddress != nil && !strings.EqualFold(host, "localhost") && !s.named(host) {
		return http.StatusMisdirectedRequest, fmt.Sprintf("This server doesn't answer to the name %q. Start it with --host NAME.", host)
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		// A proxy in front may have replaced the Host, so a configured name passes too.
		parsed, err := url.Parse(origin)
		if err != nil || !strings.EqualFold(parsed.Host, r.Host) && (parsed.Port() != "" || !s.named(parsed.Host)) {
			return http.StatusForbidden, "Requests from other sites are refused."
		}
	}
	if r.ContentLength > MaxBody {
		return http.StatusRequestEntityTooLarge, tooLarge
	}
	return 0, ""
}

func (s *Server) named(host string) bool {
	if config := s.Guard.Policy().OIDC; config != nil {
		if public, err := url.Parse(config.URL); err == nil && strings.EqualFold(public.Hostname(), host) {
			return true
		}
	}
	return slices.ContainsFunc(s.config.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
}

const tooLarge = "The request is over the limit of 64 MiB."

// A response notes its status, and gives up on a client that stops reading.
type response struct {
	http.ResponseWriter
	control *http.ResponseController
	status  int
}

func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *response) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(data []byte) (int, error) {
	defer w.limit()()
	return w.ResponseWriter.Write(data)
}

// FlushError is what [http.ResponseController] flushes through.
func (w *response) FlushError() error {
	defer w.limit()()
	return w.control.Flush()
}

// limit bounds one write. A stream may rest for any time between two.
func (w *response) limit() (lift func()) {
	_ = w.control.SetWriteDeadline(time.Now().Add(stallTime))
	return func() { _ = w.control.SetWriteDeadline(time.Time{}) }
}

// A Failer answers with an error in the shape that a route's clients expect.
type Failer func(w http.ResponseWriter, status int, message string)

// Fail is the [Failer] of Trilock's own routes. It reads as a denial to a client that looks no further.
func Fail(w http.ResponseWriter, status int, message string) {
	Reply(w, status, map[string]string{"error": message, "decision": string(engine.Deny)})
}

// Reply answers with JSON.
func Reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true)) // the client has gone
}

// ReadBody returns the request's body. If it can't, it has answered.
func ReadBody(w http.ResponseWriter, r *http.Request, fail Failer) (body []byte, ok bool) {
	const mostTrusted = 1 << 20 // of the length that the client states
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), mostTrusted)+bytes.MinRead))
	_, err := buffer.ReadFrom(r.Body)
	if limit := (*http.MaxBytesError)(nil); errors.As(err, &limit) {
		fail(w, http.StatusRequestEntityTooLarge, tooLarge)
	} else if err != nil {
		fail(w, http.StatusBadRequest, "The request's body didn't arrive whole.")
	}
	return buffer.Bytes(), err == nil
}

// ReadJSON decodes the request's body into value, and refuses unknown members. If it can't, it has answered.
func ReadJSON(w http.ResponseWriter, r *http.Request, value any) (ok bool) {
	body, ok := ReadBody(w, r, Fail)
	if !ok {
		return false
	}
	err := json.Unmarshal(body, value, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))
	if fault, named := errors.AsType[*json.SemanticError](err); named && fault.JSONPointer != "" {
		problem := "The member %q has the wrong type or value."
		if errors.Is(err, json.ErrUnknownName) {
			problem = "This route takes no member %q."
		}
		Fail(w, http.StatusBadRequest, fmt.Sprintf(problem+" /v1/openapi.yaml describes the routes.", fault.JSONPointer.LastToken()))
	} else if err != nil {
		Fail(w, http.StatusBadRequest, fmt.Sprintf("The request's JSON can't be used: %v.", err))
	}
	return err == nil
}
