package sandbox

import (
	"io"
	"os"
	"sync/atomic"

	"github.com/trilock-project/trilock/internal/isolate"
)

// connectStreams gives spec the command's streams. Call finish when the command has ended.
func (j *job) connectStreams(spec *isolate.Spec) (finish func(), err error) {
	command, result := j.Command, j.result
	streams := isolate.Streams{Stdout: command.Stdout, Stderr: command.Stderr}
	release := func() {}
	switch input := command.Stdin.(type) {
	case nil:
	case *os.File:
		streams.Stdin = input
	default:
		// Not left to os/exec, which would wait for a reader that never ends.
		reader, writer, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		go func() { _, _ = io.Copy(writer, input); _ = writer.Close() }()
		streams.Stdin, release = reader, func() { _ = reader.Close() }
	}
	var truncated atomic.Bool
	if command.MaxOutput > 0 {
		streams.Stdout = &capped{command.Stdout, command.MaxOutput, &truncated}
		if streams.Stderr = streams.Stdout; !isolate.SameWriter(command.Stdout, command.Stderr) {
			streams.Stderr = &capped{command.Stderr, command.MaxOutput, &truncated}
		}
	}
	restore := func() {}
	if command.Tier != MicroVM && j.session == nil {
		if streams, restore, err = isolate.WithTerminal(streams); err != nil {
			release()
			return nil, err
		}
	}
	spec.Streams = streams
	return func() {
		restore()
		release()
		if result.Truncated = truncated.Load(); result.Truncated {
			result.note("Output past %d bytes was dropped.", command.MaxOutput)
		}
	}, nil
}

// capped drops what is past its limit, and lets the command go on.
type capped struct {
	to        io.Writer
	left      int64
	truncated *atomic.Bool
}

func (c *capped) Write(p []byte) (int, error) {
	kept := p[:min(int64(len(p)), c.left)]
	if c.left -= int64(len(kept)); len(kept) < len(p) {
		c.truncated.Store(true)
	}
	if c.to != nil && len(kept) > 0 {
		if n, err := c.to.Write(kept); err != nil {
			return n, err
		}
	}
	return len(p), nil
}
