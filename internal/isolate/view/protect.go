package view

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate/inside"
	"github.com/trilock-project/trilock/internal/operation"
)

// protect hides and locks what the policy's folders hold.
func (v *View) protect() error {
	for _, own := range v.rules.Own {
		switch {
		case own.Private:
			v.hide(own.Path)
		case exists(own.Path):
			v.lock(own.Path)
		case v.inRoots(own.Path):
			v.absent = append(v.absent, own.Path)
		}
	}
	for _, root := range slices.Concat(v.roots, v.rules.DenyRoots) {
		shown := v.Shows(root) || slices.Contains(v.replaced, root)
		switch {
		case v.rules.Denied(root):
			v.deny(root)
		case shown && isDir(root) && (slices.Contains(v.roots, root) || !v.inRoots(root)):
			v.surveyed = append(v.surveyed, root)
		}
	}
	found := v.surveyRoots(v.surveyed)
	v.hideCrowdedFolders(found)
	for _, path := range found[forbidden] {
		v.deny(path)
	}
	if err := v.hideSecrets(found[secret]); err != nil {
		return fmt.Errorf("noting the hidden files: %w", err)
	}
	v.locked = map[string]string{}
	for _, path := range found[runsLater] {
		if v.locked[path], _ = os.Readlink(path); !v.rules.Lifts(operation.WriteRunsLater, path) {
			v.lock(followed(path))
		}
	}
	if rootOnly := v.options.Session.rootOnly; rootOnly != nil && !v.inRoots("/etc") {
		for _, path := range rootOnly() {
			v.hide(path)
		}
	}
	v.dropCovered()
	return nil
}

// surveyAgain looks at what the command could write. With a watch it looks at all, which the next command then needn't.
func (v *View) surveyAgain() map[kind][]string {
	if v.options.Session.watch.isComplete() {
		return v.surveyRoots(v.surveyed)
	}
	var writable []string
	for _, root := range v.roots {
		if mount := v.mounts[root]; mount.Access == inside.Writable && mount.IsDir {
			writable = append(writable, root)
		}
	}
	return v.options.Session.survey.update(writable, v.rules.Denied, false, nil).paths
}

// newRunningLater returns the files that run later and weren't there when the view was made.
func (v *View) newRunningLater() (added []string) {
	now := v.surveyAgain()
	for _, path := range now[runsLater] {
		target, _ := os.Readlink(path)
		if before, known := v.locked[path]; (!known || before != target) && !isDir(path) && v.Shows(path) &&
			!strings.HasSuffix(path, ".sample") && !v.rules.Lifts(operation.WriteRunsLater, path) {
			added = append(added, path)
		}
	}
	for _, path := range v.absent {
		if exists(path) && !slices.Contains(added, path) {
			added = append(added, path)
		}
	}
	// A folder that the command closed may hold one too.
	for _, path := range now[forbidden] {
		if v.Shows(path) && isDir(path) && !v.rules.Denied(path) {
			added = append(added, path)
		}
	}
	return added
}

// rootOnly returns what other users may not read. Root needs no capability for its own files.
func rootOnly(dir string, depth int) (found []string) {
	entries, _ := readDir(dir)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			continue
		}
		path := dir + "/" + entry.Name()
		if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o004 == 0 {
			found = append(found, path)
		} else if entry.IsDir() && depth > 1 {
			found = append(found, rootOnly(path, depth-1)...)
		}
	}
	return found
}

func (v *View) hide(path string) {
	info, err := os.Lstat(path)
	if err != nil || info.Mode()&os.ModeSymlink != 0 || !v.Shows(path) {
		return
	}
	mount := inside.Mount{Access: inside.Hidden, Target: path, IsDir: info.IsDir()}
	// Git takes a tracked file that is missing as deleted, and passes over one that it can't look for.
	if mount.IsDir && v.index.MayTrackUnder(path) {
		mount.Access = inside.Sealed
	}
	v.mounts[path] = mount
	v.pin(filepath.Dir(path))
}

// deny hides a path, and notes it if the policy denies it.
func (v *View) deny(path string) {
	if v.Shows(path) && v.rules.Denied(path) && exists(path) {
		v.Denied = append(v.Denied, path)
	}
	v.hide(path)
}

// dropCovered removes the mounts inside hidden folders.
func (v *View) dropCovered() {
	maps.DeleteFunc(v.mounts, func(target string, _ inside.Mount) bool {
		for dir := filepath.Dir(target); dir != target; target, dir = dir, filepath.Dir(dir) {
			if mount, ok := v.mounts[dir]; ok && mount.Access <= inside.Sealed {
				return true
			}
		}
		return false
	})
}

func (v *View) lock(path string) {
	if mount, _ := v.covering(path); mount.Access >= inside.Writable && v.Shows(path) && v.add(inside.ReadOnly, path, path) {
		v.pin(filepath.Dir(path))
	}
}

// pin makes mount points of dir and the writable folders above it, so that they can't be renamed:
// that would move a protected file to a path where the next run doesn't look for it.
func (v *View) pin(dir string) {
	mount, _ := v.covering(dir)
	for ; mount.Access == inside.Writable && dir != mount.Target; dir = filepath.Dir(dir) {
		v.add(inside.Writable, dir, dir)
	}
}

// hideSecrets leaves tracked files, which git would commit as emptied. But a command can edit the
// index, so what was hidden once stays so until git has its very content.
func (v *View) hideSecrets(secrets []string) error {
	if len(secrets) == 0 {
		return nil
	}
	wasHidden := map[string]bool{}
	if remembered, err := os.ReadFile(filepath.Join(v.memory, "hidden")); v.memory != "" && err == nil {
		for path := range strings.SplitSeq(string(remembered), "\x00") {
			wasHidden[path] = true
		}
	}
	tracked, err := gitindex.Tracked(secrets)
	if err != nil {
		v.Notes = append(v.Notes, fmt.Sprintf("Tracked secret files may have looked empty too, so check any commit (%v).", err))
	}
	var untracked []string
	for _, path := range secrets {
		if blob, ok := tracked[path]; ok && (!wasHidden[path] && v.memory != "" || blob.Holds(path)) {
			continue
		}
		if !wasHidden[path] && v.memory != "" && cameWithPackage(path) {
			continue
		}
		untracked = append(untracked, path)
		if !v.rules.Lifts(operation.ReadSecret, path) {
			v.hide(followed(path))
			v.Hidden = append(v.Hidden, path)
		} else if !v.rules.Lifts(operation.WriteSecret, path) {
			v.lock(followed(path))
		}
	}
	if v.memory == "" {
		return nil
	}
	return v.remember("hidden", []byte(strings.Join(untracked, "\x00")))
}

// cameWithPackage reports a file that a Node.js package manager unpacked, together with its
// package.json. It is public, and hiding it would keep node_modules from being deleted.
func cameWithPackage(path string) bool {
	top, _, ok := strings.Cut(path, "/node_modules/")
	if !ok {
		return false
	}
	unpacked := stampOf(path).Changed
	apart := time.Duration(unpacked - stampOf(filepath.Join(filepath.Dir(path), "package.json")).Changed)
	finishedSince := func(record string) bool { return stampOf(top+"/node_modules/"+record).Changed >= unpacked }
	return unpacked != 0 && apart.Abs() < settled &&
		slices.ContainsFunc([]string{".package-lock.json", ".modules.yaml", ".yarn-integrity"}, finishedSince)
}

// followed returns what a link leads to. A link to a folder counts only where the name is a folder's.
func followed(path string) string {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || target != path && isDir(target) && !paths.RunsLater(filepath.Join(path, "x")) {
		return path
	}
	return target
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
