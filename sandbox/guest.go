package sandbox

import (
	"cmp"
	"context"
	"errors"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate/microvm"
	"github.com/trilock-project/trilock/internal/isolate/view"
)

func guestDir(guard *engine.Guard) string {
	if named := guard.Policy().Sandbox.Guest; named != "" {
		resolver := guard.Files().Resolver
		resolver.Dir = cmp.Or(guard.Workspace(), resolver.Dir)
		dir, _ := resolver.Resolve(named)
		return dir
	}
	return inCache("guest")
}

// A Guest is what the microVM tier boots.
type Guest struct {
	Dir string
	// KVM says that a boot with hardware virtualisation worked. Otherwise the guest is emulated.
	KVM bool
}

// PrepareGuest makes the guest from a Debian kernel package, or from a folder that holds an unpacked
// one, and boots it once. With emulate it doesn't try KVM. A guest that is there stays on failure.
func PrepareGuest(ctx context.Context, guard *trilock.Guard, kernelPackage string, emulate bool) (Guest, error) {
	dir := guestDir((*engine.Guard)(guard))
	if dir == "" {
		return Guest{}, errors.New("there is no cache folder for the guest: set HOME, or sandbox.guest in the policy")
	}
	options := view.Options{System: true, Session: new(view.Session), TempSize: microvm.DiskSize}
	system, err := view.New(view.Rules{Denied: func(string) bool { return false }}, options)
	if err != nil {
		return Guest{}, err
	}
	accelerator, err := microvm.Prepare(ctx, kernelPackage, dir, !emulate, system.Mounts())
	return Guest{Dir: dir, KVM: accelerator == "kvm"}, err
}
