package undo

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/trilock-project/trilock/internal/analyze/paths"
)

// A walk compares the disk with the mirror by names and stamps alone. It writes to neither.
type walk struct {
	db      *database
	ctx     context.Context
	scope   scope
	workers errgroup.Group

	mu sync.Mutex
	// found has each path whose entry in the mirror is out of date, or lacks content.
	found map[string]*finding
	// blind has the folders that weren't looked into.
	blind []string
	// saved counts the bytes of the files that are as they were saved.
	saved int64
}

// A finding is a change whose After has no content yet.
type finding struct {
	Change
	position
}

// A position is what a path inherits from the folders above it.
type position struct{ named, inRebuilt bool }

func (db *database) walk(ctx context.Context, watched scope) (*walk, error) {
	w := &walk{db: db, ctx: ctx, scope: watched, found: map[string]*finding{}}
	w.workers.SetLimit(min(runtime.GOMAXPROCS(0), 16))
	reachable := map[string]bool{}
	for path, mark := range watched {
		if !db.isPrivate(path) {
			open := w.lookAbove(path, reachable)
			w.workers.Go(func() error { return db.guarded(func() error { return w.root(path, mark, open) }) })
		}
	}
	return w, w.workers.Wait()
}

func (h History) isPrivate(path string) bool {
	return slices.ContainsFunc(h.Private, func(private string) bool { return paths.Within(path, private) })
}

// lookAbove reports whether real folders lead to path. It mirrors them too, so that when one goes, a
// later walk finds all that the mirror has under it.
func (w *walk) lookAbove(path string, reachable map[string]bool) bool {
	folder := filepath.Dir(path)
	if filepath.Dir(folder) == folder {
		return true
	}
	if _, known := reachable[folder]; !known {
		before, now := w.both(folder, w.lookAbove(folder, reachable))
		if now.Mode.IsDir() {
			w.visitAlone(folder, before, now)
		}
		reachable[folder] = now.Mode.IsDir() || now.Omitted == Unreadable
	}
	return reachable[folder]
}

// both returns a path's entry in the mirror and on the disk.
func (w *walk) both(path string, reachable bool) (before, now Entry) {
	if reachable {
		now = look(nil, path)
	}
	locked(&w.db.mu, func() { before = w.db.mirrored(path) })
	return before, now
}

// look is lstat, with an unreadable entry where it can't tell what is there.
func look(folder *os.File, name string) Entry {
	entry, err := lstat(folder, name)
	if err != nil && !absent(err) {
		return Entry{Exists: true, Omitted: Unreadable}
	}
	return entry
}

func (w *walk) root(path string, mark mark, reachable bool) error {
	before, now := w.both(path, reachable)
	if mark == alone && now.Mode.IsDir() {
		w.visitAlone(path, before, now)
		return nil
	}
	return w.visit(path, before, now, position{named: mark == target || mark == alone, inRebuilt: w.db.withinRebuilt(path)})
}

