package process

import (
	"errors"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

// A handoff is the guard's end of [inside.Jail.Handoff].
type handoff struct {
	socket  *os.File
	network isolate.Network
	// lent delivers each unconnected socket, or -1 where none could be made.
	lent   chan int
	asking sync.Mutex
}

// serveHandoff returns the socket for the supervisor.
func serveHandoff(network isolate.Network) (theirs *os.File, stop func(), err error) {
	ours, theirs, err := isolate.SocketPair()
	if err != nil {
		return nil, nil, err
	}
	h := &handoff{socket: ours, network: network, lent: make(chan int)}
	network.Attach(h.dial)
	var receiving sync.WaitGroup
	receiving.Go(h.receive)
	return theirs, func() {
		_, _ = theirs.Close(), ours.Close()
		receiving.Wait()
	}, nil
}

// receive returns when the socket is closed, and closes the listeners that came over it.
func (h *handoff) receive() {
	defer close(h.lent)
	kind := make([]byte, 1)
	for {
		length, fds, err := ReceiveFiles(h.socket, kind)
		if err != nil || length == 0 {
			return
		}
		fd := append(fds, -1)[0]
		if kind[0] == inside.Unconnected {
			h.lent <- fd
			continue
		}
		file := os.NewFile(uintptr(fd), "listener")
		listener, err := net.FileListener(file)
		_ = file.Close()
		if err == nil {
			defer func() { _ = listener.Close() }()
			go isolate.Accept(listener, func(conn net.Conn) { h.network.Take(isolate.Port(listener), conn) })
		}
	}
}

// dial connects to a server in the sandbox, on either of the loopback addresses.
func (h *handoff) dial(port int) (net.Conn, error) {
	conn, err := h.connect(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
	if err != nil {
		return h.connect(unix.AF_INET6, &unix.SockaddrInet6{Addr: [16]byte{15: 1}, Port: port})
	}
	return conn, nil
}

func (h *handoff) connect(family byte, address unix.Sockaddr) (net.Conn, error) {
	fd, err := h.borrow(family)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "inside")
	defer func() { _ = file.Close() }()
	_ = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 10}) // for a server that accepts nothing
	if err := unix.Connect(fd, address); err != nil {
		return nil, err
	}
	return net.FileConn(file)
}

func (h *handoff) borrow(family byte) (int, error) {
	h.asking.Lock()
	defer h.asking.Unlock()
	if _, err := h.socket.Write([]byte{family}); err != nil {
		return 0, err
	}
	fd, open := <-h.lent
	if !open || fd < 0 {
		return 0, errors.New("the sandbox gave no socket")
	}
	return fd, nil
}

// ReceiveFiles is [inside.Receive] for a socket that doesn't block. Closing the socket interrupts it.
func ReceiveFiles(socket syscall.Conn, message []byte) (length int, files []int, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, nil, err
	}
	closed := raw.Read(func(fd uintptr) bool {
		length, files, err = inside.Receive(int(fd), message)
		return !errors.Is(err, unix.EAGAIN)
	})
	return length, files, errors.Join(closed, err)
}
