//go:build unix

package inside

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

func init() {
	if len(os.Args) > 0 && os.Args[0] == Name {
		syscall.CloseOnExec(3)
		Serve(os.NewFile(3, "control"), [3]*os.File{os.Stdin, os.Stdout, os.Stderr})
		os.Exit(0)
	}
}

// Serve carries out the plan that arrives on control, and reports when no process of it is left.
// It takes over the calling process: its folder, its PATH and all its children.
func Serve(control io.ReadWriter, streams [3]*os.File) {
	orders := gob.NewDecoder(control)
	var plan Plan
	if err := orders.Decode(&plan); err != nil {
		return
	}
	report := supervise(plan, orders, streams)
	_ = gob.NewEncoder(control).Encode(report) // fails only if nobody is left to tell
}

func supervise(plan Plan, orders *gob.Decoder, streams [3]*os.File) Report {
	if err := prepare(plan); err != nil {
		return Report{Failure: err.Error()}
	}
	if plan.Door != 0 {
		go serveSession(plan)
		_ = orders.Decode(new(syscall.Signal)) // returns when the guard goes away
		return Report{}
	}
	var before map[string]stamp
	pid, report := launch(plan, streams, func() { before = stamps(plan.Watch) })
	if pid == 0 {
		return report
	}
	// Whoever is at the other end of a pipe must see it close when the command closes it.
	_, _ = streams[0].Close(), streams[1].Close()

	go forward(orders, func(signal syscall.Signal) { deliver(signal, pid) })
	status := reapUntil(pid)
	_ = syscall.Kill(-pid, syscall.SIGKILL)
	killDescendants()
	if status.Signaled() {
		cleanUp(plan)
	}
	report = reportOf(status)
	report.Changes = differences(before, stamps(plan.Watch))
	return report
}

func reportOf(status syscall.WaitStatus) Report {
	if status.Signaled() {
		return Report{Status: 128 + int(status.Signal())}
	}
	return Report{Status: status.ExitStatus()}
}

// launch starts the command from a thread of its own. Capabilities, Landlock and seccomp belong to
// a thread and pass to its children, so the supervisor's other threads stay out of the command's reach.
// Just before, it calls ready on one of those. Where it returns no process, the report says why.
func launch(plan Plan, streams [3]*os.File, ready func()) (pid int, report Report) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		attributes, err := enter(plan, streams)
		if err != nil {
			report.Failure = err.Error()
			return
		}
		var unconfined sync.WaitGroup
		unconfined.Go(ready)
		unconfined.Wait()
		program, err := lookPath(plan)
		if err == nil {
			pid, err = syscall.ForkExec(program, plan.Args, attributes)
		}
		if err != nil {
			report.Status = explainLaunch(plan, program, err, streams[2])
		}
	}()
	<-done
	return pid, report
}

// enter puts the calling thread where the command is to start.
func enter(plan Plan, streams [3]*os.File) (*syscall.ProcAttr, error) {
	if err := enterJail(plan); err != nil {
		return nil, err
	}
	if err := os.Chdir(plan.Dir); err != nil {
		return nil, fmt.Errorf("entering the working folder: %w", err)
	}
	attributes := &syscall.ProcAttr{
		Env:   plan.Env,
		Files: []uintptr{streams[0].Fd(), streams[1].Fd(), streams[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: plan.Terminal},
	}
	for _, fd := range plan.Keep {
		attributes.Files = append(attributes.Files, uintptr(fd))
	}
	return attributes, confine(plan, attributes)
}

// explainLaunch says why the command couldn't start, and returns the status that a shell would give.
func explainLaunch(plan Plan, program string, err error, stderr io.Writer) int {
	status, cause := 126, err.Error()
	if errors.Is(err, fs.ErrNotExist) {
		status, cause = 127, "command not found in the sandbox"
		if syscall.Access(program, 0) == nil {
			cause = "the interpreter that it names isn't in the sandbox"
		} else if len(plan.Args) == 1 && strings.Contains(plan.Args[0], " ") {
			cause += "; leave out the quotes, or put sh -c before them"
		}
	}
	_, _ = fmt.Fprintf(stderr, "trilock: %q: %s\n", plan.Args[0], cause)
	return status
}

// lookPath searches the command's PATH as a shell does.
func lookPath(plan Plan) (string, error) {
	if strings.Contains(plan.Args[0], "/") {
		return plan.Args[0], nil
	}
	folders := "/usr/local/bin:/usr/bin:/bin"
	for _, variable := range plan.Env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			folders = value
		}
	}
	for folder := range strings.SplitSeq(folders, ":") {
		program := path.Join(folder, plan.Args[0])
		if info, err := os.Stat(program); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return program, nil
		}
	}
	return "", fs.ErrNotExist
}

// forward passes on each signal that the guard orders, and SIGKILL when the guard goes away.
func forward(orders *gob.Decoder, send func(syscall.Signal)) {
	for {
		var signal syscall.Signal
		if orders.Decode(&signal) != nil {
			send(syscall.SIGKILL)
			return
		}
		send(signal)
	}
}

func deliver(signal syscall.Signal, pid int) {
	switch signal {
	case syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGKILL: // these go to the whole job
		pid = -pid
	}
	_ = syscall.Kill(pid, signal)
}

func reapUntil(pid int) syscall.WaitStatus {
	for {
		var status syscall.WaitStatus
		if reaped, _ := syscall.Wait4(-1, &status, 0, nil); reaped == pid {
			return status
		}
	}
}

// cleanUp ignores failure: what it leaves, the next run clears.
func cleanUp(plan Plan) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if len(plan.Cleanup) == 0 || err != nil {
		return
	}
	attributes := &os.ProcAttr{Env: plan.Env, Files: []*os.File{null, null, null}}
	if cleanup, err := os.StartProcess(plan.Cleanup[0], plan.Cleanup, attributes); err == nil {
		_, _ = cleanup.Wait()
	}
}
