package undo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A scope is what a scan looks at and a call watches. The nearest marked path decides.
type scope map[string]mark

// A mark says how a path is watched. The letters are stored.
type mark byte

const (
	unwatched mark = 0
	// target covers a path and all under it.
	target mark = 't'
	// checkpoint is as target, but for the folders that a build makes again.
	checkpoint mark = 'c'
	// alone covers a path and nothing under it.
	alone mark = 'a'
	// blind is a folder whose inside wasn't seen before the call. What turns up there later may be old.
	blind mark = 'b'
)

func newScope(reach Reach) scope {
	s := scope{}
	for _, folder := range reach.Folders {
		s[folder] = checkpoint
	}
	for _, path := range reach.Targets {
		s[path] = target
	}
	for _, path := range slices.Concat(reach.Folders, reach.Targets) {
		s.addMissingParents(path)
	}
	return s
}

// addMissingParents watches the folders that writing to path would make.
func (s scope) addMissingParents(path string) {
	for parent := filepath.Dir(path); parent != path && s.markOf(parent) == unwatched; {
		if _, err := os.Lstat(parent); !os.IsNotExist(err) {
			return
		}
		s[parent] = alone
		path, parent = parent, filepath.Dir(parent)
	}
}

// markOf returns target, checkpoint, alone or unwatched.
func (s scope) markOf(path string) mark {
	switch own := s[path]; own {
	case blind:
		return checkpoint
	case target, checkpoint, alone:
		return own
	}
	for parent := filepath.Dir(path); parent != path; path, parent = parent, filepath.Dir(parent) {
		switch above := s[parent]; above {
		case target, checkpoint:
			return above
		case blind:
			return unwatched
		}
	}
	return unwatched
}

func (s scope) names(path string) bool {
	found := s.markOf(path)
	return found == target || found == alone
}

func (s scope) encode() (data []byte) {
	for path, mark := range s {
		data = append(append(append(data, byte(mark)), path...), 0)
	}
	return data
}

func decodeScope(data []byte) scope {
	s := scope{}
	for item := range strings.SplitSeq(string(data), "\x00") {
		if item != "" {
			s[item[1:]] = mark(item[0])
		}
	}
	return s
}
