package isolate

import "net"

// Accept serves each of a listener's connections on a goroutine of its own, until the listener closes.
func Accept(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go serve(conn)
	}
}

// Port returns that of a TCP listener.
func Port(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }
