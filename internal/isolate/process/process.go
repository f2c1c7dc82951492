// Package process is the sandbox tier made of Linux namespaces, Landlock and seccomp. It needs no
// daemon, root or other program.
package process

import (
	"os"

	"github.com/trilock-project/trilock/internal/isolate"
)

// Tier is the process tier.
type Tier struct {
	// Devices are host devices to offer, such as /dev/kvm.
	Devices []string
	// Files become the command's descriptors 3, 4 and so on.
	Files []*os.File
	// Complete, if set, fills in a spec's mounts, folder and environment. Finding them takes about as
	// long as starting the supervisor, so the two overlap.
	Complete func(*isolate.Spec) error

	// door makes the run a session.
	door *os.File
}
