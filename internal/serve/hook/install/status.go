package install

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/serve/hook"
)

// A Status says whether a host's hook guards a session started in the current folder.
type Status struct {
	Host *hosts.Host
	// Installed without InForce is a hook that is silently off, or that blocks everything.
	Installed, InForce bool
	// Detail says why, and Fix what to do.
	Detail, Fix string
	Setup
}

// A Setup is how a host's hook was installed.
type Setup struct {
	Managed, Sandbox bool
	// These are the hook's flags of the same names.
	Policy, Store, Server string
}

// FlagsOf reads the flags in an installed hook's command line.
func FlagsOf(saved hosts.Settings) (hook.Flags, error) {
	line, _, _ := strings.Cut(saved.Command, " || {") // where a fallback starts
	words, err := shell.Fields(filepath.ToSlash(line), nil)
	valueOf := func(flag string) string {
		if i := slices.Index(words, flag); i >= 0 && i+1 < len(words) {
			return words[i+1]
		}
		return ""
	}
	return hook.Flags{
		Policy: valueOf("--policy"), Store: valueOf("--store"), Server: valueOf("--server"), KeyFile: valueOf("--key-file"),
		Agent: valueOf("--agent"), Role: valueOf("--role"), Ask: valueOf("--ask"), Sandbox: slices.Contains(words, "--sandbox"),
	}, err
}

func setupOf(saved hosts.Settings) Setup {
	flags, _ := FlagsOf(saved) // a broken line is reported by prove
	return Setup{saved.IsManaged, flags.Sandbox, flags.Policy, flags.Store, flags.Server}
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
	line, file := saved.Command, saved.Path
	status := Status{Host: host, Installed: line != "", Fix: "Run `trilock init " + host.Name + "`.", Setup: setupOf(saved)}
	if status.Managed {
		status.Fix = "Run `trilock init " + host.Name + " --managed` as an administrator."
	}
	if line == "" {
		status.Detail = "The hook is not installed."
	} else if err := prove(ctx, host, line); err != nil {
		status.Detail = fmt.Sprintf("The hook in %s is broken: %s.", file, strings.TrimSuffix(err.Error(), "."))
	} else if obstacle := saved.Obstacle(ctx); obstacle != nil {
		status.Detail, status.Fix = "The hook is not in force here: "+obstacle.Cause+".", obstacle.Fix
	} else {
		status.InForce, status.Detail, status.Fix = true, "The hook in "+file+" is in force.", ""
	}
	return status
}
