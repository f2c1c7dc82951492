package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/testenv/testoidc"
)

const providerPolicy = `oidc: {issuer: %q, url: %q, client_id: %s, client_secret_env: CONSOLE_SECRET, approvers: [%s], auditors: [audit]}`

func siteWithProvider(t *testing.T) (site, testoidc.Provider) {
	t.Setenv("CONSOLE_SECRET", testoidc.ClientSecret)
	var provider testoidc.Provider
	s := siteUnder(t, filepath.Join(t.TempDir(), "trilock.db"), func(address string) string {
		provider = testoidc.Start(t, testoidc.Options{Redirects: []string{address + "/"}, Users: map[string][]string{
			"fay": {"staff", "finance", "Head Office"}, "ann": {"staff", "finance"}, "sam": {"staff"},
			"ivy": {"audit", "finance"}, "out": {"finance"},
		}})
		return fmt.Sprintf(providerPolicy, provider.Issuer, address, testoidc.ClientID, "staff")
	})
	return s, provider
}

// returning is what a page posts when the provider has sent it back.
func returning(attempt, query string) string {
	return string(must(json.Marshal(map[string]string{"attempt": attempt, "returned": query})))
}

func TestProvider(t *testing.T) {
	s, provider := siteWithProvider(t)
	if link := s.firstLink(); link != "" {
		t.Errorf("the start printed %s, a way around the provider", link)
	}
	begin := func(login string) (attempt, query string) {
		begun := s.visitor().api("attempt", "{}", http.StatusOK)
		return begun.Get("attempt").Str, provider.SignIn(t, begun.Get("url").Str, login).RawQuery
	}
	as := func(login string, want int) visitor {
		v := s.visitor()
		v.signIn(returning(begin(login)), want)
		return v
	}
	fay, ann, sam, ivy := as("fay", http.StatusOK), as("ann", http.StatusOK), as("sam", http.StatusOK), as("ivy", http.StatusOK)
	as("out", http.StatusForbidden)

	attempt, query := begin("fay")
	another, _ := begin("sam")
	for _, wrong := range []string{another, "", "AAAA"} {
		s.visitor().signIn(returning(wrong, query), http.StatusForbidden)
	}
	s.visitor().signIn(returning(attempt, query), http.StatusOK)
	s.visitor().signIn(returning(attempt, query), http.StatusForbidden)

	id := s.call(engine.Caller{Agent: "shop", User: &engine.User{ID: "ann"}}, "refund", `{"amount":899}`).RequestID
	for _, v := range []visitor{ann, sam, ivy} { // the requester, someone of another group, and an auditor
		expect(t, v.api("status", "", http.StatusOK), "waiting.#", "0")
		v.api("requests/"+id, "", http.StatusNotFound)
		v.api("requests/"+id+"/answer", `{"answer":"once"}`, http.StatusForbidden)
	}
	expect(t, ann.api("requests/deny", `{"ids":["`+id+`"]}`, http.StatusOK), "denied", "0")
	expect(t, ivy.api("groups", "", http.StatusOK), "groups",
		`[{"name":"finance","asked":["refund"],"members":["ann@example.com","fay@example.com"],"waiting":1}]`)
	expect(t, fay.api("requests/"+id+"/answer", `{"answer":"once"}`, http.StatusOK), "answered_by", "fay@example.com")

	check(t, s.Store.RevokeCredential(t.Context(), "ann@example.com", "test"))
	ann.api("status", "", http.StatusUnauthorized)
	sam.site = s.under(fmt.Sprintf(providerPolicy, provider.Issuer, s.http.URL, testoidc.ClientID, "finance"))
	fay.site = sam.site
	sam.api("status", "", http.StatusUnauthorized)
	fay.api("status", "", http.StatusOK)
}
