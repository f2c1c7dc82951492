package view

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

const gitTarget = "/run/trilock/git"

// sharedGitDir returns the repository's folder if the workspace is a linked worktree of it. A
// command can write a .git file, so only a repository that names this worktree back is believed.
func (v *View) sharedGitDir() []string {
	workspace := v.rules.Workspace
	if !slices.Contains(v.rules.Write, workspace) {
		return nil
	}
	dotGit := filepath.Join(workspace, ".git")
	own := readPointer(dotGit)
	shared := filepath.Dir(filepath.Dir(own))
	if own == "" || filepath.Base(filepath.Dir(own)) != "worktrees" || readPointer(filepath.Join(own, "gitdir")) != dotGit ||
		slices.ContainsFunc(v.rules.Write, func(root string) bool { return paths.Within(own, root) }) || filepath.Base(shared) != ".git" {
		return nil
	}
	return []string{shared}
}

// readPointer returns the resolved path that one of git's small files names.
func readPointer(file string) string {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > paths.MaxLength {
		return ""
	}
	text, _ := os.ReadFile(file)
	path, _ := paths.Resolver{Dir: filepath.Dir(file)}.Resolve(strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:")))
	return path
}

// startReadingGitIdentity finds the user's harmless git settings, by key.
func (v *View) startReadingGitIdentity() {
	session := v.options.Session
	if session.identity != nil {
		return
	}
	session.identity = func() map[string]string { return nil }
	configured := os.Getenv("GIT_CONFIG_GLOBAL") != "" || exists(filepath.Join(v.rules.Home, ".gitconfig")) ||
		exists(v.gitFolder()+"/config")
	if !configured || v.memory == "" {
		return
	}
	git, err := isolate.LookPath("git", v.Mounts())
	if err != nil {
		return
	}
	session.identity = inBackground(func() map[string]string {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		cmd := exec.CommandContext(ctx, git, "config", "--global", "--includes", "--null", "--get-regexp",
			`^(user\.(name|email)|init\.defaultbranch|core\.(excludesfile|autocrlf))$`)
		cmd.Dir = v.rules.Workspace // includeIf may choose the identity by folder
		output, _ := cmd.Output()   // fails when none is set
		settings := map[string]string{}
		for entry := range strings.SplitSeq(string(output), "\x00") {
			if key, value, ok := strings.Cut(entry, "\n"); ok {
				settings[key] = value
			}
		}
		return settings
	})
}

func (v *View) gitFolder() string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(v.rules.Home, ".config")), "git")
}

// RepositoryAbove returns the top of the repository that holds the workspace, if the command can't see that.
func (v *View) RepositoryAbove() string {
	for dir := v.rules.Workspace; dir != v.rules.Home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			if dir == v.rules.Workspace || v.Shows(dir) {
				break
			}
			return dir
		}
	}
	return ""
}

// readIgnoreList returns the user's list, which may lie in the workspace, as among dotfiles. A
// command could then have put a link to any file in its place, or may be doing so.
func (v *View) readIgnoreList(name string) []byte {
	path, ok := v.follow(name)
	plain, _ := filepath.EvalSymlinks(path)
	if !ok || plain != path || paths.Secret(path) || v.rules.Denied(path) {
		return nil
	}
	list, _ := isolate.ReadPlain(path)
	return list
}

// keepHidden makes git read a hidden file as what its index has, so that no commit empties it.
const keepHidden = `[filter "trilock-hidden"]
clean = git cat-file blob :%f
smudge = false
required = true
`

// addGit gives git the user's identity and ignore list, and keeps hidden files out of commits.
func (v *View) addGit() error {
	if v.memory == "" {
		return nil
	}
	if err := v.addRepository(); err != nil {
		return fmt.Errorf("copying the repository's settings: %w", err)
	}
	settings := v.options.Session.identity()
	ignore := v.readIgnoreList(cmp.Or(settings["core.excludesfile"], v.gitFolder()+"/ignore"))
	var attributes []byte
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", "[[:space:]]", "\n", "?", "\t", "?")
	for _, path := range slices.Concat(v.Hidden, v.Denied) {
		rest, ok := strings.CutPrefix(path, v.rules.Workspace)
		if !ok {
			continue
		}
		pattern := literal.Replace(filepath.ToSlash(rest))
		ignore = fmt.Appendf(ignore, "\n%s", pattern)
		attributes = fmt.Appendf(attributes, "%s filter=trilock-hidden -diff\n", pattern)
	}
	v.sealFiltered()
	config := []byte("[include]\npath = /etc/gitconfig\n" + keepHidden +
		"[core]\nexcludesFile = " + gitTarget + "/ignore\nattributesFile = " + gitTarget + "/attributes\n")
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, key := range []string{"user.name", "user.email", "init.defaultbranch", "core.autocrlf"} {
		if section, name, _ := strings.Cut(key, "."); settings[key] != "" {
			config = fmt.Appendf(config, "[%s]\n%s = \"%s\"\n", section, name, quoted.Replace(settings[key]))
		}
	}
	err := errors.Join(v.remember("git/config", config), v.remember("git/ignore", ignore), v.remember("git/attributes", attributes))
	if err != nil {
		return fmt.Errorf("writing git's settings: %w", err)
	}
	v.add(inside.ReadOnly, filepath.Join(v.memory, "git"), gitTarget)
	v.Env = append(v.Env, "GIT_CONFIG_SYSTEM="+gitTarget+"/config")
	return nil
}

// sealFiltered closes the denied files that [keepHidden] may not reach: those of a repository that
// has filters of its own, or whose top isn't the workspace. Git then fails rather than empty them.
func (v *View) sealFiltered() {
	outOfReach := map[string]bool{}
	var check func(dir string) bool
	check = func(dir string) bool {
		if _, known := outOfReach[dir]; !known {
			attributes, _ := isolate.ReadPlain(filepath.Join(dir, ".gitattributes"))
			outOfReach[dir] = bytes.Contains(attributes, []byte("filter")) ||
				dir != v.rules.Workspace && (exists(filepath.Join(dir, ".git")) || dir != filepath.Dir(dir) && check(filepath.Dir(dir)))
		}
		return outOfReach[dir]
	}
	for _, path := range v.Denied {
		if mount, ok := v.mounts[path]; ok && !mount.IsDir && check(filepath.Dir(path)) {
			mount.Access = inside.Sealed
			v.mounts[path] = mount
		}
	}
}
