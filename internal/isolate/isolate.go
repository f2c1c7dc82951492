// Package isolate holds what the sandbox tiers share: the description of a run, the files and
// variables that a command gets, and the guard's end of the supervisor.
package isolate

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/trilock-project/trilock/internal/isolate/inside"
)

// A Tier runs commands in one kind of sandbox.
type Tier interface {
	// Run returns when the command and all that it started have ended. It kills them when ctx is
	// done. An error means that the sandbox failed, and says how to mend it.
	Run(ctx context.Context, spec Spec) (Outcome, error)
}

// A Spec describes one run.
type Spec struct {
	Args, Env []string
	Dir       string
	Streams
	Signals <-chan os.Signal

	// Watch and OnChanges are as in [inside.Plan].
	Watch     string
	OnChanges func([]string)

	// Mounts is all that the command sees of the host, parents first.
	Mounts []inside.Mount
	Limits Limits
	// Network, if set, gets the connections to Ports of the sandbox's loopback interface.
	Network Network
	Ports   []int
}

// A Network is the guard's end of a sandbox's loopback interface.
type Network interface {
	// Take serves a connection that was made to a port inside. The port may be any that the command claims.
	Take(port int, conn net.Conn)
	// Attach is given the way to the sandbox's own servers, before the command starts.
	Attach(dial func(port int) (net.Conn, error))
}

// Streams are a command's standard streams. A nil one is the null device.
type Streams struct {
	Stdin          *os.File
	Stdout, Stderr io.Writer
	// Terminal says that Stdin is a terminal for the command to control.
	Terminal bool
}

// Limits bound all of a command's processes together. Zero is no limit.
type Limits struct {
	// Memory is in bytes.
	Memory    int64
	CPUs      float64
	Processes int
}

// An Outcome is how a command ended.
type Outcome struct {
	Status int
	// Limits says in words which limits held, and by what means.
	Limits string
	// Loose says that some limit wasn't enforced for all processes together.
	Loose bool
	// Notes are for the user, on what differed from the usual.
	Notes []string
	// OutOfMemory says that a process was killed at the memory limit, where the tier can tell.
	OutOfMemory bool
}

// Host is the tier without isolation. It ignores a spec's mounts, limits and network.
type Host struct{}

// Run implements [Tier].
func (Host) Run(ctx context.Context, spec Spec) (Outcome, error) {
	status, err := Supervisor{Plan: spec.Plan()}.Run(ctx, spec.Streams, spec.Signals)
	return Outcome{Status: status, Limits: "none"}, err
}

// Plan returns the supervisor's orders for running the command as it is.
func (s Spec) Plan() inside.Plan {
	return inside.Plan{
		Args: s.Args, Env: s.Env, Dir: s.Dir, Terminal: s.Terminal, Watch: s.Watch, OnChanges: s.OnChanges,
	}
}

// Killed is the status of a command that was killed because its context was done.
const Killed = 128 + 9

func (l Limits) String() string {
	return fmt.Sprintf("memory %d MiB, %d processes, %g CPUs", l.Memory>>20, l.Processes, l.CPUs)
}

// SameWriter reports whether two streams are one.
func SameWriter(a, b io.Writer) bool {
	defer func() { _ = recover() }() // not every type can be compared
	return a == b
}
