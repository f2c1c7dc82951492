package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/state"
)

const (
	callbackPath = "/callback"
	loginTime    = 10 * time.Minute
)

// A Login signs a person in to a remote server, as MCP's authorization spec describes.
type Login struct {
	URL string
	// ClientID and ClientSecret are for a provider that doesn't let clients register themselves.
	ClientID, ClientSecret string
	// Port is where on loopback the browser comes back. 0 picks a free one.
	Port int
	// Show is given the address that the person must open.
	Show func(address string)
}

// Run waits for the person, and keeps their tokens in the store for every proxy of that URL.
func (l Login) Run(ctx context.Context, store *state.Store) error {
	ctx, stop := context.WithTimeoutCause(ctx, loginTime, errors.New("nobody signed in within ten minutes"))
	defer stop()
	challenge, isPublic, err := l.challenge(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = challenge.Body.Close() }()
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(l.Port)))
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()

	var granted grant
	config := l.clientAt("http://" + listener.Addr().String() + callbackPath)
	if !isPublic { // the library keeps a server from pointing it at private addresses, unless it is given a transport
		config.Client.Transport = newClient().Transport
	}
	config.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		address, err := url.Parse(args.URL)
		if err != nil {
			return nil, err
		}
		granted.Resource = address.Query().Get("resource")
		l.Show(args.URL)
		return awaitBrowser(ctx, listener, address.Query().Get("state"))
	}
	config.NewTokenSource = func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		granted.Client, granted.Token = client, token
		return oauth2.StaticTokenSource(token), nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err == nil {
		err = handler.Authorize(ctx, challenge.Request, challenge)
	}
	switch {
	case granted.Resource == "" && challenge.StatusCode != http.StatusUnauthorized:
		return fmt.Errorf("the server doesn't ask for a sign-in: it answered HTTP %d", challenge.StatusCode)
	case err != nil && granted.Resource == "" && l.ClientID == "":
		return fmt.Errorf("%w; if the provider needs a registered client, give --client-id", err)
	case err != nil:
		return err
	}
	return newTokens(store, l.URL).save(ctx, granted)
}

// challenge returns the server's answer to a request without credentials.
func (l Login) challenge(ctx context.Context) (response *http.Response, isPublic bool, err error) {
	remote, err := NewRemote(l.URL, nil)
	if err != nil {
		return nil, false, err
	}
	if address, _ := url.Parse(l.URL); address.Scheme != "https" && !isLoopback(address.Host) {
		return nil, false, errors.New("a token would travel unencrypted: the server's URL must begin with https://")
	}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		isPublic = urls.ZoneOf(info.Conn.RemoteAddr().String()) == urls.Public
	}})
	response, err = remote.do(ctx, http.MethodPost, remote.ownHeader(), ownRequest("ping", "{}").raw)
	return response, isPublic, err
}

func (l Login) clientAt(redirect string) *auth.AuthorizationCodeHandlerConfig {
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: redirect, RequestRefreshToken: true, AcceptUnadvertisedIss: true, Client: &http.Client{Timeout: providerTime},
	}
	if l.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "Trilock", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"},
		}}
		return config
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: l.ClientID}
	if l.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: l.ClientSecret}
	}
	return config
}

// awaitBrowser takes no notice of a request that lacks this sign-in's state.
func awaitBrowser(ctx context.Context, listener net.Listener, state string) (*auth.AuthorizationResult, error) {
	answers := make(chan url.Values, 1)
	page := &http.Server{ReadHeaderTimeout: providerTime, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != callbackPath || r.URL.Query().Get("state") != state {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, "You can close this page, and go back to the terminal.\n")
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = page.Serve(listener) }() // until it is shut down
	defer func() {
		grace, stop := context.WithTimeout(ctx, time.Second)
		defer stop()
		_ = page.Shutdown(grace)
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case answer := <-answers:
		if answer.Has("error") {
			return nil, fmt.Errorf("the provider refused: %.200q", cmp.Or(answer.Get("error_description"), answer.Get("error")))
		}
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: state, Iss: answer.Get("iss")}, nil
	}
}

// Logout forgets the tokens for a URL. The provider isn't told.
func Logout(ctx context.Context, store *state.Store, address string) error {
	kept := newTokens(store, address)
	_, err := kept.memory.Take(ctx, kept.key)
	if errors.Is(err, state.ErrNotFound) {
		return errors.New("you aren't signed in to that URL")
	}
	return err
}
