package undo

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Relative returns a path as a person in the project would write it.
func (h History) Relative(path string) string {
	if relative, err := filepath.Rel(h.Workspace, path); err == nil && h.Holds(path) {
		return relative
	}
	return path
}

// Summary describes changes in phrases such as "removed notes.md": at most that many, and one for the rest.
// A folder that came or went stands for what it holds, and one phrase for all of git's own files.
func (h History) Summary(changes []Change, most int) (phrases []string) {
	whole, git := map[string]bool{}, false
	for _, change := range changes {
		isFolder := change.Before.Mode.IsDir() || change.After.Mode.IsDir()
		covered := whole[filepath.Dir(change.Path)]
		whole[change.Path] = covered || isFolder && change.Kind() != "changed"
		switch {
		case covered:
		case InGit(filepath.Dir(change.Path)):
			git = true
		case isFolder:
			phrases = append(phrases, change.Kind()+" "+h.Relative(change.Path)+separator)
		default:
			phrases = append(phrases, change.Kind()+" "+h.Relative(change.Path))
		}
	}
	// What is gone matters most, so it is the last to be cut.
	slices.SortStableFunc(phrases, func(a, b string) int { return strings.Compare(b[:1], a[:1]) })
	if git {
		phrases = append(phrases, "changed git's branches, index or stash")
	}
	if len(phrases) > most+1 {
		return append(phrases[:most], fmt.Sprintf("and %d more", len(phrases)-most))
	}
	return phrases
}
