package view

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

// CacheDir returns the folder in which sandboxes keep what can be made again.
func CacheDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	dir, _ := paths.Resolver{}.Resolve(filepath.Join(cache, "trilock"))
	return dir
}

// MemoryOf returns the folder for what is kept about a workspace between runs, if there is a [CacheDir].
func MemoryOf(workspace string) string {
	return filepath.Join(CacheDir(), "workspaces", fmt.Sprintf("%.12x", sha256.Sum256([]byte(workspace))))
}

// Forget removes what sandboxes have kept about a workspace that is going away.
func Forget(workspace string) error {
	if CacheDir() == "" {
		return nil
	}
	return os.RemoveAll(MemoryOf(workspace))
}

// remember writes one of the workspace's files between runs, which other runs may be reading.
func (v *View) remember(name string, content []byte) error {
	file := filepath.Join(v.memory, name)
	if old, err := os.ReadFile(file); err == nil && slices.Equal(old, content) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%s", file, rand.Text())
	if err := os.WriteFile(draft, content, 0o644); err != nil {
		return err
	}
	return os.Rename(draft, file)
}

// addContent shows a read-only file. It is kept under its hash, since runs with other settings may overlap.
func (v *View) addContent(target string, content []byte) error {
	name := fmt.Sprintf("settings/%.12x", sha256.Sum256(content))
	err := v.remember(name, content)
	v.add(inside.ReadOnly, filepath.Join(v.memory, name), target)
	return err
}
