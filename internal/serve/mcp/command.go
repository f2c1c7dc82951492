package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state"
)

const (
	// exitTime is how long a server gets to leave by itself, and again after it is told to.
	exitTime = time.Second
	// After a line that is no message, a request has babbleTime left for its response. A server that
	// hasn't spoken yet may be printing as it installs, and gets six times that.
	babbleTime = 5 * time.Second
	// maxBabble is how many such lines in a row end the server.
	maxBabble = 10_000
)

// A Runner runs a server on the given streams until it ends or ctx does.
type Runner func(ctx context.Context, stdin, stdout *os.File) error

// Exec runs a server as a plain child process.
func Exec(args []string, stderr io.Writer) Runner {
	return func(ctx context.Context, stdin, stdout *os.File) error {
		process := exec.CommandContext(ctx, args[0], args[1:]...)
		process.Env = state.Environ()
		process.Stdin, process.Stdout, process.Stderr, process.WaitDelay = stdin, stdout, stderr, exitTime
		process.Cancel = func() error { return process.Process.Signal(syscall.SIGTERM) } // where that fails, WaitDelay kills
		if err := process.Start(); err != nil {
			return err
		}
		_, _ = stdin.Close(), stdout.Close() // so that the proxy sees when the server closes its own
		return process.Wait()
	}
}

// Command returns a server that speaks on its standard streams.
func Command(run Runner) Server {
	return &command{run: run, patience: babbleTime, waiting: map[string]*waiter{}, writing: make(chan struct{}, 1),
		exited: make(chan struct{}), dead: make(chan struct{})}
}

type command struct {
	proxy    *Proxy
	run      Runner
	patience time.Duration
	kill     context.CancelFunc
	input    *os.File
	// writing is a lock on input that a cancelled request can stop waiting for.
	writing chan struct{}
	// exit is set before exited is closed, and cause before dead is.
	exited, dead chan struct{}
	exit, cause  error

	mu      sync.Mutex
	waiting map[string]*waiter
}

type waiter struct {
	done  chan outcome
	doubt *time.Timer
	// endless is set for a subscription, which expects no response soon.
	endless bool
}

type outcome struct {
	reply *message
	err   error
}

func (c *command) start(p *Proxy, aside func(*message)) error {
	stdin, input, err := os.Pipe()
	if err != nil {
		return err
	}
	output, stdout, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdin.Close(), input.Close())
	}
	ctx, kill := context.WithCancel(context.Background())
	c.proxy, c.input, c.kill = p, input, kill
	go func() {
		c.exit = c.run(ctx, stdin, stdout)
		_, _ = stdin.Close(), stdout.Close()
		close(c.exited)
		time.AfterFunc(exitTime, func() { _ = output.Close() }) // a child of the server may still hold the pipe
	}()
	go func() {
		defer close(c.dead)
		if c.cause = c.read(newLineReader(output), aside); c.cause == nil {
			select {
			case <-c.exited:
				c.cause = fmt.Errorf("the server has ended: %w", cmp.Or(c.exit, errors.New("exit status 0")))
			case <-time.After(exitTime):
				c.cause = errors.New("the server has closed its output")
			}
		}
	}()
	return nil
}

// read returns nil when the server's output ends.
func (c *command) read(lines lineReader, aside func(*message)) error {
	patience := 6 * c.patience
	for babble := 0; babble < maxBabble; {
		line, err := lines.next()
		var m *message
		switch {
		case errors.Is(err, errTooLarge):
		case errors.Is(err, errEndless):
			return fmt.Errorf("the server's output is broken: %w", err)
		case err != nil:
			return nil
		case len(bytes.TrimSpace(line)) == 0:
			babble++
			continue
		default:
			m, err = fromServer(line)
		}
		switch {
		case err != nil:
			c.doubt(line, err, patience, babble == 0)
			babble++
			continue
		case !m.isResponse():
			aside(m)
		case !validID(m.id):
			c.doubt(line, errors.New(m.error.Get("message").Str), c.patience, true)
		default:
			c.settle(keyOf(m.id), outcome{reply: m}) // a response that nobody waits for is dropped
		}
		babble, patience = 0, c.patience
	}
	return fmt.Errorf("the server wrote %d lines in a row that are not MCP messages", maxBabble)
}

// doubt deals with a line that may have been the response to any waiting request, or only a stray log line.
func (c *command) doubt(line []byte, cause error, patience time.Duration, log bool) {
	failed := outcome{err: fmt.Errorf("the server wrote something that is not a response: %s", cause.Error())}
	if log {
		c.proxy.logf("dropped a line of the server's (%v): %.200s", cause, c.proxy.withoutSecrets(string(line[:min(len(line), 4096)])))
	}
	if !errors.Is(cause, errTooLarge) && isLogLine(line) {
		return
	}
	head := line[:min(len(line), 4096)]
	isResponse := bytes.Contains(head, []byte(`"result"`)) || bytes.Contains(head, []byte(`"jsonrpc"`)) && !gjson.GetBytes(head, "method").Exists()
	if id := idOfBroken(line); isResponse && validID(id) && c.settle(keyOf(id), failed) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, w := range c.waiting {
		if w.doubt == nil && !w.endless {
			w.doubt = time.AfterFunc(patience, func() { c.settle(key, failed) })
		}
	}
}

// isLogLine reports a line that can't be a response. A log may quote a request, or have an id or result of its own.
func isLogLine(line []byte) bool {
	has := func(key string) bool { return bytes.Contains(line, []byte(`"`+key+`"`)) }
	starts := func(key string) bool { return bytes.HasPrefix(line, []byte(`{"`+key+`"`)) }
	if has("jsonrpc") {
		return has("method") && !has("result") && !has("error")
	}
	return !starts("result") && !starts("error") && !starts("id")
}

func (c *command) settle(key string, result outcome) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.waiting[key]
	if w == nil {
		return false
	}
	delete(c.waiting, key)
	if w.doubt != nil {
		w.doubt.Stop()
	}
	w.done <- result
	return true
}

func (c *command) send(ctx context.Context, m *message, x *exchange) (*message, error) {
	w := &waiter{done: make(chan outcome, 1), endless: m.method == methodListen}
	if m.isRequest() {
		c.mu.Lock()
		c.waiting[keyOf(m.id)] = w
		c.mu.Unlock()
		defer c.settle(keyOf(m.id), outcome{})
	}
	err := c.write(ctx, m.raw)
	if x.release(); err != nil || !m.isRequest() {
		return nil, err
	}
	select {
	case result := <-w.done:
		return result.reply, result.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-c.dead:
		if len(w.done) > 0 { // its last words
			result := <-w.done
			return result.reply, result.err
		}
		return nil, c.cause
	}
}

// write finishes a line even if ctx ends meanwhile, since half of one would spoil the next.
func (c *command) write(ctx context.Context, raw string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case c.writing <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.dead:
		return c.cause
	}
	written := make(chan error, 1)
	go func() {
		_, err := c.input.WriteString(raw + "\n")
		<-c.writing
		written <- err
	}()
	select {
	case err := <-written:
		if err == nil {
			return nil
		}
		select {
		case <-c.dead:
			return c.cause
		case <-time.After(2 * exitTime):
			return errors.New("the server has closed its input")
		}
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.dead:
		return c.cause
	}
}

func (c *command) ended() <-chan struct{} { return c.dead }

func (c *command) stop() (err error) {
	select {
	case <-c.dead:
		err = c.cause
	default:
	}
	_ = c.input.Close()
	select {
	case <-c.exited:
	case <-time.After(exitTime):
	}
	c.kill()
	<-c.exited
	return err
}
