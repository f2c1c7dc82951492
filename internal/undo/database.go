package undo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"go.etcd.io/bbolt"
)

// The buckets, with their keys and values.
const (
	bucketMirror  = "mirror"  // folder, NUL, name: an entry
	bucketChunks  = "chunks"  // number: SHA-256, then the deflated bytes
	bucketHashes  = "hashes"  // SHA-256: the chunk's number
	bucketCalls   = "calls"   // id: the call as JSON
	bucketChanges = "changes" // call's id, order: a change
	bucketRunning = "running" // call's id, while changes are put down to it
	bucketScopes  = "scopes"  // call's id: its scope, until its result comes
	bucketTold    = "told"    // a gap that was reported
	bucketMeta    = "meta"    // name: a number, or the settings as JSON
)

const (
	format       = 1
	lockInterval = 2 * time.Millisecond
	growthStep   = 256 << 10
)

// A database is a project's file, locked and in a transaction. The first error of a write is kept,
// and stops the commit.
type database struct {
	History
	bolt    *bbolt.DB
	running []*running // oldest first

	// mu guards the rest while a scan's workers run.
	mu    sync.Mutex
	tx    *bbolt.Tx
	dirty bool
	// added counts the bytes of chunks since the last commit.
	added int64
	err   error
}

// Exists reports whether anything was saved for the project.
func (h History) Exists() bool {
	_, err := os.Stat(h.file())
	return err == nil
}

// update runs fn with the database, and commits unless it fails.
func (h History) update(ctx context.Context, fn func(*database) error) (err error) {
	if err := os.MkdirAll(h.Folder, 0o700); err != nil {
		return err
	}
	// The lock has a file of its own, since pruning replaces the database's.
	lock := flock.New(h.file() + ".lock")
	if _, err := lock.TryLockContext(ctx, lockInterval); err != nil {
		return fmt.Errorf("wait for another call to be saved: %w", err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	return h.guarded(func() (err error) {
		db := &database{History: h}
		if err := db.open(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, db.close()) }()
		if err := db.prepare(ctx); err != nil {
			return err
		}
		if err := fn(db); err != nil {
			return err
		}
		return db.commit()
	})
}

// guarded turns into an error the panic or fault with which bbolt answers a damaged file.
func (h History) guarded(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s is damaged; move it aside to start a new one (%v)", h.file(), cause)
		}
	}()
	return fn()
}

func openBolt(file string) (*bbolt.DB, error) {
	bolt, err := bbolt.Open(file, 0o600, &bbolt.Options{FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", file, err)
	}
	bolt.AllocSize = growthStep
	return bolt, nil
}

func (db *database) open() (err error) {
	if !db.Exists() {
		if err := db.replaceFile(create); err != nil {
			return err
		}
	}
	if db.bolt, err = openBolt(db.file()); err != nil {
		return err
	}
	db.tx, err = db.bolt.Begin(true)
	return err
}

// replaceFile fills a new database and only then gives it the name, so that none is ever half made.
func (db *database) replaceFile(fill func(*bbolt.DB) error) error {
	draft := db.file() + ".new"
	_ = os.Remove(draft) // left by a killed process
	bolt, err := openBolt(draft)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(bolt), bolt.Close()); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	if err := os.Rename(draft, db.file()); err != nil {
		return err
	}
	if folder, err := os.Open(db.Folder); err == nil {
		_ = folder.Sync() // Windows can't
		return folder.Close()
	}
	return nil
}

