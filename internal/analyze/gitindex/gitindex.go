// Package gitindex says what git tracks, without running git, whose config can run code.
package gitindex

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// A Snapshot reads each repository's index once and never again, so it serves one decision. The
// zero value is ready to use.
type Snapshot struct{ byTop map[string]listing }

// A listing has the sorted names in an index.
type listing struct {
	names []string
	err   error
}

// Untracked reports whether git knows no file at or under the absolute path. In doubt it says no.
func (s *Snapshot) Untracked(path string) bool {
	top, name := locate(path)
	if top == "" {
		return true
	}
	tracked, read := s.byTop[top]
	if !read {
		if s.byTop == nil {
			s.byTop = map[string]listing{}
		}
		tracked = list(top)
		s.byTop[top] = tracked
	}
	return name != "" && tracked.err == nil && !tracked.touches(name)
}

// locate returns the top of the working tree that holds path, or "", and the name that its index would have for path.
func locate(path string) (top, name string) {
	for top = path; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top, strings.TrimPrefix(filepath.ToSlash(path[len(top):]), "/")
		}
	}
	return "", ""
}

// touches reports an entry under name, at it, or above it as a submodule's is.
func (l listing) touches(name string) bool {
	if i, _ := slices.BinarySearch(l.names, name+"/"); i < len(l.names) && strings.HasPrefix(l.names[i], name+"/") {
		return true
	}
	for ; name != "."; name = path.Dir(name) {
		if _, found := slices.BinarySearch(l.names, name); found {
			return true
		}
	}
	return false
}

func list(top string) listing {
	data, err := readIndex(top)
	if data == nil {
		return listing{err: err}
	}
	entries, err := decode(data)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	slices.Sort(names) // git sorts them, but an agent may have written the file
	return listing{names, err}
}

func decode(data []byte) ([]*index.Entry, error) {
	var parsed index.Index
	err := index.NewDecoder(bytes.NewReader(data)).Decode(&parsed)
	return parsed.Entries, err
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

// gitFolder follows .git where it is a file that names the real folder, as in a worktree or a submodule.
func gitFolder(top string) string {
	dir := filepath.Join(top, ".git")
	if pointer, err := readRegular(dir); err == nil {
		return from(top, strings.TrimPrefix(string(pointer), "gitdir:"))
	}
	return dir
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
