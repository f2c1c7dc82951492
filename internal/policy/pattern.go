package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// A Path in a policy names a file, or a folder with all that it holds. It may be a glob.
type Path string

// Validate reports a path that could never match.
func (p Path) Validate() error {
	switch {
	case p == "":
		return errors.New("a path is empty; write . for the workspace")
	case strings.HasPrefix(string(p), "$"):
		return fmt.Errorf("variables are not expanded in %q; write ~ for the home folder", string(p))
	case hasWindowsSeparator(filepath.ToSlash(string(p))):
		return fmt.Errorf("a backslash in %s escapes the next character; write / between folders", p)
	case !doublestar.ValidatePattern(filepath.ToSlash(string(p))):
		return fmt.Errorf("%q is not a valid glob", string(p))
	}
	return nil
}

// hasWindowsSeparator reports a backslash that escapes no single wildcard.
func hasWindowsSeparator(path string) bool {
	for _, after := range strings.Split(strings.ReplaceAll(path, `\\`, ""), `\`)[1:] {
		if after == "" || strings.HasPrefix(after, "**") || !strings.ContainsAny(after[:1], "*?[]{}, ") {
			return true
		}
	}
	return false
}

// systemTops are the folders that operating systems keep in /.
const systemTops = "applications bin boot dev etc home lib lib64 library media mnt opt private proc root run sbin srv sys " +
	"system tmp users usr var volumes"

// bindAll returns what p stands for. In a .gitignore /payroll is the project's, so a path that
// forbids is read that way too, unless it starts in one of the system's own folders.
func (p Path) bindAll(workspace paths.Resolver, forbids bool) (pathPatterns, error) {
	pattern, err := p.bind(workspace, forbids)
	rest, rooted := strings.CutPrefix(string(p), "/")
	top, _, _ := strings.Cut(rest, "/")
	if err != nil || !forbids || !rooted || top == "" || wordlist.Has(systemTops, strings.ToLower(top)) ||
		paths.Within(pattern.root, workspace.Dir) {
		return pathPatterns{pattern}, err
	}
	inProject, err := Path("./"+rest).bind(workspace, forbids)
	inProject.source = p
	return pathPatterns{pattern, inProject}, err
}

// A pathPattern is a Path resolved in a workspace. The zero value matches nothing.
type pathPattern struct {
	source  Path
	written string // the part before any wildcard
	root    string // that part, resolved
	glob    string // the rest, with slashes
	// forbids makes the match generous: letter case is ignored, and a bare glob holds at any depth.
	forbids bool
}

func (p Path) bind(workspace paths.Resolver, forbids bool) (pathPattern, error) {
	root, glob := string(p), ""
	if slashed := filepath.ToSlash(root); strings.ContainsAny(slashed, `*?[{\`) {
		root, glob = doublestar.SplitPattern(slashed)
		if forbids && !strings.Contains(slashed, "/") {
			glob = "**/" + glob
		}
		if glob = strings.TrimSuffix(glob, "/"); forbids {
			glob = paths.Fold(glob)
		}
	}
	if workspace.Dir == "" && !filepath.IsAbs(root) && !strings.HasPrefix(root, "~") {
		return pathPattern{}, nil
	}
	resolved, err := workspace.Resolve(root)
	return pathPattern{source: p, written: root, root: resolved, glob: glob, forbids: forbids}, err
}

// below returns the part of path under the pattern's root, in the form that its glob has.
func (p pathPattern) below(path string) (rest string, ok bool) {
	root := p.root
	if p.forbids {
		path, root = paths.Fold(path), paths.Fold(root)
	}
	if root == "" || !paths.Within(path, root) {
		return "", false
	}
	return strings.TrimPrefix(filepath.ToSlash(path[len(root):]), "/"), true
}

func (p pathPattern) matches(path string) bool {
	rest, ok := p.below(path)
	if !ok || p.glob == "" {
		return ok
	}
	if rest == "" {
		return p.glob == "**"
	}
	return doublestar.MatchUnvalidated(p.glob, rest) || doublestar.MatchUnvalidated(p.glob+"/**", rest)
}

type pathPatterns []pathPattern

func (list pathPatterns) match(path string) bool {
	return slices.ContainsFunc(list, func(p pathPattern) bool { return p.matches(path) })
}

// reach reports whether the list matches path, and whether it may match something under it.
func (list pathPatterns) reach(path string) (matches, mayHold bool) {
	return list.match(path), slices.ContainsFunc(list, func(p pathPattern) bool {
		return p.root != "" && (paths.WithinFold(p.root, path) || p.glob != "" && paths.WithinFold(path, p.root))
	})
}

// takenWith reports whether deleting or moving path would take something that the list names.
func (list pathPatterns) takenWith(path string) bool {
	return slices.ContainsFunc(list, func(p pathPattern) bool { return p.takenWith(path) })
}

func (p pathPattern) takenWith(path string) bool {
	if p.matches(path) || p.root != "" && paths.WithinFold(p.root, path) {
		return true
	}
	// Under hr/*/pay.csv, moving hr/a would free hr/a/pay.csv. What follows ** is found anywhere.
	fixed, _, _ := strings.Cut(p.glob, "**")
	for i, char := range fixed {
		if char != '/' {
			continue
		}
		if rest, ok := p.below(path); ok && doublestar.MatchUnvalidated(fixed[:i], rest) {
			info, err := os.Stat(path)
			return err == nil && info.IsDir()
		}
	}
	return false
}

func (list pathPatterns) roots() (roots []string) {
	for _, p := range list {
		if p.root == "" {
			continue
		}
		if p.glob == "" || p.glob == "**" {
			roots = append(roots, p.root)
			continue
		}
		// A folder that can't be listed grants nothing.
		names, _ := doublestar.Glob(os.DirFS(p.root), p.glob, doublestar.WithNoFollow())
		for _, name := range names {
			path := filepath.Join(p.root, name)
			if resolved, _ := filepath.EvalSymlinks(path); resolved == path {
				roots = append(roots, path)
			}
		}
	}
	return roots
}

// escapeGlob returns the Path that matches just this path.
func escapeGlob(path string) string {
	if !strings.ContainsAny(filepath.ToSlash(path), `*?[{\`) {
		return path
	}
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "[{]", "}", "[}]", `\`, `\\`).Replace(filepath.ToSlash(path))
}
