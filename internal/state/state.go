// Package state is all that the guard remembers, shared safely between processes: the audit log,
// approvals, quotas, the monitor, pauses, alerts, sessions and keys. Text arrives here already redacted.
package state

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trilock-project/trilock/internal/state/alert"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

// ErrNotFound says that there is no such call, request, grant, key or value.
var ErrNotFound = store.ErrNotFound

// A Store is safe for concurrent use. Any error from it must deny the call.
type Store struct {
	db       store.DB
	location string
	secret   []byte
	log      *audit.Log
	now      func() time.Time

	// The keys that every call needs.
	callKey, approvalKey, credentialKey []byte

	queue                queue
	sweptAt              atomic.Int64
	answers, revocations polled[int64]
	position             polled[audit.Position]
	courier              courier
	knownKeys            sync.Map
	health               health
}

// Open opens, and creates if need be, the store in a file or at a postgres:// URL. "" is the default
// file in the user's state folder.
func Open(location string) (*Store, error) {
	if store.IsPostgres(location) {
		return openPostgres(location)
	}
	path, err := Path(location)
	if err != nil {
		return nil, err
	}
	hasKey := func() bool {
		_, err := readSecret(keyFile(path))
		return err == nil
	}
	db, err := store.OpenSQLite(path, creator(keyFile(path), hasKey))
	if err != nil {
		return nil, err
	}
	secret, err := readSecret(keyFile(path))
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("the store %s can't be used without its key; "+
			"restore the key, or move the store aside to start anew (%w)", path, err)
	}
	return newStore(db, path, secret), nil
}

// OpenMemory returns a store that keeps nothing on disk.
func OpenMemory() (*Store, error) {
	secret := []byte(rand.Text())
	db, err := store.OpenSQLite("", func(tx store.Tx) error {
		audit.New(secret).Create(tx)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return newStore(db, "", secret), nil
}

func newStore(db store.DB, location string, secret []byte) *Store {
	s := &Store{db: db, location: location, secret: secret, log: audit.New(secret), now: db.Now}
	s.callKey, s.approvalKey, s.credentialKey = store.MAC(secret, "call"), store.MAC(secret, "approval"), store.MAC(secret, "credential")
	s.queue.turn = make(chan struct{}, 1)
	s.answers = polled[int64]{interval: answerInterval, query: approval.Answers.Count}
	s.revocations = polled[int64]{interval: trustTime, query: revocations.Count}
	s.position = polled[audit.Position]{interval: followInterval, query: s.log.Position}
	return s
}

// Close sees to waiting alerts, and releases the store.
func (s *Store) Close() error {
	defer s.db.Close()
	return s.closeAlerts()
}

// Key derives a 32-byte key from the secret that is kept outside the database.
func (s *Store) Key(purpose string) []byte { return store.MAC(s.secret, "derived", purpose) }

// read returns what fn finds in one snapshot, or nothing but an error.
func read[T any](ctx context.Context, s *Store, fn func(store.Tx) (T, error)) (T, error) {
	return resultOf(ctx, s.db.Read, fn)
}

// look is read for one quick query.
func look[T any](ctx context.Context, s *Store, fn func(store.Tx) (T, error)) (T, error) {
	return resultOf(ctx, s.db.Look, fn)
}

// change is [Store.write] for a job that has a result.
func change[T any](ctx context.Context, s *Store, accounts []string, fn func(*batch) (T, error)) (T, error) {
	write := func(ctx context.Context, run func(*batch) error) error { return s.write(ctx, accounts, run) }
	return resultOf(ctx, write, fn)
}

type runner[In any] = func(context.Context, func(In) error) error

func resultOf[In, T any](ctx context.Context, run runner[In], fn func(In) (T, error)) (T, error) {
	var result, nothing T
	err := run(ctx, func(in In) (err error) {
		result, err = fn(in)
		return err
	})
	if err != nil {
		return nothing, err
	}
	return result, nil
}

// sweep deletes what has expired, and restarts alerts that a dead process left. It rides on the signing
// of a head, which some process does about once a minute while the store is in use.
func (s *Store) sweep(ctx context.Context) {
	now, last := s.now(), s.sweptAt.Load()
	if now.Sub(time.UnixMilli(last)).Abs() < time.Minute || !s.sweptAt.CompareAndSwap(last, now.UnixMilli()) {
		return
	}
	// The caller's own write is committed. If this one fails, the next sweep does its work.
	_ = s.write(ctx, nil, func(b *batch) error {
		approval.Sweep(b, now)
		sweepSessions(b, now)
		b.Exec("DELETE FROM counters WHERE expires <= $1", now.UnixMilli())
		b.Exec("DELETE FROM credentials WHERE kind = $1 AND created <= $2", KindSignIn, now.Add(-SignInLife).UnixMilli())
		b.Exec("DELETE FROM pairs WHERE expires <= $1", now.UnixMilli())
		b.alerted = b.alerted || alert.Waiting(b)
		return nil
	})
}
