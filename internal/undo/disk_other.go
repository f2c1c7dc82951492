//go:build !linux && !darwin

package undo

import (
	"math"
	"os"
	"path/filepath"
)

func openPlain(path string) (*os.File, error) { return os.Open(path) }

func lstat(folder *os.File, name string) (Entry, error) {
	if folder != nil {
		name = filepath.Join(folder.Name(), name)
	}
	info, err := os.Lstat(name)
	if err != nil {
		return Entry{}, err
	}
	return newEntry(info.Mode(), info.Size(), info.ModTime(), info.ModTime(), 0), nil
}

// freeSpace isn't known here, so a full disk shows as a failed commit.
func freeSpace(string) int64 { return math.MaxInt64 }
