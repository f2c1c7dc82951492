package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/match"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/operation"
)

// Files says which files a call may touch.
type Files struct {
	Read       []Path   `yaml:"read" doc:"May be read."`
	Write      []Path   `yaml:"write" doc:"May be written and deleted."`
	Deny       []Path   `yaml:"deny" doc:"Never touched, in any letter case or Unicode form."`
	Production []Path   `yaml:"production" doc:"Deleting here asks."`
	Outside    Verdict  `yaml:"outside" doc:"For any other path: deny or ask."`
	Temp       bool     `yaml:"temp" doc:"The temp folder is free to use."`
	Disposable []string `yaml:"disposable" doc:"Names of folders that a build makes again. Deleting an untracked one in the workspace doesn't ask."`
}

// Validate refuses to open the whole disk by one word.
func (f Files) Validate() error {
	if f.Outside == Allow {
		return errors.New("files.outside is deny or ask; to allow every path, list / under read or write")
	}
	return nil
}

// FileAccess is the `files` section resolved in a workspace.
type FileAccess struct {
	// Resolver starts in the folder that the guard started in, and knows the guard's own files.
	Resolver paths.Resolver
	// Workspace is empty where there is none.
	Workspace string
	// LeftOut has the entries of read and write that count for nothing, since an agent could redirect them.
	LeftOut []Path

	read, write, deny, production pathPatterns
	temp                          []string
	// worktrees stand for the workspace in the repository's other worktrees. A sandbox isn't given them.
	worktrees             []string
	readThere, writeThere pathPatterns
	dependencies          func() pathPatterns
}

func newFileAccess(files Files, place Place) (access FileAccess, err error) {
	access = FileAccess{Resolver: place.Resolver, Workspace: place.Workspace, worktrees: place.Worktrees}
	bind := func(list []Path, forbids bool, folders ...string) (patterns pathPatterns) {
		for _, folder := range folders {
			for _, path := range list {
				bound, failed := path.bindAll(paths.Resolver{Dir: folder, Home: place.Resolver.Home}, forbids)
				patterns, err = append(patterns, bound...), errors.Join(err, failed)
			}
		}
		return patterns
	}
	all := append([]string{place.Workspace}, place.Worktrees...)
	access.read, access.write = bind(files.Read, false, place.Workspace), bind(files.Write, false, place.Workspace)
	access.deny, access.production = bind(files.Deny, true, all...), bind(files.Production, true, all...)
	access.readThere, access.writeThere = bind(files.Read, false, place.Worktrees...), bind(files.Write, false, place.Worktrees...)
	access.dependencies = sync.OnceValue(func() pathPatterns { return bindDependencies(place) })
	if len(access.deny) > 0 {
		access.Resolver.Denies = access.deny.reach
	}
	access.read, access.write = access.steady(access.read), access.steady(access.write)
	if files.Temp {
		access.temp = tempFolders(place.Resolver)
	}
	return access, err
}

// ReadRoots returns the files and folders that may be read, with globs expanded.
func (a *FileAccess) ReadRoots() []string { return a.read.roots() }

// WriteRoots returns the files and folders that may be written, with globs expanded.
func (a *FileAccess) WriteRoots() []string { return a.write.roots() }

// Denied reports whether files.deny covers the resolved path.
func (a *FileAccess) Denied(path string) bool { return a.deny.match(path) }

// tempFolders believes TMPDIR only inside a known temp folder, since a repository can set it.
func tempFolders(resolver paths.Resolver) []string {
	own, _ := resolver.Resolve(os.TempDir())
	if runtime.GOOS == "windows" {
		return []string{own}
	}
	shared, _ := resolver.Resolve("/tmp")
	if paths.Within(own, shared) || paths.Within(own, "/private/var/folders") {
		return []string{shared, own}
	}
	return []string{shared}
}

// rootOf returns the workspace or the other worktree that holds path, the innermost first, or "".
func (a *FileAccess) rootOf(path string) (root string) {
	for _, folder := range append([]string{a.Workspace}, a.worktrees...) {
		if len(folder) > len(root) && paths.Within(path, folder) {
			root = folder
		}
	}
	return root
}

func (a *FileAccess) inProject(path string) bool { return a.rootOf(path) != "" }

// InProject returns a resolved path from the top of the workspace, or of the other worktree that holds it.
func (a *FileAccess) InProject(path string) (name string, ok bool) {
	root := a.rootOf(path)
	return strings.TrimPrefix(path[len(root):], string(filepath.Separator)), root != ""
}

// inTemp leaves out the branch of a temp folder that holds the workspace or the home folder.
func (a *FileAccess) inTemp(path string) bool {
	return slices.ContainsFunc(a.temp, func(temp string) bool {
		rest, ok := strings.CutPrefix(path, temp+string(filepath.Separator))
		branch, _, _ := strings.Cut(rest, string(filepath.Separator))
		branch = filepath.Join(temp, branch)
		return ok && !a.inProject(path) && !paths.Within(a.Workspace, branch) && !paths.Within(a.Resolver.Home, branch)
	})
}

