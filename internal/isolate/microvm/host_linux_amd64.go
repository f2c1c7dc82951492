package microvm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/inside"
	"github.com/trilock-project/trilock/internal/isolate/process"
	"github.com/trilock-project/trilock/internal/isolate/relay"
)

const (
	qemu = "qemu-system-x86_64"
	// guestTarget is where QEMU finds the guest's folder.
	guestTarget = "/run/trilock/guest"
	minMemory   = 256 << 20
	// overhead is what QEMU may use beside the guest's memory and disk.
	overhead     = 2 << 30
	bootPatience = 2 * time.Minute
)

// Run implements [isolate.Tier].
func (t Tier) Run(ctx context.Context, spec isolate.Spec) (isolate.Outcome, error) {
	accelerator, err := os.ReadFile(filepath.Join(t.Guest, acceleratorFile))
	if err != nil {
		return isolate.Outcome{}, fmt.Errorf("there is no guest in %s: make one with `trilock microvm prepare KERNEL_PACKAGE`", t.Guest)
	}
	return t.run(ctx, spec, string(accelerator))
}

func (t Tier) run(ctx context.Context, spec isolate.Spec, accelerator string) (outcome isolate.Outcome, err error) {
	if spec.Limits.Memory < minMemory {
		return outcome, fmt.Errorf("a guest needs %d MiB: raise sandbox.memory_mb", minMemory>>20)
	}
	spec.Limits.CPUs = math.Ceil(spec.Limits.CPUs)
	initramfs, command, err := buildInitramfs(t.Guest)
	if err != nil {
		return outcome, fmt.Errorf("building the guest's first file system: %w", err)
	}
	defer func() { _ = initramfs.Close() }()
	packed, err := initramfs.Stat()
	if err != nil {
		return outcome, err
	}
	machine, err := t.machine(spec, accelerator, command, packed.Size())
	if err != nil {
		return outcome, err
	}
	channel, theirs, err := isolate.SocketPair()
	if err != nil {
		return outcome, err
	}
	session := relay.Multiplex(yamux.Server, channel)
	jail := process.Tier{Files: []*os.File{theirs, initramfs}}
	if accelerator == "kvm" {
		jail.Devices = []string{"/dev/kvm"}
	}
	var console tail
	machine.Stdout, machine.Stderr = &console, &console

	running, powerOff := context.WithCancel(ctx)
	defer powerOff()
	stopped := make(chan error, 1)
	go func() {
		_, err := jail.Run(running, machine)
		_, _ = theirs.Close(), session.Close()
		stopped <- err
	}()
	boot := time.AfterFunc(bootPatience, powerOff)
	ready, err := session.Accept()
	if boot.Stop(); err == nil {
		outcome.Status, err = converse(ctx, session, ready, spec)
	}
	powerOff()
	if jailed := <-stopped; jailed != nil {
		return outcome, jailed
	}
	outcome.Limits = fmt.Sprintf("%s (virtual machine, %s)", spec.Limits, accelerator)
	if ctx.Err() != nil {
		outcome.Status = isolate.Killed
	} else if err != nil {
		return outcome, fmt.Errorf("the guest failed (%w); if that lasts, prepare it again. Its console ended with:\n%s",
			err, bytes.TrimSpace(console.text))
	}
	return outcome, nil
}

// machine returns the process tier's spec for QEMU, which gets the channel as descriptor 3 and the initramfs as 4.
func (t Tier) machine(spec isolate.Spec, accelerator string, init []string, initramfsSize int64) (isolate.Spec, error) {
	program, err := isolate.LookPath(qemu, spec.Mounts)
	if err != nil {
		return spec, errors.New(qemu + " isn't installed: install QEMU (Debian's package is qemu-system-x86)")
	}
	guest, err := filepath.EvalSymlinks(t.Guest)
	if err != nil {
		return spec, err
	}
	// The initramfs stays in the guest's memory, and isn't the command's to pay for. A tmpfs would refuse to fill half of it.
	memory := spec.Limits.Memory + initramfsSize
	options := "console=ttyS0 quiet panic=-1 reboot=t cryptomgr.notests rootfstype=ramfs"
	if accelerator == "tcg" {
		options += " tsc_early_khz=" + strconv.Itoa(hostKHz()) // calibration hangs under emulation
	}
	options += " rdinit=" + init[0] + " -- " + strings.Join(slices.Concat(init[1:], []string{guestRole}), " ")
	return isolate.Spec{
		Args: []string{
			program, "-M", "microvm,rtc=on", "-accel", accelerator, "-cpu", "max",
			"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
			"-m", strconv.FormatInt(memory>>20, 10), "-smp", strconv.Itoa(int(spec.Limits.CPUs)),
			"-kernel", guestTarget + "/" + kernelFile, "-initrd", "/proc/self/fd/4", "-append", options,
			"-serial", "file:/dev/stdout", "-global", "virtio-mmio.force-legacy=false",
			"-chardev", "socket,id=channel,fd=3", "-device", "virtio-serial-device", "-device", "virtserialport,chardev=channel,nr=1",
			"-fsdev", "local,id=share,path=/,security_model=none,multidevs=remap",
			"-device", "virtio-9p-device,fsdev=share,mount_tag=share",
			"-drive", "id=disk,if=none,format=raw,snapshot=on,file=" + guestTarget + "/" + diskFile,
			"-device", "virtio-blk-device,drive=disk",
		},
		Dir:    "/",
		Mounts: append(slices.Clone(spec.Mounts), inside.Mount{Access: inside.ReadOnly, Source: guest, Target: guestTarget, IsDir: true}),
		Limits: isolate.Limits{Memory: memory + DiskSize + overhead},
	}, nil
}

func hostKHz() int {
	info, _ := os.ReadFile("/proc/cpuinfo")
	_, rest, _ := strings.Cut(string(info), "cpu MHz")
	var mhz float64
	_, _ = fmt.Sscanf(strings.TrimLeft(rest, "\t :"), "%g", &mhz)
	return int(cmp.Or(mhz, 2000) * 1000)
}

// tail keeps the end of the console.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-4096):]
	return len(p), nil
}
