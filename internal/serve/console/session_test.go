package console_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/serve/console"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
)

func withLink(link, name string) string {
	return fmt.Sprintf(`{"token":%q,"name":%q}`, path.Base(link), name)
}

func TestFirstLink(t *testing.T) {
	s := newSite(t)
	link, v := s.firstLink(), s.visitor()
	if again := siteOn(t, s.file).firstLink(); again != "" {
		t.Errorf("a second start printed %s", again)
	}
	if seen, _ := s.Guard.Redactor().Text(link, redact.Secrets); strings.Contains(seen, path.Base(link)) {
		t.Errorf("an agent that reads the output through the guard sees %s", seen)
	}
	v.signIn(`{"key":"`+path.Base(link)+`"}`, http.StatusForbidden)
	for _, name := range []string{" ", "*", "a\u202eb", strings.Repeat("名", 51)} {
		v.signIn(withLink(link, name), http.StatusBadRequest)
	}
	key := v.signIn(withLink(link, " 李华 "), http.StatusOK).Get("key").Str
	expect(t, v.api("status", "", http.StatusOK), "viewer.name", "李华")
	s.visitor().signIn(withLink(link, "eve"), http.StatusForbidden)
	expect(t, s.visitor().signIn(`{"key":" `+key+`\n"}`, http.StatusOK), "name", "李华")
}

func TestFirstLinkEndsWithTheFirstApprover(t *testing.T) {
	s := newSite(t)
	link := s.firstLink()
	s.key(state.KindApprover, "ada")
	s.visitor().signIn(withLink(link, "eve"), http.StatusForbidden)

	staffed := newSite(t)
	staffed.key(state.KindApprover, "ada")
	if link := staffed.firstLink(); link != "" {
		t.Errorf("a store with an approver printed %s", link)
	}
}

func TestOneOfManyGetsALink(t *testing.T) {
	s := newSite(t)
	link := s.firstLink()
	var admitted atomic.Int32
	var racers sync.WaitGroup
	for i := range 8 {
		racers.Go(func() {
			response := must(http.Post(s.http.URL+"/console/api/sign-in", "application/json", strings.NewReader(withLink(link, fmt.Sprint("racer ", i)))))
			if _ = response.Body.Close(); response.StatusCode == http.StatusOK {
				admitted.Add(1)
			}
		})
	}
	if racers.Wait(); admitted.Load() != 1 || len(must(s.Store.Credentials(t.Context()))) != 1 {
		t.Errorf("%d got in", admitted.Load())
	}
}

func TestInvite(t *testing.T) {
	s := newSite(t)
	link := must(console.Invite(t.Context(), s.Store, s.http.URL, state.Credential{Kind: state.KindApprover, Name: "bo"}, "ada"))
	expect(t, s.visitor().signIn(withLink(link, "another name"), http.StatusOK), "name", "bo")
	s.visitor().signIn(withLink(link, ""), http.StatusForbidden)

	link = must(console.Invite(t.Context(), s.Store, s.http.URL, state.Credential{Kind: state.KindApprover, Name: "cy"}, "ada"))
	check(t, s.Store.RevokeCredential(t.Context(), "cy", "ada"))
	s.visitor().signIn(withLink(link, "cy"), http.StatusForbidden)
}

func TestOnlyApproversGetIn(t *testing.T) {
	s := newSite(t)
	id, ada, agentKey := s.ask(`{}`), s.signedIn("ada"), s.key(state.KindAgent, "writer")

	agent := s.visitor()
	agent.signIn(`{"key":"`+agentKey+`"}`, http.StatusForbidden)
	agent.signIn(withLink(agentKey, "writer"), http.StatusForbidden)
	agent.signIn(`{}`, http.StatusForbidden)
	agent.header = http.Header{"Authorization": {"Bearer " + agentKey}, "Trilock-Proof": {agentKey}}
	if events := must(s.Store.Records(t.Context(), audit.Filter{Rule: "console-agent-key", Agent: "writer"})).Records; len(events) != 1 {
		t.Errorf("the attempt left the events %v", events)
	}

	cookieAlone, proofAlone, otherProof := ada, s.visitor(), ada
	cookieAlone.header, proofAlone.header, otherProof.header = http.Header{}, ada.header, s.signedIn("bo").header
	for _, v := range []visitor{s.visitor(), agent, cookieAlone, proofAlone, otherProof} {
		for _, path := range []string{"status", "changes", "requests/" + id, "grants", "records", "records/1", "overview",
			"endings", "agents", "observed", "users", "groups", "export/csv", "export/jsonl"} {
			v.api(path, "", http.StatusUnauthorized)
		}
		for _, path := range []string{"requests/" + id + "/answer", "requests/deny", "grants/x/revoke", "chain", "pause", "resume", "try/call", "try/text", "sign-out"} {
			v.api(path, `{"answer":"once"}`, http.StatusUnauthorized)
		}
	}
	for name, value := range map[string]string{"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"} {
		forged := ada
		forged.header = ada.header.Clone()
		forged.header.Set(name, value)
		forged.api("requests/"+id+"/answer", `{"answer":"once"}`, http.StatusForbidden)
	}
	expect(t, ada.api("requests/"+id, "", http.StatusOK), "status", approval.Pending)
}

