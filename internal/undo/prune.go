package undo

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"go.etcd.io/bbolt"

	"github.com/trilock-project/trilock/internal/analyze/paths"
)

// A database is rewritten to give room back only if that is quick.
const mostToCompact = 128 << 20

// pruneIfDue prunes once a day, and when the database is three quarters full and has grown since.
func (db *database) pruneIfDue() error {
	used := db.used()
	full := used > db.Budget/4*3 && used > db.number("size when pruned")+db.Budget/20
	if !full && time.Since(time.Unix(db.number("pruned"), 0)) < min(db.Keep, 24*time.Hour) {
		return nil
	}
	db.prune()
	if err := db.commit(); err != nil {
		return err
	}
	db.setNumber("pruned", time.Now().Unix())
	db.setNumber("size when pruned", db.used())
	if err := db.commit(); err != nil {
		return err
	}
	db.removeIdleProjects()
	if used = db.used(); used < mostToCompact && used+4*growthStep < db.tx.Size()/2 {
		// Where the open file can't be replaced, as on Windows, its free room is used again.
		_ = db.replaceFile(func(smaller *bbolt.DB) error { return bbolt.Compact(smaller, db.bolt, commitBytes) })
	}
	return nil
}

// prune keeps the mirror and, from the newest back, the calls that are young enough and fit in three
// fifths of the budget. The newest always stays. Then it deletes the content that nothing refers to.
func (db *database) prune() {
	db.trimMirror()
	needed := map[uint64]bool{}
	var size int64
	need := func(entry Entry) {
		for number := range entry.chunks() {
			if !needed[number] {
				needed[number] = true
				size += int64(len(db.get(bucketChunks, numberKey(number)))) + rowOverhead
			}
		}
	}
	for key, entry := range db.each(bucketMirror, nil) {
		size += int64(len(key)+len(entry)) + rowOverhead
		need(decodeEntry(entry))
	}
	kept, keptChanges := map[uint64]bool{}, false
	for _, call := range slices.Backward(db.calls()) {
		isRunning := db.get(bucketRunning, numberKey(call.ID)) != nil
		if !isRunning && (time.Since(call.Time) > db.Keep || size > db.Budget/5*3 && keptChanges) {
			continue
		}
		kept[call.ID] = true
		size += int64(len(call.Command)) + 2*rowOverhead
		for _, change := range db.changes(call.ID) {
			keptChanges = keptChanges || !call.Between
			size += int64(len(change.Path)) + rowOverhead
			need(change.Before)
			need(change.After)
		}
	}
	db.deleteIf(bucketCalls, func(id, _ []byte) bool { return !kept[keyNumber(id)] })
	db.deleteIf(bucketChanges, func(id, _ []byte) bool { return !kept[keyNumber(id)] })
	db.deleteIf(bucketScopes, func(id, _ []byte) bool { return !kept[keyNumber(id)] })
	db.deleteIf(bucketChunks, func(number, _ []byte) bool { return !needed[keyNumber(number)] })
	db.deleteIf(bucketHashes, func(_, number []byte) bool { return !needed[keyNumber(number)] })
}

// rowOverhead is about what a row costs beside its content.
const rowOverhead = 128

// trimMirror drops the entries that no checkpoint keeps up to date, which would stay for ever.
func (db *database) trimMirror() {
	var scopes []scope
	for _, watched := range db.each(bucketScopes, nil) {
		scopes = append(scopes, decodeScope(watched))
	}
	project, stale := db.Project(), map[string]bool{}
	db.deleteIf(bucketMirror, func(key, entry []byte) bool {
		folder, name, _ := bytes.Cut(key, []byte{0})
		path := filepath.Join(string(folder), string(name))
		inProject := slices.ContainsFunc(project, func(top string) bool { return paths.Within(path, top) })
		unwanted := stale[string(folder)] || !inProject
		if state := decodeEntry(entry); state.Mode.IsDir() && inProject && (unwanted || state.Omitted == Rebuilt) {
			stale[path] = true
		}
		// A call that may yet report would seem to have added the path.
		return unwanted && !slices.ContainsFunc(scopes, func(s scope) bool { return s.markOf(path) != unwatched })
	})
}

// removeIdleProjects deletes the databases in which all has expired, since no call comes to prune them.
// What fails is tried again the next day.
func (db *database) removeIdleProjects() {
	entries, _ := os.ReadDir(db.Folder)
	for _, entry := range entries {
		file := filepath.Join(db.Folder, entry.Name())
		if info, err := entry.Info(); err == nil && filepath.Ext(file) == ticketSuffix && time.Since(info.ModTime()) > db.Keep {
			_ = os.Remove(file)
		}
		if filepath.Ext(file) != ".db" {
			continue
		}
		lock := flock.New(file + ".lock")
		if held, _ := lock.TryLock(); held {
			_ = db.guarded(func() error { return removeIfExpired(file) })
			_ = lock.Unlock()
		}
	}
}

// removeIfExpired goes by how long the database's own project keeps calls.
func removeIfExpired(file string) error {
	info, err := os.Stat(file)
	if err != nil || time.Since(info.ModTime()) < 24*time.Hour {
		return err
	}
	bolt, err := openBolt(file)
	if err != nil {
		return err
	}
	var keep time.Duration
	err = bolt.View(func(tx *bbolt.Tx) error {
		keep = (&database{tx: tx}).settings().Keep
		return nil
	})
	if err = cmp.Or(err, bolt.Close()); err != nil || time.Since(info.ModTime()) < keep {
		return err
	}
	return os.Remove(file)
}
