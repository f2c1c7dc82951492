package otlp

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// In OTLP's JSON, ids are hex, enums are numbers and 64-bit numbers are strings.
const (
	severityInfo, severityWarn, severityError, severityFatal = 9, 13, 17, 21

	spanInternal = 1
	statusError  = 2
)

type object = map[string]any

type attribute struct {
	Key   string `json:"key"`
	Value value  `json:"value"`
}

type value struct {
	Text   string `json:"stringValue,omitempty"`
	Number int64  `json:"intValue,string,omitzero"`
}

// encode returns the request for some records, and how many items it holds.
func encode(signal policy.Signal, lines []audit.Line) (batch object, size int) {
	var items []object
	for i := range lines {
		if line := &lines[i]; signal == policy.Logs {
			items = append(items, logOf(line))
		} else if spanName(&line.Record) != "" {
			items = append(items, spanOf(&line.Record))
		}
	}
	resources, scopes, list := "resourceLogs", "scopeLogs", "logRecords"
	if signal == policy.Traces {
		resources, scopes, list = "resourceSpans", "scopeSpans", "spans"
	}
	return object{resources: []object{{
		"resource": object{"attributes": []attribute{{"service.name", value{Text: "trilock"}}}},
		scopes:     []object{{"scope": object{"name": "trilock"}, list: items}},
	}}}, len(items)
}

func logOf(line *audit.Line) object {
	r := &line.Record
	log := object{
		"timeUnixNano": nanoseconds(r.Time), "eventName": "trilock." + r.Kind, "severityNumber": severityOf(r),
		"body": value{Text: line.JSON}, "attributes": attributesOf(r),
	}
	if spanName(r) != "" {
		log["spanId"] = spanID(r)
	}
	if r.Call != "" || r.Session != "" || r.Trace != "" {
		log["traceId"] = traceID(r)
	}
	return log
}

func severityOf(r *audit.Record) int {
	switch {
	case r.Severity == audit.Critical:
		return severityFatal
	case r.Severity == audit.High:
		return severityError
	case r.Severity == audit.Medium || r.Decision == operation.Deny:
		return severityWarn
	}
	return severityInfo
}

// spanName is empty for a record that makes no span. A verdict makes one of no length, and a result one as long as its call ran.
func spanName(r *audit.Record) string {
	switch {
	case r.Kind == audit.KindCall || r.Kind == audit.KindModel:
		return "judge " + cmp.Or(r.Tool, r.Model)
	case r.Kind != audit.KindResult:
		return ""
	case r.Model != "":
		return "model " + r.Model
	}
	return "execute_tool " + r.Tool
}

func spanOf(r *audit.Record) object {
	start := r.Time.Add(-time.Duration(r.DurationMS * float64(time.Millisecond)))
	span := object{
		"traceId": traceID(r), "spanId": spanID(r), "name": spanName(r), "kind": spanInternal,
		"startTimeUnixNano": nanoseconds(start), "endTimeUnixNano": nanoseconds(r.Time), "attributes": attributesOf(r),
	}
	if traceID(r) == r.Trace && operation.IsTraceID(r.Span, 16) {
		span["parentSpanId"] = r.Span
	}
	if r.Decision == operation.Deny || r.Status == state.StatusError {
		span["status"] = object{"code": statusError, "message": r.Rule}
	}
	return span
}

// traceID is the caller's own, or else stands for the session or, without one, the call.
func traceID(r *audit.Record) string {
	if operation.IsTraceID(r.Trace, 32) {
		return r.Trace
	}
	return hashed(16, r.Agent, r.User, cmp.Or(r.Trace, r.Session, r.Call))
}

// spanID is the same each time that a record is sent.
func spanID(r *audit.Record) string { return hashed(8, strconv.FormatInt(r.ID, 10)) }

func hashed(size int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:size])
}

func nanoseconds(t time.Time) string { return fmt.Sprint(max(t.UnixNano(), 0)) }

// attributesOf uses OpenTelemetry's names where it has one.
func attributesOf(r *audit.Record) (kept []attribute) {
	for _, a := range []attribute{
		{"log.record.uid", value{Text: strconv.FormatInt(r.ID, 10)}},
		{"user.id", value{Text: r.User}},
		{"gen_ai.agent.name", value{Text: r.Agent}},
		{"gen_ai.conversation.id", value{Text: r.Session}},
		{"gen_ai.tool.name", value{Text: r.Tool}},
		{"gen_ai.request.model", value{Text: r.Model}},
		{"gen_ai.usage.input_tokens", value{Number: r.Tokens.Total() - r.Tokens.Output}},
		{"gen_ai.usage.output_tokens", value{Number: r.Tokens.Output}},
		{"trilock.call", value{Text: r.Call}},
		{"trilock.role", value{Text: r.Role}},
		{"trilock.source", value{Text: r.Source}},
		{"trilock.decision", value{Text: string(r.Decision)}},
		{"trilock.would", value{Text: string(r.Would)}},
		{"trilock.rule", value{Text: r.Rule}},
		{"trilock.type", value{Text: r.Type}},
	} {
		if a.Value != (value{}) {
			kept = append(kept, a)
		}
	}
	return kept
}
