package state

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

// The kinds of credential.
const (
	KindAgent    = "agent"
	KindApprover = "approver"
	// KindAuditor may read the console, and change nothing.
	KindAuditor = "auditor"
	// KindSignIn is one sign-in to the console by a provider, whose claims give its rights. It lasts for [SignInLife].
	KindSignIn = "sign-in"
)

// SignInLife bounds how long someone stays in the console after their provider has dropped them.
const SignInLife = 8 * time.Hour

// KeyPrefix starts every key, so that scanners can find one that leaked.
const KeyPrefix = "trilock_"

// A Credential is what a key proves.
type Credential struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	Name string `json:"name"`
	Role string `json:"role,omitempty"`
	// Groups are those that an approver is in.
	Groups  approval.Groups `json:"groups,omitempty"`
	Created time.Time       `json:"created"`
}

const credentialColumns = "id, kind, name, role, created, member_of"

func scanCredential(row store.Row) Credential {
	return Credential{
		ID: row.Text(0), Kind: row.Text(1), Name: row.Text(2), Role: row.Text(3),
		Created: time.UnixMilli(row.Int(4)).UTC(), Groups: approval.ParseGroups(row.Text(5)),
	}
}

// Person returns the approver whom the credential proves.
func (c Credential) Person() approval.Person { return approval.Person{Name: c.Name, Groups: c.Groups} }

func (c Credential) record() audit.Record {
	r := audit.Record{Role: c.Role, Details: fmt.Sprintf("%s key %s of %s", c.Kind, c.ID, c.Name)}
	if len(c.Groups) > 0 {
		r.Details += ", in " + c.Groups.String()
	}
	if c.Kind == KindAgent {
		r.Agent = c.Name
	}
	return r
}

// AddCredential makes a key for a kind, name and role. Only its hash is stored.
func (s *Store) AddCredential(ctx context.Context, c Credential, by string) (key string, err error) {
	if !slices.Contains([]string{KindAgent, KindApprover, KindAuditor, KindSignIn}, c.Kind) {
		return "", fmt.Errorf("%q is not a kind of key: say agent, approver or auditor", c.Kind)
	}
	if c.Name == "" || c.Name == Everyone || c.Name != strings.TrimSpace(store.Name(c.Name)) || strings.ContainsFunc(c.Name, unicode.IsControl) {
		return "", fmt.Errorf("%q can't be a name: use up to 200 bytes of visible text, other than *", c.Name)
	}
	for _, group := range c.Groups {
		if err := group.Validate(); err != nil {
			return "", err
		}
	}
	c.ID, key = store.NewID(), KeyPrefix+rand.Text()+rand.Text()
	return change(ctx, s, nil, func(b *batch) (string, error) {
		b.Exec("INSERT INTO credentials VALUES ($1, $2, $3, $4, $5, $6, $7)", store.MAC(s.credentialKey, c.Kind, key),
			c.ID, c.Kind, c.Name, store.Name(c.Role), b.now.UnixMilli(), c.Groups.String())
		b.admin(by, "add-key", c.record())
		return key, nil
	})
}

// Credentials lists the credentials.
func (s *Store) Credentials(ctx context.Context) ([]Credential, error) {
	return read(ctx, s, func(tx store.Tx) (credentials []Credential, err error) {
		for row := range tx.Query("SELECT " + credentialColumns + " FROM credentials ORDER BY name, created") {
			credentials = append(credentials, scanCredential(row))
		}
		return credentials, nil
	})
}

// RevokeCredential removes the key with this id, or all keys of this name.
func (s *Store) RevokeCredential(ctx context.Context, idOrName, by string) error {
	defer s.revocations.forget()
	return s.write(ctx, nil, func(b *batch) error {
		var revoked []Credential
		for row := range b.Query("DELETE FROM credentials WHERE id = $1 OR name = $1 RETURNING "+credentialColumns, store.Name(idOrName)) {
			revoked = append(revoked, scanCredential(row))
		}
		if len(revoked) == 0 {
			return fmt.Errorf("a key with that id or name: %w", ErrNotFound)
		}
		revocations.Signal(b)
		for _, c := range revoked {
			b.admin(by, "revoke-key", c.record())
			if c.Kind == KindAgent {
				b.retireIfKeyless(c.Name, by)
			}
		}
		return nil
	})
}

// retireIfKeyless ends the grants and requests of an agent whose last key is gone, since whoever gets a new key
// of that name may be someone else.
func (b *batch) retireIfKeyless(agent, by string) {
	if store.Number(b, "SELECT count(*) FROM credentials WHERE kind = $1 AND name = $2", KindAgent, agent) > 0 {
		return
	}
	approval.LapseAll(b, agent)
	for _, grant := range approval.RevokeAll(b, agent) {
		b.recordRevocation(grant, by)
	}
}
