package process

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

// A Session is a sandbox that outlasts its commands. They share its processes, network, limits and
// Temp mounts, and each has its other mounts to itself.
type Session struct {
	door *os.File
	end  context.CancelFunc
	// ended is closed when no process is left. Failure then says why, unless the session was closed.
	ended   chan struct{}
	failure error
}

// OpenSession returns at once. If the sandbox can't start, [Session.Run] says why.
func OpenSession(limits isolate.Limits, network isolate.Network) (*Session, error) {
	door, theirs, err := isolate.SocketPair()
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(context.Background())
	s := &Session{door: door, end: end, ended: make(chan struct{})}
	go func() {
		_, s.failure = Tier{door: theirs}.Run(ctx, isolate.Spec{Limits: limits, Network: network})
		_, _ = theirs.Close(), door.Close()
		close(s.ended)
	}()
	return s, nil
}

// Ended is closed when the session has no process left, and takes no more commands.
func (s *Session) Ended() <-chan struct{} { return s.ended }

// Close kills every process of the session.
func (s *Session) Close() {
	s.end()
	<-s.ended
}

// Run returns when the command itself has ended. If ctx is done, it kills the command's process group.
// The files become the command's descriptors 3, 4 and so on.
func (s *Session) Run(ctx context.Context, spec isolate.Spec, files ...*os.File) (outcome isolate.Outcome, err error) {
	control, theirs, err := isolate.SocketPair()
	if err != nil {
		return outcome, err
	}
	defer func() { _ = control.Close() }()
	streams, drain, err := asFiles(spec.Streams)
	if err == nil {
		defer drain()
		err = s.send(slices.Concat([]*os.File{theirs}, streams, files))
	}
	_ = theirs.Close()
	if err == nil {
		plan := spec.Plan()
		plan.Jail = &inside.Jail{Mounts: spec.Mounts, Ports: spec.Ports}
		outcome.Status, err = isolate.Direct(ctx, control, plan, spec.Signals)
	}
	outcome.Limits = "the session's"
	if errors.Is(err, isolate.ErrNoReport) || errors.Is(err, os.ErrClosed) {
		s.Close()
		err = cmp.Or(s.failure, errors.New("its session has ended"))
	}
	return outcome, err
}

func (s *Session) send(files []*os.File) error {
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	defer runtime.KeepAlive(files)
	raw, err := s.door.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Write(func(door uintptr) bool {
		err = inside.Send(int(door), []byte{0}, fds...)
		return !errors.Is(err, unix.EAGAIN)
	})
	if closed != nil {
		return os.ErrClosed
	}
	return err
}

// asFiles returns the three streams as files. Call drain when the command has ended.
func asFiles(streams isolate.Streams) (files []*os.File, drain func(), err error) {
	var steps []func()
	drain = func() {
		for _, step := range steps {
			step()
		}
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	steps = append(steps, func() { _ = null.Close() })
	files = []*os.File{cmp.Or(streams.Stdin, null), null, null}
	for i, output := range []io.Writer{streams.Stdout, streams.Stderr} {
		file, isFile := output.(*os.File)
		switch {
		case output == nil:
			continue
		case i == 1 && isolate.SameWriter(streams.Stdout, output):
			file = files[1]
		case !isFile:
			var finish func()
			if file, finish, err = pipeTo(output); err != nil {
				drain()
				return nil, nil, err
			}
			steps = append(steps, finish)
		}
		files[i+1] = file
	}
	return files, drain, nil
}

// pipeTo copies a pipe to output. Finish passes on what has been written by then. What a process in
// the background writes later is dropped.
func pipeTo(output io.Writer) (pipe *os.File, finish func(), err error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(output, reader)
		_ = reader.SetReadDeadline(time.Time{})
		waiting := 0
		if raw, err := reader.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { waiting, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
		}
		_, _ = io.CopyN(output, reader, int64(waiting))
		close(copied)
		_, _ = io.Copy(io.Discard, reader)
		_ = reader.Close()
	}()
	return writer, func() {
		_ = reader.SetReadDeadline(time.Now())
		<-copied
		_, _ = reader.SetReadDeadline(time.Time{}), writer.Close()
	}, nil
}
