package inside

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func prepare(plan Plan) error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopting orphans: %w", err)
	}
	// The guard may have inherited open files. Kernels too old for this are too old for a jail.
	err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	if plan.Jail == nil {
		return nil
	}
	if err != nil {
		return fmt.Errorf("closing inherited files: %w", err)
	}
	if os.Getpid() != 1 {
		return errors.New("bug: a jail needs new namespaces")
	}
	if err := Loopback(); err != nil {
		return fmt.Errorf("starting the loopback interface: %w", err)
	}
	if plan.Jail.Handoff != 0 {
		go lendSockets(plan.Jail.Handoff)
	}
	// The command has the same user id, and must not read or trace the supervisor.
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

// enterJail gives the calling thread the plan's files and ports. In a session each command has mounts
// of its own. Otherwise the whole supervisor loses sight of the host.
func enterJail(plan Plan) error {
	if plan.Jail == nil {
		return nil
	}
	if plan.Door != 0 {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return fmt.Errorf("making a mount namespace: %w", err)
		}
	}
	if err := buildRoot(plan.Jail); err != nil {
		return err
	}
	return handOverListeners(plan.Jail)
}

// killDescendants returns when the supervisor has no child left. Each orphan becomes its child.
func killDescendants() {
	for {
		if os.Getpid() == 1 {
			_ = unix.Kill(-1, unix.SIGKILL)
		} else if !killChildren() {
			return
		}
		if _, err := unix.Wait4(-1, nil, unix.WALL, nil); errors.Is(err, unix.ECHILD) {
			return
		}
	}
}

// killChildren reports whether there were any.
func killChildren() (found bool) {
	if _, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); errors.Is(err, unix.ECHILD) {
		return false
	}
	self := strconv.Itoa(os.Getpid())
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The state and the parent follow the name, which may hold anything.
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) > 1 && fields[1] == self && unix.Kill(pid, unix.SIGKILL) == nil {
			found = true
		}
	}
	return found
}
