//go:build unix

package isolate

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/trilock-project/trilock/internal/isolate/inside"
)

// A Supervisor is a process that carries out a plan, and ends it if this process dies.
type Supervisor struct {
	Plan inside.Plan
	// Attributes may ask for namespaces.
	Attributes syscall.SysProcAttr
	// Complete, if set, fills in the rest of the plan while the process starts.
	Complete func(*inside.Plan) error
	files    []*os.File
}

// Pass gives the supervisor an open file, and returns its descriptor there.
func (s *Supervisor) Pass(file *os.File) int {
	s.files = append(s.files, file)
	return 3 + len(s.files) // 3 is the control socket
}

// Run returns the command's status.
func (s Supervisor) Run(ctx context.Context, streams Streams, signals <-chan os.Signal) (int, error) {
	completed := sync.OnceValue(func() error {
		if s.Complete == nil {
			return nil
		}
		return s.Complete(&s.Plan)
	})
	go func() { _ = completed() }()
	defer func() { _ = completed() }()
	control, theirs, err := SocketPair()
	if err != nil {
		return 0, err
	}
	s.Attributes.Setpgid = true // signals reach the command only through the guard
	cmd, err := Again(inside.Name)
	if err == nil {
		cmd.SysProcAttr, cmd.ExtraFiles = &s.Attributes, append([]*os.File{theirs}, s.files...)
		cmd.Stdout, cmd.Stderr = streams.Stdout, streams.Stderr
		if streams.Stdin != nil {
			cmd.Stdin = streams.Stdin
		}
		if runtime.GOOS != "linux" {
			cmd.WaitDelay = time.Second // a process that left the group may hold the pipes
		}
		err = cmd.Start()
	}
	_ = theirs.Close()
	if err != nil {
		_ = control.Close()
		return 0, fmt.Errorf("starting the supervisor: %w", err)
	}
	if err := completed(); err != nil {
		_, _ = control.Close(), cmd.Wait()
		return 0, err
	}
	status, err := Direct(ctx, control, s.Plan, signals)
	if waited := cmd.Wait(); errors.Is(err, ErrNoReport) && waited != nil {
		err = fmt.Errorf("%w: %w", err, waited)
	}
	return status, err
}

// ErrNoReport means that a supervisor died.
var ErrNoReport = errors.New("the supervisor ended without a report")

// Direct is the guard's side of [inside.Serve]. It closes control.
func Direct(ctx context.Context, control io.ReadWriteCloser, plan inside.Plan, signals <-chan os.Signal) (int, error) {
	defer func() { _ = control.Close() }()
	if ctx.Err() != nil {
		return Killed, nil
	}
	orders := gob.NewEncoder(control)
	var report inside.Report
	answered := make(chan error, 1)
	go func() { answered <- gob.NewDecoder(io.LimitReader(control, 1<<20)).Decode(&report) }()
	_ = orders.Encode(plan) // a supervisor that can't take orders gives no report either
	for {
		select {
		case signal, open := <-signals:
			if !open {
				signals = nil
			}
			if number, ok := signal.(syscall.Signal); ok {
				_ = orders.Encode(number)
			}
		case <-ctx.Done():
			return Killed, nil
		case err := <-answered:
			if err != nil {
				return 0, ErrNoReport
			}
			if report.Failure != "" {
				return 0, errors.New(report.Failure)
			}
			if plan.OnChanges != nil {
				plan.OnChanges(report.Changes)
			}
			return report.Status, nil
		}
	}
}

// Again returns a command that starts this program in the role that an init function knows by name.
func Again(name string) (*exec.Cmd, error) {
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{name}, Env: []string{"GOMAXPROCS=1"}}
	if runtime.GOOS == "linux" {
		return cmd, nil
	}
	var err error
	cmd.Path, err = os.Executable()
	return cmd, err
}

// SocketPair returns two connected sockets. Closing ours interrupts a read; theirs is for a child.
func SocketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("making a socket pair: %w", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	err = syscall.SetNonblock(fds[0], true)
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), err
}

// Forwarded returns the signals that a program should pass on to the command that it stands for.
func Forwarded() []os.Signal {
	all := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}
	return slices.DeleteFunc(all, signal.Ignored) // as under nohup
}
