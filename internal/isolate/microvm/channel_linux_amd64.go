package microvm

import (
	"cmp"
	"context"
	"encoding/gob"
	"io"
	"net"
	"os"
	"slices"
	"sync"

	"github.com/hashicorp/yamux"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/inside"
	"github.com/trilock-project/trilock/internal/isolate/relay"
)

// setup is the host's first message to a guest.
type setup struct {
	// Disk puts the throw-away disk at /tmp, with UnderTmp carried over from the host's.
	Disk      bool
	UnderTmp  []inside.Mount
	Processes int
	Ports     []int
}

// converse runs the command in a guest that has opened the stream ready. The guest closes that when
// its writes have reached the host. Any other stream that it opens belongs to the relay.
func converse(ctx context.Context, session *yamux.Session, ready net.Conn, spec isolate.Spec) (status int, err error) {
	if err := gob.NewEncoder(ready).Encode(setupFor(spec)); err != nil {
		return 0, err
	}
	var streams [4]net.Conn // the command's three, and the supervisor's
	for i := range streams {
		if streams[i], err = session.Open(); err != nil {
			return 0, err
		}
	}
	if spec.Network != nil {
		relay.Outside(session, spec.Network)
	}
	go func() {
		if spec.Stdin != nil {
			_, _ = io.Copy(streams[0], spec.Stdin)
		}
		_ = streams[0].Close()
	}()
	var outputs sync.WaitGroup
	var writing sync.Mutex // the two writers may be one
	for i, output := range []io.Writer{spec.Stdout, spec.Stderr} {
		outputs.Go(func() {
			if _, err := io.Copy(locked{&writing, cmp.Or(output, io.Discard)}, streams[i+1]); err != nil {
				_ = streams[i+1].Close() // tells the guest to break the command's pipe
				_, _ = io.Copy(io.Discard, streams[i+1])
			}
		})
	}
	plan := spec.Plan()
	plan.Guest = &inside.Guest{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}
	status, err = isolate.Direct(ctx, streams[3], plan, spec.Signals)
	_, _ = io.Copy(io.Discard, ready)
	outputs.Wait()
	return status, err
}

func setupFor(spec isolate.Spec) setup {
	orders := setup{Processes: spec.Limits.Processes, Ports: spec.Ports}
	for _, mount := range spec.Mounts {
		if mount.Target == "/tmp" {
			orders.Disk = mount.Access == inside.Temp
		} else if paths.Within(mount.Target, "/tmp") &&
			!slices.ContainsFunc(orders.UnderTmp, func(outer inside.Mount) bool { return paths.Within(mount.Target, outer.Target) }) {
			orders.UnderTmp = append(orders.UnderTmp, mount)
		}
	}
	return orders
}

type locked struct {
	*sync.Mutex
	to io.Writer
}

func (l locked) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.to.Write(p)
}
