package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// drainTime is how long requests may still run after the client's last line.
	drainTime = time.Minute
	// lingerTime is how long a client is told of a dead server before the proxy leaves too.
	lingerTime = time.Second
)

// A stdioClient is a client on the proxy's own standard streams.
type stdioClient struct {
	*session
	out lineWriter
	// turn is closed when the last message has gone to the server or begun to wait. It keeps the
	// client's order without letting a waiting call hold up the rest.
	turn chan struct{}
	// slots bounds the notifications and responses on their way to a server that doesn't read.
	slots   chan struct{}
	running sync.WaitGroup
}

// ServeStdio serves one client until its input or ctx ends, or the server does.
func (p *Proxy) ServeStdio(ctx context.Context, in io.Reader, out io.Writer, server Server) error {
	c := &stdioClient{session: p.newSession(server), out: lineWriter{out: out}, turn: make(chan struct{}), slots: make(chan struct{}, maxInFlight)}
	close(c.turn)
	if err := server.start(p, c.newExchange(c.out.write).aside); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	drained := make(chan struct{})
	var unread error
	go func() {
		defer close(drained)
		unread = c.read(ctx, newLineReader(in))
		c.drain(cancel)
	}()
	select {
	case <-drained:
		return errors.Join(unread, server.stop())
	case <-ctx.Done():
	case <-server.ended():
	}
	err := server.stop()
	select {
	case <-drained:
	case <-time.After(lingerTime):
	}
	return err
}

func (c *stdioClient) read(ctx context.Context, lines lineReader) error {
	for {
		line, err := lines.next()
		var m *message
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errTooLarge):
		case err != nil:
			return err
		case len(bytes.TrimSpace(line)) == 0:
			continue
		default:
			m, err = fromClient(line)
		}
		if err != nil {
			c.reject(ctx, line, err)
		} else {
			c.dispatch(ctx, m)
		}
	}
}

// reject answers what can't be passed on. For a broken response, it is the server that waits.
func (c *stdioClient) reject(ctx context.Context, line []byte, err error) {
	response := errorResponse(idOfBroken(line), err)
	has := func(key string) bool { return gjson.GetBytes(line[:min(len(line), 4096)], key).Exists() }
	if (has("result") || has("error")) && !has("method") {
		c.dispatch(ctx, known(response))
	} else {
		_ = c.out.write(response) // a client that is gone ends the input too
	}
}

func (c *stdioClient) dispatch(ctx context.Context, m *message) {
	x := c.newExchange(c.out.write)
	end := func() { <-c.slots }
	if m.isRequest() {
		var err error
		if ctx, end, err = c.begin(ctx, m); err != nil {
			_ = c.out.write(errorResponse(m.id, err))
			return
		}
	} else {
		c.slots <- struct{}{}
	}
	// An earlier message may be waiting for this very response or cancellation.
	var previous chan struct{}
	if !m.isResponse() && m.method != methodCancelled {
		turn := make(chan struct{})
		previous, c.turn, x.release = c.turn, turn, sync.OnceFunc(func() { close(turn) })
	}
	c.running.Go(func() {
		defer x.release()
		if previous != nil {
			<-previous
		}
		if !m.isRequest() {
			defer end()
			if err := c.pass(ctx, m, x); err != nil && ctx.Err() == nil {
				c.logf("a message didn't reach the server: %v", err)
			}
			return
		}
		response, err := c.answer(ctx, m, x)
		if err != nil {
			response = errorResponse(m.id, c.inspectError(err))
		}
		cancelled := errors.Is(context.Cause(ctx), errCancelled)
		end() // first, for the client may use the id again at once
		if !cancelled {
			_ = c.out.write(response)
		}
	})
}

// drain lets the requests of a client that has closed its end be answered, as a pipe expects.
func (c *stdioClient) drain(cancel func()) {
	close(c.gone)
	c.mu.Lock()
	for _, f := range c.inFlight {
		if f.method == methodListen {
			f.cancel(errCancelled)
		}
	}
	c.mu.Unlock()
	defer time.AfterFunc(drainTime, cancel).Stop()
	c.running.Wait()
}
