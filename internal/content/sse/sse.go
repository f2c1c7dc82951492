// Package sse reads and writes server-sent events.
package sse

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strconv"
	"time"
)

// An Event is one server-sent event. One with nil Data is a comment that keeps the connection alive.
type Event struct {
	Name string
	// Data is valid until the next event is read.
	Data []byte
}

// AppendTo appends the event as it is written in a stream.
func (e Event) AppendTo(out []byte) []byte {
	if e.Data == nil {
		return append(out, ": keep-alive\n\n"...)
	}
	if e.Name != "" {
		out = append(append(append(out, "event: "...), e.Name...), '\n')
	}
	for line := range bytes.SplitSeq(e.Data, []byte("\n")) {
		out = append(append(append(out, "data: "...), line...), '\n')
	}
	return append(out, '\n')
}

// ErrTooLarge is for an event past a reader's limit.
var ErrTooLarge = errors.New("an event is over the size limit")

// A Reader reads the events of one stream.
type Reader struct {
	// ID and Retry are the last that the stream has given, for connecting again.
	ID    string
	Retry time.Duration

	limit   int
	lines   *bufio.Scanner
	data    []byte
	afterCR bool
	scanned int // how much of an unfinished line holds no line end
}

// NewReader returns a reader of events of up to limit bytes.
func NewReader(stream io.Reader, limit int) *Reader {
	r := &Reader{limit: limit, lines: bufio.NewScanner(stream)}
	r.lines.Buffer(nil, limit)
	r.lines.Split(r.splitLine)
	return r
}

// splitLine ends lines at CR, LF or both, as the clients do that will read these events after us.
func (r *Reader) splitLine(data []byte, _ bool) (advance int, line []byte, err error) {
	start := 0
	if r.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	from := max(start, r.scanned)
	length := bytes.IndexAny(data[from:], "\r\n")
	if length < 0 {
		r.scanned = len(data)
		return 0, nil, nil
	}
	end := from + length
	r.afterCR, r.scanned = data[end] == '\r', 0
	return end + 1, data[start:end], nil
}

// Next returns the next whole event, or io.EOF. An event that the stream's end cuts short is dropped.
func (r *Reader) Next() (Event, error) {
	var event Event
	r.data = r.data[:0]
	for r.lines.Scan() {
		line := bytes.TrimPrefix(r.lines.Bytes(), []byte("\ufeff"))
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case len(line) == 0 && len(r.data) > 0:
			event.Data = r.data[:len(r.data)-1]
			return event, nil
		case len(line) == 0:
			return Event{}, nil
		case string(field) == "event":
			event.Name = string(value)
		case string(field) == "id":
			r.ID = string(value)
		case string(field) == "retry":
			if milliseconds, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				r.Retry = time.Duration(milliseconds) * time.Millisecond
			}
		case string(field) != "data":
		case len(r.data)+len(value) > r.limit:
			return Event{}, ErrTooLarge
		default:
			r.data = append(append(r.data, value...), '\n')
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return Event{}, ErrTooLarge
	}
	return Event{}, cmp.Or(r.lines.Err(), io.EOF)
}
