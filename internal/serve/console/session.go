package console

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/server"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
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
	cookie := http.Cookie{Name: c.cookieName(), Value: value, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode}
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

// approver names who is signed in.
func (c *console) approver(r *http.Request) (approval.Person, error) {
	var credential state.Credential
	key, err := c.sessions.get(r.Context(), c.secretOf(r))
	if err == nil {
		credential, err = c.Store.Authenticate(r.Context(), state.KindApprover, key)
	}
	if errors.Is(err, state.ErrNotFound) {
		return approval.Person{}, errSignedOut
	}
	return credential.Person(), err
}

// A signIn has an approver's key, or a link's token. Only the first link takes a name.
type signIn struct {
	Key   string `json:"key"`
	Token string `json:"token"`
	Name  string `json:"name"`
}

func (c *console) signIn(w http.ResponseWriter, r *http.Request) {
	var in signIn
	if server.ReadJSON(w, r, &in) {
		out, err := c.startSession(w, r, in)
		c.reply(w, out, err)
	}
}

func (c *console) startSession(w http.ResponseWriter, r *http.Request, in signIn) (out map[string]string, err error) {
	ctx, key := r.Context(), strings.TrimSpace(in.Key)
	out = map[string]string{"proof": rand.Text()}
	if in.Token != "" {
		if key, err = c.redeem(ctx, in.Token, strings.TrimSpace(in.Name)); err != nil {
			return nil, err
		}
		out["key"] = key
	}
	credential, err := c.AuthenticateApprover(ctx, key, "console")
	if errors.Is(err, state.ErrNotFound) {
		return nil, refusal{http.StatusForbidden, "That key is wrong, revoked or not an approver's."}
	} else if err != nil {
		return nil, err
	}
	event := engine.Event{Severity: audit.Low, Type: audit.TypeSystem, Action: audit.ActionWarn, Rule: "console-sign-in",
		Details: fmt.Sprintf("%s signed in to the console with the key %s, from %s.", credential.Name, credential.ID, r.RemoteAddr)}
	if err := c.Guard.Raise(ctx, engine.Caller{Agent: "trilock", Source: "console"}, event); err != nil {
		return nil, err
	}
	cookie := rand.Text()
	if err := c.sessions.put(ctx, joinHalves(cookie, out["proof"]), key, sessionLife); err != nil {
		return nil, err
	}
	c.setCookie(w, r, cookie, sessionLife)
	out["name"] = credential.Name
	return out, nil
}

func (c *console) signOut(w http.ResponseWriter, r *http.Request) {
	_, err := c.approver(r)
	if err == nil {
		_, err = c.sessions.take(r.Context(), c.secretOf(r))
		c.setCookie(w, r, "", -time.Second)
	}
	c.reply(w, nil, ignoreNotFound(err))
}

func ignoreNotFound(err error) error {
	if errors.Is(err, state.ErrNotFound) {
		return nil
	}
	return err
}
