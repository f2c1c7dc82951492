// Package central lets a guard take its policy from a server, and keep its audit log, approvals and
// quotas there. Calls are still judged on the guard's machine, where their paths mean something.
package central

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
)

const (
	timeout  = 5 * time.Second
	longPoll = 25 * time.Second
	maxReply = 4 << 20
)

// ErrStale means that the server's policy is no longer the one that the call was judged by.
var ErrStale = errors.New("the server's policy has changed")

// Wire has the JSON options of both ends. A duration travels as nanoseconds.
var Wire = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	json.WithMarshalers(json.MarshalToFunc(func(out *jsontext.Encoder, d time.Duration) error { return out.WriteToken(jsontext.Int(int64(d))) })),
	json.WithUnmarshalers(json.UnmarshalFromFunc(func(in *jsontext.Decoder, d *time.Duration) error { return json.UnmarshalDecode(in, (*int64)(d)) })),
)

// Terms are what a key's holder is, and must obey.
type Terms struct {
	Agent   string         `json:"agent"`
	Role    string         `json:"role"`
	Version string         `json:"version"`
	Policy  jsontext.Value `json:"policy"`
}

// A Relay carries one step to the server's store: an admission, a result, or else events.
// The server applies its own settings, so none are sent.
type Relay struct {
	Version string           `json:"version,omitempty"`
	Admit   *state.Admission `json:"admit,omitempty"`
	Finish  *state.Result    `json:"finish,omitempty"`
	Actor   state.Actor      `json:"caller,omitzero"`
	Events  []state.Event    `json:"events,omitempty"`
}

// A Client speaks to one server with one key.
type Client struct {
	address, key string
	http         http.Client
}

// NewClient checks the server's address. It connects to nothing.
func NewClient(address, key string) (*Client, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return nil, errors.New("the server's address is not a URL such as https://trilock.example.com") // unquoted: it may hold a password
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	if local := ip.IsLoopback() || parsed.Hostname() == "localhost"; parsed.Scheme != "https" && (parsed.Scheme != "http" || !local) {
		return nil, fmt.Errorf("the server %s must be reached over https", parsed.Host)
	}
	// No proxy from the environment, which a repository can set, and no redirect for the key to follow.
	return &Client{address: strings.TrimSuffix(address, "/"), key: key, http: http.Client{
		Transport:     &http.Transport{ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Terms fetches the policy, with the key's name and role.
func (c *Client) Terms(ctx context.Context) (terms Terms, err error) {
	err = c.do(ctx, timeout, "/v1/policy", nil, &terms)
	return terms, err
}

// Admit is [state.Store.Admit] on the server. It gives [ErrStale] for a call judged by an old policy.
func (c *Client) Admit(ctx context.Context, admission state.Admission) (outcome state.Outcome, err error) {
	relay := Relay{Version: admission.Settings.PolicyHash, Admit: &admission}
	admission.Settings = nil
	// The server only compares these, so the secrets in them needn't travel.
	admission.Exact = digest(admission.Exact)
	admission.Scopes = append([]approval.Scope(nil), admission.Scopes...)
	for i, scope := range admission.Scopes {
		admission.Scopes[i].Key = fmt.Sprintf("%x", digest([]byte(scope.Key)))
	}
	err = c.do(ctx, timeout, "/v1/relay", relay, &outcome)
	return outcome, err
}

func digest(text []byte) []byte {
	sum := sha256.Sum256(text)
	return sum[:]
}

// Finish is [state.Store.Finish] on the server.
func (c *Client) Finish(ctx context.Context, result state.Result) error {
	result.Settings = nil
	return c.do(context.WithoutCancel(ctx), timeout, "/v1/relay", Relay{Finish: &result}, &struct{}{})
}

// Event is [state.Store.Event] on the server.
func (c *Client) Event(ctx context.Context, caller state.Actor, events ...state.Event) error {
	caller.Settings = nil
	return c.do(context.WithoutCancel(ctx), timeout, "/v1/relay", Relay{Actor: caller, Events: events}, &struct{}{})
}

// Wait returns once the request is answered or has expired. Only its id and status are set.
func (c *Client) Wait(ctx context.Context, id string) (request approval.Request, err error) {
	path := fmt.Sprintf("/v1/approvals/%s?wait=%.0f", url.PathEscape(id), longPoll.Seconds())
	for request.Status = approval.Pending; err == nil && request.Status == approval.Pending; {
		err = c.do(ctx, longPoll+timeout, path, nil, &request)
	}
	return request, err
}

// do posts in, or gets if there is none, and decodes the reply into out.
func (c *Client) do(ctx context.Context, limit time.Duration, path string, in, out any) (err error) {
	method, body := http.MethodGet, []byte(nil)
	if in != nil {
		method = http.MethodPost
		if body, err = json.Marshal(in, Wire, json.OmitZeroStructFields(true)); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.address+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("reach the Trilock server: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxReply)); err != nil {
		return fmt.Errorf("read the Trilock server's answer: %w", err)
	}
	switch response.StatusCode {
	case http.StatusOK:
		return json.Unmarshal(body, out, Wire)
	case http.StatusConflict:
		return ErrStale
	case http.StatusNotFound:
		return fmt.Errorf("the Trilock server answered %s: %w", path, state.ErrNotFound)
	}
	return fmt.Errorf("the Trilock server answered %s: %s", response.Status, strings.TrimSuffix(gjson.GetBytes(body, "error").Str, "."))
}
