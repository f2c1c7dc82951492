package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	eventStream = "text/event-stream"
	// maxResumes is how often in a row a stream may end without news.
	maxResumes   = 5
	defaultRetry = time.Second
	maxRetry     = time.Minute
)

// A Remote is a server that speaks Streamable HTTP.
type Remote struct {
	address string
	header  http.Header
	client  *http.Client
	// shared says that the credentials are not the client's, which must see neither secrets nor a challenge.
	shared  bool
	secrets []string
	// tokens, if set, authorize requests that bring no credentials of their own.
	tokens *tokens

	// The rest is for a client on stdio, whose side of the transport the proxy plays.
	life  context.Context
	end   context.CancelFunc
	aside func(*message)
	// renewing is held while an expired session is replaced.
	renewing sync.Mutex

	mu               sync.Mutex
	session, version string
	handshake        *message
}

// NewRemote returns the server at an address. Every request to it carries header.
func NewRemote(address string, header http.Header) (*Remote, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return nil, errors.New("the server's URL must begin with http:// or https:// and name a host")
	}
	return &Remote{address: address, header: header, client: newClient()}, nil
}

func newClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 256
	return &http.Client{Transport: transport, CheckRedirect: sameOrigin}
}

// secretsIn returns the credentials in a header, without a scheme such as Bearer.
func secretsIn(header http.Header) (secrets []string) {
	const shortest = 12 // a shorter value, such as a region, would be found in ordinary text
	for name := range header {
		value := header.Get(name)
		if secret := value[strings.LastIndex(value, " ")+1:]; len(secret) >= shortest {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

// scrub hides the credentials in what a server says.
func (r *Remote) scrub(data []byte) []byte {
	for _, secret := range r.secrets {
		if bytes.Contains(data, []byte(secret)) {
			data = bytes.ReplaceAll(data, []byte(secret), []byte("[REDACTED:credential]"))
		}
	}
	return data
}

// sameOrigin keeps calls and credentials from going to another server.
func sameOrigin(next *http.Request, earlier []*http.Request) error {
	if first := earlier[0]; len(earlier) > 3 || next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme || next.Method != first.Method {
		return fmt.Errorf("it redirects to %s://%s%s; give that URL if you trust it", next.URL.Scheme, next.URL.Host, next.URL.Path)
	}
	return nil
}

func (r *Remote) start(_ *Proxy, aside func(*message)) error {
	r.life, r.end = context.WithCancel(context.Background())
	r.aside = aside
	return nil
}

func (r *Remote) ended() <-chan struct{} { return nil }

func (r *Remote) stop() error {
	r.end()
	if header := r.ownHeader(); header.Get(headerSession) != "" {
		ctx, stop := context.WithTimeout(context.Background(), exitTime)
		defer stop()
		if response, err := r.do(ctx, http.MethodDelete, header, ""); err == nil { // otherwise the session expires
			return response.Body.Close()
		}
	}
	return nil
}

// A statusError is an HTTP failure whose body is no JSON-RPC response.
type statusError struct {
	status int
	body   string
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("the server answered HTTP %d", e.status)
	if e.status == http.StatusUnauthorized {
		text += " (the user can sign in with `trilock mcp login URL`, or give credentials with --header-env)"
	}
	return text + ": " + e.body
}

func (r *Remote) ownHeader() http.Header {
	r.mu.Lock()
	defer r.mu.Unlock()
	header := http.Header{"Accept": {"application/json, " + eventStream}}
	for name, value := range map[string]string{headerSession: r.session, headerVersion: r.version} {
		if value != "" {
			header.Set(name, value)
		}
	}
	return header
}

// do makes a request, with the person's token if they have signed in.
func (r *Remote) do(ctx context.Context, method string, header http.Header, body string) (*http.Response, error) {
	if r.tokens == nil || header.Get("Authorization") != "" {
		return r.doAs(ctx, "", method, header, body)
	}
	token, err := r.tokens.current(ctx, "")
	if err != nil {
		return nil, err
	}
	response, err := r.doAs(ctx, token, method, header, body)
	if err != nil || token == "" || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	_ = response.Body.Close()
	if token, err = r.tokens.current(ctx, token); err != nil {
		return nil, err
	}
	return r.doAs(ctx, token, method, header, body) // a server runs nothing that it answers with 401
}

func (r *Remote) doAs(ctx context.Context, token, method string, header http.Header, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	copyHeaders(request.Header, r.header)
	for name, values := range header {
		if r.header[name] == nil {
			request.Header[name] = values
		}
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := r.client.Do(request)
	if failure := (*url.Error)(nil); errors.As(err, &failure) {
		return nil, fmt.Errorf("reach the server: %w", failure.Err) // without the URL, which may hold a key
	}
	if err == nil && r.shared && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden) {
		_ = response.Body.Close()
		return nil, fmt.Errorf("the server refused the gateway's own credentials (HTTP %d); tell whoever runs the gateway", response.StatusCode)
	}
	return response, err
}

func (r *Remote) send(ctx context.Context, m *message, x *exchange) (*message, error) {
	if x.header != nil {
		header := x.header.Clone()
		mirror(header, m, x.tool)
		reply, _, err := r.post(ctx, m, header, x)
		return reply, err
	}
	if m.isRequest() && m.method != methodInitialize {
		x.release()
	}
	reply, expired, err := r.sendAsClient(ctx, m, x)
	if expired != "" && r.renew(ctx, expired, x.own()) == nil {
		reply, _, err = r.sendAsClient(ctx, m, x) // a server runs nothing for a session that it doesn't know
	}
	return reply, err
}

// sendAsClient keeps the session that the older revisions need. It names the session if the server has forgotten it.
func (r *Remote) sendAsClient(ctx context.Context, m *message, x *exchange) (reply *message, expired string, err error) {
	header := r.ownHeader()
	switch {
	case m.method == methodInitialize:
		header.Del(headerSession)
		header.Del(headerVersion)
	case m.version() != "":
		header.Set(headerVersion, m.version())
	case m.method == methodCancelled && header.Get(headerVersion) == "":
		return nil, "", nil // without a handshake, closing the response has cancelled the request
	}
	mirror(header, m, x.tool)
	reply, response, err := r.post(ctx, m, header, x)
	switch {
	case response != nil && response.StatusCode == http.StatusNotFound:
		return reply, header.Get(headerSession), err
	case err != nil:
	case m.method == methodInitialize && reply != nil && reply.result.Exists():
		r.mu.Lock()
		r.session, r.version, r.handshake = response.Header.Get(headerSession), reply.result.Get("protocolVersion").Str, m
		r.mu.Unlock()
	case m.method == methodInitialized:
		go r.listen(header)
	}
	return reply, "", err
}

func (r *Remote) renew(ctx context.Context, expired string, x *exchange) error {
	r.renewing.Lock()
	defer r.renewing.Unlock()
	r.mu.Lock()
	session, handshake := r.session, r.handshake
	r.mu.Unlock()
	if session != expired {
		return nil
	}
	if _, _, err := r.sendAsClient(ctx, ownRequest(methodInitialize, cmp.Or(handshake.params.Raw, "{}")), x); err != nil {
		return err
	}
	_, _, err := r.sendAsClient(ctx, notification(methodInitialized, "{}"), x)
	return err
}

// listen keeps open the stream on which a server sends what belongs to no request.
func (r *Remote) listen(header http.Header) {
	s := stream{remote: r, header: header, aside: r.aside}
	for pause := defaultRetry; r.life.Err() == nil; pause = min(2*pause, maxRetry) {
		opened := time.Now()
		if _, err := s.open(r.life); errors.As(err, new(*statusError)) {
			return // it has none, or the session is over
		}
		if time.Since(opened) > pause {
			pause = defaultRetry
		}
		sleep(r.life, cmp.Or(s.retry, pause))
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// post sends one message. The HTTP response comes back closed.
func (r *Remote) post(ctx context.Context, m *message, header http.Header, x *exchange) (*message, *http.Response, error) {
	response, err := r.do(ctx, http.MethodPost, header, m.raw)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	x.reply.follow(response)
	if !isStream(response) || !m.isRequest() {
		reply, err := r.readBody(response, m)
		return reply, response, err
	}
	if session := response.Header.Get(headerSession); session != "" {
		header.Set(headerSession, session)
	}
	s := stream{remote: r, header: header, aside: x.aside, request: m, reply: x.reply}
	reply, err := s.read(response.Body)
	for idle := 0; errors.Is(err, errStreamEnded) && s.lastID != "" && idle < maxResumes && ctx.Err() == nil; idle++ {
		sleep(ctx, cmp.Or(s.retry, defaultRetry))
		before := s.lastID
		if reply, err = s.open(ctx); s.lastID != before {
			idle = 0
		}
	}
	if reply != nil {
		finish(response.Body)
	}
	return reply, response, err
}

// finish reads the end of a stream, which should follow its response at once, so that the connection is kept.
func finish(body io.ReadCloser) {
	defer time.AfterFunc(5*time.Millisecond, func() { _ = body.Close() }).Stop()
	_, _ = io.CopyN(io.Discard, body, 4096)
}

func isStream(response *http.Response) bool {
	return response.StatusCode == http.StatusOK && strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), eventStream)
}

func (r *Remote) readBody(response *http.Response, m *message) (*message, error) {
	ok := response.StatusCode/100 == 2
	if ok && (m == nil || !m.isRequest()) {
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxMessage+1))
	if err != nil {
		return nil, fmt.Errorf("read the server's answer: %w", err)
	}
	if len(body) > MaxMessage {
		return nil, fmt.Errorf("the server's answer is refused: %s", errTooLarge.Error())
	}
	body = r.scrub(body)
	reply, err := fromServer(bytes.TrimPrefix(body, []byte("\ufeff")))
	switch {
	case err == nil && m != nil && m.isRequest() && reply.isResponse() && keyOf(reply.id) == keyOf(m.id):
		return reply, nil
	case err == nil && m != nil && m.isRequest() && reply.error.IsObject():
		return known(patch(reply.raw, "id", m.id.Raw)), nil // a transport's errors name no request
	case !ok:
		return nil, &statusError{response.StatusCode, strings.TrimSpace(string(body[:min(len(body), 4096)]))}
	}
	return nil, fmt.Errorf("the server's answer (HTTP %d) is not the response to this request", response.StatusCode)
}
