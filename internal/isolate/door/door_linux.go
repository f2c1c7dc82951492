package door

import (
	"os"
	"os/signal"
	"strconv"
	"syscall"
)

func init() {
	if len(os.Args) < 4 || os.Args[1] != "run" || os.Args[2] != Flag {
		return
	}
	// With nobody there yet, the program goes on to start the session.
	if socket, err := Dial(os.Args[3]); err == nil {
		os.Exit(Enter(socket, os.Args[2:]))
	}
}

// Address returns a name for the socket at path that is never too long. Call done after using it.
func Address(path string) (address *syscall.SockaddrUnix, done func(), err error) {
	name := len(path)
	for name > 0 && path[name-1] != '/' {
		name--
	}
	const longest = 100
	if len(path) <= longest {
		return &syscall.SockaddrUnix{Name: path}, func() {}, nil
	}
	dir, err := syscall.Open(path[:name], syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	return &syscall.SockaddrUnix{Name: "/proc/self/fd/" + strconv.Itoa(dir) + "/" + path[name:]}, func() { _ = syscall.Close(dir) }, err
}

// Dial connects to a session's socket.
func Dial(path string) (socket int, err error) {
	address, done, err := Address(path)
	if err != nil {
		return 0, err
	}
	defer done()
	if socket, err = syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0); err != nil {
		return 0, err
	}
	if err = syscall.Connect(socket, address); err != nil {
		_ = syscall.Close(socket)
	}
	return socket, err
}

// Enter has the session run a command with this process's streams and signals, and returns its status.
func Enter(socket int, args []string) (status int) {
	dir, _ := syscall.Getwd()
	request := []byte(dir + "\x00")
	for _, arg := range args {
		request = append(append(request, arg...), 0)
	}
	size := len(request)
	length := []byte{byte(size >> 24), byte(size >> 16), byte(size >> 8), byte(size)}
	session := os.NewFile(uintptr(socket), "session")
	// What fails here gets no answer either.
	_ = syscall.Sendmsg(socket, length, syscall.UnixRights(0, 1, 2), nil, syscall.MSG_NOSIGNAL)
	_, _ = session.Write(request)
	go func() {
		signals := make(chan os.Signal, 8)
		signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
		for received := range signals {
			_, _ = session.Write([]byte{byte(received.(syscall.Signal))})
		}
	}()
	answer := make([]byte, 1)
	if _, err := session.Read(answer); err != nil {
		_, _ = os.Stderr.WriteString("trilock: the session's sandbox ended before the command did\n")
		return 125
	}
	return int(answer[0])
}
