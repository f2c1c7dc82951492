package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/container"
	"github.com/trilock-project/trilock/internal/isolate/microvm"
	"github.com/trilock-project/trilock/internal/isolate/process"
	"github.com/trilock-project/trilock/internal/isolate/view"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/undo"
)

// A job is one run on its way to a tier.
type job struct {
	Command
	guard    *engine.Guard
	settings policy.Sandbox
	result   *Result
	// session is nil for a command that has a sandbox to itself.
	session *Session
	kept    []*os.File
	// bare says that the command has no network, and of this machine's files only the system's programs.
	bare bool

	options view.Options
	// files and gate are nil in the host tier.
	files *view.View
	gate  *gate
	// blocked and awaited are the gate's, under its mutex. Awaited has when the wait for each request ends.
	blocked []Blocked
	awaited map[string]time.Time
	// admitted waits for the guard's decision, and returns its refusal.
	admitted func() error
}

func (j *job) run(ctx context.Context) (err error) {
	finishRecord := j.admit(ctx)
	defer func() { finishRecord(err) }()
	defer j.leaveGate()
	defer j.settle()
	spec := isolate.Spec{Args: j.Args, Signals: j.Signals}
	if j.Ephemeral && j.session == nil { // a session's supervisor lists no changes
		spec.Watch, spec.OnChanges = j.guard.Workspace(), j.noteForgotten
	}
	tier, err := j.chooseTier(&spec)
	if err != nil {
		return err
	}
	finish, err := j.connectStreams(&spec)
	if err != nil {
		return err
	}
	defer finish()

	limited, cancel := ctx, func() {}
	if j.Timeout > 0 {
		limited, cancel = context.WithTimeout(ctx, j.Timeout)
	}
	defer cancel()
	outcome, err := tier.Run(limited, spec)
	if err != nil {
		return err
	}
	result := j.result
	result.Status, result.Limits, result.Notes = outcome.Status, outcome.Limits, append(result.Notes, outcome.Notes...)
	if outcome.Status == isolate.Killed && limited.Err() != nil && ctx.Err() == nil {
		result.Status, result.TimedOut = StatusTimedOut, true
		result.note("The command was stopped at its time-out of %s.", j.Timeout)
	}
	if outcome.OutOfMemory {
		result.note("A process was killed at the memory limit of %d MiB (sandbox.memory_mb).", spec.Limits.Memory>>20)
	}
	if outcome.Loose && (j.settings.MemoryMB > 0 || j.settings.CPUs > 0 || j.settings.Processes > 0) {
		result.note("This user can't make a cgroup, so the limits were: %s.", outcome.Limits)
	}
	j.explain(spec.Dir)
	return nil
}

// settle fails a command that took a change as made which the sandbox has undone.
func (j *job) settle() {
	if j.session == nil && j.options.Session != nil {
		defer j.options.Session.Close()
	}
	if j.files == nil || j.bare {
		return
	}
	after := j.files.Settle()
	j.result.NewFiles, j.result.Repository = after.NewFiles, j.files.RepositoryAbove()
	j.result.Notes = append(j.result.Notes, after.Undone...)
	if len(after.Undone) > 0 && j.result.Status == 0 {
		j.result.Status = 1
	}
}

func (j *job) online() bool { return j.Network == Allowlist || j.Network == Open }

// approved returns the operations that widen the sandbox.
func (j *job) approved() []operation.Operation {
	if !j.Decision.Allowed() || j.Decision.ApprovedBy == "" {
		return nil
	}
	return j.Decision.Operations
}

func (j *job) noteForgotten(changes []string) {
	if len(changes) == 0 {
		changes = []string{"changed nothing"}
	}
	j.result.note("In the project, the command would have %s.", strings.Join(changes, ", "))
}

