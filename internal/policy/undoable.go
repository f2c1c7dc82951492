package policy

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/operation"
)

// isUndoable reports whether all that the call deletes or discards can be had back, and is not the
// person's uncommitted work, a secret file or most of the project. The call is taken as a whole,
// since it may move a file into a folder and then delete that.
func (j *Judge) isUndoable(c *judging) bool {
	if !c.surveyed {
		c.surveyed = true
		c.undoable = j.ordinary(c).Undoable && c.Undo && j.losesNoWork(c)
	}
	c.NeedsUndo = c.NeedsUndo || c.undoable
	return c.undoable
}

// isWriteInside reports a write whose name is partly unknown, in a folder of the workspace where no
// name is one that the policy or the guard protects.
func (j *Judge) isWriteInside(c *judging, folder string) bool {
	files := &j.files
	if !j.ordinary(c).Undoable || !c.Undo || files.Workspace == "" || !paths.Within(folder, files.Workspace) {
		return false
	}
	isOwn := func(own paths.Own) bool {
		_, err := os.Lstat(own.Path)
		return paths.Within(own.Path, folder) && (err == nil || filepath.Dir(own.Path) == folder)
	}
	guardsFiles := func(rule boundRule) bool { return rule.Then != Allow && rule.path != nil }
	denied, mayHoldDenied := files.deny.reach(folder)
	inside := files.write.match(folder) && !denied && !mayHoldDenied && !paths.RunsLater(folder) &&
		!paths.HoldsRunsLater(folder) && !slices.ContainsFunc(files.Resolver.Own, isOwn) &&
		!slices.ContainsFunc(j.rules, guardsFiles)
	c.NeedsUndo = c.NeedsUndo || inside
	return inside
}

func (j *Judge) losesNoWork(c *judging) bool {
	var uncommitted []string
	deleted := 0
	for _, op := range c.Operations {
		loss, destroys := c.lossOf(op)
		if !destroys || j.files.inTemp(loss.Under) || op.Verb != operation.DiscardWork && j.disposable(c, loss.Under) {
			continue
		}
		// Undo saves the workspace. In another worktree only what git holds comes back.
		saved := paths.Within(loss.Under, j.files.Workspace)
		if j.files.Workspace == "" || !j.files.inProject(loss.Under) {
			return false
		}
		found, known := c.indexes.Survey(loss, func(folder string) bool { return j.disposable(c, folder) })
		deleted += found.Deleted
		switch {
		case !known, 2*deleted > found.AllTracked && found.Deleted > 0:
			return false
		case slices.ContainsFunc(slices.Concat(found.Uncommitted, found.Ignored), paths.Secret):
			return false
		case !saved && len(found.Uncommitted)+len(found.Ignored) > 0:
			return false
		}
		uncommitted = append(uncommitted, found.Uncommitted...)
	}
	inGit := func(file string, content []byte) bool { return c.indexes.Blob(file) == gitindex.BlobOf(content) }
	return len(uncommitted) == 0 || c.Session != nil && c.Session.AgentMade(uncommitted, inGit)
}

// lossOf returns what op destroys. The zero Loss says that this isn't known.
func (c *judging) lossOf(op operation.Operation) (loss operation.Loss, destroys bool) {
	switch op.Verb {
	case operation.FileDelete:
		return operation.Loss{Of: operation.AllFiles, Under: op.Target}, true
	case operation.DiscardWork:
		return op.Loses, true
	case operation.RecursiveDelete: // its delete says the rest, unless it is on another machine or unknown
		return loss, !c.does(operation.FileDelete, op.Target)
	}
	return loss, false
}
