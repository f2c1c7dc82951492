package process

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/trilock-project/trilock/internal/isolate"
)

// enforce puts the command in the cgroups, sets resource limits for what they don't cover, and
// says which holds.
func (groups cgroups) enforce(ctx context.Context, limits isolate.Limits, supervisor *isolate.Supervisor) (outcome isolate.Outcome) {
	jail := supervisor.Plan.Jail
	for _, group := range groups {
		if group.unified {
			supervisor.Attributes.UseCgroupFD, supervisor.Attributes.CgroupFD = true, int(group.entry.Fd())
		} else {
			jail.Cgroups = append(jail.Cgroups, supervisor.Pass(group.entry))
		}
	}
	jail.Rlimits = map[int]uint64{}
	var held []string
	hold := func(controller, amount string, resource int, value uint64, means string) {
		switch {
		case groups.has(controller):
			means = "cgroup"
		case value == 0:
			means, outcome.Loose = "NOT enforced: no cgroup can be made", true
		default:
			jail.Rlimits[resource] = value
			outcome.Loose = outcome.Loose || resource != unix.RLIMIT_NPROC
		}
		held = append(held, fmt.Sprintf("%s (%s)", amount, means))
	}
	if limits.Memory > 0 {
		// Go, Java and Node reserve far more address space than they use, which rules out RLIMIT_AS.
		hold("memory", fmt.Sprintf("memory %d MiB", limits.Memory>>20),
			unix.RLIMIT_DATA, uint64(limits.Memory), "resource limit, for each process")
	}
	if limits.Processes > 0 {
		count := uint64(limits.Processes) + supervisorThreads
		if os.Geteuid() == 0 {
			count = 0 // the kernel exempts root
		}
		hold("pids", fmt.Sprintf("%d processes", limits.Processes), unix.RLIMIT_NPROC, count, "resource limit")
	}
	if limits.CPUs > 0 {
		var seconds uint64
		if deadline, ok := ctx.Deadline(); ok {
			seconds = uint64(max(1, math.Ceil(limits.CPUs*time.Until(deadline).Seconds())))
		}
		hold("cpu", fmt.Sprintf("%g CPUs", limits.CPUs),
			unix.RLIMIT_CPU, seconds, fmt.Sprintf("resource limit, as %d s for each process", seconds))
	}
	outcome.Limits = cmp.Or(strings.Join(held, ", "), "none")
	return outcome
}

// supervisorThreads count against RLIMIT_NPROC too.
const supervisorThreads = 8
