package state

import (
	"context"
	"fmt"
	"time"

	"github.com/trilock-project/trilock/internal/state/store"
)

// Values is one namespace of a small key/value table. A ttl of 0 never expires. Keys are stored in
// the clear, so hash those that are secret; one of over 200 bytes is shortened with a hash.
type Values struct {
	s         *Store
	namespace string
}

// Values returns a namespace.
func (s *Store) Values(namespace string) Values { return Values{s, store.Name(namespace)} }

// Get returns a value, or [ErrNotFound].
func (v Values) Get(ctx context.Context, key string) ([]byte, error) {
	return look(ctx, v.s, func(tx store.Tx) ([]byte, error) {
		return v.one(tx, "SELECT value FROM pairs WHERE namespace = $1 AND name = $2 AND expires > $3", key)
	})
}

// Take removes a value and returns it to exactly one caller. The others get [ErrNotFound].
func (v Values) Take(ctx context.Context, key string) ([]byte, error) {
	return change(ctx, v.s, nil, func(b *batch) ([]byte, error) {
		return v.one(b, "DELETE FROM pairs WHERE namespace = $1 AND name = $2 AND expires > $3 RETURNING value", key)
	})
}

func (v Values) one(tx store.Tx, sql, key string) ([]byte, error) {
	for row := range tx.Query(sql, v.namespace, store.Name(key), v.s.now().UnixMilli()) {
		return row.Bytes(0), nil
	}
	return nil, fmt.Errorf("a value in %s: %w", v.namespace, ErrNotFound)
}

// List returns the values whose keys start with prefix.
func (v Values) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	return look(ctx, v.s, func(tx store.Tx) (map[string][]byte, error) {
		values := map[string][]byte{}
		for row := range tx.Query("SELECT name, value FROM pairs WHERE namespace = $1 AND substr(name, 1, length($2)) = $2 AND expires > $3",
			v.namespace, store.Text(prefix), v.s.now().UnixMilli()) {
			values[row.Text(0)] = row.Bytes(1)
		}
		return values, nil
	})
}

// Put sets a value.
func (v Values) Put(ctx context.Context, key string, value []byte, ttl time.Duration) error {
	_, err := v.put(ctx, key, value, ttl, store.Never)
	return err
}

// PutIfAbsent sets a value unless one is there, and says whether it did.
func (v Values) PutIfAbsent(ctx context.Context, key string, value []byte, ttl time.Duration) (bool, error) {
	return v.put(ctx, key, value, ttl, v.s.now().UnixMilli())
}

func (v Values) put(ctx context.Context, key string, value []byte, ttl time.Duration, replacesUpTo int64) (bool, error) {
	if len(value) > maxBlob {
		return false, fmt.Errorf("a value in %s has %d bytes, and %d is the most", v.namespace, len(value), maxBlob)
	}
	return change(ctx, v.s, nil, func(b *batch) (bool, error) {
		return b.Exec(`INSERT INTO pairs VALUES ($1, $2, $3, $4)
			ON CONFLICT (namespace, name) DO UPDATE SET expires = excluded.expires, value = excluded.value WHERE pairs.expires <= $5`,
			v.namespace, store.Name(key), store.Expiry(b.now, ttl), value, replacesUpTo) > 0, nil
	})
}
