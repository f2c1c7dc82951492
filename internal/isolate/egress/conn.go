package egress

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// Join copies both ways until both have ended. The end of one direction is passed on alone.
func Join(a, b net.Conn) {
	pipe := func(to, from net.Conn) {
		if _, err := io.Copy(to, from); err != nil {
			_, _ = to.Close(), from.Close()
		}
		_ = closeWrite(to)
	}
	var back sync.WaitGroup
	back.Go(func() { pipe(a, b) })
	pipe(b, a)
	back.Wait()
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// metered counts a connection's bytes.
type metered struct {
	net.Conn
	sent, received atomic.Int64
	closed         func()
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.Conn.Read(p)
	m.received.Add(int64(n))
	return n, err
}

func (m *metered) Write(p []byte) (int, error) {
	m.sent.Add(int64(len(p))) // first, since the answer may close the connection before Write returns
	n, err := m.Conn.Write(p)
	m.sent.Add(int64(n - len(p)))
	return n, err
}

func (m *metered) CloseWrite() error { return closeWrite(m.Conn) }

func (m *metered) Close() error {
	defer m.closed()
	return m.Conn.Close()
}

// A queue is a listener whose connections are handed to it.
type queue struct {
	conns  chan net.Conn
	closed <-chan struct{}
}

func (q queue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.conns:
		return conn, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

func (queue) Close() error   { return nil }
func (queue) Addr() net.Addr { return &net.TCPAddr{} }
