package ask

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/muesli/cancelreader"
)

// ErrNoTerminal means that no person can be asked here.
var ErrNoTerminal = errors.New("there is no terminal to ask on")

var (
	// turn makes parallel questions queue.
	turn = make(chan struct{}, 1)
	// askedBefore belongs to whoever holds turn.
	askedBefore bool
)

// prompt shows text on the process's own terminal, whatever its streams are, and returns the line
// typed in reply. The time-out starts when the question's turn comes.
func prompt(ctx context.Context, text string, timeout time.Duration) (string, error) {
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	keyboard, screen := "/dev/tty", "/dev/tty"
	if runtime.GOOS == "windows" {
		keyboard, screen = "CONIN$", "CONOUT$"
	}
	in, err := os.OpenFile(keyboard, os.O_RDWR, 0)
	if err != nil {
		return "", ErrNoTerminal
	}
	defer func() { _ = in.Close() }()
	out, err := os.OpenFile(screen, os.O_WRONLY, 0)
	if err != nil {
		return "", ErrNoTerminal
	}
	defer func() { _ = out.Close() }()

	// A late or doubled answer to the last question must not answer this one.
	for askedBefore && err == nil {
		_, err = readLine(ctx, in, 20*time.Millisecond)
	}
	askedBefore = true
	if _, err := io.WriteString(out, text); err != nil {
		return "", err
	}
	line, err := readLine(ctx, in, timeout)
	if err != nil {
		_, _ = io.WriteString(out, "(no answer)\n")
	}
	return line, err
}

func readLine(ctx context.Context, in *os.File, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reader, err := cancelreader.NewReader(in)
	if err != nil {
		return "", err
	}
	defer func() { _ = reader.Close() }()
	defer context.AfterFunc(ctx, func() { reader.Cancel() })()
	line, err := bufio.NewReader(reader).ReadString('\n')
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return strings.TrimSpace(line), err
}
