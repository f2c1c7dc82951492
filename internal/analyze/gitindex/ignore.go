package gitindex

import (
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Ignores returns what a .gitignore says of a name below its folder, and whether it says anything.
// The last line that matches decides. It doesn't look at the folders above the name.
func Ignores(gitignore, name string, isFolder bool) (ignored, said bool) {
	for line := range strings.Lines(strings.TrimPrefix(gitignore, "\ufeff")) {
		pattern, negated := strings.CutPrefix(strings.TrimRight(line, " \r\n"), "!")
		if pattern != "" && line[0] != '#' && matchesLine(pattern, name, isFolder) {
			ignored, said = !negated, true
		}
	}
	return ignored, said
}

// ignoreRules reads a working tree's .gitignore files as they are needed.
type ignoreRules struct {
	top string
	// texts are by folder, and folders holds the answers for folders.
	texts   map[string]string
	folders map[string]bool
}

// match reports whether git ignores the path or a folder above it.
func (r *ignoreRules) match(path string, isFolder bool) bool {
	if r.top == "" || len(path) <= len(r.top) {
		return false
	}
	ignored, known := r.folders[path]
	if known {
		return ignored
	}
	ignored = r.match(filepath.Dir(path), true) || r.matchItself(path, isFolder)
	if isFolder {
		r.folders[path] = ignored
	}
	return ignored
}

func (r *ignoreRules) matchItself(path string, isFolder bool) bool {
	for folder := filepath.Dir(path); len(folder) >= len(r.top); folder = filepath.Dir(folder) {
		if _, read := r.texts[folder]; !read {
			text, _ := readRegular(filepath.Join(folder, ".gitignore"))
			r.texts[folder] = string(text)
		}
		if ignored, said := Ignores(r.texts[folder], nameIn(folder, path), isFolder); said {
			return ignored
		}
	}
	return false
}

func matchesLine(pattern, name string, isFolder bool) bool {
	pattern, foldersOnly := strings.CutSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*" // what is inside, and not the folder itself
	}
	matched, _ := doublestar.Match(strings.ReplaceAll(strings.TrimPrefix(pattern, "/"), "{", `\{`), name)
	return matched && (isFolder || !foldersOnly)
}
