package gitindex

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// A Blob names the content that git has for a file.
type Blob plumbing.Hash

// Holds reports whether the file has that content.
func (b Blob) Holds(file string) bool {
	content, err := readRegular(file)
	return err == nil && BlobOf(content) == b
}

// BlobOf returns the name that git gives to content.
func BlobOf(content []byte) Blob { return Blob(plumbing.ComputeHash(plumbing.BlobObject, content)) }

// Tracked returns those of the absolute paths that git tracks. After an error, some may be missing.
func Tracked(files []string) (tracked map[string]Blob, err error) {
	wanted := map[string][]string{} // the names in each repository's index
	for _, file := range files {
		if top, name := locate(file); top != "" {
			wanted[top] = append(wanted[top], name)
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
		slices.Sort(names)
		for _, entry := range all.Entries {
			if _, found := slices.BinarySearch(names, entry.Name); found {
				tracked[filepath.Join(top, entry.Name)] = Blob(entry.Hash)
			}
		}
	}
	return tracked, err
}

// mayList spares the slow decoding of a large index. Before version 4 an index spells names out,
// unless it is split, which its "link" extension says.
func mayList(index []byte, names []string) bool {
	spelt := func(name string) bool { return bytes.Contains(index, []byte(name+"\x00")) }
	return len(index) >= 12 && (index[7] >= 4 || slices.ContainsFunc(names, spelt) || spelt("link\x00"))
}
