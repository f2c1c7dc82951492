// Package gitindex says what git tracks, without running git, whose config can run code.
package gitindex

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// A Snapshot reads each repository's index once and never again, so it serves one decision. The
// zero value is ready to use.
type Snapshot struct {
	byTop    map[string]listing
	surveyed int
}

// A listing is what an index holds, sorted by name.
type listing struct {
	entries []*index.Entry
	written time.Time
	// mayHaveStaged is set unless the index still records the tree that it was last committed or checked out as.
	mayHaveStaged bool
	err           error
}

// of returns the listing of the working tree at top, which is empty for "".
func (s *Snapshot) of(top string) listing {
	tracked, read := s.byTop[top]
	if !read && top != "" {
		if s.byTop == nil {
			s.byTop = map[string]listing{}
		}
		tracked = list(top)
		s.byTop[top] = tracked
	}
	return tracked
}

// Untracked reports whether git knows no file at or under the absolute path. In doubt it says no.
func (s *Snapshot) Untracked(path string) bool {
	top, name := locate(path)
	tracked := s.of(top)
	return top == "" || name != "" && tracked.err == nil && !tracked.touches(name)
}

// Blob returns what the index has for the file, or the zero Blob.
func (s *Snapshot) Blob(file string) Blob {
	top, name := locate(file)
	if entry := s.of(top).entry(name); entry != nil {
		return Blob(entry.Hash)
	}
	return Blob{}
}

// Top returns the top of the working tree that holds an absolute path, or "".
func Top(path string) string {
	for ; path != "" && path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
			return path
		}
	}
	return ""
}

// locate returns the [Top] of path, and the name that its index would have for path.
func locate(path string) (top, name string) {
	if top = Top(path); top == "" {
		return "", ""
	}
	return top, nameIn(top, path)
}

func nameIn(folder, path string) string {
	return strings.TrimPrefix(filepath.ToSlash(path[len(folder):]), "/")
}

func (l listing) search(name string) (int, bool) {
	return slices.BinarySearchFunc(l.entries, name, func(e *index.Entry, name string) int { return cmp.Compare(e.Name, name) })
}

func (l listing) entry(name string) *index.Entry {
	if i, found := l.search(name); found {
		return l.entries[i]
	}
	return nil
}

// touches reports an entry under name, at it, or above it as a submodule's is.
func (l listing) touches(name string) bool {
	if i, _ := l.search(name + "/"); i < len(l.entries) && strings.HasPrefix(l.entries[i].Name, name+"/") {
		return true
	}
	for ; name != "."; name = path.Dir(name) {
		if l.entry(name) != nil {
			return true
		}
	}
	return false
}

func list(top string) (found listing) {
	if info, err := os.Stat(filepath.Join(gitFolder(top), "index")); err == nil {
		found.written = info.ModTime()
	}
	data, err := readIndex(top)
	if data == nil {
		return listing{err: err}
	}
	parsed, err := decode(data)
	found.entries, found.err = parsed.Entries, err
	// git sorts them, but an agent may have written the file.
	slices.SortStableFunc(found.entries, func(a, b *index.Entry) int { return cmp.Compare(a.Name, b.Name) })
	isRoot := func(tree index.TreeEntry) bool { return tree.Path == "" && tree.Entries >= 0 }
	found.mayHaveStaged = len(found.entries) > 0 && (parsed.Cache == nil || !slices.ContainsFunc(parsed.Cache.Entries, isRoot))
	return found
}

func decode(data []byte) (parsed index.Index, err error) {
	err = index.NewDecoder(bytes.NewReader(data)).Decode(&parsed)
	return parsed, err
}

// readIndex returns nothing for a repository to which nothing was added yet.
func readIndex(top string) ([]byte, error) {
	dir := gitFolder(top)
	data, err := readRegular(filepath.Join(dir, "index"))
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Join(dir, "HEAD"))
	}
	return data, err
}

// from returns the folder that a pointer in one of git's files leads to.
func from(dir, pointer string) string {
	pointer = strings.TrimSpace(pointer)
	if filepath.IsAbs(pointer) {
		return pointer
	}
	return filepath.Join(dir, pointer)
}

// readRegular refuses what an agent might plant to stall the guard: a pipe, a device, a huge file.
func readRegular(file string) ([]byte, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > 512<<20 {
		return nil, fmt.Errorf("%s is not a regular file of at most 512 MiB", file)
	}
	return os.ReadFile(file)
}
