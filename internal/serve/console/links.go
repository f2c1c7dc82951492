package console

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/serve/server"
	"github.com/trilock-project/trilock/internal/state"
)

const (
	// The first link lands in the server's output, which others may read, so it is short-lived.
	firstLinkLife = 15 * time.Minute
	inviteLife    = 24 * time.Hour
)

var errDeadLink = refusal{http.StatusForbidden, "This link has expired or was used already."}

func links(store *state.Store) vault { return newVault(store, "console-links") }

// newLink returns a link that gives up key once. Its token is shaped like a key, so that redaction
// hides it from agents, and is in the fragment, which browsers send to no server or log.
func newLink(ctx context.Context, store *state.Store, address, page, key string, life time.Duration) (string, error) {
	token := state.KeyPrefix + rand.Text() + rand.Text()
	return strings.TrimRight(address, "/") + "/#/" + page + "/" + token, links(store).put(ctx, token, key, life)
}

// Invite makes a key for an approver or an auditor, and returns a one-time link to it at the console's address.
func Invite(ctx context.Context, store *state.Store, address string, credential state.Credential, by string) (link string, err error) {
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", fmt.Errorf("%q is not the console's address: write an http or https URL", address)
	}
	key, err := store.AddCredential(ctx, credential, by)
	if err != nil {
		return "", err
	}
	return newLink(ctx, store, address, "join", key, inviteLife)
}

// Welcome says where the console is. On a store's very first start, and never again, it adds the
// link that makes the first approver.
func Welcome(ctx context.Context, s *server.Server, listener net.Listener, out io.Writer) error {
	address := addressOf(s, listener)
	first, err := s.Store.Values("console").PutIfAbsent(ctx, "started", []byte{1}, 0)
	if err != nil {
		return err
	}
	staffed, err := hasApprover(ctx, s)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Console: %s\nFor a sign-in link, run: trilock invite NAME --url %[1]s\n", address)
	if first && !staffed {
		link, err := newLink(ctx, s.Store, address, "setup", "", firstLinkLife)
		if err != nil {
			return err
		}
		text = fmt.Sprintf("Open this link to become the console's first approver. It works once, for %.0f minutes.\n\n  %s\n\n",
			firstLinkLife.Minutes(), link)
	}
	_, err = io.WriteString(out, text)
	return err
}

func addressOf(s *server.Server, listener net.Listener) string {
	if configured := s.Guard.Policy().Settings().Alerts.ConsoleURL; configured != "" {
		return configured
	}
	return strings.NewReplacer("//[::]:", "//localhost:", "//0.0.0.0:", "//localhost:").Replace(s.URL(listener))
}

func hasApprover(ctx context.Context, s *server.Server) (bool, error) {
	if provider := s.Guard.Policy().OIDC; provider != nil && len(provider.Approvers) > 0 {
		return true, nil
	}
	credentials, err := s.Store.Credentials(ctx)
	return slices.ContainsFunc(credentials, func(c state.Credential) bool { return c.Kind == state.KindApprover }), err
}

// checkLink says whether a link still works, and leaves it unspent.
func (c *console) checkLink(w http.ResponseWriter, r *http.Request) {
	var in signIn
	if server.ReadJSON(w, r, &in) {
		_, err := links(c.Store).get(r.Context(), in.Token)
		c.reply(w, map[string]bool{"works": err == nil}, ignoreNotFound(err))
	}
}

// redeem spends a link and returns its key. The first link has none yet, and makes one for name.
func (c *console) redeem(ctx context.Context, token, name string) (key string, err error) {
	// Looking first keeps strangers off the store's write lock, and a mistyped name from spending the link.
	key, err = links(c.Store).get(ctx, token)
	if err == nil && key == "" && !isName(name) {
		return "", refusal{http.StatusBadRequest, "Give a name of up to 50 visible characters."}
	}
	if err == nil {
		key, err = links(c.Store).take(ctx, token)
	}
	if errors.Is(err, state.ErrNotFound) {
		return "", errDeadLink
	}
	if err != nil || key != "" {
		return key, err
	}
	if staffed, err := hasApprover(ctx, c.Server); err != nil {
		return "", err
	} else if staffed {
		return "", errDeadLink
	}
	return c.Store.AddCredential(ctx, state.Credential{Kind: state.KindApprover, Name: name}, "the first start's link")
}

func isName(name string) bool {
	return name != "" && name != state.Everyone && utf8.RuneCountInString(name) <= 50 && terminal.Safe(name) == name
}
