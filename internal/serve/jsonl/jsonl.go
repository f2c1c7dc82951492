// Package jsonl answers JSON Lines: one object in, one object out, in order.
package jsonl

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the longest line, in bytes.
const MaxLine = 64 << 20

var errTooLong = fmt.Errorf("the line is over the limit of %d bytes", MaxLine)

// Each calls visit with each line of in that isn't blank, decoded, or with the reason why it can't be.
// idle, if set, runs whenever the next line has yet to arrive.
func Each[In any](in io.Reader, visit func(number int, value In, bad error) error, idle func() error) error {
	lines := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), 64<<10)
	var line []byte
	for number := 1; ; number++ {
		if idle != nil && lines.Buffered() == 0 {
			if err := idle(); err != nil {
				return err
			}
		}
		var end error
		if line, end = readLine(lines, line[:0]); end != nil && !errors.Is(end, io.EOF) {
			return end
		}
		if len(bytes.TrimSpace(line)) > 0 {
			value, bad := decode[In](line)
			if err := visit(number, value, bad); err != nil {
				return err
			}
		}
		if end != nil {
			return nil
		}
	}
}

// readLine keeps no more of a line than shows that it is too long.
func readLine(lines *bufio.Reader, line []byte) ([]byte, error) {
	for {
		part, err := lines.ReadSlice('\n')
		if len(line) <= MaxLine {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

func decode[In any](line []byte) (value In, err error) {
	if len(line) > MaxLine {
		return value, errTooLong
	}
	if jsontext.Value(line).Kind() != '{' {
		return value, errors.New("the line is not a JSON object")
	}
	// Logs hold broken text, which must be scanned and redacted like any other.
	err = json.Unmarshal(line, &value, json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true))
	return value, err
}

// Answer writes answer's result for each line of in. A bad line, or one for which answer fails,
// gets an `error` and a `decision` of deny, and the rest go on.
func Answer[In any](in io.Reader, out io.Writer, answer func(In) (any, error)) error {
	buffered := bufio.NewWriterSize(out, 64<<10)
	encoder := jsontext.NewEncoder(buffered, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	err := Each(in, func(number int, value In, err error) error {
		var result any
		if err == nil {
			result, err = answer(value)
		}
		if err != nil {
			cause := fmt.Sprintf("line %d: %v", number, err)
			result = map[string]any{"error": cause, "decision": "deny", "rule": "bad-line", "reason": cause, "operations": []string{}}
		}
		return json.MarshalEncode(encoder, result)
	}, buffered.Flush)
	return errors.Join(err, buffered.Flush())
}
