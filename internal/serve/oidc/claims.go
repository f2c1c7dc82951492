package oidc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/operation"
)

// An Identity is a person for whom the provider vouches. It is shared, and must not be changed.
type Identity struct {
	// User has the attribute "groups", and those that the policy lists.
	User *operation.User
	// Name is for people to read. Its owner may have chosen it, so only User.ID identifies them.
	Name   string
	Groups []string
	// Agent and Role are empty for someone to whom the policy gives no role.
	Agent, Role string
	Scopes      []string
	Expires     time.Time
}

type claims map[string]any

// claimsOf keeps numbers as they are written, since an id may be too long for a float.
func claimsOf(source interface{ Claims(any) error }) (all claims, err error) {
	var raw json.RawMessage
	if err := source.Claims(&raw); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err = decoder.Decode(&all)
	return all, err
}

// get finds a claim by its whole name, which may be a URL, or else by a path with dots.
func (c claims) get(name string) any {
	if value, ok := c[name]; ok {
		return value
	}
	first, rest, _ := strings.Cut(name, ".")
	if inner, ok := c[first].(map[string]any); ok {
		return claims(inner).get(rest)
	}
	return nil
}

func textOf(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case json.Number:
		return value.String()
	}
	return ""
}

// list reads a claim that has one value or several.
func (c claims) list(name string) (texts []string) {
	values, several := c.get(name).([]any)
	if !several {
		values = []any{c.get(name)}
	}
	for _, value := range values {
		if text := textOf(value); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func (p *Provider) identify(c claims, expires time.Time) (Identity, error) {
	userClaim := cmp.Or(p.Config.UserClaim, "sub")
	id := textOf(c.get(userClaim))
	if id == "" {
		return Identity{}, fmt.Errorf("the token has no claim %q to name the user", userClaim)
	}
	if fmt.Sprint(c["email_verified"]) == "false" { // some providers send it as text
		if userClaim == "email" {
			return Identity{}, errors.New("the provider hasn't verified the user's email address")
		}
		delete(c, "email")
	}
	groups := c.list(cmp.Or(p.Config.GroupsClaim, "groups"))
	listed := make([]any, len(groups))
	for i, group := range groups {
		listed[i] = group
	}
	user := &operation.User{ID: id, Attributes: map[string]any{"groups": listed}}
	for _, name := range p.Config.Attributes {
		if value := c.get(name); value != nil {
			user.Attributes[name] = value
		}
	}
	entry := p.Config.RoleOf(groups)
	return Identity{
		User: user, Groups: groups, Agent: entry.Agent, Role: entry.Role, Expires: expires,
		Name:   cmp.Or(textOf(c["email"]), textOf(c["preferred_username"]), id),
		Scopes: strings.Fields(strings.Join(append(c.list("scope"), c.list("scp")...), " ")),
	}, nil
}
