package sse

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func readAll(stream io.Reader) (events []string) {
	for reader := NewReader(stream, 1<<20); ; {
		event, err := reader.Next()
		if err != nil {
			return events
		}
		events = append(events, string(event.AppendTo(nil)))
	}
}

func TestEveryLineEndGivesTheSameEvents(t *testing.T) {
	const stream = "\ufeffevent: a\nid: 1\ndata:one\ndata: two\n\n: ping\n\ndata: 三\n\ndata: cut short\n"
	want := []string{"event: a\ndata: one\ndata: two\n\n", ": keep-alive\n\n", "data: 三\n\n"}
	for _, end := range []string{"\n", "\r\n", "\r"} {
		if got := readAll(strings.NewReader(strings.ReplaceAll(stream, "\n", end))); !slices.Equal(got, want) {
			t.Errorf("%q: got %q", end, got)
		}
	}
}

// FuzzEvents checks that chunking changes nothing, and that what we write is read back as it was.
func FuzzEvents(f *testing.F) {
	f.Add("event: a\r\ndata: {\"usage\":{\"prompt_tokens\":-1,\"completion_tokens\":1e99}}\r\n\r\n:\n\ndata\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		events := readAll(strings.NewReader(stream))
		if slowly := readAll(iotest.OneByteReader(strings.NewReader(stream))); !slices.Equal(events, slowly) {
			t.Fatalf("whole: %q, byte by byte: %q", events, slowly)
		}
		if again := readAll(strings.NewReader(strings.Join(events, ""))); !slices.Equal(events, again) {
			t.Fatalf("wrote %q, read %q", events, again)
		}
	})
}
