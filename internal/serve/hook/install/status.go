package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/hosts"
)

// A Status says whether a host's hook guards a session started in the current folder.
type Status struct {
	Host    *hosts.Host
	InForce bool
	// Detail says why, and Fix what to do.
	Detail, Fix string
	Setup
}

// A Setup is how a host's hook was installed.
type Setup struct {
	Managed, Sandbox bool
	// Server is the address of the guard's server, if it has one.
	Server string
}

// Statuses reports on each host that this machine has. It runs each installed hook once, with a
// scratch store, and may ask a host which hooks it would run.
func Statuses(ctx context.Context) (all []Status) {
	for _, host := range hosts.All {
		if host.Present() {
			all = append(all, statusOf(ctx, host))
		}
	}
	return all
}

func statusOf(ctx context.Context, host *hosts.Host) Status {
	saved, err := host.LoadSettings(host.ManagedFile())
	if err != nil {
		return Status{Host: host, Detail: err.Error(), Fix: "Mend the file."}
	}
	line, file := saved.Handler().Get("command").Str, saved.File().Path
	words := strings.Fields(line)
	status := Status{Host: host, Fix: "Run `trilock init " + host.Name + "`."}
	status.Managed, status.Sandbox = saved.IsManaged(), slices.Contains(words, "--sandbox")
	if i := slices.Index(words, "--server"); i >= 0 && i+1 < len(words) {
		status.Server = strings.Trim(words[i+1], `'"`)
	}
	if status.Managed {
		status.Fix = "Run `trilock init " + host.Name + " --managed` as an administrator."
	}
	if line == "" {
		status.Detail = "The hook is not installed."
	} else if err := prove(ctx, host, line); err != nil {
		status.Detail = fmt.Sprintf("The hook in %s is broken: %v", file, err)
	} else if obstacle := saved.Obstacle(ctx); obstacle != nil {
		status.Detail, status.Fix = "The hook is not in force here: "+obstacle.Cause+".", obstacle.Fix
	} else {
		status.InForce, status.Detail, status.Fix = true, "The hook in "+file+" is in force.", ""
	}
	return status
}