// judgeFile holds a plain file operation against the lists.
func (j *Judge) judgeFile(c *judging, op operation.Operation) {
	files, path := &j.files, op.Target
	covers := func(p pathPattern) bool {
		return p.matches(path) || op.Verb == operation.FileDelete && p.takenWith(path)
	}
	for _, pattern := range files.deny {
		if covers(pattern) {
			reason := fmt.Sprintf("The policy denies %s (files.deny: %s). ", path, pattern.source)
			c.object(Deny, RuleFilesDeny, "%s", strings.TrimSpace(reason+op.Advice))
			c.fix.change(Change{Remove: string(pattern.source), List: words(j.policy.Files.Deny)}, "files", "deny")
		}
	}
	key, allowed, there, listed := "write", files.write, files.writeThere, j.policy.Files.Write
	need := operation.Operation{Verb: operation.FileWrite, Target: path}
	if op.Verb == operation.FileRead {
		key, allowed, there, listed, need = "read", files.read, files.readThere, j.policy.Files.Read, op
	}
	switch {
	case allowed.match(path), files.inProject(path) && there.match(path):
	case files.inTemp(path), op.Verb != operation.FileDelete && slices.Contains(files.temp, path):
	case j.lifted(c, need), j.everyday(c, op, func() bool { return j.isOrdinaryFile(c, op) }):
	default:
		c.object(j.policy.Files.Outside, RuleFilesOutside, "%s is outside what the policy lets an agent %s.%s", path, key, files.hint())
		c.fix.change(Change{Add: escapeGlob(path), List: words(listed), Rule: liftOf(need)}, "files", key)
		c.unfixable = c.unfixable || paths.Within(path, "/proc/self") // as an entry it would be the guard's own
	}
}

// isOrdinaryFile reports whether a file outside the lists may be used all the same.
func (j *Judge) isOrdinaryFile(c *judging, op operation.Operation) bool {
	isDependency := op.Verb == operation.FileRead && j.ordinary(c).Dependencies && j.files.isDependency(op.Target)
	return isDependency || j.isNewWorktree(c, op) || j.policy.Files.Outside == Ask && j.learnedFile(c, op)
}

func (j *Judge) learnedFile(c *judging, op operation.Operation) bool {
	if op.Verb == operation.FileRead {
		return j.learnedReading(c, op.Target)
	}
	return j.learnedEditing(c, op.Target)
}

// hint says why a path may be outside although it seems not to be.
func (a *FileAccess) hint() string {
	switch {
	case a.Workspace == "":
		return " There is no workspace: the guard was started in / or the home folder."
	case len(a.LeftOut) > 0:
		return fmt.Sprintf(" The entry %s is ignored: it leads through a link that an agent could change.", a.LeftOut[0])
	}
	return ""
}

// inProduction returns the protection for each delete under files.production.
func (a *FileAccess) inProduction(ops []operation.Operation) (found []operation.Operation) {
	for _, op := range ops {
		if op.Verb == operation.FileDelete && a.production.takenWith(op.Target) {
			found = append(found, operation.Operation{Verb: operation.DeleteProduction, Target: op.Target})
		}
	}
	return found
}

// disposable reports whether a recursive delete of path loses nothing of value.
func (j *Judge) disposable(c *judging, path string) bool {
	if j.files.inTemp(path) {
		return true
	}
	root := j.files.rootOf(path)
	inside, ok := strings.CutPrefix(path, root+string(filepath.Separator))
	if !ok || root == "" {
		return false
	}
	rebuilt := func(name string) bool {
		return slices.ContainsFunc(j.policy.Files.Disposable, func(pattern string) bool { return match.Match(name, pattern) })
	}
	parts := strings.Split(inside, string(filepath.Separator))
	first := slices.IndexFunc(parts, rebuilt)
	return first >= 0 && c.indexes.Untracked(filepath.Join(root, filepath.Join(parts[:first+1]...)))
}

// DenyKey is the same for two values that deny the same files.
func (a *FileAccess) DenyKey() (key string) {
	for _, pattern := range a.deny {
		key += fmt.Sprintf("%q %q ", pattern.source, pattern.root)
	}
	return key
}

// DenyRoots returns where each pattern of files.deny starts, before any wildcard.
func (a *FileAccess) DenyRoots() (roots []string) {
	for _, pattern := range a.deny {
		if pattern.root != "" {
			roots = append(roots, pattern.root)
		}
	}
	return roots
}

// steady leaves out the entries that lead through a link in a writable folder, which one call could
// point anywhere for the next process.
func (a *FileAccess) steady(list pathPatterns) (kept pathPatterns) {
	workspace := paths.Resolver{Dir: a.Workspace, Home: a.Resolver.Home}
	for _, pattern := range list {
		if unfollowed, _ := workspace.ResolveOutside(pattern.written, a.write.match); unfollowed == pattern.root {
			kept = append(kept, pattern)
		} else if pattern.root != "" {
			a.LeftOut = append(a.LeftOut, pattern.source)
		}
	}
	return kept
}
