package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

// openPostgres refuses a server with another key at once: it would take every agent's key for a wrong one.
func openPostgres(url string) (*Store, error) {
	name, err := secretFile(url)
	if err != nil {
		return nil, err
	}
	known, this := storesOf(name), store.PostgresName(url)
	db, err := store.OpenPostgres(context.Background(), url, creator(name, func() bool { return known.has(this) }))
	if err != nil {
		return nil, err
	}
	secret, err := readSecret(name)
	if err == nil {
		err = db.Look(context.Background(), func(tx store.Tx) error {
			if !audit.New(secret).Owns(tx) {
				return fmt.Errorf("%s holds another key than the one that the store was created with", name)
			}
			return nil
		})
	}
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("all who share a PostgreSQL store need the same key file, named in %s: %w", KeyFileVariable, err)
	}
	known.add(this)
	return newStore(db, url, secret), nil
}

// Move copies the SQLite store in a file, and its key, to a PostgreSQL URL that has no store yet: all of
// it or nothing. The file stays, and can't be written meanwhile.
func Move(ctx context.Context, file, url string) (report audit.Report, err error) {
	if store.IsPostgres(file) || !store.IsPostgres(url) {
		return report, errors.New("a store moves from a SQLite file to the postgres:// URL in TRILOCK_STORE or --store")
	}
	name, err := secretFile(url)
	if err = errors.Join(err, Exists(file)); err != nil {
		return report, err
	}
	source, err := Open(file)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	err = source.db.Write(ctx, func(from store.Tx) error {
		created := false
		db, err := store.OpenPostgres(ctx, url, func(to store.Tx) (err error) {
			created = true
			if store.Copy(from, to); from.Err() != nil {
				return from.Err()
			}
			if report, err = source.log.Verify(to); err != nil {
				return err
			}
			kept, err := keepSecret(name, source.secret)
			if err == nil && !bytes.Equal(kept, source.secret) {
				err = fmt.Errorf("%s holds another key than this store's: set %s to a new file, or to %s", name, KeyFileVariable, keyFile(source.location))
			}
			return err
		})
		if err != nil {
			return err
		}
		if !created {
			err = errors.New("that database already has a store, and two logs can't be joined: name another database, or another schema in search_path. " +
				"If `trilock audit` shows no records there, some command has only just created it: drop its schema, and name a new key file")
		}
		db.Close()
		return err
	})
	return report, err
}
