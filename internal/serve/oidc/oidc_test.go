package oidc

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/testenv/testoidc"
)

func TestRealProvider(t *testing.T) {
	const site, resource = "https://guard.example.com", "https://guard.example.com/mcp/crm"
	issuer := testoidc.Start(t, testoidc.Options{
		Users: map[string][]string{"ada": {"staff", "platform"}, "bo": nil}, Redirects: []string{site + "/back"},
	})
	t.Setenv("SECRET", testoidc.ClientSecret)
	provider := New(&policy.OIDC{
		Issuer: issuer.Issuer, URL: site + "/", ClientID: testoidc.ClientID, ClientSecretEnv: "SECRET", Attributes: []string{"email"},
		Roles: []policy.GroupRole{{Group: "platform", Role: "admin"}, {Group: "staff", Role: "reader"}},
	})
	isAda := func(who Identity, err error) {
		t.Helper()
		if err != nil || who.User.ID != "ada" || who.Role != "admin" || who.User.Attributes["email"] != "ada@example.com" {
			t.Fatalf("got %+v, %v", who, err)
		}
	}

	token := issuer.Token(t, "ada", resource)
	isAda(provider.Verify(t.Context(), token, resource))
	if _, err := provider.Verify(t.Context(), token, site+"/mcp/mail"); err == nil {
		t.Error("a token for another server passed")
	}
	other := issuer.Token(t, "bo", resource)
	if who, err := provider.Verify(t.Context(), other, resource); err != nil || who.Role != "" {
		t.Errorf("someone in no group: %+v, %v", who, err)
	}
	mixed := token[:strings.LastIndex(token, ".")] + other[strings.LastIndex(other, "."):]
	for _, bad := range []string{"", "a.b.c", mixed} {
		if _, err := provider.Verify(t.Context(), bad, resource); err == nil {
			t.Errorf("%.20q passed", bad)
		}
	}

	attempt, address, err := provider.Begin("/back")
	if err != nil {
		t.Fatal(err)
	}
	query := issuer.SignIn(t, address, "ada").Query()
	second, address, _ := provider.Begin("/back")
	if _, err := provider.Finish(t.Context(), second, query); err == nil {
		t.Error("another browser finished the sign-in")
	}
	isAda(provider.Finish(t.Context(), attempt, query))
	if _, err := provider.Finish(t.Context(), attempt, query); err == nil {
		t.Error("a code worked twice")
	}
	_, err = provider.Finish(t.Context(), second, issuer.SignIn(t, address, "nobody").Query())
	if err == nil || !strings.Contains(err.Error(), "no such person") {
		t.Errorf("a refused sign-in: %v", err)
	}
}

func TestProviderThatIsDown(t *testing.T) {
	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	if _, err := New(&policy.OIDC{Issuer: down.URL}).Verify(t.Context(), "a.b.c", "x"); !errors.Is(err, ErrUnreachable) {
		t.Fatal(err)
	}
}

func TestClaims(t *testing.T) {
	for _, test := range []struct {
		claims, userClaim, groupsClaim, id string
		groups                             []string
	}{
		{`{"sub":"a","groups":"one team"}`, "", "", "a", []string{"one team"}},
		{`{"sub":"a","realm_access":{"roles":["x","y"]}}`, "", "realm_access.roles", "a", []string{"x", "y"}},
		{`{"sub":"a","https://example.com/groups":["x"]}`, "", "https://example.com/groups", "a", []string{"x"}},
		{`{"email":"a@example.com"}`, "email", "", "a@example.com", nil},
		{`{"email":"a@example.com","email_verified":false}`, "email", "", "", nil},
		{`{"email":"a@example.com","email_verified":"false"}`, "email", "", "", nil},
		{`{"groups":["x"]}`, "", "", "", nil},
	} {
		var all claims
		if err := json.Unmarshal([]byte(test.claims), &all); err != nil {
			t.Fatal(err)
		}
		who, err := New(&policy.OIDC{UserClaim: test.userClaim, GroupsClaim: test.groupsClaim}).identify(all, time.Time{})
		if (err != nil) != (test.id == "") || err == nil && (who.User.ID != test.id || !slices.Equal(who.Groups, test.groups)) {
			t.Errorf("%s: got %+v, %v", test.claims, who, err)
		}
	}
}
