// Package testoidc runs a real OpenID Connect provider, npm's oidc-provider, on loopback.
package testoidc

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/trilock-project/trilock/internal/testenv"
)

// The confidential client whose redirects [Options] lists.
const (
	ClientID     = "trilock"
	ClientSecret = "the console's secret"
)

//go:embed provider.mjs
var script string

// Options say whom a provider knows.
type Options struct {
	// Users has the groups of each login. The login is the claim sub, and email is LOGIN@example.com.
	Users     map[string][]string
	Redirects []string
	// TokenSeconds is the life of an access token: an hour if it is 0.
	TokenSeconds int
}

// A Provider also registers any client that asks. Its sign-in page has the field "login" and a submit button.
type Provider struct{ Issuer string }

// Start runs a provider until the test ends.
func Start(t testing.TB, options Options) Provider {
	t.Helper()
	folder, node := os.Getenv("TRILOCK_TEST_OIDC"), os.Getenv("TRILOCK_TEST_NODE")
	if testing.Short() {
		t.Skip("it runs Node.js")
	}
	if folder == "" || node == "" {
		testenv.Missing(t, "TRILOCK_TEST_OIDC names no provider; see .ci/setup.d/oidc.sh")
	}
	encoded, err := json.Marshal(struct {
		Options
		ClientID, ClientSecret string
	}{options, ClientID, ClientSecret})
	check(t, err)
	var complaints strings.Builder
	process := exec.Command(node, "--input-type=module", "--eval", script)
	process.Dir, process.Env, process.Stderr = folder, []string{"OPTIONS=" + string(encoded)}, &complaints
	input, err := process.StdinPipe()
	check(t, err)
	output, err := process.StdoutPipe()
	check(t, err)
	check(t, process.Start())
	stop := func() { _, _ = input.Close(), process.Wait() }
	t.Cleanup(stop)
	issuer, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		stop()
		t.Fatalf("the provider didn't start: %s", &complaints)
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()
	return Provider{strings.TrimSpace(issuer)}
}

// SignIn does at the provider's address what a person does in a browser. It returns the address
// that the provider sends them back to, and doesn't visit it.
func (p Provider) SignIn(t testing.TB, address, login string) *url.URL {
	t.Helper()
	jar, err := cookiejar.New(nil)
	check(t, err)
	browser := &http.Client{Jar: jar, CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if !strings.HasPrefix(next.URL.String(), p.Issuer+"/") {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	page, err := browser.Get(address)
	check(t, err)
	if page.StatusCode == http.StatusOK {
		check(t, page.Body.Close())
		page, err = browser.PostForm(page.Request.URL.String(), url.Values{"login": {login}})
		check(t, err)
	}
	defer func() { _ = page.Body.Close() }()
	back, err := page.Location()
	if err != nil {
		body, _ := io.ReadAll(page.Body)
		t.Fatalf("the provider answered %s: %s", page.Status, body)
	}
	return back
}

// Token signs someone in, and returns their access token for resource. It has the scope "mcp".
func (p Provider) Token(t testing.TB, login, resource string) string {
	t.Helper()
	client := oauth2.Config{
		ClientID: "cli", RedirectURL: "http://127.0.0.1/callback", Scopes: []string{"mcp"},
		Endpoint: oauth2.Endpoint{AuthURL: p.Issuer + "/auth", TokenURL: p.Issuer + "/token", AuthStyle: oauth2.AuthStyleInParams},
	}
	verifier, audience := oauth2.GenerateVerifier(), oauth2.SetAuthURLParam("resource", resource)
	back := p.SignIn(t, client.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier), audience), login)
	token, err := client.Exchange(t.Context(), back.Query().Get("code"), oauth2.VerifierOption(verifier), audience)
	if err != nil {
		t.Fatalf("%v, after %s", err, back)
	}
	return token.AccessToken
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
