package undo

import (
	"path/filepath"
	"slices"
	"strings"
)

// withinRebuilt reports a path under a folder of the workspace that a build makes again.
func (h History) withinRebuilt(path string) bool {
	parent := filepath.Dir(path)
	return h.Holds(parent) && parent != path && (h.isRebuilt(parent) || h.withinRebuilt(parent))
}

// isRebuilt reports a folder that a build makes again. A plain word such as "build" may as well
// name sources, so it counts only where git is told to ignore it.
func (h History) isRebuilt(folder string) bool {
	name := filepath.Base(folder)
	listed := slices.ContainsFunc(h.Rebuilt, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name) // a bad pattern matches nothing
		return matched
	})
	if !listed || folder == h.Workspace || InGit(folder) {
		return false
	}
	return strings.ContainsAny(name, "._") || h.gitIgnores(folder)
}

// gitIgnores reports whether a .gitignore in the workspace plainly names the folder. In doubt it says no.
func (h History) gitIgnores(folder string) bool {
	name := filepath.Base(folder)
	for above := folder; above != h.Workspace && h.Holds(above); {
		above = filepath.Dir(above)
		relative := filepath.ToSlash(strings.TrimPrefix(folder[len(above):], separator))
		for _, line := range slices.Backward(strings.Split(readText(filepath.Join(above, ".gitignore")), "\n")) {
			pattern, negated := strings.CutPrefix(strings.TrimSuffix(strings.TrimSpace(line), "/"), "!")
			if slices.Contains([]string{name, "**/" + name, relative, "/" + relative}, pattern) {
				return !negated
			}
		}
	}
	return false
}
