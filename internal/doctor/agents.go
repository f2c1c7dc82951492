package doctor

import (
	"context"
	"runtime"

	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/hook/install"
)

// A coding agent's checks are named by these and its name.
const (
	hookPrefix     = "hook:"
	boundaryPrefix = "boundary:"
)

func agentCheckNames() (names []string) {
	for _, host := range hosts.All {
		names = append(names, hookPrefix+host.Name, boundaryPrefix+host.Name)
	}
	return names
}

func agentChecks(ctx context.Context, options Options) (checks []Check) {
	for _, status := range install.Statuses(ctx) {
		checks = append(checks, options.try(hookPrefix+status.Host.Name, func() Check {
			return Check{OK: status.InForce, Detail: status.Detail, Fix: status.Fix}
		}))
		if status.InForce {
			checks = append(checks, options.try(boundaryPrefix+status.Host.Name, func() Check {
				return boundary(status.Host, status.Setup)
			}))
		}
	}
	return checks
}

// boundary says what keeps a program that the agent starts away from the guard.
func boundary(host *hosts.Host, setup install.Setup) Check {
	nearby := policy.Model{URL: setup.Server}.Loopback()
	switch {
	case setup.Sandbox:
		return pass("%s's shell commands run in the sandbox, which hides the store and locks the policy and the hook.", host.Title)
	case setup.Server != "" && !nearby && setup.Managed:
		return pass("The policy, log and approvals are on a server, and the hook is in the managed settings. Commands are not sandboxed.")
	case setup.Server != "" && !nearby:
		return pass("The policy, log and approvals are on a server. A script can still remove the hook, unless it is installed with --managed.")
	}
	fix := "Run `trilock init " + host.Name + "` again with --server and --key-file, for a `trilock serve` on another machine."
	if host.Rewrites() && runtime.GOOS == "linux" {
		fix = "Run `trilock init " + host.Name + " --sandbox`, with the flags that you used before."
	}
	if setup.Server != "" {
		return fail(fix, "The guard's server is on this machine. Unless it runs under another account, only static checks keep %s from its files.", host.Title)
	}
	return fail(fix, "Only static checks stand between %s and the guard: a script that it runs can change the policy, the store or the hook.", host.Title)
}
