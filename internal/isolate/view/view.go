// Package view decides what a sandboxed command sees: its files and its environment.
package view

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate/inside"
	"github.com/trilock-project/trilock/internal/operation"
)

// Rules are the policy's files, as resolved paths.
type Rules struct {
	Workspace, Home string
	Read, Write     []string
	// Denied is files.deny. DenyRoots are where its patterns start, and DenyKey changes when they do.
	Denied    func(path string) bool
	DenyRoots []string
	DenyKey   string
	Own       []paths.Own
	// Lifts reports whether a rule lifts a protection for one file.
	Lifts func(protection operation.Verb, path string) bool
}

// Options say what the tier needs beside the policy's files.
type Options struct {
	// System adds this machine's system folders and toolchains, and Program if it lies elsewhere.
	System  bool
	Program string
	// Ephemeral keeps all writes in memory.
	Ephemeral bool
	// Container leaves out the kinds of mount that an engine can't make.
	Container bool
	// TempSize limits each folder that is kept in memory, in bytes.
	TempSize int64
}

// A View is one run's files.
type View struct {
	// Home is the command's home folder.
	Home string
	// Env has the variables that point toolchains to their private files.
	Env []string
	// Hidden has the secret files that the command sees empty.
	Hidden []string
	// Denied has the files and folders of files.deny that it can't read.
	Denied []string
	// Notes are for the user.
	Notes []string

	rules   Rules
	options Options
	mounts  map[string]inside.Mount // by target
	// memory is a folder for what is kept about this workspace between runs.
	memory string
	roots  []string
	survey survey
	index  gitindex.Names
	locked map[string]string // the files that run later, each with its target if it is a link
	absent []string          // the guard's own files that don't exist yet
}

const spareHome = "/home/sandbox"

// New looks through the policy's folders and returns what the command may see of them.
func New(rules Rules, options Options) (*View, error) {
	v := &View{rules: rules, options: options, Home: spareHome, mounts: map[string]inside.Mount{}}
	if cache := CacheDir(); cache != "" {
		v.rules.Own = append(slices.Clone(rules.Own), paths.Own{Path: cache, Private: true})
		v.memory = memoryOf(cache, rules.Workspace)
	}
	if v.memory == "" || os.MkdirAll(v.memory, 0o700) != nil {
		v.memory = "" // an account without a home folder does without caches
	}
	if options.System && rules.Home != "" && (!paths.System(rules.Home) || paths.Within(rules.Home, "/var")) {
		v.Home = rules.Home
	}
	if filepath.Dir(rules.Workspace) == v.Home && !slices.Contains(slices.Concat(rules.Read, rules.Write), v.Home) {
		v.Home = spareHome // or what is written beside the workspace would vanish in the private home
	}
	v.addTemp("/tmp")
	if options.System {
		v.addSystem()
	}
	v.addRoots()
	identity := v.readGitIdentity()
	if !v.inRoots(v.Home) {
		v.addTemp(v.Home)
	}
	if options.System {
		v.addToolchains()
		v.addCaches()
	}
	v.linkHome()
	v.addFrames()
	if err := v.protect(); err != nil {
		return nil, err
	}
	return v, v.addGitConfig(<-identity)
}

// Mounts returns the command's file system, parents first.
func (v *View) Mounts() []inside.Mount {
	return slices.SortedFunc(maps.Values(v.mounts), func(a, b inside.Mount) int { return cmp.Compare(a.Target, b.Target) })
}

// Shows reports whether the command sees the host's file or folder at the resolved path.
func (v *View) Shows(path string) bool {
	mount, ok := v.covering(path)
	return ok && mount.Source == mount.Target
}

// covering returns the innermost mount that holds path.
func (v *View) covering(path string) (inside.Mount, bool) {
	for ; ; path = filepath.Dir(path) {
		if mount, ok := v.mounts[path]; ok || path == filepath.Dir(path) {
			return mount, ok
		}
	}
}

