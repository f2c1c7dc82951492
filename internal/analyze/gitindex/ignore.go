package gitindex

import (
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ignoreRules reads a working tree's .gitignore files as they are needed.
type ignoreRules struct {
	top string
	// lines are by folder, and folders holds the answers for folders.
	lines   map[string][]string
	folders map[string]bool
}

// match reports whether git ignores the path or a folder above it. The last line that matches decides.
func (r *ignoreRules) match(path string, isFolder bool) bool {
	if r.top == "" || len(path) <= len(r.top) {
		return false
	}
	if r.lines == nil {
		r.lines, r.folders = map[string][]string{}, map[string]bool{}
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
		lines := r.linesOf(folder)
		for i := len(lines) - 1; i >= 0; i-- {
			pattern, negated := strings.CutPrefix(lines[i], "!")
			if matchesLine(pattern, nameIn(folder, path), isFolder) {
				return !negated
			}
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

func (r *ignoreRules) linesOf(folder string) []string {
	lines, read := r.lines[folder]
	if read {
		return lines
	}
	text, _ := readRegular(filepath.Join(folder, ".gitignore"))
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if line = strings.TrimRight(line, " \r\n"); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	r.lines[folder] = lines
	return lines
}
