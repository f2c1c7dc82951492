// Package sandbox runs a command where the kernel enforces a guard's policy: its `files`, its
// `network` and its `sandbox` section. That holds against what a guard can't read, such as the
// inside of `python x.py`.
//
// [Run] is the one entry to all four tiers. A tier that can't start is an error that says how to
// mend it, never a reason to use a weaker one.
//
// To build a sandbox the program starts itself again, and an init function of this package takes
// over before main. There is nothing to call, but other packages' init functions may run in that
// copy, with an empty environment, and so should have no side effects.
//
// docs/sandbox.md lists what each tier protects, and what it doesn't.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
)

// A Tier is a kind of sandbox.
type Tier string

// The tiers, from the weakest to the strongest.
const (
	// Host has no isolation: only the time-out, the output limit and a cleaned environment.
	Host Tier = "host"
	// Process uses namespaces, Landlock and seccomp. It is the default on Linux.
	Process Tier = "process"
	// Container uses Docker or Podman. It is the default elsewhere.
	Container Tier = "container"
	// MicroVM boots a kernel of its own in QEMU. See [PrepareGuest].
	MicroVM Tier = "microvm"
)

// A Network says what a command may connect to.
type Network string

// The network modes. With the last two, all traffic must go through the guard's HTTP proxy, and
// the user's own package registries and git remotes are reached unasked.
const (
	None      Network = "none"
	Allowlist Network = "allowlist"
	// Open allows any public host, and the private ones that the policy lists.
	Open Network = "open"
)

// Statuses that are the sandbox's own, as timeout(1) and `docker run` use them.
const (
	StatusTimedOut    = 124
	StatusCannotStart = 125
)

// A Command is a program to run. Settings left at zero come from the policy.
type Command struct {
	Args []string
	// Dir defaults to the workspace.
	Dir string
	// Env has NAME=value pairs to add to the cleaned environment.
	Env []string

	// A nil stream is the null device. If Stdin and Stdout are a terminal, the command gets one.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Signals are passed on to the command.
	Signals <-chan os.Signal

	Tier    Tier
	Network Network
	// Publish has the ports of the command's servers that this machine's loopback interface is to have
	// too. Reach has this machine's ports that the command's is to have. Both add to the policy's.
	Publish, Reach []int
	// Timeout kills the command and all that it started.
	Timeout time.Duration
	// MaxOutput is how many bytes of each output stream are passed on. The rest is dropped.
	MaxOutput int64
	// Ephemeral keeps all writes in memory, and forgets them at the end.
	Ephemeral bool

	// Caller is on whose behalf the command and its connections are judged, recorded and counted.
	Caller trilock.Caller
	// Decision is set by a tool whose call the guard has allowed already. The command is then not
	// judged or recorded again. If a person approved the call, its operations widen the sandbox.
	Decision trilock.Decision
	// Extra is what the program that starts the sandbox adds to the policy.
	Extra Extra
}

// Extra widens one sandbox for a program's own needs. Nothing in it may come from a model.
type Extra struct {
	// Files are shown whatever the policy says.
	Files []File
	// Hosts, each as "host:port", are reached unasked in every network mode.
	Hosts []string
	// Handler answers the command's requests to [HandlerURL].
	Handler http.Handler
	// Agent says that the command is a whole agent. The policy's time-out and output limit, which are
	// for single commands, then don't apply, and no notice is written over its screen.
	Agent bool
}

// A File is a file or folder of this machine, shown at Target. Source must lead through no link.
type File struct {
	Source, Target string
	Writable       bool
}

// HandlerURL is where a command finds [Extra.Handler].
const HandlerURL = "http://127.0.0.1:31280/" + handlerService + "/"

const handlerService = ".handler"

