package console

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/server"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// A session's secret has two halves. One is a cookie, which scripts can't read; but browsers send
// cookies to every port of a host, and so to any server that an agent starts there. The other is
// the proof, which the page keeps for its own origin and sends in a header. It also stops CSRF.
const (
	proofHeader = "Trilock-Proof"
	sessionLife = 14 * 24 * time.Hour
	// securePrefix makes browsers refuse the cookie from plain HTTP and from other hosts.
	securePrefix = "__Host-"
)

var errSignedOut = refusal{http.StatusUnauthorized, "Sign in first."}

// cookieName differs between stores, so that consoles on two ports don't sign each other out.
func (c *console) cookieName() string {
	return fmt.Sprintf("trilock-%x", c.Store.Key("console-cookie")[:4])
}

func (c *console) setCookie(w http.ResponseWriter, r *http.Request, value string, life time.Duration) {
	cookie := http.Cookie{
		Name: c.cookieName(), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode,
	}
	// The Origin also tells of a proxy in front that encrypts.
	if c.TLS() || strings.HasPrefix(r.Header.Get("Origin"), "https://") {
		cookie.Name, cookie.Secure = securePrefix+cookie.Name, true
	}
	http.SetCookie(w, &cookie)
}

func (c *console) secretOf(r *http.Request) string {
	var value string
	if cookies := append(r.CookiesNamed(securePrefix+c.cookieName()), r.CookiesNamed(c.cookieName())...); len(cookies) > 0 {
		value = cookies[0].Value
	}
	return joinHalves(value, r.Header.Get(proofHeader))
}

func joinHalves(cookie, proof string) string { return cookie + "\n" + proof }

// A session is a person's key, with what the provider said of them if they signed in by it.
type session struct {
	Key     string   `json:"key"`
	Claimed *claimed `json:"claimed,omitempty"`
}

// text is the session as the vault keeps it: the key alone, where that is all.
func (s session) text() (string, error) {
	if s.Claimed == nil {
		return s.Key, nil
	}
	text, err := json.Marshal(s)
	return string(text), err
}

func parseSession(text string) (s session, err error) {
	if strings.HasPrefix(text, state.KeyPrefix) {
		return session{Key: text}, nil
	}
	err = json.Unmarshal([]byte(text), &s)
	return s, err
}

// viewer names who is signed in.
func (c *console) viewer(r *http.Request) (who viewer, err error) {
	var s session
	text, err := c.sessions.get(r.Context(), c.secretOf(r))
	if err == nil {
		s, err = parseSession(text)
	}
	if err == nil {
		who, err = c.holder(r.Context(), s)
	}
	if errors.Is(err, state.ErrNotFound) {
		return viewer{}, errSignedOut
	}
	return who, err
}

// holder returns whom a session proves now, or [state.ErrNotFound].
func (c *console) holder(ctx context.Context, s session) (viewer, error) {
	if s.Claimed == nil {
		credential, err := c.AuthenticateApprover(ctx, s.Key, "console")
		if errors.Is(err, state.ErrNotFound) {
			credential, err = c.Store.Authenticate(ctx, state.KindAuditor, s.Key)
		}
		return viewerOf(credential), err
	}
	credential, err := c.Store.Authenticate(ctx, state.KindSignIn, s.Key)
	who, admitted := s.Claimed.viewer(credential.Name, c.Guard.Policy().OIDC)
	if err == nil && !admitted {
		err = state.ErrNotFound
	}
	who.keyID = credential.ID
	return who, err
}

func viewerOf(credential state.Credential) viewer {
	audits := credential.Kind == state.KindAuditor || credential.Role == state.KindAuditor
	return viewer{Person: credential.Person(), ReadOnly: audits, keyID: credential.ID}
}

// A signIn has a person's key, a link's token, or an attempt with the query that the provider
// returned. Only the first link takes a name.
type signIn struct {
	Key      string `json:"key"`
	Token    string `json:"token"`
	Name     string `json:"name"`
	Attempt  []byte `json:"attempt"`
	Returned string `json:"returned"`
}

func (c *console) signIn(w http.ResponseWriter, r *http.Request) {
	var in signIn
	if server.ReadJSON(w, r, &in) {
		out, err := c.startSession(w, r, in)
		c.reply(w, out, err)
	}
}

func (c *console) startSession(w http.ResponseWriter, r *http.Request, in signIn) (out map[string]string, err error) {
	ctx, s, life := r.Context(), session{Key: strings.TrimSpace(in.Key)}, sessionLife
	out = map[string]string{"proof": rand.Text()}
	switch {
	case in.Returned != "":
		s, err = c.finishAttempt(ctx, in.Attempt, in.Returned)
		life = state.SignInLife
	case in.Token != "":
		s.Key, err = c.redeem(ctx, in.Token, strings.TrimSpace(in.Name))
		out["key"] = s.Key
	}
	if err != nil {
		return nil, err
	}
	who, err := c.holder(ctx, s)
	if errors.Is(err, state.ErrNotFound) {
		return nil, refusal{http.StatusForbidden, "That key is wrong, revoked or not a person's."}
	} else if err != nil {
		return nil, err
	}
	event := engine.Event{Severity: audit.Low, Type: audit.TypeSystem, Action: audit.ActionWarn, Rule: "console-sign-in",
		Details: fmt.Sprintf("%s signed in to the console with the key %s, from %s.", who.Name, who.keyID, r.RemoteAddr)}
	if err := c.Guard.Raise(ctx, engine.Caller{Agent: "trilock", Source: "console"}, event); err != nil {
		return nil, err
	}
	cookie := rand.Text()
	text, err := s.text()
	if err == nil {
		err = c.sessions.put(ctx, joinHalves(cookie, out["proof"]), text, life)
	}
	if err != nil {
		return nil, err
	}
	c.setCookie(w, r, cookie, life)
	out["name"] = who.Name
	return out, nil
}

func (c *console) signOut(w http.ResponseWriter, r *http.Request) {
	who, err := c.viewer(r)
	if err == nil {
		_, err = c.sessions.take(r.Context(), c.secretOf(r))
		c.setCookie(w, r, "", -time.Second)
	}
	if err == nil && who.UserID != "" { // nobody else has the key of a sign-in by the provider
		err = c.Store.RevokeCredential(r.Context(), who.keyID, who.Name)
	}
	c.reply(w, nil, ignoreNotFound(err))
}

func ignoreNotFound(err error) error {
	if errors.Is(err, state.ErrNotFound) {
		return nil
	}
	return err
}
