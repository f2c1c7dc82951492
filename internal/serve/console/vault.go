package console

import (
	"context"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/store"
)

// A vault keeps approvers' keys in the store, each sealed under a secret that only a browser or a
// link holds. So a session or a link ends when its key is revoked, and the store gives neither away.
type vault struct {
	values state.Values
	salt   []byte
}

func newVault(store *state.Store, name string) vault {
	return vault{store.Values(name), store.Key(name)}
}

// slot derives where a secret's key is kept, and the cipher that seals it.
func (v vault) slot(secret string) (name string, seal cipher.AEAD) {
	derived, _ := hkdf.Key(sha256.New, []byte(secret), v.salt, "", 64) // it fails only for other lengths
	return hex.EncodeToString(derived[:32]), store.Cipher(derived[32:])
}

func (v vault) put(ctx context.Context, secret, key string, life time.Duration) error {
	name, seal := v.slot(secret)
	return v.values.Put(ctx, name, seal.Seal(nil, nil, []byte(key), nil), life)
}

func (v vault) get(ctx context.Context, secret string) (key string, err error) {
	return v.open(ctx, secret, v.values.Get)
}

// take gives the key to exactly one caller.
func (v vault) take(ctx context.Context, secret string) (key string, err error) {
	return v.open(ctx, secret, v.values.Take)
}

func (v vault) open(ctx context.Context, secret string, fetch func(context.Context, string) ([]byte, error)) (string, error) {
	name, seal := v.slot(secret)
	sealed, err := fetch(ctx, name)
	if err != nil {
		return "", err
	}
	key, err := seal.Open(nil, nil, sealed, nil)
	return string(key), err
}
