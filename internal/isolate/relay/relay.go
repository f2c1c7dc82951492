// Package relay joins the loopback interface of a container or a virtual machine to the guard, over
// one channel. Each connection is a stream that starts with its port.
package relay

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/egress"
)

// Multiplex carries many streams over a channel. The side is yamux.Client inside, and yamux.Server outside.
func Multiplex(side func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error), channel io.ReadWriteCloser) *yamux.Session {
	config := yamux.DefaultConfig()
	// An emulated guest on a busy host can be silent for long. The run has its own time-out.
	config.EnableKeepAlive, config.ConnectionWriteTimeout = false, 24*time.Hour
	config.StreamOpenTimeout, config.StreamCloseTimeout = 0, 0
	config.LogOutput = io.Discard
	session, _ := side(channel, config) // fails only for a bad configuration
	return session
}

// Listen opens ports of the loopback interface, for [Inside].
func Listen(ports []int) (listeners []net.Listener, err error) {
	for _, port := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			return nil, err
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

// Inside sends the listeners' connections to the guard, and the guard's to the sandbox's own servers.
// It returns when the session ends.
func Inside(session *yamux.Session, listeners []net.Listener) {
	for _, listener := range listeners {
		go isolate.Accept(listener, func(client net.Conn) {
			defer func() { _ = client.Close() }()
			if stream, err := open(session, isolate.Port(listener)); err == nil {
				egress.Join(client, stream)
				_ = stream.Close()
			}
		})
	}
	isolate.Accept(session, func(stream net.Conn) {
		defer func() { _ = stream.Close() }()
		port := strconv.Itoa(readPort(stream))
		server, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err != nil {
			server, err = net.Dial("tcp", "[::1]:"+port)
		}
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		if _, err := stream.Write([]byte{0}); err == nil {
			egress.Join(stream, server)
		}
	})
}

// Outside is the guard's side of [Inside]. It returns at once.
func Outside(session *yamux.Session, network isolate.Network) {
	network.Attach(func(port int) (net.Conn, error) {
		stream, err := open(session, port)
		if err != nil {
			return nil, err
		}
		if _, err := io.ReadFull(stream, make([]byte, 1)); err != nil {
			_ = stream.Close()
			return nil, errors.New("nothing in the sandbox listens on that port")
		}
		return stream, nil
	})
	go isolate.Accept(session, func(stream net.Conn) { network.Take(readPort(stream), stream) })
}

func open(session *yamux.Session, port int) (net.Conn, error) {
	stream, err := session.Open()
	if err != nil {
		return nil, err
	}
	return stream, binary.Write(stream, binary.BigEndian, uint16(port))
}

// readPort returns 0, where nothing listens, if the stream names no port.
func readPort(stream net.Conn) int {
	var port uint16
	_ = binary.Read(stream, binary.BigEndian, &port)
	return int(port)
}
