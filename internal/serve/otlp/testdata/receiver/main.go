// Receiver runs the OpenTelemetry Collector's OTLP receiver at an address, and prints a line for each
// log record and span as the Collector has decoded it. It ends when its input does.
package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"sync"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
)

type object = map[string]any

var printing sync.Mutex

func show(line object) {
	printing.Lock()
	defer printing.Unlock()
	must(0, json.NewEncoder(os.Stdout).Encode(line))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func showLogs(_ context.Context, logs plog.Logs) error {
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, r := range scope.LogRecords().All() {
				show(object{
					"signal": "logs", "resource": resource.Resource().Attributes().AsRaw(), "attributes": r.Attributes().AsRaw(),
					"name": r.EventName(), "time": r.Timestamp().AsTime(), "severity": r.SeverityNumber().String(),
					"trace": r.TraceID().String(), "span": r.SpanID().String(), "body": r.Body().AsRaw(),
				})
			}
		}
	}
	return nil
}

func showSpans(_ context.Context, traces ptrace.Traces) error {
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, s := range scope.Spans().All() {
				show(object{
					"signal": "traces", "attributes": s.Attributes().AsRaw(), "name": s.Name(), "status": s.Status().Code().String(),
					"trace": s.TraceID().String(), "span": s.SpanID().String(), "parent": s.ParentSpanID().String(),
					"duration": s.EndTimestamp().AsTime().Sub(s.StartTimestamp().AsTime()).String(),
				})
			}
		}
	}
	return nil
}

func main() {
	ctx, factory := context.Background(), otlpreceiver.NewFactory()
	config, settings := factory.CreateDefaultConfig(), receivertest.NewNopSettings(factory.Type())
	must(0, confmap.NewFromStringMap(object{"protocols": object{"http": object{"endpoint": os.Args[1]}}}).Unmarshal(config))
	must(factory.CreateLogs(ctx, settings, config, must(consumer.NewLogs(showLogs))))
	receiver := must(factory.CreateTraces(ctx, settings, config, must(consumer.NewTraces(showSpans))))
	must(0, receiver.Start(ctx, componenttest.NewNopHost()))
	must(io.Copy(io.Discard, os.Stdin))
}
