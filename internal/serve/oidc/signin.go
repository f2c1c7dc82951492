package oidc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// An Attempt is a sign-in under way. Keep it where only the browser that began it can bring it
// back, such as in an HttpOnly cookie, and use it once.
type Attempt struct{ Redirect, State, Nonce, Verifier string }

// Begin returns the address to send a browser to. The provider sends it back to path on this server.
func (p *Provider) Begin(path string) (Attempt, string, error) {
	attempt := Attempt{Redirect: p.URL(path), State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	_, client, err := p.consoleClient(attempt)
	if err != nil {
		return Attempt{}, "", err
	}
	address := client.AuthCodeURL(attempt.State, gooidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier))
	return attempt, address, nil
}

// Finish returns who has signed in, given the query with which the browser came back.
func (p *Provider) Finish(ctx context.Context, attempt Attempt, query url.Values) (Identity, error) {
	switch {
	case attempt.State == "" || query.Get("state") != attempt.State:
		return Identity{}, errors.New("this sign-in wasn't begun in this browser, or is too old")
	case query.Has("error"):
		return Identity{}, fmt.Errorf("the provider refused: %.200s", cmp.Or(query.Get("error_description"), query.Get("error")))
	}
	known, client, err := p.consoleClient(attempt)
	if err != nil {
		return Identity{}, err
	}
	ctx = gooidc.ClientContext(ctx, p.client)
	tokens, err := client.Exchange(ctx, query.Get("code"), oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return Identity{}, fmt.Errorf("redeem the provider's code: %w", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := known.Verifier(&gooidc.Config{ClientID: client.ClientID}).Verify(ctx, raw)
	if err != nil {
		return Identity{}, err
	}
	if token.Nonce != attempt.Nonce {
		return Identity{}, errors.New("the provider's token belongs to another sign-in")
	}
	signed, err := claimsOf(token)
	if err != nil {
		return Identity{}, err
	}
	all, err := known.userInfo(ctx, tokens, token.Subject)
	if err != nil {
		return Identity{}, err
	}
	maps.Copy(all, signed)
	return p.identify(all, token.Expiry)
}

// userInfo fetches the claims that a provider may leave out of an ID token.
func (d *discovery) userInfo(ctx context.Context, tokens *oauth2.Token, subject string) (claims, error) {
	if d.UserInfoEndpoint() == "" {
		return claims{}, nil
	}
	info, err := d.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, fmt.Errorf("ask the provider about the user: %w", err)
	}
	if info.Subject != subject {
		return nil, errors.New("the provider's user info is about someone else")
	}
	return claimsOf(info)
}

func (p *Provider) consoleClient(attempt Attempt) (*discovery, *oauth2.Config, error) {
	secret := os.Getenv(p.Config.ClientSecretEnv)
	switch {
	case p.Config.ClientID == "":
		return nil, nil, errors.New("the policy has no oidc.client_id")
	case p.Config.ClientSecretEnv != "" && secret == "":
		return nil, nil, fmt.Errorf("the variable %s, which oidc.client_secret_env names, is empty", p.Config.ClientSecretEnv)
	}
	known, err := p.discover()
	if err != nil {
		return nil, nil, err
	}
	scopes := p.Config.Scopes
	if scopes == nil {
		scopes = []string{"email", "profile"}
	}
	if !slices.Contains(scopes, gooidc.ScopeOpenID) {
		scopes = append([]string{gooidc.ScopeOpenID}, scopes...)
	}
	return known, &oauth2.Config{
		ClientID: p.Config.ClientID, ClientSecret: secret, Endpoint: known.Endpoint(), RedirectURL: attempt.Redirect, Scopes: scopes,
	}, nil
}
