package gitindex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Counterparts returns the folders that stand for dir in the other worktrees of its repository.
//
// A worktree counts only if it and the repository name each other. Either half alone could be written
// from inside one of them, and would then claim any folder.
func Counterparts(dir string) (folders []string) {
	top, name := locate(dir)
	if top == "" {
		return nil
	}
	common := gitFolder(top)
	if parent := filepath.Dir(common); filepath.Base(parent) == "worktrees" {
		common = filepath.Dir(parent)
	}
	var tops []string
	if filepath.Base(common) == ".git" {
		tops = append(tops, filepath.Dir(common))
	}
	records, _ := os.ReadDir(filepath.Join(common, "worktrees"))
	for _, entry := range records {
		record := filepath.Join(common, "worktrees", entry.Name())
		linked := filepath.Dir(follow(filepath.Join(record, "gitdir")))
		if filepath.IsAbs(linked) && gitFolder(linked) == record {
			tops = append(tops, linked)
		}
	}
	if !slices.Contains(tops, top) {
		return nil
	}
	for _, other := range tops {
		if other != top {
			folders = append(folders, filepath.Join(other, name))
		}
	}
	return folders
}

// gitFolder returns where a working tree's index is. In a worktree or a submodule, .git is a file that names it.
func gitFolder(top string) string {
	dir := filepath.Join(top, ".git")
	if named := follow(dir); named != "" {
		return named
	}
	return dir
}

// SharedFolder returns where a working tree's objects and branches are. A linked worktree has only its
// HEAD and index to itself.
func SharedFolder(top string) string {
	dir := gitFolder(top)
	if pointer, err := readRegular(filepath.Join(dir, "commondir")); err == nil {
		return from(dir, string(pointer))
	}
	return dir
}

// follow returns the real path that one of git's pointer files names, or "".
func follow(pointer string) string {
	text, err := readRegular(pointer)
	if err != nil {
		return ""
	}
	path := from(filepath.Dir(pointer), strings.TrimPrefix(string(text), "gitdir:"))
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return ""
	}
	return filepath.Join(folder, filepath.Base(path))
}
