// Package gitconfig lets sandboxed commands change a repository's settings. They get a copy that
// holds no credential, and of their changes only those that run no code reach the real file.
package gitconfig

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/trilock-project/trilock/internal/isolate"
)

// A Copy is what all sandboxes of a workspace have in place of its .git/config.
type Copy struct {
	// Real is the repository's own file, and Dir a private folder that lasts between runs.
	Real, Dir string
	// Git finds the git program.
	Git func() (string, error)
	// Planted reports a local remote in which a command could put hooks.
	Planted func(path string) bool
}

// Shared returns the folder that holds the copy, as "config". Commands may write it.
func (c Copy) Shared() string { return filepath.Join(c.Dir, "shared") }

// Sync carries the changes that commands have made over to the real file, and the real file over
// to the copy. It returns the keys that it refused.
func (c Copy) Sync() (refused []string, err error) {
	copyFile, baseFile := filepath.Join(c.Shared(), "config"), filepath.Join(c.Dir, "base")
	var original, copied, base []byte
	inStep := func() bool {
		original, err = isolate.ReadPlain(c.Real)
		copied, _ = isolate.ReadPlain(copyFile)
		base, _ = os.ReadFile(baseFile)
		return err != nil || copied != nil && bytes.Equal(copied, base) && bytes.Equal(base, WithoutCredentials(original))
	}
	if inStep() {
		return nil, err
	}
	lock := flock.New(filepath.Join(c.Dir, "lock"))
	if err := errors.Join(os.MkdirAll(c.Shared(), 0o700), os.Chmod(c.Shared(), 0o700), lock.Lock()); err != nil {
		return nil, err
	}
	defer func() { _ = lock.Close() }()
	if inStep() {
		return nil, err
	}
	if copied != nil && base != nil && !bytes.Equal(copied, base) {
		if original, refused, err = c.carryOver(original, base, copied); err != nil {
			return nil, err
		}
	}
	// Git replaces a read-only file all the same, while a shell's append fails at once.
	fresh, draft := WithoutCredentials(original), filepath.Join(c.Dir, "draft")
	if isFolder, _ := os.Lstat(copyFile); isFolder != nil && isFolder.IsDir() {
		_ = os.RemoveAll(copyFile)
	}
	_ = os.Remove(draft)
	return refused, errors.Join(os.WriteFile(draft, fresh, 0o444), os.Rename(draft, copyFile), os.WriteFile(baseFile, fresh, 0o600))
}

// carryOver applies what differs between base and copied to the real file, and returns its new content.
func (c Copy) carryOver(original, base, copied []byte) (updated []byte, refused []string, err error) {
	before, err := c.list(base)
	if err != nil {
		return nil, nil, err
	}
	after, err := c.list(copied)
	if err != nil {
		return original, []string{"a line that git can't read"}, nil
	}
	draft := filepath.Join(c.Dir, "edited")
	if err := os.WriteFile(draft, original, 0o600); err != nil {
		return nil, nil, err
	}
	defer func() { _ = os.Remove(draft) }()
	keys := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		switch values := after[key]; {
		case slices.Equal(before[key], values):
		case !c.harmless(key, after):
			refused = append(refused, key)
		default:
			if err := c.set(draft, key, values); err != nil {
				return nil, nil, err
			}
		}
	}
	if updated, err = os.ReadFile(draft); err != nil || bytes.Equal(updated, original) {
		return updated, refused, err
	}
	if err := c.noteAdded(URLs(original), URLs(updated)); err != nil {
		return nil, nil, err
	}
	return updated, refused, c.writeReal(updated)
}

// writeReal writes in place, since a new file would slip from under the mounts of running sandboxes.
// A process that is older than the repository can put links in it, so none is followed out of the project.
func (c Copy) writeReal(config []byte) error {
	repository := filepath.Dir(c.Real)
	project, err := os.OpenRoot(filepath.Dir(repository))
	if err != nil {
		return err
	}
	name := filepath.Join(filepath.Base(repository), filepath.Base(c.Real))
	return errors.Join(project.WriteFile(name, config, 0o644), project.Close())
}

// list returns each key's values, as git reads them.
func (c Copy) list(config []byte) (map[string][]string, error) {
	output, err := c.git(config, "--file", "-", "--null", "--list")
	values := map[string][]string{}
	for entry := range strings.FieldsFuncSeq(string(output), func(r rune) bool { return r == 0 }) {
		key, value, given := strings.Cut(entry, "\n")
		if !given {
			value = "true"
		}
		values[key] = append(values[key], value)
	}
	return values, err
}

func (c Copy) set(file, key string, values []string) error {
	_, _ = c.git(nil, "--file", file, "--unset-all", "--", key) // fails if there is none
	for _, value := range values {
		if _, err := c.git(nil, "--file", file, "--add", "--", key, value); err != nil {
			return fmt.Errorf("setting %s: %w", key, err)
		}
	}
	return nil
}

// git runs `git config` outside any repository.
func (c Copy) git(input []byte, args ...string) ([]byte, error) {
	program, err := c.Git()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, append([]string{"config"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdin = "/", []string{"GIT_CONFIG_NOSYSTEM=1"}, bytes.NewReader(input)
	return cmd.Output()
}
