package undo

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/paths"
)

// A repository is saved as the files that it is, and git is never run. This file has the few things
// that must be known of those files.

const (
	separator  = string(filepath.Separator)
	gitSegment = separator + ".git" + separator
)

// InGit reports a path that is, or lies in, git's own folder.
func InGit(path string) bool { return strings.Contains(path+separator, gitSegment) }

// repositoryOf returns the .git folder that a path lies in.
func repositoryOf(path string) string {
	top, _, _ := strings.Cut(path+separator, gitSegment)
	return filepath.Join(top, ".git")
}

// branchBeside returns the file of the branch that is named by the HEAD in a file's folder, or nothing.
func branchBeside(file string) string {
	branch, found := strings.CutPrefix(readText(filepath.Join(filepath.Dir(file), "HEAD")), "ref:")
	if !found {
		return ""
	}
	return filepath.Join(repositoryOf(file), strings.TrimSpace(branch))
}

// isGitBookkeeping reports a file of git's that tells a reader nothing beyond its branches and index.
func isGitBookkeeping(path string) bool {
	_, inside, _ := strings.Cut(path, gitSegment)
	first, _, _ := strings.Cut(inside, separator)
	return isGitObject(path) || slices.Contains([]string{"logs", "COMMIT_EDITMSG", "ORIG_HEAD", "FETCH_HEAD"}, first)
}

// isGitLock reports a file that, if it came back, would stop git.
func isGitLock(path string) bool { return strings.HasSuffix(path, ".lock") && InGit(path) }

// isGitObject reports a path in an object store. Anything may have come to refer to an object.
func isGitObject(path string) bool {
	_, inside, _ := strings.Cut(path, gitSegment)
	inside = separator + inside + separator
	before, _, found := strings.Cut(inside, separator+"objects"+separator)
	return found && !strings.Contains(before+separator, separator+"refs"+separator)
}

func isObjectFolder(path string) bool {
	return len(filepath.Base(path)) == 2 && strings.HasSuffix(filepath.Dir(path), gitSegment+"objects")
}

// equivalent is [Entry.same], but overlooks the times in git's index, which even `git status` rewrites.
func (db *database) equivalent(path string, a, b Entry) bool {
	if a.same(b) {
		return true
	}
	if filepath.Base(path) != "index" || !InGit(path) || !a.Exists || !b.Exists {
		return false
	}
	var indexes [2]index.Index
	for i, entry := range []Entry{a, b} {
		data, err := db.read(entry)
		if err != nil || index.NewDecoder(bytes.NewReader(data)).Decode(&indexes[i]) != nil {
			return false
		}
	}
	return slices.EqualFunc(indexes[0].Entries, indexes[1].Entries, func(a, b *index.Entry) bool {
		return a.Name == b.Name && a.Hash == b.Hash && a.Mode == b.Mode && a.Stage == b.Stage &&
			a.SkipWorktree == b.SkipWorktree && a.IntentToAdd == b.IntentToAdd
	})
}

// Project returns the folders of a checkpoint: the workspace, and its repository if that lies outside,
// as it does for a worktree or a part of a larger project.
func (h History) Project() []string {
	if h.Workspace == "" {
		return nil
	}
	if top := gitindex.Top(h.Workspace); top != "" {
		folder, err := filepath.EvalSymlinks(gitindex.SharedFolder(top))
		if err == nil && InGit(folder) && !paths.Within(folder, h.Workspace) {
			return []string{h.Workspace, folder}
		}
	}
	return []string{h.Workspace}
}

// readText returns the start of a file, or nothing if it isn't a plain one.
func readText(path string) string {
	if entry, _ := lstat(nil, path); !entry.Exists || !entry.Mode.IsRegular() {
		return ""
	}
	file, err := openPlain(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }() // it was only read
	text, _ := io.ReadAll(io.LimitReader(file, smallFile))
	return strings.TrimPrefix(string(text), "\ufeff")
}
