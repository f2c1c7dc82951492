package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
)

// draftName is what a restored file is called until it is whole.
const draftName = ".trilock-undo-draft"

// A Request says what to take back.
type Request struct {
	// Calls are ids.
	Calls []uint64
	// Only, if set, limits the undo to these paths and what is under them.
	Only []string
	// Copies puts the saved version beside each file that has to be left alone.
	Copies bool
	// By names the person.
	By string
}

// Concerns reports whether the call changed one of the chosen paths.
func (r Request) Concerns(call Call) bool { return slices.ContainsFunc(call.Changes, r.includes) }

func (r Request) includes(change Change) bool {
	return len(r.Only) == 0 || slices.ContainsFunc(r.Only, func(only string) bool { return paths.Within(change.Path, only) })
}

// Plan returns what [History.Undo] would do now.
func (h History) Plan(ctx context.Context, request Request) (steps []Step, err error) {
	err = h.update(ctx, func(db *database) error {
		history, watched := db.selected(request)
		if _, err := db.scan(ctx, watched, nil); err != nil {
			return err
		}
		steps = db.plan(history)
		return nil
	})
	return steps, err
}

// Undo takes calls back, and returns what it did and the id of its own record, which can be taken
// back in turn. It first saves whatever it will replace. If it is killed, it can be run again.
func (h History) Undo(ctx context.Context, request Request) (id uint64, steps []Step, err error) {
	err = h.update(ctx, func(db *database) error {
		history, watched := db.selected(request)
		if _, err := db.scan(ctx, watched, nil); err != nil {
			return err
		}
		call := db.start(Call{Agent: request.By, Command: describe(request), Undoes: request.Calls}, watched)
		if err := db.commit(); err != nil {
			return err
		}
		var failed bool
		if steps, failed, err = db.restore(ctx, call, history); err != nil {
			return err
		}
		if request.Copies {
			db.putCopies(steps)
		}
		if len(request.Only) == 0 && !failed {
			db.markUndone(request.Calls, true)
		}
		id, call.Finished = call.ID, true
		return db.settle(ctx, call)
	})
	return id, steps, err
}

func describe(request Request) string {
	if len(request.Calls) == 1 {
		return fmt.Sprint("undo of ", request.Calls[0])
	}
	return fmt.Sprintf("undo of %d calls", len(request.Calls))
}

// selected returns the changes that a request is about, by path, and the scope of those paths.
func (db *database) selected(request Request) ([][]Change, scope) {
	var changes []Change
	watched := scope{}
	for _, id := range request.Calls {
		for _, change := range db.changes(id) {
			if request.includes(change) && !db.isPrivate(change.Path) {
				changes = append(changes, change)
				watched[change.Path] = alone
				watched.addMissingParents(change.Path)
			}
		}
	}
	return byPath(changes), watched
}

// markUndone also brings back the calls that an undo among them had taken back.
func (db *database) markUndone(ids []uint64, undone bool) {
	for _, id := range ids {
		if db.get(bucketCalls, numberKey(id)) == nil {
			continue // pruned, or an undo that changed nothing
		}
		call := db.call(id)
		call.Undone = undone
		db.putCall(&call)
		db.markUndone(call.Undoes, !undone)
		db.unwatch(id) // one that gave no result must not be blamed for more
	}
}

// restore removes first, and then looks again before it writes: where letter case doesn't count, a
// removal can take away a file that had seemed to be in place.
func (db *database) restore(ctx context.Context, call *running, history [][]Change) (_ []Step, failed bool, _ error) {
	done := map[string]Step{}
	attempt := func(step Step, action func(*os.Root, string, Step) error) {
		if err := inFolder(step, action); err != nil {
			done[step.Path], failed = step.refuse(err), true
		}
	}
	for _, step := range slices.Backward(db.plan(history)) {
		if step.Before.Exists && (!step.After.Exists || step.Before.Mode.IsDir() != step.After.Mode.IsDir()) {
			done[step.Path] = step
			attempt(step, db.remove)
		}
	}
	if _, err := db.scan(ctx, call.scope, call); err != nil {
		return nil, true, err
	}
	steps := db.plan(history)
	for _, step := range steps {
		if _, listed := done[step.Path]; !listed {
			done[step.Path] = step
		}
		if step.Acts() && step.After.Exists {
			attempt(step, db.write)
		}
	}
	for _, step := range slices.Backward(steps) {
		if step.Acts() && step.After.Mode.IsDir() && done[step.Path].Acts() {
			attempt(step, setFolderMode)
		}
	}
	byName := func(a, b Step) int { return strings.Compare(a.Path, b.Path) }
	return slices.SortedFunc(maps.Values(done), byName), failed, nil
}

