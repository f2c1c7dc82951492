package isolate

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

// LookPath finds a program to run outside the sandbox. It passes over folders that a sandboxed
// command can write, such as an active virtual environment's.
func LookPath(name string, mounts []inside.Mount) (string, error) {
	if filepath.IsAbs(name) {
		return exec.LookPath(name)
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && isOutOfReach(dir, mounts) {
			return program, nil
		}
	}
	return "", fmt.Errorf("%s: %w", name, exec.ErrNotFound)
}

// Environ returns the variables for a program that [LookPath] found. Its PATH lacks the same folders,
// since it looks up helpers of its own, such as the one that supplies a password.
func Environ(mounts []inside.Mount) []string {
	folders := filepath.SplitList(os.Getenv("PATH"))
	folders = slices.DeleteFunc(folders, func(dir string) bool { return !isOutOfReach(dir, mounts) })
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	return append(env, "PATH="+strings.Join(folders, string(filepath.ListSeparator)))
}

func isOutOfReach(dir string, mounts []inside.Mount) bool {
	resolved, err := filepath.EvalSymlinks(dir)
	opens := func(mount inside.Mount) bool {
		holds := paths.Within(dir, mount.Source) || paths.Within(resolved, mount.Source)
		return mount.Access >= inside.Writable && mount.Source != "" && holds
	}
	return err == nil && filepath.IsAbs(dir) && !slices.ContainsFunc(mounts, opens)
}
