package keeper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate/door"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// A keeper is the first command's own command line, started again with a word before it that the
// door doesn't answer. Its descriptor 3 is the socket.
const (
	keeperFlag    = "--from=keeper"
	ownerVariable = "TRILOCK_SESSION_OWNER"
)

// Run is `trilock run` for a request whose session isn't there yet. It starts the session's keeper,
// and returns the command's status. In that keeper, it serves until the session ends.
func Run(ctx context.Context, request Request, caller engine.Caller, open func() (*engine.Guard, error)) (status int, err error) {
	if owner, isKeeper := os.LookupEnv(ownerVariable); isKeeper && os.Args[2] == keeperFlag {
		pid, _ := strconv.Atoi(owner)
		return 0, keep(ctx, request.Socket, pid, caller, open)
	}
	socket, err := start(request)
	if err != nil {
		return 0, fmt.Errorf("starting the session's sandbox: %w", err)
	}
	return door.Enter(socket, os.Args[2:]), nil
}

// start returns a connection to the keeper, which another command may just have started.
func start(request Request) (socket int, err error) {
	dir := filepath.Dir(request.Socket)
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := errors.Join(os.MkdirAll(dir, 0o700), lock.Lock()); err != nil {
		return 0, err
	}
	defer func() { _ = lock.Close() }()
	if socket, err := door.Dial(request.Socket); err == nil {
		return socket, nil
	}
	listener, err := listen(request.Socket)
	if err != nil {
		return 0, err
	}
	defer func() { _ = listener.Close() }()
	program, err := os.Executable()
	if err != nil {
		return 0, err
	}
	flags := os.Args[2:slices.Index(os.Args, "--")]
	settings := []string{ownerVariable + "=" + strconv.Itoa(agentProcess()), program, "run", keeperFlag}
	keeper := exec.Command("/usr/bin/env", slices.Concat(request.Reset, settings, flags)...)
	keeper.Dir, keeper.ExtraFiles, keeper.SysProcAttr = "/", []*os.File{listener}, &syscall.SysProcAttr{Setsid: true}
	if err := keeper.Start(); err != nil {
		return 0, err
	}
	return door.Dial(request.Socket)
}

// listen clears what a killed keeper left.
func listen(path string) (*os.File, error) {
	_, _ = os.Remove(path), os.Remove(folderFile(path))
	address, done, err := door.Address(path)
	if err != nil {
		return nil, err
	}
	defer done()
	socket, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(socket), "session"), errors.Join(syscall.Bind(socket, address), syscall.Listen(socket, syscall.SOMAXCONN))
}

// agentProcess returns the nearest ancestor that is more than a step on the way to a command.
func agentProcess() int {
	pid := os.Getppid()
	for {
		// As in "12 (bash) S 7 …", where the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		_, rest, _ := strings.Cut(string(stat), "(")
		end := strings.LastIndex(rest, ") ")
		if end < 0 || !wordlist.Has("sh bash dash zsh ksh fish env nice timeout setsid stdbuf", rest[:end]) {
			return pid
		}
		parent, _ := strconv.Atoi(strings.Fields(rest[end+2:])[1])
		if parent == 0 {
			return pid
		}
		pid = parent
	}
}

// awaitExit returns when the process has ended.
func awaitExit(pid int) {
	process, err := unix.PidfdOpen(pid, 0)
	for err == nil || errors.Is(err, unix.EINTR) {
		if _, err = unix.Poll([]unix.PollFd{{Fd: int32(process), Events: unix.POLLIN}}, -1); err == nil {
			return
		}
	}
}

// End returns when the session at the socket, if there is one, has no process left.
func End(path string) {
	socket, err := door.Dial(path)
	if err != nil {
		return
	}
	keeper := os.NewFile(uintptr(socket), "session")
	_, _ = keeper.Write(make([]byte, door.LengthSize))
	_, _ = keeper.Read(make([]byte, 1))
	_ = keeper.Close()
}
