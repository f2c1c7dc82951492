//go:build unix

package isolate

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// WithTerminal gives the command a terminal of its own if input and output are the user's terminal,
// which it so never controls. Call restore when the command has ended.
func WithTerminal(streams Streams) (_ Streams, restore func(), err error) {
	if !IsTerminal(streams.Stdin) || !IsTerminal(streams.Stdout) || inBackground(streams.Stdin) {
		return streams, func() {}, nil
	}
	master, slave, err := pty.Open()
	if err != nil {
		return streams, nil, fmt.Errorf("opening a terminal: %w", err)
	}
	stopped, stop, err := os.Pipe()
	if err != nil {
		return streams, nil, err
	}
	user, screen := streams.Stdin, streams.Stdout
	saved, err := term.MakeRaw(int(user.Fd()))
	if err != nil {
		return streams, nil, fmt.Errorf("setting up the terminal: %w", err)
	}
	_ = term.Restore(int(slave.Fd()), saved)
	_ = pty.InheritSize(user, master)

	resized := make(chan os.Signal, 1)
	signal.Notify(resized, unix.SIGWINCH)
	var relays sync.WaitGroup
	relays.Go(func() {
		for range resized {
			_ = pty.InheritSize(user, master)
		}
	})
	relays.Go(func() { _, _ = io.Copy(screen, master) })
	go copyKeys(master, user, stopped)

	streams.Stdin, streams.Stdout, streams.Terminal = slave, slave, true
	if IsTerminal(streams.Stderr) {
		streams.Stderr = slave
	}
	return streams, func() {
		signal.Stop(resized)
		close(resized)
		_, _ = slave.Close(), stop.Close()
		relays.Wait()
		_, _ = master.Close(), term.Restore(int(user.Fd()), saved)
	}, nil
}

// copyKeys reads only what is waiting, so that it takes no key meant for whatever runs next.
func copyKeys(master, user, stopped *os.File) {
	defer func() { _ = stopped.Close() }()
	keyboard, stop := int(user.Fd()), int(stopped.Fd())
	keys := make([]byte, 4096)
	for {
		ready := []unix.PollFd{{Fd: int32(keyboard), Events: unix.POLLIN}, {Fd: int32(stop), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || ready[1].Revents != 0 {
			return
		}
		n, err := user.Read(keys)
		if err != nil {
			return
		}
		if _, err := master.Write(keys[:n]); err != nil {
			return
		}
	}
}

func inBackground(terminal *os.File) bool {
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err == nil && foreground != own
}