// inFolder runs an action with the path's folder held open, so that it can't be led elsewhere.
func inFolder(step Step, action func(folder *os.Root, name string, step Step) error) error {
	folder, err := openFolder(filepath.Dir(step.Path), step.After.Exists)
	if err != nil {
		return err
	}
	relock := unlock(folder)
	return errors.Join(action(folder, filepath.Base(step.Path), step), relock(), folder.Close())
}

// unlock lets the owner of a read-only folder write in it, until relock is called.
func unlock(folder *os.Root) (relock func() error) {
	info, err := folder.Stat(".")
	if err != nil || info.Mode()&0o200 != 0 || folder.Chmod(".", info.Mode()|0o200) != nil {
		return func() error { return nil } // if it stays locked, the action says so
	}
	return func() error { return folder.Chmod(".", info.Mode()) }
}

// openFolder opens a folder to which no link leads. With create, it makes the folders that are missing.
func openFolder(path string, create bool) (*os.Root, error) {
	err := checkFolder(path)
	if create && errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(path, 0o755)
	}
	if err != nil {
		return nil, err
	}
	folder, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	opened, _ := folder.Stat(".") // with an error they aren't the same
	named, _ := os.Lstat(path)
	if checkFolder(path) != nil || !os.SameFile(opened, named) {
		return nil, errors.Join(errNoFolder, folder.Close())
	}
	return folder, nil
}

var errNoFolder = errors.New("a link or a file has taken the place of a folder on the way to it")

// checkFolder returns an error unless folder and all above it are folders, and none a link.
func checkFolder(folder string) error {
	if parent := filepath.Dir(folder); parent != folder {
		if err := checkFolder(parent); err != nil {
			return err
		}
	}
	info, err := os.Lstat(folder)
	if err == nil && !info.IsDir() {
		return errNoFolder
	}
	return err
}

// untouched returns an error if the path was written after the undo saved it.
func (db *database) untouched(step Step) (err error) {
	now := look(nil, step.Path)
	now.content = step.Before.content
	// A stamp also moves when another hard link to the file is removed, so the content decides.
	if now.Exists && !now.Mode.IsDir() && now.stamp != step.Before.stamp {
		if now.content, err = db.storeFile(step.Path, now); err != nil {
			return err
		}
	}
	if !now.same(step.Before) {
		return ErrEditedSince
	}
	return nil
}

// remove takes away a file, a link or an empty folder.
func (db *database) remove(folder *os.Root, name string, step Step) error {
	if err := db.untouched(step); err != nil {
		return err
	}
	return folder.Remove(name)
}

// write puts a path in its wanted state in one step.
func (db *database) write(folder *os.Root, name string, step Step) error {
	switch wanted := step.After.Mode; {
	case wanted.IsDir() && !step.Before.Mode.IsDir():
		return folder.Mkdir(name, 0o700)
	case wanted.IsDir() && wanted&0o700 == 0o700:
		return setFolderMode(folder, name, step)
	case wanted.IsDir():
		return nil // a mode that shuts its owner out comes last
	}
	_ = folder.Remove(draftName) // left by a killed undo
	err := db.writeDraft(folder, step.After)
	if err == nil {
		err = db.untouched(step)
	}
	if err == nil {
		err = folder.Rename(draftName, name)
	}
	if err != nil {
		_ = folder.Remove(draftName) // it may never have been made
	}
	return err
}

func (db *database) writeDraft(folder *os.Root, entry Entry) error {
	if entry.Mode.Type() == fs.ModeSymlink {
		link, err := db.read(entry)
		if err != nil {
			return err
		}
		return folder.Symlink(string(link), draftName)
	}
	file, err := folder.OpenFile(draftName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return cmp.Or(db.copyContent(file, entry), file.Chmod(entry.Mode), file.Close())
}

func setFolderMode(folder *os.Root, name string, step Step) error {
	if err := checkFolder(step.Path); err != nil {
		return err
	}
	return folder.Chmod(name, step.After.Mode)
}

// putCopies writes each saved version that couldn't go back under a free name beside its file.
func (db *database) putCopies(steps []Step) {
	for i, step := range steps {
		if !step.CanCopy() {
			continue
		}
		beside := step.Path + ".saved"
		for n := 2; exists(beside); n++ {
			beside = fmt.Sprint(step.Path, ".saved", n)
		}
		if err := inFolder(Step{Change: Change{Path: beside, After: step.original}}, db.write); err != nil {
			steps[i].Problem = errors.Join(step.Problem, err)
		} else {
			steps[i].Copy = beside
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
