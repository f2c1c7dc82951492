package hosts

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/analyze/paths"
)

// Limits on the patterns of a tool that reads every file they match.
const (
	maxMatches = 2000
	maxWalked  = 200_000
	maxBraces  = 8
)

func reads(name string) analyze.Value { return analyze.Value{Kind: analyze.FileRead, Text: name} }

// A search looks through a folder for names that fit a pattern. It names the two arguments.
// If it shows the files' content, a pattern that picks out secret files reads them.
type search struct {
	folder, pattern string
	showsContent    bool
	// defaultMode is set for a tool whose output_mode can leave the content out.
	defaultMode string
}

const namesOnly = "files_with_matches"

func (s *search) reads(e *Event) (values []analyze.Value) {
	folders, _ := valuesOf(read, gjson.GetBytes(e.Input, s.folder)) // a file's name always reads
	if folders == nil {
		folders = []analyze.Value{{}}
	}
	pattern := e.Argument(s.pattern)
	names := []string{rootOf(pattern)}
	for choice := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return strings.ContainsRune("{,} ", r) }) {
		name := strings.ReplaceAll(choice, "*", "")
		if s.showsContent && !strings.HasPrefix(name, "!") && paths.Secret("/"+name) {
			names = append(names, path.Base(name))
		}
	}
	mode := cmp.Or(e.Argument("output_mode"), s.defaultMode)
	showsLines := s.showsContent && (s.defaultMode == "" || mode != namesOnly && mode != "count")
	for _, folder := range folders {
		if showsLines {
			values = append(values, analyze.Value{Kind: analyze.Search, Text: cmp.Or(folder.Text, "."), Globs: pattern})
		}
		for _, name := range names {
			values = append(values, reads(under(folder.Text, name)))
		}
	}
	return values
}

// rootOf returns the folder that a pattern can't leave.
func rootOf(pattern string) string {
	root, rest := doublestar.SplitPattern(filepath.ToSlash(pattern))
	if strings.Contains(rest, "../") || strings.Contains(rest, "{/") || strings.Contains(rest, ",/") {
		return "/"
	}
	return root
}

// under doesn't clean the path, so that the guard follows its links.
func under(folder, name string) string {
	switch {
	case folder == "" || filepath.IsAbs(name) || strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~"):
		return name
	case name == ".":
		return folder
	}
	return folder + "/" + name
}

// includedFiles returns each file that the names, folders and patterns of `include` pick.
func includedFiles(e *Event) (values []analyze.Value, _ error) {
	for _, include := range gjson.GetBytes(e.Input, "include").Array() {
		pattern := filepath.ToSlash(include.String())
		root, rest := doublestar.SplitPattern(pattern)
		if !strings.ContainsAny(rest, "*?[{(") {
			root, rest = pattern, "**"
		} else if strings.Count(rest, "{") > maxBraces || strings.Contains(rest, "(") {
			rest = "**" // costly to match, or an extended pattern
		}
		if values = append(values, reads(cmp.Or(root, "."))); rootOf(pattern) == "/" {
			values = append(values, reads("/"))
			continue
		}
		found, err := filesUnder(under(e.Dir, root), analyze.FileRead, func(relative string) bool {
			return doublestar.MatchUnvalidated(strings.ToLower(rest), strings.ToLower(relative))
		})
		if values = append(values, found...); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// filesUnder skips the folders that Gemini CLI skips. What it can't list, the host can't either.
func filesUnder(folder string, verb analyze.Kind, wanted func(relative string) bool) (found []analyze.Value, _ error) {
	walked := 0
	err := fs.WalkDir(os.DirFS(cmp.Or(folder, ".")), ".", func(relative string, entry fs.DirEntry, unreadable error) error {
		switch walked++; {
		case walked > maxWalked || len(found) > maxMatches:
			return fmt.Errorf("the call reaches more than %d files, or a folder of %d; name fewer", maxMatches, maxWalked)
		case unreadable != nil:
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"):
			return fs.SkipDir
		case !entry.IsDir() && wanted(relative):
			found = append(found, analyze.Value{Kind: verb, Text: under(folder, relative)})
		}
		return nil
	})
	return found, err
}
