package egress

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/transform"
)

// A Credential is a key that the proxy adds to requests for one service.
type Credential struct {
	// Env and URLEnv are the variables that hold the placeholder and the local address.
	Env, URLEnv string
	Key         string
	URL         *url.URL
	// Header may carry the key, beside the usual ones.
	Header string
}

func (c Credential) placeholder() string { return "trilock-placeholder-" + c.Env }

// serveCredential sends /NAME/path to the credential's own URL, and nowhere else.
func (p *Proxy) serveCredential(w http.ResponseWriter, r *http.Request, name string) {
	at := slices.IndexFunc(p.Credentials, func(c Credential) bool { return c.Env == name })
	if at < 0 {
		http.Error(w, "trilock: this is the sandbox's proxy, and no credential has that address", http.StatusNotFound)
		return
	}
	climbs := slices.ContainsFunc(strings.FieldsFunc(r.URL.Path, func(r rune) bool { return r == '/' || r == '\\' || r == ';' }),
		func(segment string) bool { return segment == ".." })
	if climbs || strings.EqualFold(r.Method, http.MethodTrace) {
		http.Error(w, "trilock: a request with a credential can't be a TRACE or have .. in its path", http.StatusForbidden)
		return
	}
	credential := p.Credentials[at]
	p.forward(w, r, &httputil.ReverseProxy{Rewrite: credential.add, ModifyResponse: credential.remove})
}

func (c Credential) add(request *httputil.ProxyRequest) {
	out := request.Out
	out.URL.Path, out.URL.RawPath = strings.TrimPrefix(out.URL.Path, "/"+c.Env), strings.TrimPrefix(out.URL.RawPath, "/"+c.Env)
	request.SetURL(c.URL)
	// Only headers meant for keys: a service might store or echo any other.
	for _, header := range []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key", c.Header} {
		if value := out.Header.Get(header); value != "" {
			out.Header.Set(header, strings.Replace(value, c.placeholder(), c.Key, 1))
		}
	}
	// The answer must be whole and readable, to be searched for the key.
	for _, header := range []string{"Range", "Upgrade", "Connection"} {
		out.Header.Del(header)
	}
	out.Header.Set("Accept-Encoding", "identity")
}

// remove takes the key out of an answer that repeats it, as error messages do.
func (c Credential) remove(response *http.Response) error {
	if encoding := response.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return errors.New("the service compressed its answer unasked, so it can't be checked for the key")
	}
	mask := strings.Repeat("*", len(c.Key)) // of the same length, so that Content-Length holds
	for _, values := range response.Header {
		for i, value := range values {
			values[i] = strings.ReplaceAll(value, c.Key, mask)
		}
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{transform.NewReader(response.Body, masker{key: []byte(c.Key), mask: []byte(mask)}), response.Body}
	return nil
}

// A masker holds back only bytes that may begin the key, so a stream isn't delayed.
type masker struct {
	transform.NopResetter
	key, mask []byte
}

func (m masker) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	masked := bytes.ReplaceAll(src, m.key, m.mask)
	end := len(masked)
	for held := min(len(m.key)-1, end); held > 0 && !atEOF; held-- {
		if bytes.HasSuffix(masked, m.key[:held]) {
			end, err = end-held, transform.ErrShortSrc
			break
		}
	}
	if end > len(dst) { // transform.Reader's two buffers are of one size
		return 0, 0, transform.ErrShortDst
	}
	return copy(dst, masked[:end]), end, err
}