// A Result is how a command ended.
type Result struct {
	// Status is the exit status, 128 plus the signal that killed the command, or [StatusTimedOut].
	Status int
	Tier   Tier
	// TimedOut tells a time-out from a command that exits with 124.
	TimedOut  bool
	Truncated bool
	// Limits says which resource limits held, and by what means.
	Limits string
	// Blocked has the refused connections, one for each host.
	Blocked []Blocked
	// Hidden has the secret files that the command saw empty.
	Hidden []string
	// NewFiles are those that the command made and that a program may run later, outside the sandbox.
	NewFiles []string
	// Repository is the top of a git repository that holds the workspace, if the command couldn't see it.
	Repository string
	// Causes has what about the sandbox may have made the command fail.
	Causes []Cause
	// Notes are sentences for the user on anything else that they should know.
	Notes []string
}

// A Cause is a likely reason for a failure.
type Cause struct {
	Text string
	// Fix is the change to the policy that would remove it, as YAML. It may be empty.
	Fix string
}

// A Blocked connection is one that the guard didn't allow.
type Blocked struct {
	Host string
	trilock.Decision
}

// Run returns when the command and all that it started have ended. A command that fails is no
// error: see [Result.Status]. An error means that the guard refused the command (a [*trilock.Refusal]),
// that the sandbox couldn't start, or that ctx was done, which kills the command.
func Run(ctx context.Context, guard *trilock.Guard, command Command) (Result, error) {
	return newJob(guard, command).execute(ctx)
}

func newJob(guard *trilock.Guard, command Command) *job {
	j := &job{Command: command, guard: (*engine.Guard)(guard)}
	j.settings = j.guard.Policy().Sandbox
	return j
}

func (j *job) execute(ctx context.Context) (Result, error) {
	j.fillIn(j.settings)
	if j.session != nil || j.Extra.Agent {
		j.Network = cmp.Or(j.Network, Allowlist) // an agent can't add a flag when it needs a package
	}
	j.result = &Result{Status: StatusCannotStart, Tier: j.Tier}
	if err := j.validate(); err != nil {
		return *j.result, err
	}
	err := j.run(ctx)
	result := *j.result
	if _, refused := errors.AsType[*trilock.Refusal](err); refused {
		return result, err
	}
	if err != nil {
		result.Status = StatusCannotStart
		return result, fmt.Errorf("the %s sandbox can't start: %w", j.Tier, err)
	}
	return result, ctx.Err()
}

func (c *Command) fillIn(settings policy.Sandbox) {
	usual := Container
	if runtime.GOOS == "linux" {
		usual = Process
	}
	c.Tier, c.Network = cmp.Or(c.Tier, Tier(settings.Tier), usual), cmp.Or(c.Network, Network(settings.Network))
	if !c.Extra.Agent {
		c.Timeout, c.MaxOutput = cmp.Or(c.Timeout, settings.Timeout), cmp.Or(c.MaxOutput, int64(settings.MaxOutputKB)<<10)
	}
	c.Caller.Source = cmp.Or(c.Caller.Source, "sandbox")
}

func (j *job) validate() error {
	c := j.Command
	switch {
	case len(c.Args) == 0 || c.Args[0] == "":
		return errors.New("there is no command to run")
	case slices.ContainsFunc(c.Env, func(variable string) bool { return strings.IndexByte(variable, '=') < 1 }):
		return errors.New("each entry of Env must be NAME=value")
	case c.MaxOutput < 0:
		return errors.New("the output limit can't be negative")
	case c.Ephemeral && (c.Tier == Host || c.Tier == Container):
		return fmt.Errorf("the %s tier can't keep writes in memory: use the process or microvm tier", c.Tier)
	case c.Tier == Host && c.Network != "" && c.Network != Open:
		return fmt.Errorf("the host tier can't enforce the network mode %q: use another tier, or the mode open", c.Network)
	}
	return policy.Sandbox{
		Tier: string(c.Tier), Network: string(c.Network), Timeout: c.Timeout,
		Publish: slices.Concat(c.Publish, j.settings.Publish), Reach: slices.Concat(c.Reach, j.settings.Reach),
	}.Validate()
}

func (r *Result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}
