package view

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate/inside"
	"github.com/trilock-project/trilock/internal/operation"
)

// widened returns the rules with the approved reads added, and the approved protections lifted.
func (r Rules) widened() Rules {
	if len(r.Approved) == 0 {
		return r
	}
	r.Read = slices.Concat(r.Read, r.approvedPaths(operation.FileRead))
	lifts := r.Lifts
	r.Lifts = func(protection operation.Verb, path string) bool {
		verbs := []operation.Verb{protection}
		switch protection {
		case operation.ReadSecret:
			verbs = append(verbs, operation.WriteSecret) // a hidden file can't be written
		case operation.WriteRunsLater:
			verbs = append(verbs, operation.RecursiveDelete)
		}
		return lifts(protection, path) ||
			slices.ContainsFunc(r.approvedPaths(verbs...), func(approved string) bool { return paths.Within(path, approved) })
	}
	return r
}

// approvedPaths returns the targets of those verbs, parents first.
func (r Rules) approvedPaths(verbs ...operation.Verb) (found []string) {
	for _, op := range r.Approved {
		if slices.Contains(verbs, op.Verb) && filepath.IsAbs(op.Target) && !r.Denied(op.Target) {
			found = append(found, op.Target)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// A stage stands in for a folder in which only some names may be made, replaced or deleted. It lies
// in that folder, so that what the command leaves under those names can be moved into place.
type stage struct {
	parent, dir string
	// names says of each whether the real one has been moved here, or only linked.
	names map[string]bool
}

// addApprovedWrites makes the approved paths writable, and nothing beside them.
func (v *View) addApprovedWrites() error {
	deleted := v.rules.approvedPaths(operation.FileDelete)
	var done []string
	for _, path := range v.rules.approvedPaths(operation.FileWrite, operation.FileDelete) {
		holds := func(dir string) bool { return paths.Within(path, dir) }
		mount, _ := v.covering(path)
		private := mount.Access == inside.Temp && mount.Target != v.Home
		isWritable := mount.Access == inside.Writable && v.Shows(path)
		if v.options.Ephemeral || private || isWritable || slices.ContainsFunc(done, holds) || isKernelPath(path) {
			continue
		}
		done = append(done, path)
		if isDir(path) && !slices.Contains(deleted, path) {
			v.add(inside.Writable, path, path)
			v.roots = append(v.roots, path)
		} else if err := v.addToStage(path); err != nil {
			return fmt.Errorf("making room for the approved change to %s: %w", path, err)
		}
	}
	return nil
}

// checkNothingToHide refuses a folder with a file that no command may read, since a stage hides nothing.
func (v *View) checkNothingToHide(path string) error {
	if !isDir(path) {
		return nil
	}
	found := survey{}.update([]string{path}, v.rules.Denied, true, nil).paths
	if slices.ContainsFunc(found[forbidden], v.rules.Denied) {
		return errors.New("it holds a file that the policy denies")
	}
	for _, file := range found[secret] {
		if !v.rules.Lifts(operation.ReadSecret, file) && !cameWithPackage(file) {
			return fmt.Errorf("it holds the secret file %s: delete that by its name first", file)
		}
	}
	return nil
}

func (v *View) addToStage(path string) error {
	if err := v.checkNothingToHide(path); err != nil {
		return err
	}
	parent, name := filepath.Dir(path), filepath.Base(path)
	at := slices.IndexFunc(v.stages, func(s *stage) bool { return s.parent == parent })
	if at < 0 {
		at = len(v.stages)
		if err := v.addStage(parent); err != nil {
			return err
		}
	}
	staged := filepath.Join(v.stages[at].dir, name)
	maps.DeleteFunc(v.mounts, func(target string, _ inside.Mount) bool { return paths.Within(target, path) })
	moved := isDir(path)
	var err error
	if moved {
		err = os.Rename(path, staged)
	} else if exists(path) {
		err = os.Link(path, staged)
	}
	if err == nil {
		v.stages[at].names[name] = moved
	}
	return err
}

func (v *View) addStage(parent string) error {
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return err
	}
	if plain, _ := filepath.EvalSymlinks(parent); plain != parent || parent == filepath.Dir(parent) {
		return errors.New("its folder is a link, or the root")
	}
	if v.Shows(parent) {
		v.showEntries(parent)
	}
	dir, err := os.MkdirTemp(parent, ".trilock-approved-")
	if err != nil {
		return err
	}
	v.stages = append(v.stages, &stage{parent: parent, dir: dir, names: map[string]bool{}})
	v.add(inside.Writable, dir, parent)
	return nil
}

// settleStages moves the approved changes into place, and returns a sentence for each that it drops.
func (v *View) settleStages() (undone []string) {
	deleted := v.rules.approvedPaths(operation.FileDelete)
	for _, s := range v.stages {
		var failure error
		for name, moved := range s.names {
			path, staged := filepath.Join(s.parent, name), filepath.Join(s.dir, name)
			switch {
			case exists(staged):
				failure = errors.Join(failure, os.Rename(staged, path)) // does nothing for a link to the same file
			case !moved && exists(path) && slices.Contains(deleted, path):
				failure = errors.Join(failure, os.Remove(path))
			}
		}
		if failure != nil {
			undone = append(undone, fmt.Sprintf("An approved change is still in %s: %v.", s.dir, failure))
			continue
		}
		entries, _ := os.ReadDir(s.dir)
		for _, entry := range entries {
			path := filepath.Join(s.parent, entry.Name())
			_, approved := s.names[entry.Name()]
			programsOwn := s.parent == v.Home && entry.Name()[0] == '.'
			if !approved && !programsOwn && !v.holdsMount(path) {
				undone = append(undone, fmt.Sprintf("%s wasn't part of the approval, so it wasn't made.", path))
			}
		}
		_ = os.RemoveAll(s.dir)
	}
	v.stages = nil
	return undone
}
