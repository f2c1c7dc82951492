package gitbridge

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"

	"github.com/trilock-project/trilock/internal/isolate/egress"
	"github.com/trilock-project/trilock/internal/isolate/gitconfig"
)

// ServeHTTP takes /.git/URL/rest, and sends it to the remote of that URL with the user's login.
func (b *Bridge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	asked := strings.TrimPrefix(r.URL.EscapedPath(), "/"+Service+"/")
	for _, remote := range b.Remotes {
		plain := strings.TrimSuffix(gitconfig.WithoutUser(remote.URL), "/")
		if rest, ok := strings.CutPrefix(asked, plain+"/"); ok && isWeb(plain) && isGitRequest(r.Method, rest) {
			b.forward(w, r, remote, asked)
			return
		}
	}
	// Git also rewrites a longer URL that only starts as a remote's does. That one gets no login.
	w.Header().Set("Location", strings.TrimSuffix(asked+"?"+r.URL.RawQuery, "?"))
	w.WriteHeader(http.StatusTemporaryRedirect)
}

// isGitRequest keeps the login from the rest of a forge's web site.
func isGitRequest(method, path string) bool {
	if method == http.MethodPost {
		return path == uploadPack || path == receivePack || path == "info/lfs/objects/batch"
	}
	isObject := strings.HasPrefix(path, "objects/") && !strings.Contains(path, "..") && !strings.ContainsAny(path, `%\;`)
	return method == http.MethodGet && (path == "info/refs" || path == "HEAD" || isObject)
}

func (b *Bridge) forward(w http.ResponseWriter, r *http.Request, remote gitconfig.Remote, address string) {
	target, err := url.Parse(address)
	if err != nil {
		egress.Refuse(w, err)
		return
	}
	service := r.URL.Query().Get("service")
	if service == uploadPack || service == receivePack {
		target.RawQuery = "service=" + service
	}
	pushing := strings.HasSuffix(address, "/"+receivePack)
	use := request(remote, pushing || service == receivePack)
	if pushing {
		r.Header.Del("Content-Encoding") // the remote must read what was judged
		var body io.Reader
		if use.Forced, body, err = b.readPush(r.Context(), r.Body); err != nil {
			egress.Refuse(w, err)
			return
		}
		r.Body = io.NopCloser(body)
	}
	finish, err := b.Permit(r.Context(), use)
	if err != nil {
		egress.Refuse(w, err)
		return
	}
	defer func() { finish(err) }()
	proxy := httputil.ReverseProxy{
		Rewrite:   func(request *httputil.ProxyRequest) { request.Out.URL, request.Out.Host = target, "" },
		Transport: &login{b, remote}, FlushInterval: -1, ErrorLog: egress.Silent(),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, failure error) {
			err = failure
			egress.Refuse(w, failure)
		},
	}
	proxy.ServeHTTP(w, r)
}

// A login sends requests to one remote as the user's git would.
type login struct {
	*Bridge
	remote gitconfig.Remote
}

func (l *login) RoundTrip(r *http.Request) (*http.Response, error) {
	transport := &http.Transport{
		DialContext:       func(ctx context.Context, _, address string) (net.Conn, error) { return l.Dial(ctx, l.remote, address) },
		DisableKeepAlives: true, DisableCompression: true,
	}
	r = r.Clone(r.Context())
	headers := l.applySettings(r.Context(), transport)
	known, _ := l.logins.Load(l.remote.URL)
	proof, _ := known.(http.Header)
	response, err := send(transport, r, proof)
	// Git starts with a request that has no body, and so can be sent again.
	if err == nil && response.StatusCode == http.StatusUnauthorized && r.Body == nil {
		_ = response.Body.Close()
		if err := l.signIn(r.Context(), headers); err != nil {
			return nil, err
		}
		l.logins.Store(l.remote.URL, headers)
		response, err = send(transport, r, headers)
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusUnauthorized {
		_ = response.Body.Close()
		return nil, errors.New("the remote wants a login that git hasn't stored: sign in with `git fetch` outside the sandbox")
	}
	response.Header.Del("Set-Cookie")
	return response, nil
}

func send(transport http.RoundTripper, r *http.Request, headers http.Header) (*http.Response, error) {
	maps.Copy(r.Header, headers)
	return transport.RoundTrip(r)
}

// signIn completes the headers that prove who the user is.
func (l *login) signIn(ctx context.Context, headers http.Header) error {
	use := request(l.remote, false)
	use.Login = true
	finish, err := l.Permit(ctx, use)
	if err != nil {
		return err
	}
	defer finish(nil)
	if headers.Get("Authorization") != "" {
		return nil
	}
	if user := l.askForLogin(ctx); user != nil {
		password, _ := user.Password()
		(&http.Request{Header: headers}).SetBasicAuth(user.Username(), password)
	}
	return nil
}

// applySettings trusts the certificates that git's settings have for the remote, and returns their headers.
func (l *login) applySettings(ctx context.Context, transport *http.Transport) http.Header {
	headers := http.Header{}
	settings, _ := l.git(ctx, "", "config", "--get-urlmatch", "http", l.remote.URL) // fails when none is set
	certificates := os.Getenv("GIT_SSL_CAINFO")
	for line := range strings.Lines(settings) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), " "); key {
		case "http.extraheader":
			name, content, _ := strings.Cut(value, ":")
			headers.Set(name, strings.TrimSpace(content))
		case "http.sslcainfo":
			certificates = cmp.Or(certificates, value)
		}
	}
	if trusted, err := os.ReadFile(certificates); err == nil {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(trusted)
	}
	return headers
}

// askForLogin returns the login in the remote's URL, or the one that git's credential helpers have.
func (l *login) askForLogin(ctx context.Context) *url.Userinfo {
	answer, err := l.git(ctx, "url="+l.remote.URL+"\n\n", "credential", "fill")
	if err != nil {
		parsed, _ := url.Parse(l.remote.URL) // a token may stand alone, as the user
		return parsed.User
	}
	fields := map[string]string{}
	for line := range strings.Lines(answer) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		fields[name] = value
	}
	return url.UserPassword(fields["username"], fields["password"])
}