func create(bolt *bbolt.DB) error {
	return bolt.Update(func(tx *bbolt.Tx) error {
		for _, name := range []string{
			bucketMirror, bucketChunks, bucketHashes, bucketCalls, bucketChanges,
			bucketRunning, bucketScopes, bucketTold, bucketMeta,
		} {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		return tx.Bucket([]byte(bucketMeta)).Put([]byte("format"), numberKey(format))
	})
}

func (db *database) prepare(ctx context.Context) error {
	if found := db.number("format"); found != format {
		return fmt.Errorf("%s has format %d, and this trilock reads format %d; upgrade it", db.file(), found, format)
	}
	if stored := db.settings(); db.Budget == 0 {
		db.Settings = stored
	} else if !reflect.DeepEqual(db.Settings, stored) {
		data, err := json.Marshal(db.Settings)
		db.fail(err)
		db.put(bucketMeta, []byte("settings"), data)
	}
	for id := range db.each(bucketRunning, nil) {
		db.running = append(db.running, db.awaited(keyNumber(id)))
	}
	// An undo holds the lock to its end, so one that is still running was killed.
	return db.abandon(ctx, func(call *running) bool {
		return call.Undoes != nil || time.Since(call.Time) > abandonAfter
	})
}

func (db *database) settings() (stored Settings) {
	if data := db.get(bucketMeta, []byte("settings")); data != nil {
		db.fail(json.Unmarshal(data, &stored))
	}
	return stored
}

// commit puts all that was written on the disk. What was read before it must not be used after.
func (db *database) commit() (err error) {
	if db.err != nil || !db.dirty {
		return db.err
	}
	for _, name := range []string{bucketChunks, bucketCalls, bucketChanges} {
		db.bucket(name).FillPercent = 1 // they only grow at the end
	}
	db.dirty, db.added = false, 0
	db.fail(db.tx.Commit())
	db.tx, err = db.bolt.Begin(true)
	db.fail(err)
	return db.err
}

func (db *database) close() error {
	if db.tx != nil {
		_ = db.tx.Rollback() // it may have ended already
	}
	return db.bolt.Close()
}

func (db *database) fail(err error) { db.err = cmp.Or(db.err, err) }

func (db *database) bucket(name string) *bbolt.Bucket { return db.tx.Bucket([]byte(name)) }

func (db *database) get(bucket string, key []byte) []byte { return db.bucket(bucket).Get(key) }

// put deletes the key if value is nil.
func (db *database) put(bucket string, key, value []byte) {
	db.dirty = true
	if value == nil {
		db.fail(db.bucket(bucket).Delete(key))
	} else {
		db.fail(db.bucket(bucket).Put(key, value))
	}
}

// each yields the keys with a prefix in order. The bucket must not be changed meanwhile.
func (db *database) each(bucket string, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		cursor := db.bucket(bucket).Cursor()
		key, value := cursor.Seek(prefix)
		for key != nil && bytes.HasPrefix(key, prefix) && yield(key, value) {
			key, value = cursor.Next()
		}
	}
}

func (db *database) deleteIf(bucket string, unwanted func(key, value []byte) bool) {
	var keys [][]byte
	for key, value := range db.each(bucket, nil) {
		if unwanted(key, value) {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		db.put(bucket, key, nil)
	}
}

func (db *database) next(bucket string) uint64 {
	n, err := db.bucket(bucket).NextSequence()
	db.fail(err)
	return n
}

func (db *database) number(name string) int64 {
	if value := db.get(bucketMeta, []byte(name)); value != nil {
		return int64(keyNumber(value))
	}
	return 0
}

func (db *database) setNumber(name string, n int64) {
	db.put(bucketMeta, []byte(name), numberKey(uint64(n)))
}

// used returns the bytes of the file that hold something.
func (db *database) used() int64 {
	stats := db.bolt.Stats()
	return db.tx.Size() - int64(stats.FreePageN+stats.PendingPageN)*int64(db.bolt.Info().PageSize) + db.added
}

func numberKey(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func keyNumber(key []byte) uint64 { return binary.BigEndian.Uint64(key) }

// mirrorKey keeps the entries of a folder together, in order of name.
func mirrorKey(path string) []byte { return []byte(filepath.Dir(path) + "\x00" + filepath.Base(path)) }

// mirrored returns a path as it was last seen.
func (db *database) mirrored(path string) Entry {
	return decodeEntry(bytes.Clone(db.get(bucketMirror, mirrorKey(path))))
}