func TestAuditorOnlyReads(t *testing.T) {
	s := newSite(t)
	must(s.Store.Answer(t.Context(), s.ask(`{"to":"dana@example.com"}`), approval.Always, "bo"))
	id, key := s.ask(`{}`), s.key(state.KindAuditor, "ivy")
	ivy := s.holding(key)
	expect(t, ivy.api("status", "", http.StatusOK), "[viewer.read_only,waiting]", "[true,[]]")
	for _, path := range []string{"records", "overview?period=1h", "observed?period=1h", "users", "groups", "export/csv"} {
		ivy.api(path, "", http.StatusOK)
	}
	grants := ivy.api("grants", "", http.StatusOK)
	if scope := grants.Get("0.scope").Str; scope == "" || strings.Contains(scope, "dana") {
		t.Errorf("the auditor sees the grants %s", grants)
	}
	ivy.api("requests/"+id, "", http.StatusNotFound)
	for path, body := range map[string]string{
		"requests/" + id + "/answer": `{"answer":"once"}`, "requests/deny": `{"ids":["` + id + `"]}`,
		"grants/" + grants.Get("0.id").Str + "/revoke": `{}`, "pause": `{"agent":"*"}`, "resume": `{"agent":"*"}`,
		"try/call": `{"arguments":"ls"}`, "try/text": `{"channel":"tool","text":"a"}`,
	} {
		ivy.api(path, body, http.StatusForbidden)
	}
	ivy.header.Set("Authorization", "Bearer "+key)
	ivy.send("/v1/approvals/"+id, `{"answer":"once"}`, http.StatusUnauthorized)
	expect(t, s.signedIn("ada").api("requests/"+id, "", http.StatusOK), "status", approval.Pending)
}

func TestCookie(t *testing.T) {
	s := newSite(t)
	key, v := s.key(state.KindApprover, "ada"), s.visitor()
	cookie := v.send("/console/api/sign-in", `{"key":"`+key+`"}`, http.StatusOK).Cookies()[0]
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.Secure {
		t.Errorf("over HTTP the cookie is %s", cookie)
	}
	v.header.Set("Origin", strings.Replace(s.http.URL, "http", "https", 1))
	secure := v.send("/console/api/sign-in", `{"key":"`+key+`"}`, http.StatusOK).Cookies()[0]
	if !secure.Secure || !strings.HasPrefix(secure.Name, "__Host-") {
		t.Errorf("behind HTTPS the cookie is %s", secure)
	}
	for _, file := range state.Files(s.file) {
		if stored, _ := os.ReadFile(file); bytes.Contains(stored, []byte(key)) || bytes.Contains(stored, []byte(cookie.Value)) {
			t.Errorf("%s holds a secret", file)
		}
	}
}

func TestServersShareSessions(t *testing.T) { onEachStore(t, shareSessions) }

func shareSessions(t *testing.T, first site) {
	link, here := first.firstLink(), siteOn(t, first.file).visitor()
	here.signIn(withLink(link, "ada"), http.StatusOK)
	there := here
	there.site = first
	expect(t, there.api("status", "", http.StatusOK), "viewer.name", "ada")

	address := there.send("/", "", http.StatusOK).Request.URL
	copied := there.client.Jar.Cookies(address)
	there.api("sign-out", "{}", http.StatusOK)
	here.client.Jar.SetCookies(address, copied)
	here.api("status", "", http.StatusUnauthorized)
}

func TestRevokingEndsTheStream(t *testing.T) {
	s := newSite(t)
	ada := s.signedIn("ada")
	stream := ada.send("/console/api/changes", "", http.StatusOK).Body
	check(t, siteOn(t, s.file).Store.RevokeCredential(t.Context(), "ada", "test"))
	must(io.ReadAll(stream))
	ada.api("status", "", http.StatusUnauthorized)
}
