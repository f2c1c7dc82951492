package console

import (
	"context"
	"crypto/cipher"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/oidc"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/store"
)

const attemptLife = 15 * time.Minute

var (
	errNoProvider = refusal{http.StatusNotFound, "The policy names no provider to sign in with."}
	errNoRights   = refusal{http.StatusForbidden, "None of your groups is listed in oidc.approvers or oidc.auditors."}
	errOldAttempt = refusal{http.StatusForbidden, "This sign-in wasn't begun in this tab, or is too old. Try again."}
)

// A claimed identity is what the provider said of someone at their sign-in.
type claimed struct {
	Issuer string   `json:"issuer"`
	ID     string   `json:"id"`
	Groups []string `json:"groups"`
}

// viewer applies the policy in force, so that taking a group off it ends its members' sessions.
func (c claimed) viewer(name string, config *policy.OIDC) (who viewer, admitted bool) {
	if config == nil || config.Issuer != c.Issuer {
		return viewer{}, false
	}
	who = viewer{Person: approval.Person{Name: name, UserID: c.ID}, ReadOnly: !config.Approves(c.Groups)}
	for _, name := range c.Groups {
		if group := approval.Group(name); group.Validate() == nil && !who.ReadOnly {
			who.Groups = append(who.Groups, group)
		}
	}
	slices.Sort(who.Groups)
	return who, !who.ReadOnly || config.Audits(c.Groups)
}

// An attempt is sealed, and kept by the tab that began it. So a stranger's visit writes nothing to the store.
type attempt struct {
	oidc.Attempt
	Expires time.Time
}

func (c *console) attemptSeal() cipher.AEAD { return store.Cipher(c.Store.Key("console-attempts")) }

func (c *console) provider() *oidc.Provider {
	if provider := c.OIDC(); provider != nil && provider.Config.ClientID != "" {
		return provider
	}
	return nil
}

// offerProvider tells the sign-in page at which address people can sign in by the provider, if at any.
func (c *console) offerProvider(w http.ResponseWriter, _ *http.Request) {
	offer := map[string]string{}
	if provider := c.provider(); provider != nil {
		offer["url"] = provider.URL("/")
	}
	c.reply(w, offer, nil)
}

func (c *console) beginAttempt(w http.ResponseWriter, _ *http.Request) {
	provider := c.provider()
	if provider == nil {
		c.reply(w, nil, errNoProvider)
		return
	}
	begun, address, err := provider.Begin("/")
	if err != nil {
		c.Log.Error("a sign-in couldn't begin", "error", err)
		c.reply(w, nil, refusal{http.StatusBadGateway, "The provider can't be used. The server's log has the cause."})
		return
	}
	plain, err := json.Marshal(attempt{begun, time.Now().Add(attemptLife)})
	c.reply(w, map[string]any{"url": address, "attempt": c.attemptSeal().Seal(nil, nil, plain, nil)}, err)
}

// finishAttempt gives someone whom the provider vouches for a key that only their session holds. So
// `trilock keys` lists and revokes them like anyone else.
func (c *console) finishAttempt(ctx context.Context, sealed []byte, returned string) (session, error) {
	provider := c.provider()
	if provider == nil {
		return session{}, errNoProvider
	}
	var begun attempt
	plain, err := c.attemptSeal().Open(nil, nil, sealed, nil)
	if err != nil || json.Unmarshal(plain, &begun) != nil || time.Now().After(begun.Expires) {
		return session{}, errOldAttempt
	}
	query, badQuery := url.ParseQuery(returned)
	identity, err := provider.Finish(ctx, begun.Attempt, query)
	if err := errors.Join(badQuery, err); err != nil {
		return session{}, refusal{http.StatusForbidden, "The sign-in failed: " + err.Error() + "."}
	}
	claims := claimed{Issuer: provider.Config.Issuer, ID: identity.User.ID, Groups: identity.Groups}
	who, admitted := claims.viewer(identity.Name, provider.Config)
	if !admitted {
		return session{}, errNoRights
	}
	credential := state.Credential{Kind: state.KindSignIn, Name: who.Name, Groups: who.Groups}
	if who.ReadOnly {
		credential.Role = state.KindAuditor
	}
	key, err := c.Store.AddCredential(ctx, credential, claims.ID+" at "+claims.Issuer)
	return session{Key: key, Claimed: &claims}, err
}
