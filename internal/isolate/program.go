package isolate

import (
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

// LookPath finds a program to run outside the sandbox, where no sandboxed command can have put it.
func LookPath(name string, mounts []inside.Mount) (string, error) {
	return paths.FindProgram(name, writable(mounts))
}

// Environ returns the variables for a program that [LookPath] found.
func Environ(mounts []inside.Mount) []string { return paths.EnvironOutside(writable(mounts)) }

func writable(mounts []inside.Mount) (folders []string) {
	for _, mount := range mounts {
		if mount.Access >= inside.Writable {
			folders = append(folders, mount.Source)
		}
	}
	return folders
}
