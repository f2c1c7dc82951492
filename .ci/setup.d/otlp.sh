# shellcheck shell=bash
# The OpenTelemetry Collector's own receiver. It is a module of its own, so that it stays out of go.mod.
export TRILOCK_TEST_OTLP="$CI_TOOLS/otlp-receiver"
if [ ! -x "$TRILOCK_TEST_OTLP" ]; then
	# Without optimisation its 300 packages compile sooner.
	go build -C internal/serve/otlp/testdata/receiver -o "$TRILOCK_TEST_OTLP" -ldflags=-w \
		-gcflags='github.com/...=-N -l' -gcflags='go.opentelemetry.io/...=-N -l' -gcflags='google.golang.org/...=-N -l'
fi
