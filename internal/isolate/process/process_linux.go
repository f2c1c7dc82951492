package process

import (
	"context"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

// Run implements [isolate.Tier].
func (t Tier) Run(ctx context.Context, spec isolate.Spec) (isolate.Outcome, error) {
	jail := &inside.Jail{Mounts: spec.Mounts, Ports: spec.Ports, Devices: map[string]string{}}
	supervisor := isolate.Supervisor{Plan: spec.Plan(), Attributes: namespaces()}
	supervisor.Plan.Jail = jail
	if t.Complete != nil {
		supervisor.Complete = func(plan *inside.Plan) error {
			err := t.Complete(&spec)
			plan.Dir, plan.Env, jail.Mounts, jail.Ports = spec.Dir, spec.Env, spec.Mounts, spec.Ports
			return err
		}
	}
	for _, device := range t.Devices {
		jail.Devices[device] = device
	}
	if spec.Terminal {
		jail.Devices["/dev/console"] = spec.Stdin.Name() // lets the command find its terminal's name
	}
	for _, file := range t.Files {
		supervisor.Plan.Keep = append(supervisor.Plan.Keep, supervisor.Pass(file))
	}
	if t.door != nil {
		supervisor.Plan.Door = supervisor.Pass(t.door)
	}
	if spec.Network != nil {
		handoff, stop, err := serveHandoff(spec.Network)
		if err != nil {
			return isolate.Outcome{}, err
		}
		defer stop()
		jail.Handoff = supervisor.Pass(handoff)
	}
	groups := makeCgroups(spec.Limits)
	defer groups.remove()
	outcome := groups.enforce(ctx, spec.Limits, &supervisor)

	var err error
	if outcome.Status, err = supervisor.Run(ctx, spec.Streams, spec.Signals); err != nil {
		return outcome, explain(err, readSetting)
	}
	if outcome.Status != 0 {
		outcome.OutOfMemory, outcome.Notes = groups.outOfMemory(), foreignOwner(spec.Dir)
	}
	return outcome, nil
}

// foreignOwner explains a failure that root doesn't expect.
func foreignOwner(dir string) []string {
	var stat unix.Stat_t
	if os.Geteuid() != 0 || unix.Stat(dir, &stat) != nil || stat.Uid == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The folder belongs to user %d, "+
		"and in the sandbox root has no right to other users' files. Run as that user.", stat.Uid)}
}

func namespaces() syscall.SysProcAttr {
	uid, gid := os.Geteuid(), os.Getegid()
	return syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
			unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		// Only these survive the exec, for a user who isn't 0.
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE},
	}
}

// MachineMemory returns the size of the machine's memory in bytes.
func MachineMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // fails only for a bad address
	return int64(info.Totalram) * int64(info.Unit)
}
