package paths

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// FindProgram is [exec.LookPath] without the folders that lie in one that an agent can write,
// such as an active virtual environment's.
func FindProgram(name string, writable []string) (string, error) {
	if filepath.IsAbs(name) {
		return exec.LookPath(name)
	}
	for _, dir := range searchPath(writable) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("%s: %w", name, exec.ErrNotFound)
}

// EnvironOutside returns the variables for a program that [FindProgram] found. Its PATH lacks the same
// folders, since it looks up helpers of its own, such as the one that supplies a password.
func EnvironOutside(writable []string) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	return append(env, "PATH="+strings.Join(searchPath(writable), string(filepath.ListSeparator)))
}

func searchPath(writable []string) []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		resolved, err := filepath.EvalSymlinks(dir)
		holds := func(folder string) bool { return folder != "" && (Within(dir, folder) || Within(resolved, folder)) }
		return err != nil || !filepath.IsAbs(dir) || slices.ContainsFunc(writable, holds)
	})
}
