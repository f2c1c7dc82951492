package redact

import (
	"io"
	"io/fs"
	"slices"
	"sort"
	"unicode/utf8"
)

const (
	// maxStep bounds the memory that one large write takes.
	maxStep = 64 << 10
	// Undecided text is read again with each write. Past eagerHold bytes that waits
	// until the text has grown by half, which keeps the work linear for tiny writes.
	eagerHold = 1 << 10
)

// Writer returns a writer that hides the given classes on the way to w. It holds back only text
// whose meaning depends on what follows, usually the last word.
func (r *Redactor) Writer(w io.Writer, classes Class) *Writer {
	return &Writer{redactor: r, classes: classes, to: w}
}

// A Writer redacts a stream. It is not safe for concurrent use.
type Writer struct {
	redactor *Redactor
	classes  Class
	to       io.Writer

	text    []byte // undecided text, after what the rules may look back on
	at      progress
	pending []Finding
	printer printer
	retryAt int
	out     []byte
	err     error
}

func (w *Writer) Write(data []byte) (int, error) {
	written := 0
	for w.err == nil && written < len(data) {
		step := min(maxStep, len(data)-written)
		w.text = append(w.text, data[written:written+step]...)
		written += step
		if len(w.text) >= w.retryAt {
			w.err = w.flush(false)
		}
	}
	return written, w.err
}

// Counts says what has been hidden so far.
func (w *Writer) Counts() Counts { return w.printer.counts }

// Close writes what was held back. It leaves the underlying writer open.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	w.err = fs.ErrClosed
	return w.flush(true)
}

func (w *Writer) flush(final bool) error {
	text := string(w.text)
	decoded := decode(text, final)
	w.pending = append(w.pending, w.redactor.find(text, decoded, w.classes, &w.at, final)...)
	sortFindings(w.pending)
	decided := min(decoded.original(min(w.at.rules, w.at.known)), w.at.patterns)
	ready, _ := slices.BinarySearchFunc(w.pending, decided, func(f Finding, at int) int { return f.Start - at })
	w.out = w.printer.print(w.out[:0], text, w.pending[:ready], decided)
	w.printer.follow(text, decided)
	w.pending = slices.Delete(w.pending, 0, ready)

	w.forget(decoded, decided)
	w.retryAt = 0
	if held := len(text) - decided; held > eagerHold {
		w.retryAt = len(w.text) + held/2
	}
	if len(w.out) == 0 {
		return nil
	}
	_, err := w.to.Write(w.out)
	return err
}

// forget drops the decided text that no rule may look back on.
func (w *Writer) forget(decoded view, decided int) {
	done := sort.Search(w.at.rules, func(at int) bool { return decoded.original(at) >= decided })
	dropped := max(0, done-lookBehind)
	for limit := max(0, dropped-utf8.UTFMax); dropped > limit && !utf8.RuneStart(decoded.text[dropped]); {
		dropped--
	}
	w.at.rules -= dropped
	w.at.known -= dropped
	w.at.table.end -= dropped

	n := decoded.original(dropped)
	w.text = w.text[:copy(w.text, w.text[n:])]
	w.at.patterns -= n
	w.printer.printed -= n
	w.printer.followed -= n
	for i := range w.pending {
		w.pending[i].Start -= n
		w.pending[i].End -= n
	}
}
