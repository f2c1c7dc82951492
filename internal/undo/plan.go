package undo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Why a path is left alone.
var (
	ErrEditedSince = errors.New("it was changed since")
	errFilledSince = errors.New("it holds files that aren't being taken back")
	errUsedSince   = errors.New("the repository was used since")
	errWorktree    = errors.New("its worktree is still there; `git worktree remove` takes both away")
	errBranchMoved = errors.New("the branch that is checked out was changed since")
)

// A Step is what an undo does to one path. Before is the state that it finds, and After the one that it leaves.
type Step struct {
	Change
	// Problem, if set, is why the path doesn't end up as it was before the calls.
	Problem error
	// Copy is where the saved version was put instead.
	Copy string

	original Entry
}

// Acts reports whether the step changes anything.
func (s Step) Acts() bool { return !s.Before.same(s.After) }

// CanCopy reports whether a saved version could be put beside the path.
func (s Step) CanCopy() bool {
	return s.Problem != nil && s.original.Exists && !s.original.Mode.IsDir() && s.original.Omitted == 0 && !InGit(s.Path)
}

// plan returns a step for each path that isn't as it was before the changes, in order of path.
// The mirror must be up to date for them.
func (db *database) plan(history [][]Change) (steps []Step) {
	for _, changes := range history {
		if step := db.planPath(changes); step.Acts() || step.Problem != nil {
			steps = append(steps, step)
		}
	}
	keepFilledFolders(steps) // to learn which repositories can go
	steps = keepRepositories(steps)
	steps = keepWorktrees(steps)
	keepCheckouts(steps)
	keepFilledFolders(steps)
	return steps
}

// planPath goes back through one path's changes, over each that left it as it then is. So it stops at
// an edit that someone else made in between, and passes over what was taken back already.
func (db *database) planPath(changes []Change) Step {
	path, original := changes[0].Path, changes[0].Before
	now := db.mirrored(path)
	wanted := now
	for _, change := range slices.Backward(changes) {
		if db.equivalent(path, wanted, change.After) {
			wanted = change.Before
		}
	}
	if halfDone(now, original, changes[len(changes)-1].After) {
		wanted = original
	}
	step := Step{Change: Change{Path: path, Before: now, After: wanted}, original: original}
	switch {
	case !step.Acts():
	case wanted.Omitted != 0 && (!wanted.Mode.IsDir() || !now.Mode.IsDir()):
		return step.refuse(notSaved(wanted))
	case now.Omitted != 0 && !now.Mode.IsDir():
		return step.refuse(fmt.Errorf("what is there now can't be saved first, because %s", now.Omitted))
	}
	if !db.equivalent(path, wanted, original) {
		step.Problem = ErrEditedSince
	}
	return step
}

// halfDone reports the states that a killed undo can leave: a file and a folder can't swap places at
// once, and a folder gets its mode last.
func halfDone(now, original, changed Entry) bool {
	if now.Mode.IsDir() {
		return original.Mode.IsDir() && !changed.Mode.IsDir()
	}
	return !now.Exists && original.Exists && changed.Exists && original.Mode.IsDir() != changed.Mode.IsDir()
}

func (s Step) refuse(why error) Step {
	s.After, s.Problem = s.Before, why
	return s
}

// keepRepositories drops the steps that would break a repository. One that a call made goes as a whole,
// or stays whole. In any other, new objects stay: a later commit may use them, and git clears away the rest.
func keepRepositories(steps []Step) []Step {
	goes, stays := map[string]bool{}, map[string]bool{}
	for i, step := range steps {
		if step.Path != repositoryOf(step.Path) {
			continue
		}
		goes[step.Path] = !step.After.Exists
		if errors.Is(step.Problem, errFilledSince) {
			steps[i].Problem, stays[step.Path] = errUsedSince, true
		}
	}
	return slices.DeleteFunc(steps, func(step Step) bool {
		repository := repositoryOf(step.Path)
		if stays[repository] {
			return step.Path != repository
		}
		return isGitObject(step.Path) && !step.original.Exists && !goes[repository]
	})
}

// keepWorktrees keeps git's record of a worktree whose folder stays, and its branch.
func keepWorktrees(steps []Step) []Step {
	removed := map[string]bool{}
	for _, step := range steps {
		removed[step.Path] = step.Before.Exists && !step.After.Exists
	}
	var kept []string
	for _, step := range steps {
		if filepath.Base(step.Path) != "gitdir" || !InGit(step.Path) || !removed[step.Path] {
			continue
		}
		record := filepath.Dir(step.Path)
		link := filepath.Clean(strings.TrimSpace(readText(step.Path)))
		if !filepath.IsAbs(link) {
			link = filepath.Join(record, link)
		}
		if exists(link) && !removed[link] {
			kept = append(kept, record, branchBeside(step.Path))
		}
	}
	for i, step := range steps {
		if slices.Contains(kept, step.Path) && removed[step.Path] {
			steps[i] = step.refuse(errWorktree)
		}
	}
	return slices.DeleteFunc(steps, func(step Step) bool {
		return slices.ContainsFunc(kept, func(record string) bool { return record != "" && strings.HasPrefix(step.Path, record+separator) })
	})
}

// keepCheckouts leaves HEAD and the index alone where their branch is. Otherwise the next commit
// would go to another branch, or take back the last one.
func keepCheckouts(steps []Step) {
	leftAlone := map[string]bool{}
	for _, step := range steps {
		if step.Problem != nil && !step.Acts() {
			leftAlone[step.Path] = true
		}
	}
	for i, step := range steps {
		name := filepath.Base(step.Path)
		if (name == "HEAD" || name == "index") && InGit(step.Path) && leftAlone[branchBeside(step.Path)] {
			steps[i] = step.refuse(errBranchMoved)
		}
	}
}

// keepFilledFolders refuses to remove a folder in which something stays.
func keepFilledFolders(steps []Step) {
	removed := map[string]bool{}
	for i, step := range slices.Backward(steps) {
		if step.Before.Mode.IsDir() && !step.After.Mode.IsDir() {
			entries, _ := os.ReadDir(step.Path) // if it can't be read, removing it fails
			stays := func(entry os.DirEntry) bool { return !removed[filepath.Join(step.Path, entry.Name())] }
			if slices.ContainsFunc(entries, stays) {
				steps[i] = step.refuse(errFilledSince)
			}
		}
		removed[step.Path] = !steps[i].After.Exists
	}
}
