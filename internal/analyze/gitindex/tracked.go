package gitindex

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
)

// A Blob names the content that git has for a file.
type Blob plumbing.Hash

// Holds reports whether the file has that content.
func (b Blob) Holds(file string) bool {
	content, err := readRegular(file)
	return err == nil && Blob(plumbing.ComputeHash(plumbing.BlobObject, content)) == b
}

// Tracked returns those of the absolute paths that git tracks. After an error, some may be missing.
func Tracked(files []string) (tracked map[string]Blob, err error) {
	wanted := map[string]map[string]string{} // by repository, then by the name in its index
	for _, file := range files {
		for top := filepath.Dir(file); top != filepath.Dir(top); top = filepath.Dir(top) {
			if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
				if wanted[top] == nil {
					wanted[top] = map[string]string{}
				}
				wanted[top][filepath.ToSlash(file[len(top)+1:])] = file
				break
			}
		}
	}
	tracked = map[string]Blob{}
	for top, names := range wanted {
		data, _ := readIndex(top) // without one, git tracks nothing either
		if !mayList(data, names) {
			continue
		}
		all, failed := decode(data)
		if failed != nil {
			err = fmt.Errorf("reading git's index in %s: %w", top, failed)
		}
		for _, entry := range all {
			if file, ok := names[entry.Name]; ok {
				tracked[file] = Blob(entry.Hash)
			}
		}
	}
	return tracked, err
}

// mayList spares the slow decoding of a large index. Before version 4 an index spells names out,
// unless it is split, which its "link" extension says.
func mayList(index []byte, names map[string]string) bool {
	if len(index) < 12 {
		return false
	}
	for name := range names {
		if bytes.Contains(index, []byte(name+"\x00")) {
			return true
		}
	}
	return index[7] >= 4 || bytes.Contains(index, []byte("link\x00\x00"))
}
