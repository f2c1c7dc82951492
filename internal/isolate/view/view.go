// Package view decides what a sandboxed command sees: its files and its environment.
package view

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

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
	// Approved has the operations that a person has approved for this command.
	Approved []operation.Operation
}

// Options say what the tier needs beside the policy's files.
type Options struct {
	// System adds this machine's system folders and toolchains, and Program if it lies elsewhere.
	System  bool
	Program string
	// Ephemeral keeps all writes in memory.
	Ephemeral bool
	// Bare shows of the system only its programs and libraries, and keeps nothing between runs.
	Bare bool
	// Online says that the command may have a network.
	Online bool
	// Extra has files to show whatever the rules say.
	Extra []File
	// Session is shared by the views of commands that run in one sandbox.
	Session *Session
	// Container leaves out the kinds of mount that an engine can't make.
	Container bool
	// TempSize limits each folder that is kept in memory, in bytes.
	TempSize int64
}

// A File is a file or folder of the host, shown at Target.
type File struct {
	Source, Target string
	Writable       bool
}

// A Session has what need be found out only once for several commands. The zero value is ready to use.
type Session struct {
	// RepositoryEnvironment says that a repository may have set this process's variables.
	RepositoryEnvironment bool
	// Lasting says that many commands will follow.
	Lasting bool

	mutex     sync.Mutex
	identity  func() map[string]string
	rootOnly  func() []string
	survey    survey
	surveyKey string
	stopWatch func()
	// found is the last survey's answer to asked. It holds for as long as the watch is quiet.
	watch *watch
	asked string
	found map[kind][]string
}

// Close is for when no process of the session is left.
func (s *Session) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.stopWatch != nil {
		s.stopWatch()
	}
	s.watch.close()
	s.watch, s.Lasting = nil, false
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
	// Registries has the "host:port" of each of the user's package registries.
	Registries []string
	// Repository is the workspace's.
	Repository Repository
	// Notes are for the user.
	Notes []string

	rules   Rules
	options Options
	mounts  map[string]inside.Mount // by target
	// memory is a folder for what is kept about this workspace between runs.
	memory string
	roots  []string
	// replaced are the folders that are shown entry by entry.
	replaced []string
	// surveyed are the folders that were searched for files to protect.
	surveyed []string
	stages   []*stage
	index    gitindex.Names
	locked   map[string]string // the files that run later, each with its target if it is a link
	absent   []string          // the guard's own files that don't exist yet
}

const spareHome = "/home/sandbox"

// New looks through the policy's folders and returns what the command may see of them. Call
// [View.Settle] when the command has ended.
func New(rules Rules, options Options) (*View, error) {
	options.Session.mutex.Lock()
	defer options.Session.mutex.Unlock()
	v := &View{rules: rules.widened(), options: options, mounts: map[string]inside.Mount{}}
	v.findMemory()
	v.chooseHome()
	v.addTemp("/tmp")
	if options.System {
		v.addSystem()
	}
	v.addRoots()
	v.startReadingGitIdentity()
	if !v.inRoots(v.Home) {
		v.addTemp(v.Home)
	}
	if options.System && !options.Bare {
		v.addToolchains()
		if err := v.addPackages(); err != nil {
			return nil, fmt.Errorf("passing on the package managers' settings: %w", err)
		}
	}
	v.addExtra()
	v.linkHome()
	v.addFrames()
	err := v.addApprovedWrites()
	if err == nil {
		err = v.protect()
	}
	if err == nil {
		err = v.addGit()
	}
	if err != nil {
		v.settleStages()
		return nil, err
	}
	return v, nil
}

func (v *View) findMemory() {
	cache := CacheDir()
	if cache == "" {
		return
	}
	v.rules.Own = append(slices.Clone(v.rules.Own), paths.Own{Path: cache, Private: true})
	// An account without a home folder does without caches.
	if memory := MemoryOf(v.rules.Workspace); !v.options.Bare && os.MkdirAll(memory, 0o700) == nil {
		v.memory = memory
	}
}

func (v *View) chooseHome() {
	home := v.rules.Home
	usable := v.options.System && home != "" && (!paths.System(home) || paths.Within(home, "/var"))
	// What is written beside such a workspace would vanish in a private home.
	holdsWorkspace := filepath.Dir(v.rules.Workspace) == home && !slices.Contains(slices.Concat(v.rules.Read, v.rules.Write), home)
	// An approved change to ~/notes must reach the real file, and a link to that could be replaced.
	changesHome := slices.ContainsFunc(v.rules.approvedPaths(operation.FileWrite, operation.FileDelete), func(path string) bool {
		return paths.Within(path, home) && !paths.Within(path, v.rules.Workspace)
	})
	v.Home = spareHome
	if usable && (!holdsWorkspace || changesHome) {
		v.Home = home
	}
}

// addExtra first opens up a read-only folder that has no place for a file yet.
func (v *View) addExtra() {
	for _, file := range v.options.Extra {
		dir := file.Target
		for !exists(dir) {
			dir = filepath.Dir(dir)
		}
		if mount, _ := v.covering(dir); dir != file.Target && mount.Access == inside.ReadOnly && v.Shows(dir) {
			v.showEntries(dir)
			v.mounts[dir] = inside.Mount{Access: inside.Frame, Target: dir, IsDir: true}
		}
		access := inside.ReadOnly
		if file.Writable {
			access = inside.Writable
		}
		v.add(access, file.Source, file.Target)
	}
}

// showEntries mounts each entry of a read-only folder, so that the folder itself can be replaced.
func (v *View) showEntries(dir string) {
	v.replaced = append(v.replaced, dir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if _, mounted := v.mounts[path]; mounted {
			continue
		}
		if target, err := os.Readlink(path); err == nil {
			v.mounts[path] = inside.Mount{Access: inside.Link, Source: target, Target: path}
		} else {
			v.add(inside.ReadOnly, path, path)
		}
	}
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
	return slices.DeleteFunc(roots, isKernelPath)
}

// isKernelPath reports the root folder, and what every sandbox gets from the kernel and not from the host.
func isKernelPath(path string) bool {
	return path == "/" || paths.Within(path, "/proc") || paths.Within(path, "/sys") ||
		paths.Within(path, "/dev") && !paths.Within(filepath.Dir(path), "/dev/shm")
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
