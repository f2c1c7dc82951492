package inside

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// confine restricts the calling thread, and so the command that it starts.
func confine(plan Plan, attributes *syscall.ProcAttr) error {
	if plan.Guest != nil {
		attributes.Sys.Credential = &syscall.Credential{Uid: plan.Guest.UID, Gid: plan.Guest.GID}
		attributes.Sys.UseCgroupFD, attributes.Sys.CgroupFD = true, GuestCgroup
		return forbidPrivileges()
	}
	if plan.Jail == nil {
		return nil
	}
	if err := limit(plan.Jail); err != nil {
		return fmt.Errorf("setting limits: %w", err)
	}
	var none [2]unix.CapUserData // this empties the ambient set too
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	if err := errors.Join(forbidPrivileges(), unix.Capset(&header, &none[0])); err != nil {
		return fmt.Errorf("dropping privileges: %w", err)
	}
	if err := restrictFiles(plan, attributes.Files); err != nil {
		return fmt.Errorf("applying Landlock: %w", err)
	}
	if err := filterSystemCalls(); err != nil {
		return fmt.Errorf("applying seccomp: %w", err)
	}
	return nil
}

func limit(jail *Jail) error {
	for _, tasks := range jail.Cgroups {
		// A thread that moves itself spares the kernel a global lock, which takes milliseconds.
		if _, err := unix.Write(tasks, []byte("0")); err != nil {
			return err
		}
	}
	if len(jail.Rlimits) > 0 {
		reserveThreads(3)
	}
	for resource, value := range jail.Rlimits {
		var current unix.Rlimit
		if err := unix.Getrlimit(resource, &current); err != nil {
			return err
		}
		value = min(value, current.Max)
		if err := unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: value}); err != nil {
			return err
		}
	}
	return nil
}

// reserveThreads leaves the runtime n idle threads. Resource limits bind the supervisor too, and Go
// crashes when it can't make one.
func reserveThreads(n int) {
	var running, done sync.WaitGroup
	running.Add(n)
	for range n {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			running.Done()
			running.Wait()
		})
	}
	done.Wait()
}

// forbidPrivileges keeps any program, even one that root starts, from gaining a capability.
func forbidPrivileges() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // past the kernel's last
		} else if err != nil {
			return err
		}
	}
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}