func (v *View) inRoots(path string) bool {
	return slices.ContainsFunc(v.roots, func(root string) bool { return paths.Within(path, root) })
}

// follow resolves a name up to the policy's folders. A command can plant a link in those, so from
// there on only the sandbox's own kernel may follow it.
func (v *View) follow(name string) (path string, ok bool) {
	path, err := paths.Resolver{Home: v.rules.Home}.ResolveOutside(name, v.inRoots)
	return path, err == nil && exists(path)
}

func (v *View) addTemp(target string) {
	v.mounts[target] = inside.Mount{Access: inside.Temp, Target: target, IsDir: true, Size: v.options.TempSize}
}

// add mounts a file or folder, and reports whether there is one.
func (v *View) add(access inside.Access, source, target string) bool {
	info, err := os.Lstat(source)
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return false
	}
	if access == inside.Writable && v.options.Ephemeral {
		access = inside.ReadOnly // an overlay covers folders only
		if info.IsDir() {
			access = inside.Scratch
		}
	}
	v.mounts[target] = inside.Mount{Access: access, Source: source, Target: target, IsDir: info.IsDir(), Size: v.options.TempSize}
	return true
}

func (v *View) addRoots() {
	for _, root := range withoutKernelFolders(append(slices.Clone(v.rules.Write), v.sharedGitDir()...)) {
		if !v.inRoots(root) && v.add(inside.Writable, root, root) {
			v.roots = append(v.roots, root)
		}
	}
	for _, root := range withoutKernelFolders(v.rules.Read) {
		// A system folder is there already, and too large to search.
		if _, mounted := v.mounts[root]; (!mounted || root == "/tmp") && !v.inRoots(root) && v.add(inside.ReadOnly, root, root) {
			v.roots = append(v.roots, root)
		}
	}
}

// withoutKernelFolders sorts roots, spells out /, and drops what every sandbox has of its own.
func withoutKernelFolders(roots []string) []string {
	roots = slices.Clone(roots)
	if slices.Contains(roots, "/") {
		top, _ := filepath.Glob("/*")
		roots = append(roots, slices.DeleteFunc(top, func(dir string) bool { return dir == "/tmp" || dir == "/run" })...)
	}
	slices.Sort(roots)
	return slices.DeleteFunc(roots, func(root string) bool {
		return root == "/" || paths.Within(root, "/proc") || paths.Within(root, "/sys") ||
			paths.Within(root, "/dev") && !paths.Within(filepath.Dir(root), "/dev/shm")
	})
}

// addFrames closes the folders that lead to the policy's own through a private one. A write there
// would otherwise succeed, and be gone afterwards.
func (v *View) addFrames() {
	if v.options.Container {
		return // the engine makes those folders as root
	}
	for _, root := range v.roots {
		private, _ := v.covering(filepath.Dir(root))
		if private.Access != inside.Temp {
			continue
		}
		frame := ""
		for dir := filepath.Dir(root); dir != private.Target; dir = filepath.Dir(dir) {
			if !strings.HasPrefix(filepath.Base(dir), ".") { // programs keep their own files in ~/.local and the like
				frame = dir
			}
		}
		if frame != "" {
			v.mounts[frame] = inside.Mount{Access: inside.Frame, Target: frame, IsDir: true}
		}
	}
}

// linkHome lets ~ lead to what the command sees of the user's home folder, where its own lies elsewhere.
func (v *View) linkHome() {
	if !v.options.System || v.Home == v.rules.Home || v.rules.Home == "" {
		return
	}
	for _, mount := range v.Mounts() {
		rest, ok := strings.CutPrefix(mount.Target, v.rules.Home+"/")
		if name := filepath.Join(v.Home, rest); ok && v.vacant(name) && !v.holdsMount(name) {
			v.mounts[name] = inside.Mount{Access: inside.Link, Source: mount.Target, Target: name}
		}
	}
}
