// Package container is the sandbox tier that uses Docker or Podman. It drives the engine's own
// command, which honours the user's contexts and credentials.
package container

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

// DefaultImage is used where the policy names none.
const DefaultImage = "debian:stable-slim"

// Tier is the container tier. Empty fields mean the defaults.
type Tier struct {
	Engine, Image, Runtime, User string
	// Dir holds a folder for each running container.
	Dir string
}

// Run implements [isolate.Tier].
func (t Tier) Run(ctx context.Context, spec isolate.Spec) (outcome isolate.Outcome, err error) {
	engine, err := findEngine(ctx, t.Engine, spec.Mounts)
	if err != nil {
		return outcome, err
	}
	run, err := begin(ctx, engine, t.Dir)
	if err != nil {
		return outcome, fmt.Errorf("making the run's folder: %w", err)
	}
	defer run.end()

	if t.User == "" {
		t.User, outcome.Notes = run.chooseUser(&spec)
	}
	if spec.Network != nil {
		stop, err := run.addRelay(&spec)
		if err != nil {
			return outcome, err
		}
		defer stop()
	}
	args, err := t.arguments(run, spec)
	if err != nil {
		return outcome, err
	}
	plan := inside.Plan{Args: args, Env: engine.env, Dir: run.dir, Terminal: spec.Terminal, Cleanup: engine.removal(run.name())}
	if outcome.Status, err = (isolate.Supervisor{Plan: plan}).Run(ctx, spec.Streams, spec.Signals); err != nil {
		return outcome, err
	}
	outcome.Limits = spec.Limits.String() + " (container engine)"
	id, _ := os.ReadFile(run.idFile())
	switch created := len(id) > 0; {
	case ctx.Err() != nil:
		run.unsure = !created // a killed client may have left a request on its way
	case !created && outcome.Status != 0:
		return outcome, engine.diagnose(ctx, outcome.Status)
	case outcome.Status == 1 && spec.Signals != nil:
		engine.remove(ctx, run.name()) // Docker's client gives up with this status after three interrupts
	}
	return outcome, nil
}

func (t Tier) arguments(run *run, spec isolate.Spec) ([]string, error) {
	memory := strconv.FormatInt(spec.Limits.Memory, 10)
	args := []string{
		run.engine.program, "run", "--rm", "--init", "--interactive", "--tty=" + strconv.FormatBool(spec.Terminal),
		"--name", run.name(), "--label", "trilock=sandbox", "--cidfile", run.idFile(), "--log-driver", "none",
		"--read-only", "--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--network", "none", "--user", t.User,
		"--memory", memory, "--memory-swap", memory, "--pids-limit", strconv.Itoa(spec.Limits.Processes),
		"--cpus", strconv.FormatFloat(spec.Limits.CPUs, 'f', -1, 64), "--workdir", inContainer(spec.Dir), "--entrypoint=",
	}
	if t.Runtime != "" {
		args = append(args, "--runtime", t.Runtime)
	}
	if run.engine.isPodman && os.Geteuid() > 0 {
		args = append(args, "--userns", "keep-id")
	}
	// A file keeps values out of the process list, but can't hold a line break.
	var env []string
	for _, variable := range slices.Concat(blankProxies(spec.Env), spec.Env) {
		if strings.ContainsAny(variable, "\r\n") {
			args = append(args, "--env", variable)
		} else {
			env = append(env, variable)
		}
	}
	args = append(args, "--env-file", run.file("env"))
	for _, mount := range spec.Mounts {
		args = append(args, run.mountOption(mount)...)
	}
	err := errors.Join(os.WriteFile(run.file("env"), []byte(strings.Join(env, "\n")), 0o600),
		os.WriteFile(run.placeholder(inside.Hidden, false), nil, 0o644), os.Mkdir(run.placeholder(inside.Hidden, true), 0o755),
		os.WriteFile(run.placeholder(inside.Sealed, false), nil, 0), os.Mkdir(run.placeholder(inside.Sealed, true), 0))
	return slices.Concat(args, []string{cmp.Or(t.Image, DefaultImage)}, spec.Args), err
}

// blankProxies keeps the engine from filling in the user's proxy settings, which may hold a password.
func blankProxies(env []string) (blanks []string) {
	for _, name := range []string{"HTTP_PROXY=", "HTTPS_PROXY=", "FTP_PROXY=", "ALL_PROXY=", "NO_PROXY="} {
		for _, blank := range []string{name, strings.ToLower(name)} {
			if !slices.ContainsFunc(env, func(given string) bool { return strings.HasPrefix(given, blank) }) {
				blanks = append(blanks, blank)
			}
		}
	}
	return blanks
}

// placeholder names the empty file or folder that stands in for a hidden or sealed one.
func (r *run) placeholder(access inside.Access, isDir bool) string {
	return r.file(fmt.Sprintf("empty-%d-%t", access, isDir))
}

func (r *run) mountOption(mount inside.Mount) []string {
	switch {
	case mount.Access == inside.Temp:
		return []string{"--tmpfs", fmt.Sprintf("%s:rw,exec,nosuid,nodev,mode=1777,size=%d", mount.Target, mount.Size)}
	case mount.Access <= inside.Sealed:
		mount.Source = r.placeholder(mount.Access, mount.IsDir)
	}
	fields := []string{"type=bind", "source=" + mount.Source, "target=" + inContainer(mount.Target)}
	if mount.Access != inside.Writable {
		fields = append(fields, "readonly")
	}
	var option strings.Builder
	_ = csv.NewWriter(&option).WriteAll([][]string{fields}) // a builder doesn't fail
	return []string{"--mount", strings.TrimSuffix(option.String(), "\n")}
}

// inContainer keeps a path, but for turning C:\work into /c/work.
func inContainer(path string) string {
	if volume := filepath.VolumeName(path); volume != "" {
		path = "/" + strings.ToLower(strings.Trim(volume, `:\`)) + path[len(volume):]
	}
	return filepath.ToSlash(path)
}
