package programs

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/tidwall/match"

	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// showsFiles handles the commands of git that print or pack files from the index or from commits.
func showsFiles(c *Call) {
	if c.Has("listing") && c.Has("changes") && !c.Has("patch") {
		c.marks = append(slices.DeleteFunc(c.marks, func(mark string) bool { return mark == "names" }), "paths")
		if c.Name == "git status" {
			c.mark("untracked", "standard")
		}
	}
	if c.Files.Denies == nil || c.Remote || c.Has("paths") && c.Stdout == nil {
		return
	}
	for _, f := range c.Folders {
		reads := selectionOf(c, cmp.Or(f.Resolved, c.Files.Dir)).deniedReads(c)
		if c.Has("paths") {
			c.output |= c.ListDenied(reads)
		} else {
			c.AddAll(reads, nil)
		}
	}
}

// gitObject handles an operand whose content is shown only if it is REVISION:FILE.
func gitObject(c *Call, operand value.Value) {
	colon := strings.LastIndexByte(operand.Text, ':')
	if colon < 0 {
		return
	}
	c.Argument(operand)
	if name := operand.With(operand.Text[colon+1:]); slices.ContainsFunc(c.Resolve(name), c.IsDenied) {
		c.Read(name) // though it may be gone from the disk
	}
}

// stage notes that a later command of git's may know files that are only on the disk now.
func stage(c *Call) { c.Staged = true }

// A selection is what a command's operands pick in a repository.
type selection struct {
	top, dir  string
	revisions []value.Value
	objects   []string // the paths of operands such as HEAD:PATH
	// The pathspecs, from the top. Without one to include, everything is.
	include, exclude []string
}

func selectionOf(c *Call, dir string) *selection {
	s := &selection{top: cmp.Or(gitindex.Top(dir), dir), dir: dir}
	for i, operand := range c.Operands {
		_, file, isObject := strings.Cut(operand.Text[strings.LastIndex(operand.Text, "}:")+1:], ":")
		isPath := wordlist.HasPrefixOf(":( :! :^", operand.Text) || strings.Contains(operand.Text, "*") || c.Exists(operand)
		switch {
		case i == 0 && c.Has("subject") && !c.Has("given"):
		case c.Has("dashes") && i >= c.beforeDashes, !c.Has("dashes") && isPath && (i > 0 || !c.Has("treeish")):
			s.addPathspec(operand)
		case isObject && !strings.HasPrefix(operand.Text, ":/"):
			if operand.Text[0] == ':' && wordlist.HasPrefixOf("0: 1: 2: 3:", file) {
				file = file[2:] // a stage of the index
			}
			s.objects = append(s.objects, s.fromTop(operand.With(file), !wordlist.HasPrefixOf("./ ../", file)))
		default:
			s.revisions = append(s.revisions, operand)
		}
	}
	if c.Has("unskip") || c.IsSet("GIT_LITERAL_PATHSPECS") || c.IsSet("GIT_NOGLOB_PATHSPECS") {
		s.include, s.exclude = nil, nil
	} else if s.include == nil && c.Has("below") {
		s.include = []string{s.fromTop(value.Of("."), false)}
	}
	return s
}

// fromTop returns a name as git's objects have it. One that isn't known may be anything.
func (s *selection) fromTop(name value.Value, atTop bool) string {
	file := name.Text
	if !atTop && !filepath.IsAbs(file) {
		file = filepath.Join(s.dir, file)
	} else if atTop {
		file = filepath.Join(s.top, file)
	}
	relative, err := filepath.Rel(s.top, file)
	if err != nil || name.Is(value.Unknown) || name.HasNumber() || !filepath.IsLocal(relative) {
		return "."
	}
	return filepath.ToSlash(relative)
}

