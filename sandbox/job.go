package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/container"
	"github.com/trilock-project/trilock/internal/isolate/microvm"
	"github.com/trilock-project/trilock/internal/isolate/process"
	"github.com/trilock-project/trilock/internal/isolate/view"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
)

const mib = 1 << 20

// A job is one run on its way to a tier.
type job struct {
	Command
	guard    *engine.Guard
	settings policy.Sandbox
	result   *Result
	options  view.Options
	// files is nil in the host tier.
	files *view.View
	// admitted waits for the guard's decision, and returns its refusal.
	admitted func() error
}

func (j *job) run(ctx context.Context) (err error) {
	finishRecord := j.admit(ctx)
	defer func() { finishRecord(err) }()
	command, settings, result := j.Command, j.settings, j.result
	spec := isolate.Spec{Args: command.Args, Signals: command.Signals}
	if command.Tier != Host {
		gate, err := openGate(j.guard, settings, command, &spec)
		if err != nil {
			return err
		}
		defer gate.close(result)
	}
	tier, err := j.chooseTier(&spec)
	if err != nil {
		return err
	}
	finish, err := connectStreams(command, &spec, result)
	if err != nil {
		return err
	}
	defer finish()

	limited, cancel := ctx, func() {}
	if command.Timeout > 0 {
		limited, cancel = context.WithTimeout(ctx, command.Timeout)
	}
	defer cancel()
	outcome, err := tier.Run(limited, spec)
	if err != nil {
		return err
	}
	result.Status, result.Limits, result.Notes = outcome.Status, outcome.Limits, append(result.Notes, outcome.Notes...)
	if outcome.Status == isolate.Killed && limited.Err() != nil && ctx.Err() == nil {
		result.Status, result.TimedOut = StatusTimedOut, true
		result.note("The command was stopped at its time-out of %s.", command.Timeout)
	}
	if outcome.OutOfMemory {
		result.note("A process was killed at the memory limit of %d MiB (sandbox.memory_mb).", spec.Limits.Memory>>20)
	}
	if outcome.Loose && (settings.MemoryMB > 0 || settings.CPUs > 0 || settings.Processes > 0) {
		result.note("This user can't make a cgroup, so the limits were: %s.", outcome.Limits)
	}
	if j.files != nil {
		result.NewFiles, result.Repository = j.files.NewRunningLater(), j.files.RepositoryAbove()
	}
	return nil
}

// chooseTier returns the tier, and fills in spec for it.
func (j *job) chooseTier(spec *isolate.Spec) (tier isolate.Tier, err error) {
	settings := j.settings
	if spec.Dir, err = j.guard.Files().Resolver.Resolve(cmp.Or(j.Dir, j.guard.Workspace(), ".")); err != nil {
		return nil, err
	}
	limit := func(memory int64, cpus float64, processes int) {
		spec.Limits = isolate.Limits{
			Memory: cmp.Or(int64(settings.MemoryMB)*mib, memory), CPUs: cmp.Or(settings.CPUs, cpus), Processes: cmp.Or(settings.Processes, processes),
		}
	}
	j.options = view.Options{System: j.Tier != Container, Program: j.Args[0], Ephemeral: j.Ephemeral, Container: j.Tier == Container}
	switch j.Tier {
	case Host:
		spec.Env = j.environment(view.Variables([]string{"TMPDIR"}), nil)
		return isolate.Host{}, j.admitted()
	case Process:
		limit(process.MachineMemory()/2/mib*mib, 0, 4096)
		j.options.TempSize = cmp.Or(int64(settings.TmpMB)*mib, spec.Limits.Memory)
		return process.Tier{Complete: j.addFiles}, nil
	case Container:
		limit(512*mib, 0.5, 256)
		j.options.TempSize = int64(cmp.Or(settings.TmpMB, 100)) * mib
		tier = container.Tier{Engine: settings.Engine, Image: settings.Image, Runtime: settings.Runtime, User: settings.User, Dir: inCache("containers")}
	case MicroVM:
		limit(512*mib, 1, 256)
		j.options.TempSize = microvm.DiskSize
		tier = microvm.Tier{Guest: guestDir(j.guard)}
	}
	return tier, j.addFiles(spec)
}

// addFiles gives spec its mounts, and the folder and environment that go with them.
func (j *job) addFiles(spec *isolate.Spec) (err error) {
	if err := createStore(j.guard); err != nil {
		return err
	}
	if j.files, err = view.New(j.rules(), j.options); err != nil {
		return err
	}
	spec.Mounts, spec.Env = j.files.Mounts(), j.environment(append(j.files.Env, "HOME="+j.files.Home), spec.Env)
	j.result.Hidden, j.result.Notes = j.files.Hidden, append(j.result.Notes, j.files.Notes...)
	if err := j.admitted(); err != nil {
		return err
	}
	switch workspace := j.guard.Workspace(); {
	case j.files.Shows(spec.Dir):
	case j.files.Shows(workspace):
		// Running it in the workspace instead could change the wrong files.
		return fmt.Errorf("%s is outside the policy's files: start in %s, or list it under files.read", spec.Dir, workspace)
	default:
		j.result.note("%s is outside the policy's files, so the command ran in an empty folder.", spec.Dir)
		spec.Dir = j.files.Home
	}
	return nil
}

// environment lets the tier's variables win over inherited ones, and the proxy's over all.
func (j *job) environment(tier, proxy []string) []string {
	return view.Merge(slices.Concat(view.Inherited(j.options.System), tier, view.Variables(j.settings.Env), j.Env, proxy))
}

// createStore makes the store's files now if the command would see them: only what exists can be hidden.
func createStore(guard *engine.Guard) (err error) {
	files := guard.Files()
	for _, root := range append(files.ReadRoots(), files.WriteRoots()...) {
		if slices.ContainsFunc(files.Resolver.Own, func(own paths.Own) bool { return own.Private && paths.Within(own.Path, root) }) {
			_, err = guard.Store()
			break
		}
	}
	return err
}

func (j *job) rules() view.Rules {
	guard, files := j.guard, j.guard.Files()
	read, write, leftOut := files.ReadRoots(), files.WriteRoots(), files.LeftOut
	for _, entry := range leftOut {
		j.result.note("The policy's %s leads through a link that commands can change, so it was left out. List the real path.", entry)
	}
	return view.Rules{
		Workspace: guard.Workspace(), Home: files.Resolver.Home, Read: read, Write: write, Own: files.Resolver.Own,
		Denied: files.Denied, DenyRoots: files.DenyRoots(), DenyKey: fmt.Sprintf("%q %q", guard.Policy().Files.Deny, files.DenyRoots()),
		Lifts: func(protection operation.Verb, path string) bool {
			return guard.Lifts(j.Caller, engine.Operation{Verb: protection, Target: path})
		},
	}
}

func inCache(name string) string {
	if cache := view.CacheDir(); cache != "" {
		return filepath.Join(cache, name)
	}
	return ""
}
