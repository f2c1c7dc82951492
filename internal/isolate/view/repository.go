package view

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/gitconfig"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

const configTarget = "/run/trilock/repository"

// A Repository is a workspace's git repository.
type Repository struct {
	// Dir is its .git folder.
	Dir string
	// Remotes are those that the command can't reach as files.
	Remotes []gitconfig.Remote

	// copy is nil where the command can't change the repository's settings.
	copy *gitconfig.Copy
}

// addRepository keeps the credentials in git's settings out of the sandbox, and lets the command
// change the harmless ones of the workspace's own repository.
func (v *View) addRepository() (err error) {
	v.Repository.Dir = append(v.sharedGitDir(), filepath.Join(v.rules.Workspace, ".git"))[0]
	settings := &gitconfig.Copy{
		Real: filepath.Join(v.Repository.Dir, "config"), Dir: filepath.Join(v.memory, "repository"),
		Git:     func() (string, error) { return isolate.LookPath("git", v.Mounts()) },
		Planted: v.mayBePlanted,
	}
	session := v.options.Session
	if _, isLocked := v.locked[settings.Real]; !isLocked && session.stopWatch == nil && !v.options.Ephemeral {
		if session.stopWatch, err = settings.Watch(); err != nil {
			return err
		}
	}
	v.Repository.Remotes = slices.DeleteFunc(settings.Remotes(), func(remote gitconfig.Remote) bool {
		path, isLocal := gitconfig.LocalPath(remote.URL)
		return !isDir(v.Repository.Dir) || isLocal && (!remote.Own || !v.outOfReach(v.localRemote(path)))
	})
	if v.mounts[settings.Real].Access == inside.ReadOnly && !v.options.Container {
		if _, err := settings.Sync(); err != nil {
			return err
		}
		v.Repository.copy = settings
		v.add(inside.Writable, settings.Shared(), configTarget)
		// Git follows the link, and so can replace the copy as it would the file.
		v.mounts[settings.Real] = inside.Mount{Access: inside.Redirect, Source: configTarget + "/config", Target: settings.Real}
	}
	return v.hideGitCredentials()
}

// localRemote resolves a remote's path as far as no command can have changed it.
func (v *View) localRemote(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(v.rules.Workspace, path)
	}
	resolved, _ := v.follow(path)
	return resolved
}

// mayBePlanted reports a local remote that a command can write, or whose path git may read otherwise
// than it is read here: git decodes %41, and /proc/self is another process.
func (v *View) mayBePlanted(remote string) bool {
	path := v.localRemote(remote)
	holds := func(root string) bool { return paths.Within(path, root) }
	return holds(v.rules.Workspace) || slices.ContainsFunc(v.rules.Write, holds) ||
		strings.Contains(remote, "%") || isKernelPath(filepath.Clean(remote))
}

func (v *View) outOfReach(path string) bool {
	return isDir(path) && !v.inRoots(path) && !v.rules.Denied(path)
}

// hideGitCredentials covers the read-only settings of the other repositories that the command sees.
func (v *View) hideGitCredentials() error {
	for path := range v.locked {
		mount, _ := v.covering(path)
		if filepath.Base(path) != "config" || !strings.Contains(path, "/.git/") || mount.Access != inside.ReadOnly || !v.Shows(path) {
			continue
		}
		config, _ := isolate.ReadPlain(path)
		cleaned := gitconfig.WithoutCredentials(config)
		if bytes.Equal(cleaned, config) {
			continue
		}
		if err := v.addContent(path, cleaned); err != nil {
			return err
		}
	}
	return nil
}

// disarm renames a new file that the very next git command would obey, even that of a shell's prompt.
func (v *View) disarm(path string) (renamed string) {
	name, err := filepath.Rel(v.Repository.Dir, path)
	_, wasThere := v.locked[filepath.Join(v.Repository.Dir, "config")]
	obeyed := name == "commondir" || name == "config.worktree" || name == "hooks" || filepath.Dir(name) == "hooks"
	if err != nil || !wasThere || !obeyed || strings.HasSuffix(name, ".disabled") {
		return ""
	}
	repository, err := os.OpenRoot(v.Repository.Dir) // no link leads out of it
	if err != nil {
		return ""
	}
	defer func() { _ = repository.Close() }()
	if repository.Rename(name, name+".disabled") != nil {
		return ""
	}
	return path + ".disabled"
}
