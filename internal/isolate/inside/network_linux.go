package inside

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// handOverListeners gives the guard sockets that listen in here. A port that is taken is left: in a
// session it is the guard's already, or that of a command's own server.
func handOverListeners(jail *Jail) error {
	for _, port := range jail.Ports {
		err := handOverListener(jail.Handoff, unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
		if errors.Is(err, unix.EADDRINUSE) {
			continue
		}
		if err != nil {
			return fmt.Errorf("listening on port %d: %w", port, err)
		}
		if port != ProxyPort { // a kernel may have no IPv6
			_ = handOverListener(jail.Handoff, unix.AF_INET6, &unix.SockaddrInet6{Addr: [16]byte{15: 1}, Port: port})
		}
	}
	return nil
}

func handOverListener(handoff, family int, address unix.Sockaddr) error {
	listener, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer closeFD(listener)
	if err := unix.Bind(listener, address); err != nil {
		return err
	}
	if err := unix.Listen(listener, unix.SOMAXCONN); err != nil {
		return err
	}
	return Send(handoff, []byte{Listening}, listener)
}

// lendSockets lets the guard connect to servers in here: a socket stays in the network that made it.
func lendSockets(handoff int) {
	family := make([]byte, 1)
	for {
		if n, _, err := Receive(handoff, family); err != nil || n == 0 {
			return
		}
		socket, err := unix.Socket(int(family[0]), unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			_ = Send(handoff, []byte{Unconnected})
			continue
		}
		_ = Send(handoff, []byte{Unconnected}, socket)
		closeFD(socket)
	}
}

// Loopback brings up the loopback interface.
func Loopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer closeFD(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

func closeFD(fd int) { _ = unix.Close(fd) }
