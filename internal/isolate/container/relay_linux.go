package container

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"github.com/hashicorp/yamux"

	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/inside"
	"github.com/trilock-project/trilock/internal/isolate/relay"
)

// The container has no network, so this program is mounted in it to relay its ports to the guard's
// socket. It starts as the entry point, leaves a relay behind, and becomes the command.
const (
	entryRole   = "container-entry"
	relayRole   = "container-relay"
	relaySocket = isolate.SelfDir + "/proxy"
)

func init() {
	if len(os.Args) < 2 || os.Args[0] != isolate.SelfPath {
		return
	}
	switch os.Args[1] {
	case entryRole:
		status, err := enter(os.Args[2:])
		fmt.Fprintln(os.Stderr, "trilock:", err)
		os.Exit(status)
	case relayRole:
		beRelay()
		os.Exit(1)
	}
}

func (r *run) addRelay(spec *isolate.Spec) (stop func(), err error) {
	files, self, err := isolate.Self()
	if err != nil {
		return nil, fmt.Errorf("finding this program: %w", err)
	}
	listener, err := r.listen()
	if err != nil {
		return nil, fmt.Errorf("opening the proxy's socket: %w", err)
	}
	files[relaySocket] = r.file("proxy")
	spec.Mounts = slices.Clone(spec.Mounts)
	for target, source := range files {
		spec.Mounts = append(spec.Mounts, inside.Mount{Access: inside.ReadOnly, Source: source, Target: target})
	}
	ports, _ := json.Marshal(spec.Ports)
	spec.Args = slices.Concat(self, []string{entryRole, string(ports)}, self, []string{relayRole}, spec.Args)
	go func() {
		// The entry point connects before the command starts. The session ends with the container.
		if channel, err := listener.Accept(); err == nil {
			relay.Outside(relay.Multiplex(yamux.Server, channel), spec.Network)
		}
		_ = listener.Close()
	}()
	return func() { _ = listener.Close() }, nil
}

func (r *run) listen() (net.Listener, error) {
	dir, err := os.Open(r.dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	// The folder's own path may be too long for a socket's name.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/proxy", dir.Fd())})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return listener, os.Chmod(r.file("proxy"), 0o666) // the folder keeps other users out
}

// enter takes the ports, the relay's command line and then the command's. It returns only on failure.
func enter(args []string) (status int, err error) {
	split := slices.Index(args, relayRole) + 1
	if err := startRelay(args[0], args[1:split]); err != nil {
		return 125, fmt.Errorf("starting the relay to the proxy: %w", err)
	}
	program, err := exec.LookPath(args[split])
	if err != nil {
		return 127, err
	}
	return 126, syscall.Exec(program, args[split:], os.Environ())
}

// startRelay gives the relay the channel to the guard as its descriptor 3, and the listeners after it.
func startRelay(portList string, args []string) error {
	var ports []int
	if err := json.Unmarshal([]byte(portList), &ports); err != nil {
		return err
	}
	listeners, err := relay.Listen(ports)
	if err != nil {
		return err
	}
	channel, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: relaySocket})
	if err != nil {
		return err
	}
	file, err := channel.File()
	files := []*os.File{file}
	for _, listener := range listeners {
		file, failed := listener.(*net.TCPListener).File()
		files, err = append(files, file), errors.Join(err, failed)
	}
	if err != nil {
		return err
	}
	cmd := exec.Command(args[0], slices.Concat(args[1:], []string{strconv.Itoa(len(listeners))})...)
	cmd.ExtraFiles, cmd.Env = files, []string{"GOMAXPROCS=1"}
	// The engine's init becomes its parent, or a command that waits for all its children would hang.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Cloneflags: syscall.CLONE_PARENT}
	return cmd.Start()
}

// beRelay takes the number of its listeners as its last argument.
func beRelay() {
	count, _ := strconv.Atoi(os.Args[len(os.Args)-1])
	var listeners []net.Listener
	for i := range count {
		if listener, err := net.FileListener(os.NewFile(uintptr(4+i), "listener")); err == nil {
			listeners = append(listeners, listener)
		}
	}
	if channel, err := net.FileConn(os.NewFile(3, "channel")); err == nil {
		relay.Inside(relay.Multiplex(yamux.Client, channel), listeners)
	}
}
