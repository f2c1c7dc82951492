package inside

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Send writes a short message and open files to a socket.
func Send(socket int, message []byte, files ...int) error {
	var rights []byte
	if len(files) > 0 {
		rights = unix.UnixRights(files...)
	}
	for {
		if err := unix.Sendmsg(socket, message, rights, nil, unix.MSG_NOSIGNAL); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// Receive reads what [Send] wrote. The length is 0 when the socket has closed.
func Receive(socket int, message []byte) (length int, files []int, err error) {
	const mostFiles = 8
	rights := make([]byte, unix.CmsgSpace(4*mostFiles))
	length, size, _, _, err := unix.Recvmsg(socket, message, rights, unix.MSG_CMSG_CLOEXEC)
	if errors.Is(err, unix.EINTR) {
		return Receive(socket, message)
	}
	if err != nil || size == 0 {
		return length, nil, err
	}
	control, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil || len(control) == 0 {
		return length, nil, err
	}
	files, err = unix.ParseUnixRights(&control[0])
	return length, files, err
}