// addPathspec errs towards picking more where it doesn't know a pathspec's magic.
func (s *selection) addPathspec(spec value.Value) {
	var magic []string
	if long, ok := strings.CutPrefix(spec.Text, ":("); ok {
		long, spec.Text, _ = strings.Cut(long, ")")
		magic = strings.Split(long, ",")
	} else if short, ok := strings.CutPrefix(spec.Text, ":"); ok {
		rest := strings.TrimLeft(short, "/!^")
		magic, spec.Text = strings.Split(short[:len(short)-len(rest)], ""), strings.TrimPrefix(rest, ":")
	}
	has := func(list string) bool {
		return slices.ContainsFunc(magic, func(word string) bool { return wordlist.Has(list, word) })
	}
	name := s.fromTop(spec, has("top /"))
	plain := !strings.ContainsAny(name, `[\`) &&
		!slices.ContainsFunc(magic, func(word string) bool { return !wordlist.Has("top / exclude ! ^ glob", word) })
	if has("glob") { // a wildcard then stops at a slash, and **/ may be nothing
		name = strings.ReplaceAll(name, "**/", "*")
	}
	switch excludes := has("exclude ! ^"); {
	case excludes && plain && name != "." && !has("glob"):
		s.exclude = append(s.exclude, name)
	case !excludes && plain:
		s.include = append(s.include, name)
	case !excludes:
		s.include = append(s.include, ".")
	}
}

// picks reports whether one of the pathspecs covers a name. A wildcard crosses slashes.
func picks(specs []string, name string) bool {
	return slices.ContainsFunc(specs, func(spec string) bool {
		return spec == "." || match.Match(name, spec) || match.Match(name, spec+"/*")
	})
}

func (s *selection) deniedReads(c *Call) []operation.Operation {
	var named, picked []process.Denied
	for _, name := range s.objects {
		if file := filepath.Join(s.top, name); c.IsDenied(file) {
			named = append(named, process.Denied{Path: file})
		}
	}
	// Beside HEAD:PATH alone, git shows nothing else.
	changes := (c.Has("patch") || !c.Has("names")) && (s.objects == nil || s.revisions != nil)
	hashes := value.Index(s.revisions, isHash) >= 0 || value.MarksOf(s.revisions).Is(value.Unknown)
	if named != nil || !changes && (!c.Has("objects") || !hashes && s.objects == nil) {
		return process.Reads(named, "")
	}
	for _, version := range s.deniedVersions(c) {
		isVersion := func(revision value.Value) bool {
			return c.Has("objects") && (revision.Is(value.MayBeDenied) ||
				revision.Is(value.Unknown) && c.Has("nopaths") ||
				isHash(revision.Text) && strings.HasPrefix(version.Hash, strings.ToLower(revision.Text)))
		}
		d := s.topmostDenied(c, version.Name)
		included := s.include == nil || picks(s.include, version.Name)
		switch {
		case picks(s.objects, version.Name) || slices.ContainsFunc(s.revisions, isVersion):
			named = append(named, d)
		case changes && included && !picks(s.exclude, version.Name):
			picked = append(picked, d)
		}
	}
	option := "':(top,exclude)PATH'"
	if c.Has("nopaths") {
		option = ""
	}
	picked = distinct(picked)
	how := advice("the end of "+c.Name+", after --", picked, option, option)
	return append(process.Reads(distinct(named), narrowerAdvice), process.Reads(picked, how)...)
}

func isHash(text string) bool {
	return len(text) >= 4 && strings.Trim(text, "0123456789abcdefABCDEF") == ""
}

func distinct(denied []process.Denied) []process.Denied {
	slices.SortFunc(denied, func(a, b process.Denied) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(denied)
}

func (s *selection) topmostDenied(c *Call, name string) process.Denied {
	top := name
	for path.Dir(top) != "." && c.IsDenied(filepath.Join(s.top, path.Dir(top))) {
		top = path.Dir(top)
	}
	return process.Denied{Path: filepath.Join(s.top, top), Name: top, Folder: top != name}
}

// deniedVersions returns the denied files that git knows. Where that can't be told, those on the disk count too.
func (s *selection) deniedVersions(c *Call) []gitindex.Version {
	top := s.top
	commits := s.objects != nil || value.Index(s.revisions, func(name string) bool { return name != "HEAD" }) >= 0
	versions, whole := c.Versions(top, c.Has("history") || commits)
	tracked := map[string]bool{}
	for _, v := range versions {
		tracked[v.Name] = true
	}
	if c.Has("changes") && !commits && !c.Opaque { // no program has run that may change them first
		versions = changed(top, versions)
	}
	sure := whole && !c.Has("tree") && !c.IsSet("GIT_DIR")
	if sure && !c.Has("untracked") && !c.Staged {
		return versions
	}
	skipsIgnored := sure && (c.Has("standard") || !c.Has("untracked"))
	versions = slices.Clip(versions)
	c.DeniedUnder(top, process.Reach{Takes: func(name string, folder bool) bool {
		file := filepath.Join(top, name)
		ignored := false
		if skipsIgnored {
			ignored, _ = ignoredByGit(c, file, folder)
		}
		if ignored || name == ".git" {
			return false
		}
		if !folder && c.IsDenied(file) && (!sure || !tracked[name]) {
			versions = append(versions, gitindex.Version{Name: name})
		}
		return folder // no file is taken, so that the walk goes on to the others
	}})
	return versions
}

// changed leaves out the files that are the same in the index, in the last commit and on the disk.
func changed(top string, versions []gitindex.Version) []gitindex.Version {
	const most = 1000 // that are worth reading
	if len(versions) > most {
		return versions
	}
	copies := map[gitindex.Version]int{}
	for _, v := range versions {
		copies[v]++
	}
	return slices.DeleteFunc(slices.Clone(versions), func(v gitindex.Version) bool {
		return copies[v] == 2 && gitindex.Blob(plumbing.NewHash(v.Hash)).Holds(filepath.Join(top, v.Name))
	})
}
