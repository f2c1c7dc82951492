package isolate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/trilock-project/trilock/internal/isolate/inside"
)

// A Supervisor carries out a plan in a job object, which Windows ends if this process dies.
type Supervisor struct{ Plan inside.Plan }

// Run returns the command's status. The console itself delivers Ctrl-C, so no signal is forwarded.
func (s Supervisor) Run(ctx context.Context, streams Streams, _ <-chan os.Signal) (int, error) {
	job, err := newJob()
	if err != nil {
		return 0, fmt.Errorf("making a job object: %w", err)
	}
	defer func() { _ = windows.CloseHandle(job) }()

	cmd := exec.CommandContext(ctx, s.Plan.Args[0], s.Plan.Args[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = s.Plan.Env, s.Plan.Dir, streams.Stdout, streams.Stderr
	if streams.Stdin != nil {
		cmd.Stdin = streams.Stdin
	}
	cmd.Cancel = func() error { return windows.TerminateJobObject(job, Killed) }
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		if streams.Stderr != nil {
			_, _ = fmt.Fprintln(streams.Stderr, "trilock:", err)
		}
		if errors.Is(err, exec.ErrNotFound) {
			return 127, nil
		}
		return 126, nil
	}
	var assigned error
	err = cmd.Process.WithHandle(func(process uintptr) { assigned = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	if err = errors.Join(err, assigned); err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		return 0, fmt.Errorf("joining the job object: %w", err)
	}
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	if ctx.Err() != nil && len(s.Plan.Cleanup) > 0 {
		cleanup := exec.Command(s.Plan.Cleanup[0], s.Plan.Cleanup[1:]...)
		cleanup.Env = s.Plan.Env
		_ = cleanup.Run() // what this leaves, the next run clears
	}
	return cmd.ProcessState.ExitCode(), nil
}

func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return job, err
}

// Forwarded returns the signals that a program should outlast, for the command that it stands for.
func Forwarded() []os.Signal { return []os.Signal{os.Interrupt} }
