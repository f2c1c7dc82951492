package egress

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
)

// A Dialer connects to an address.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// DialAsUser connects as the user's own programs would: through the proxy in HTTPS_PROXY, if there is one
// and NO_PROXY doesn't name the address.
func DialAsUser(ctx context.Context, dial Dialer, address string) (net.Conn, error) {
	proxy, err := httpproxy.FromEnvironment().ProxyFunc()(&url.URL{Scheme: "https", Host: address})
	switch {
	case err != nil:
		return nil, err
	case proxy == nil:
		return dial(ctx, "tcp", address)
	case proxy.Scheme != "http":
		return nil, fmt.Errorf("HTTPS_PROXY must start with http://, not %s://", proxy.Scheme)
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "80")))
	if err != nil {
		return nil, fmt.Errorf("the proxy in HTTPS_PROXY: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := askForTunnel(conn, address, proxy.User); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the proxy in HTTPS_PROXY: %w", err)
	}
	return conn, nil
}

func askForTunnel(conn net.Conn, address string, login *url.Userinfo) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if login != nil {
		password, _ := login.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(login.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The client speaks first in HTTP and TLS, so nothing past the answer is read. The body is the tunnel.
	answer, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err == nil && answer.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %d", answer.StatusCode)
	}
	return err
}
