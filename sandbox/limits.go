package sandbox

import (
	"cmp"
	"time"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/process"
	"github.com/trilock-project/trilock/internal/policy"
)

// PolicyLimits returns the Timeout and MaxOutput that the policy gives a [Command]. Zero is no limit.
func PolicyLimits(guard *trilock.Guard) (timeout time.Duration, maxOutput int64) {
	settings := (*engine.Guard)(guard).Policy().Sandbox
	return settings.Timeout, int64(settings.MaxOutputKB) << 10
}

const mib = 1 << 20

func limitsOf(tier Tier, settings policy.Sandbox) isolate.Limits {
	usual := isolate.Limits{Memory: 512 * mib, CPUs: 1, Processes: 256}
	switch tier {
	case Process:
		usual = isolate.Limits{Memory: process.MachineMemory() / 2 / mib * mib, Processes: 4096}
	case Container:
		usual.CPUs = 0.5
	}
	return isolate.Limits{
		Memory: cmp.Or(int64(settings.MemoryMB)*mib, usual.Memory),
		CPUs:   cmp.Or(settings.CPUs, usual.CPUs), Processes: cmp.Or(settings.Processes, usual.Processes),
	}
}
