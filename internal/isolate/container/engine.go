package container

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

// An engine is the docker or podman command.
type engine struct {
	program  string
	isPodman bool
	// env has a PATH without the folders that a sandboxed command can write.
	env []string
}

func (e engine) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, e.program, args...)
	command.Env = e.env
	return command
}

func findEngine(ctx context.Context, named string, mounts []inside.Mount) (engine, error) {
	names := []string{"docker", "podman"}
	if named != "" {
		names = []string{named}
	}
	for _, name := range names {
		if program, err := isolate.LookPath(name, mounts); err == nil {
			found := engine{program: program, env: isolate.Environ(mounts)}
			found.isPodman = isPodman(ctx, found)
			return found, nil
		}
	}
	return engine{}, fmt.Errorf("%s isn't installed: install it, or name the engine's program in sandbox.engine",
		strings.Join(names, " or "))
}

// isPodman also knows Podman under another name: distributions install a link or a script as docker.
func isPodman(ctx context.Context, e engine) bool {
	program := e.program
	target, _ := filepath.EvalSymlinks(program)
	if strings.HasPrefix(filepath.Base(program), "podman") || strings.HasPrefix(filepath.Base(target), "podman") {
		return true
	}
	const largestScript = 64 << 10 // asking Docker's own client would slow every run
	if info, err := os.Stat(program); err != nil || info.Size() > largestScript {
		return false
	}
	version, _ := e.command(ctx, "--version").Output()
	return strings.Contains(strings.ToLower(string(version)), "podman")
}

func (e engine) removal(name string) []string {
	if e.isPodman { // which would wait ten seconds first
		return []string{e.program, "rm", "--force", "--ignore", "--time", "0", name}
	}
	return []string{e.program, "rm", "--force", name}
}

// remove reports whether the container is gone.
func (e engine) remove(ctx context.Context, name string) bool {
	output, err := e.command(ctx, e.removal(name)[1:]...).CombinedOutput()
	return err == nil || strings.Contains(string(output), "No such container")
}

// diagnose explains a failed run that left no container id. It returns nil if the status is the
// command's own: Podman removes the id with the container.
func (e engine) diagnose(ctx context.Context, status int) error {
	name := filepath.Base(e.program)
	if e.command(ctx, "version").Run() != nil {
		return fmt.Errorf("the engine doesn't answer: start it, and check that `%s version` works for this user", name)
	}
	if status == 125 {
		return fmt.Errorf("%s made no container, and gave its reason on standard error: check sandbox.image and sandbox.runtime", name)
	}
	return nil
}