// visitAlone mirrors a folder without its stamp, which would vouch for its listing.
func (w *walk) visitAlone(folder string, before, now Entry) {
	now.stamp = 0
	if !before.same(now) {
		w.add(folder, before, now, position{})
	}
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

func (w *walk) visit(path string, before, now Entry, at position) error {
	at.named = at.named || w.scope[path] == target
	if now.Omitted == Unreadable {
		w.passBy(path, before, now, at, Unreadable)
		return nil
	}
	if !now.Mode.IsDir() {
		w.add(path, before, now, at)
		if before.Mode.IsDir() || before.Omitted == Unreadable {
			return w.compare(path, nil, nil, at)
		}
		return nil
	}
	if err := w.ctx.Err(); err != nil {
		return err
	}
	at.inRebuilt = at.inRebuilt || w.db.isRebuilt(path)
	if at.inRebuilt && !at.named {
		w.passBy(path, before, now, at, Rebuilt)
		return nil
	}
	if isObjectFolder(path) && upToDate(before, now) && w.allSaved(path) {
		return nil // git never changes an object, so the listing says all
	}
	folder, names, err := list(path)
	if absent(err) {
		return w.visit(path, before, Entry{}, at)
	} else if err != nil {
		w.passBy(path, before, now, at, Unreadable)
		return nil
	}
	defer func() { _ = folder.Close() }() // it was only read
	if !upToDate(before, now) {
		w.add(path, before, now, at)
	}
	return w.compare(path, folder, names, at)
}

// list opens a folder and returns its sorted names.
func list(path string) (*os.File, []string, error) {
	folder, err := openPlain(path)
	if err != nil {
		return nil, nil, err
	}
	names, err := folder.Readdirnames(-1)
	if err == nil {
		_, err = lstat(folder, ".") // a folder may let itself be listed and not entered
	}
	if err != nil {
		return nil, nil, errors.Join(err, folder.Close())
	}
	slices.Sort(names)
	return folder, names, nil
}

func (w *walk) passBy(path string, before, now Entry, at position, why Omission) {
	now.Omitted = why
	if why == Unreadable || before.Omitted != why || before.Mode != now.Mode {
		w.add(path, before, now, at)
	}
	locked(&w.mu, func() { w.blind = append(w.blind, path) })
}

// upToDate reports whether the mirror's entry can stay without a look at the content.
func upToDate(before, now Entry) bool {
	return before.Exists && before.stamp == now.stamp && before.Mode == now.Mode && !before.fresh && before.Omitted == 0
}

// A child is a name in a folder of the mirror. It shares the transaction's memory.
type child struct{ name, entry []byte }

func (w *walk) children(folder string, expected int) []child {
	w.db.mu.Lock()
	defer w.db.mu.Unlock()
	prefix := []byte(folder + "\x00")
	children := make([]child, 0, expected)
	for key, entry := range w.db.each(bucketMirror, prefix) {
		children = append(children, child{key[len(prefix):], entry})
	}
	return children
}

func (w *walk) allSaved(folder string) bool {
	var saved int64
	for _, child := range w.children(folder, 0) {
		entry := decodeEntry(child.entry)
		if entry.Omitted != 0 {
			return false
		}
		saved += entry.Size
	}
	locked(&w.mu, func() { w.saved += saved })
	return true
}

// compare goes through a folder's names and the mirror's side by side.
func (w *walk) compare(path string, folder *os.File, names []string, at position) (err error) {
	known := w.children(path, len(names))
	var saved int64
	for err == nil && len(names)+len(known) > 0 {
		var name string
		var before, now Entry
		if len(known) == 0 || len(names) > 0 && names[0] <= string(known[0].name) {
			name, names = names[0], names[1:]
			now = look(folder, name)
		} else {
			name = string(known[0].name)
		}
		if len(known) > 0 && name == string(known[0].name) {
			before, known = decodeEntry(known[0].entry), known[1:]
		}
		if upToDate(before, now) && !now.Mode.IsDir() {
			saved += now.Size
			continue
		}
		err = w.enter(filepath.Join(path, name), before, now, at)
	}
	locked(&w.mu, func() { w.saved += saved })
	return err
}

// enter visits a path, and a folder on another core if one is free.
func (w *walk) enter(path string, before, now Entry, at position) error {
	if w.db.isPrivate(path) || isGitLock(path) || filepath.Base(path) == draftName {
		return nil
	}
	visit := func() error { return w.visit(path, before, now, at) }
	if now.Mode.IsDir() && w.workers.TryGo(func() error { return w.db.guarded(visit) }) {
		return nil
	}
	return visit()
}

func (w *walk) add(path string, before, now Entry, at position) {
	if !before.Exists && !now.Exists {
		return
	}
	before.content = bytes.Clone(before.content)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.found[path] == nil || at.named {
		w.found[path] = &finding{Change{Path: path, Before: before, After: now}, at}
	}
}

func locked(mu *sync.Mutex, fn func()) {
	mu.Lock()
	defer mu.Unlock()
	fn()
}
