package gitindex

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/trilock-project/trilock/internal/operation"
)

// maxSurveyed is how many files and folders one decision looks at.
const maxSurveyed = 100_000

// A Survey says which files a loss would take.
type Survey struct {
	// Uncommitted are the changed and the untracked files, and Ignored those that git ignores.
	Uncommitted, Ignored []string
	// Deleted counts the tracked files that would be gone, and AllTracked those of the whole repository.
	Deleted, AllTracked int
}

// Survey looks at what loss would take, but not inside the folders that skip names. The result isn't
// known where a repository would go, where staged work might, or past a limit.
func (s *Snapshot) Survey(loss operation.Loss, skip func(folder string) bool) (found Survey, known bool) {
	top, name := locate(loss.Under)
	tracked := s.of(top)
	found.AllTracked = len(tracked.entries)
	switch {
	case tracked.err != nil, loss.Of == operation.StagedAndEdits && tracked.mayHaveStaged:
		return found, false
	case loss.Of == operation.Branches:
		return found, top != ""
	case loss.Of == operation.Edits || loss.Of == operation.StagedAndEdits:
		found.Uncommitted = tracked.edited(top, name)
		return found, top != ""
	}
	ignores := ignoreRules{top: top, texts: map[string]string{}, folders: map[string]bool{}}
	err := filepath.WalkDir(loss.Under, func(path string, file fs.DirEntry, err error) error {
		s.surveyed++
		switch {
		case os.IsNotExist(err):
			return nil
		case err != nil:
			return err
		case file.Name() == ".git" && loss.Of != operation.AllFiles && filepath.Dir(path) == top:
			return skipped(file)
		case s.surveyed > maxSurveyed || strings.Contains(filepath.ToSlash(path)+"/", "/.git/"):
			return fs.ErrInvalid
		case file.IsDir() && (skip(path) || loss.Of == operation.Untracked && ignores.match(path, true)):
			return fs.SkipDir
		case file.IsDir():
			return nil
		}
		entry := tracked.entry(nameIn(top, path))
		switch {
		case entry != nil && loss.Of != operation.AllFiles:
		case entry != nil:
			found.Deleted++
			if tracked.isEdited(path, entry) {
				found.Uncommitted = append(found.Uncommitted, path)
			}
		case !ignores.match(path, false):
			found.Uncommitted = append(found.Uncommitted, path)
		case loss.Of != operation.Untracked:
			found.Ignored = append(found.Ignored, path)
		}
		return nil
	})
	return found, err == nil
}

func skipped(file fs.DirEntry) error {
	if file.IsDir() {
		return fs.SkipDir
	}
	return nil
}

// edited returns the files at or under name whose content a checkout would replace, and git doesn't have.
func (l listing) edited(top, name string) (files []string) {
	for _, entry := range l.entries {
		file := filepath.Join(top, entry.Name)
		if (name == "" || entry.Name == name || strings.HasPrefix(entry.Name, name+"/")) && l.isEdited(file, entry) {
			files = append(files, file)
		}
	}
	if info, err := os.Lstat(filepath.Join(top, name)); err == nil && !info.IsDir() && l.entry(name) == nil {
		files = append(files, filepath.Join(top, name)) // another commit may have a file of this name
	}
	return files
}

// isEdited goes by size and time where git would. A conflict that nobody has resolved is no edit.
func (l listing) isEdited(file string, entry *index.Entry) bool {
	info, err := os.Lstat(file)
	switch {
	case err != nil:
		return !os.IsNotExist(err)
	case entry.Mode == filemode.Submodule:
		return false
	case entry.Stage != 0:
		content, _ := readRegular(file)
		return !bytes.Contains(content, []byte("<<<<<<< "))
	case info.Size() == int64(entry.Size) && info.ModTime().Equal(entry.ModifiedAt) && info.ModTime().Before(l.written):
		return false
	case entry.Mode == filemode.Symlink:
		target, _ := os.Readlink(file)
		return BlobOf([]byte(target)) != Blob(entry.Hash)
	}
	return !Blob(entry.Hash).Holds(file)
}
