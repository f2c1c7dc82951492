package model

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const maxErrorBody = 64 << 10

// A Failure is why one try of one model gave no reply.
type Failure struct {
	Model string
	Err   error
	// Temporary means that the same request could succeed later.
	Temporary bool
	// Status, Header and Body are the provider's own error, with its key taken out. Status is 0 if
	// the provider sent none, or sent it inside a 200 reply.
	Status int
	Header http.Header
	Body   []byte
}

func (f *Failure) Error() string { return f.Model + ": " + f.Err.Error() }

// Unwrap returns the cause.
func (f *Failure) Unwrap() error { return f.Err }

// An Error means that no model answered. It holds each model's last failure, in the order tried.
type Error struct{ Failures []*Failure }

func (e *Error) Error() string {
	causes := make([]string, len(e.Failures))
	for i, failure := range e.Failures {
		causes[i] = failure.Error()
	}
	return "no model answered: " + strings.Join(causes, "; ")
}

// Unwrap lets errors.As find a cause, such as a quota's refusal.
func (e *Error) Unwrap() []error {
	causes := make([]error, len(e.Failures))
	for i, failure := range e.Failures {
		causes[i] = failure
	}
	return causes
}

func (e *Error) add(failure *Failure) {
	if i := slices.IndexFunc(e.Failures, func(f *Failure) bool { return f.Model == failure.Model }); i >= 0 {
		e.Failures[i] = failure
		return
	}
	e.Failures = append(e.Failures, failure)
}

// broken describes a failure of the connection.
func (r *Reply) broken(err error) *Failure {
	if r.ctx.Err() != nil {
		// We hung up, and providers charge for what they had read by then.
		err, r.worked = context.Cause(r.ctx), true
	}
	var certificate *tls.CertificateVerificationError
	var notTLS tls.RecordHeaderError
	var lookup *net.DNSError
	lasting := errors.As(err, &certificate) || errors.As(err, &notTLS) || errors.Is(err, errTooLarge) || errors.As(err, &lookup) && lookup.IsNotFound
	return &Failure{Model: r.Model.Name, Err: err, Temporary: !lasting}
}

// refused describes an error that the provider sent. Status is 0 for one inside a 200 reply.
func (r *Reply) refused(status int, body []byte) *Failure {
	body = r.scrub(body)
	detail := errorIn(gjson.ParseBytes(body))
	message := excerpt(cmp.Or(detail.Get("message").Str, detail.Str, string(body)))
	if status != 0 {
		message = strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", status, message), ": ")
	}
	header := r.Response.Header
	return &Failure{Model: r.Model.Name, Err: errors.New(message), Temporary: temporary(status, header, detail),
		Status: status, Header: header, Body: body}
}

// scrub returns a copy of body without the key, which some providers quote when they reject it.
func (r *Reply) scrub(body []byte) []byte {
	const shortestKey = 8 // local servers take placeholders such as "x", which would match any text
	if len(r.key) < shortestKey {
		return bytes.Clone(body)
	}
	return bytes.ReplaceAll(body, []byte(r.key), []byte("[REDACTED:key]"))
}

// errorIn returns the error that a reply or an event holds, if any.
func errorIn(reply gjson.Result) gjson.Result {
	if detail := reply.Get("error"); detail.IsObject() || detail.Str != "" {
		return detail
	}
	switch reply.Get("type").Str {
	case "error":
		return reply
	case "response.failed":
		return reply.Get("response.error")
	}
	return gjson.Result{}
}

// temporary follows the providers' SDKs, except that it knows that an empty account stays empty.
func temporary(status int, header http.Header, detail gjson.Result) bool {
	if told, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil {
		return told
	}
	kind, code := detail.Get("type").Str, detail.Get("code").Str
	switch {
	case kind == "insufficient_quota" || code == "insufficient_quota":
		return false
	case status == 0:
		return !slices.Contains([]string{"invalid_request_error", "authentication_error", "permission_error", "not_found_error", "billing_error"}, kind) &&
			code != "context_length_exceeded"
	}
	return status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

// retryAfter returns how long the provider asked us to stay away.
func retryAfter(header http.Header) time.Duration {
	const year = 365 * 24 * time.Hour // keeps the conversion from overflowing
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		return time.Duration(min(ms*float64(time.Millisecond), float64(year)))
	}
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds*float64(time.Second), float64(year)))
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

// excerpt makes one short line of what may be a whole error page.
func excerpt(text string) string {
	const limit = 300
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "")), " ")
}