// chooseTier returns the tier, and fills in spec for it.
func (j *job) chooseTier(spec *isolate.Spec) (tier isolate.Tier, err error) {
	settings := j.settings
	if spec.Dir, err = j.guard.Files().Resolver.Resolve(cmp.Or(j.Dir, j.guard.Workspace(), ".")); err != nil {
		return nil, err
	}
	j.options = view.Options{
		System: j.Tier != Container, Container: j.Tier == Container, Program: j.Args[0],
		Ephemeral: j.Ephemeral, Online: j.online(), Bare: j.bare, Session: new(view.Session),
	}
	for _, file := range j.Extra.Files {
		j.options.Extra = append(j.options.Extra, view.File(file))
	}
	if j.Tier == Host {
		spec.Env = j.environment(view.Variables([]string{"TMPDIR"}), nil)
		return isolate.Host{}, j.admitted()
	}
	if err := j.joinGate(spec); err != nil {
		return nil, err
	}
	spec.Limits = limitsOf(j.Tier, settings)
	j.options.TempSize = cmp.Or(int64(settings.TmpMB)*mib, spec.Limits.Memory)
	switch {
	case j.session != nil:
		j.options.Session, tier = &j.session.files, inSession{j}
	case j.Tier == Process:
		return process.Tier{Complete: j.addFiles}, nil
	case j.Tier == Container:
		j.options.TempSize = int64(cmp.Or(settings.TmpMB, 100)) * mib
		tier = container.Tier{
			Engine: settings.Engine, Image: settings.Image, Runtime: settings.Runtime, User: settings.User, Dir: inCache("containers"),
		}
	case j.Tier == MicroVM:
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
	spec.Mounts = j.files.Mounts()
	var network []string
	if j.gate != nil {
		spec.Ports, network = j.gate.route(j, spec.Mounts)
	}
	spec.Env = j.environment(append(j.files.Env, "HOME="+j.files.Home), network)
	j.result.Hidden, j.result.Notes = j.files.Hidden, append(j.result.Notes, j.files.Notes...)
	if err := j.admitted(); err != nil {
		return err
	}
	switch workspace := j.guard.Workspace(); {
	case j.bare:
		spec.Dir = "/"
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
	if j.bare && j.options.System {
		tier = append(tier, "PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/go/bin")
	}
	if j.bare {
		return view.Merge(slices.Concat(j.Env, tier))
	}
	return view.Merge(slices.Concat(view.Inherited(j.options.System), tier, view.Variables(j.settings.Env), j.Env, proxy))
}

// createStore makes the store's files now if the command would see them: only what exists can be hidden.
func createStore(guard *engine.Guard) error {
	files := guard.Files()
	roots := append(files.ReadRoots(), files.WriteRoots()...)
	for _, own := range files.Resolver.Own {
		if !own.Private || !slices.ContainsFunc(roots, func(root string) bool { return paths.Within(own.Path, root) }) {
			continue
		}
		if _, err := guard.Store(); err != nil {
			return err
		}
		if strings.HasSuffix(own.Path, undo.FolderSuffix) {
			if err := os.MkdirAll(own.Path, 0o700); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *job) rules() view.Rules {
	if j.bare {
		return j.bareRules()
	}
	guard, files := j.guard, j.guard.FilesFor(j.Caller)
	read, write, leftOut := files.ReadRoots(), files.WriteRoots(), files.LeftOut
	for _, entry := range leftOut {
		j.result.note("The policy's %s leads through a link that commands can change, so it was left out. List the real path.", entry)
	}
	return view.Rules{
		Workspace: guard.Workspace(), Home: files.Resolver.Home, Read: read, Write: write, Own: files.Resolver.Own,
		Denied: files.Denied, DenyRoots: files.DenyRoots(), DenyKey: files.DenyKey(),
		Approved: j.approved(),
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

// bareRules hide the guard's files, the workspace and what the policy denies, even among the system's files.
func (j *job) bareRules() view.Rules {
	files := j.guard.FilesFor(j.Caller)
	own := slices.Clone(files.Resolver.Own)
	for i := range own {
		own[i].Private = true
	}
	if workspace := j.guard.Workspace(); workspace != "" {
		own = append(own, paths.Own{Path: workspace, Private: true})
	}
	return view.Rules{
		Own: own, Denied: files.Denied, DenyRoots: files.DenyRoots(),
		Lifts: func(operation.Verb, string) bool { return true },
	}
}
