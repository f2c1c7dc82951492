package process

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/pattern"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

const (
	maxListed   = 1_000_000 // folder entries that one command may look at
	maxMatched  = 20_000    // names from one pattern that are judged one by one
	maxSearched = 100_000   // folder entries among which the names from find are worked out
	maxFound    = 2_000     // names from find that are judged one by one
)

// Glob returns the files that a word matches now. As in a shell, a word that matches none stays.
// wildcards is the word's text with its quoted characters escaped.
func (p *Process) Glob(word value.Value, wildcards string) (found []value.Value) {
	if !IsPattern(wildcards) {
		return []value.Value{word}
	}
	matched := word.Minus(value.Unmatched)
	if path.Base(wildcards) == "*" {
		matched.Marks |= value.Swept
	}
	for _, f := range p.Folders {
		if !p.placed(f, word) {
			found = append(found, word.Plus(value.Unmatched|value.Unknown))
			continue
		}
		names := p.matches(f.Resolved, wildcards)
		if len(names) > maxMatched {
			// A person decides on the rest, but not on what no approval may allow.
			p.Add(operation.RunUnparsed, word.Text+" reaches too many files to check")
			names = slices.DeleteFunc(names, func(name string) bool { return !p.isGuarded(value.Of(name)) })
			found = append(found, word.Plus(value.Unmatched|value.Unknown))
		}
		if len(names) == 0 {
			found = append(found, word.Plus(value.Unmatched))
		}
		for _, name := range names {
			found = append(found, matched.With(name))
		}
	}
	return slices.Compact(append(found, p.deniedAtAnyDepth(matched, wildcards)...))
}

// deniedAtAnyDepth returns the denied files that **/ reaches in zsh, and in bash with globstar.
func (p *Process) deniedAtAnyDepth(word value.Value, wildcards string) (found []value.Value) {
	if !strings.Contains(wildcards, "**") {
		return nil
	}
	start, rest := doublestar.SplitPattern(wildcards)
	takes := func(name string, folder bool) bool { return folder || doublestar.MatchUnvalidated(rest, name) }
	for _, root := range p.Resolve(value.Of(start)) {
		for _, denied := range p.DeniedUnder(root, Reach{Takes: takes}) {
			found = append(found, value.Of(denied.Path).Plus(word.Marks&^value.Swept))
		}
	}
	return found
}

// IsPattern reports whether a shell would match text against the names of files.
func IsPattern(text string) bool {
	return pattern.HasMeta(text, 0) && strings.ContainsAny(text, "*?]") ||
		strings.Contains(text, "@(") || strings.Contains(text, "!(") || strings.Contains(text, "+(")
}

func (p *Process) matches(dir, wildcards string) []string {
	if absolute(wildcards) {
		dir = ""
	} else {
		dir += "/"
	}
	names := []string{""}
	for part := range strings.SplitAfterSeq(wildcards, "/") {
		component := strings.TrimSuffix(part, "/")
		p.Spend(len(names) * len(part))
		var next []string
		if len(names) > 0 && IsPattern(component) {
			match := p.matcher(component)
			for _, parent := range names {
				entries := p.list(dir + parent)
				p.Spend(len(entries) * len(component))
				for _, entry := range slices.DeleteFunc(entries, func(entry string) bool { return !match(entry) }) {
					next = append(next, parent+entry+part[len(component):])
				}
			}
		} else {
			for _, parent := range names {
				if _, err := os.Lstat(dir + parent + Unescape(part)); err == nil {
					next = append(next, parent+Unescape(part))
				}
			}
		}
		names = next
	}
	return names
}

// see counts folder entries, and ends the analysis when there have been too many.
func (p *Process) see(entries int) {
	p.listed += entries
	if p.listed > maxListed {
		p.Refuse("the command reaches more than %d files; name narrower folders", maxListed)
	}
}

// list returns the sorted names in a folder.
func (p *Process) list(dir string) []string {
	p.see(1)
	folder, err := os.Open(dir + "/.") // fails on a named pipe, where opening it would wait
	if err != nil {
		return nil
	}
	defer func() { _ = folder.Close() }()
	names, _ := folder.Readdirnames(maxListed) // a shell too takes what it can read
	p.see(len(names))
	slices.Sort(names)
	return names
}

// matcher matches too much where it can't be exact, as with !(…).
func (p *Process) matcher(component string) func(string) bool {
	mode := pattern.EntireString | pattern.ExtendedOperators
	if p.WideGlobs {
		mode |= pattern.NoGlobCase
	}
	hidden := p.WideGlobs || strings.HasPrefix(Unescape(component), ".") ||
		strings.Contains(component, "(.") || strings.Contains(component, "|.")
	var matcher *regexp.Regexp
	p.Spend(4*Step + 64*len(component))
	if expression, err := pattern.Regexp(component, mode); err == nil {
		matcher, _ = regexp.Compile(expression)
	}
	return func(name string) bool {
		return (hidden || !strings.HasPrefix(name, ".")) && (matcher == nil || matcher.MatchString(name))
	}
}

// Unescape drops each backslash and keeps the character after it.
func Unescape(text string) string {
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}

// walk visits root and what lies under it, without following links. A name is relative to root, with slashes.
func (p *Process) walk(root string, visit func(name string, entry fs.DirEntry) (enter bool)) {
	_ = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		p.see(1)
		if err != nil {
			return nil // what can't be listed can't be copied or found either
		}
		enter := visit(strings.TrimPrefix(filepath.ToSlash(file[len(root):]), "/"), entry)
		if entry.IsDir() && !enter {
			return fs.SkipDir
		}
		return nil
	})
}

// Found returns the files that a name from find stands for now, as a glob's are, after the
// pattern itself. Any other name, or one that stands for too many, comes back as it is.
func (p *Process) Found(name value.Value) []value.Value {
	start, wildcards := path.Split(name.Text)
	if !name.Is(value.Confined) || strings.ContainsAny(name.Text, "$\n[\\") || strings.ContainsAny(start, "*?") {
		return []value.Value{name}
	}
	roots := p.Resolve(value.Of(start + "."))
	if len(p.Folders) != 1 || len(roots) != 1 || p.copies != nil || p.Files.Links != nil {
		return []value.Value{name}
	}
	known := value.Of(name.Text).Plus(value.Listed | name.Marks&value.MayBeDenied)
	names, plain, last := []value.Value{known}, true, p.listed+maxSearched
	p.walk(roots[0], func(inner string, entry fs.DirEntry) bool {
		matches, _ := path.Match(wildcards, path.Base(inner))
		if !matches && p.WideGlobs {
			matches, _ = path.Match(strings.ToLower(wildcards), strings.ToLower(path.Base(inner)))
		}
		switch {
		case inner == "":
			plain = entry.IsDir()
		case !matches:
		case !known.Is(value.MayBeDenied) && !entry.IsDir() && p.IsDenied(filepath.Join(roots[0], inner)):
			// The listing's own options left it out.
		default:
			names = append(names, value.Of(start+inner).Plus(value.Listed))
			// xargs and the shell would take such a name apart.
			plain = plain && len(names) <= maxFound && !strings.ContainsAny(start+inner, " \t\n'\"\\")
		}
		plain = plain && p.listed <= last
		return plain
	})
	if !plain {
		return []value.Value{name}
	}
	return names
}
