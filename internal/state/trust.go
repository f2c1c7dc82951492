package state

import (
	"context"
	"fmt"
	"time"

	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	// trustTime is how long known keys are taken on trust, and so how soon other processes see one revoked.
	trustTime = 500 * time.Millisecond
	// rereadTime bounds the life of a key whose row went some other way, as by restoring a backup.
	rereadTime = time.Minute

	revocations store.Topic = "revocations"
)

// A knownKey spares a fleet one query for each call: a key is still good if none was revoked since it was found.
type knownKey struct {
	Credential
	revocations int64
	foundAt     time.Time
}

// Authenticate returns the credential of a key of the given kind, or [ErrNotFound].
func (s *Store) Authenticate(ctx context.Context, kind, key string) (Credential, error) {
	revoked, err := s.revocations.get(ctx, s)
	if err != nil {
		return Credential{}, err
	}
	hash := store.MAC(s.credentialKey, kind, key)
	cached, _ := s.knownKeys.Load(string(hash))
	if known, ok := cached.(knownKey); ok && known.revocations == revoked && time.Since(known.foundAt) < rereadTime {
		return known.Credential, nil
	}
	return look(ctx, s, func(tx store.Tx) (Credential, error) {
		for row := range tx.Query("SELECT "+credentialColumns+" FROM credentials WHERE hash = $1", hash) {
			credential := scanCredential(row)
			s.knownKeys.Store(string(hash), knownKey{credential, revoked, time.Now()})
			return credential, nil
		}
		return Credential{}, fmt.Errorf("the key: %w", ErrNotFound)
	})
}
