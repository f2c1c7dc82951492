package microvm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

// The files of a guest's folder. The accelerator is written last, after a boot that worked.
const (
	kernelFile      = "vmlinux"
	diskFile        = "disk.img"
	modulesDir      = "modules"
	acceleratorFile = "accelerator"
)

// kvmPatience is many times what a boot takes where KVM works. In some nested machines it hangs.
const kvmPatience = 8 * time.Second

// Prepare fills the folder guest from a Debian kernel package, or a folder with an unpacked
// package of any kind, and boots it once with the given file system. It returns "kvm" or "tcg".
func Prepare(ctx context.Context, kernelPackage, guest string, tryKVM bool, mounts []inside.Mount) (accelerator string, err error) {
	if !replaceable(guest) {
		return "", fmt.Errorf("%s holds files that aren't a guest's: name a new or empty folder", guest)
	}
	if err := os.MkdirAll(filepath.Dir(guest), 0o755); err != nil {
		return "", err
	}
	work, err := os.MkdirTemp(filepath.Dir(guest), ".preparing-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(work) }()
	if info, err := os.Stat(kernelPackage); err != nil {
		return "", err
	} else if !info.IsDir() {
		if _, err := output(ctx, nil, "dpkg-deb", "--extract", "--", kernelPackage, work+"/package"); err != nil {
			return "", fmt.Errorf("%w; a package that isn't Debian's must be unpacked into a folder first", err)
		}
		kernelPackage = work + "/package"
	}
	draft := Tier{Guest: work + "/guest"}
	if err := fill(ctx, draft.Guest, kernelPackage); err != nil {
		return "", err
	}
	if accelerator, err = draft.boot(ctx, tryKVM, mounts); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(draft.Guest, acceleratorFile), []byte(accelerator), 0o644); err != nil {
		return "", err
	}
	if err := os.RemoveAll(guest); err != nil {
		return "", err
	}
	return accelerator, os.Rename(draft.Guest, guest)
}

func replaceable(guest string) bool {
	entries, err := os.ReadDir(guest)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return errors.Is(err, fs.ErrNotExist) ||
		err == nil && (names == nil || slices.Equal(names, []string{acceleratorFile, diskFile, modulesDir, kernelFile}))
}

func (t Tier) boot(ctx context.Context, tryKVM bool, mounts []inside.Mount) (accelerator string, err error) {
	try := func(accelerator string, patience time.Duration) error {
		spec := isolate.Spec{Args: []string{"/bin/sh", "-c", ":"}, Dir: "/", Mounts: mounts}
		spec.Limits = isolate.Limits{Memory: 512 << 20, CPUs: 1, Processes: 16}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		outcome, err := t.run(ctx, spec, accelerator)
		if err == nil && outcome.Status != 0 {
			err = errors.Join(fmt.Errorf("a shell in the guest ended with status %d", outcome.Status), ctx.Err())
		}
		return err
	}
	if tryKVM && unix.Access("/dev/kvm", unix.R_OK|unix.W_OK) == nil && try("kvm", kvmPatience) == nil {
		return "kvm", nil
	}
	return "tcg", try("tcg", 2*bootPatience)
}

func fill(ctx context.Context, guest, unpacked string) error {
	image, modules, err := findKernel(unpacked)
	if err != nil {
		return err
	}
	kernel, err := uncompressedKernel(ctx, image)
	if err != nil {
		return fmt.Errorf("reading %s: %w", filepath.Base(image), err)
	}
	if err := errors.Join(os.MkdirAll(filepath.Join(guest, modulesDir), 0o755),
		os.WriteFile(filepath.Join(guest, kernelFile), kernel, 0o644),
		os.WriteFile(filepath.Join(guest, diskFile), nil, 0o644)); err != nil {
		return err
	}
	if err := copyModules(ctx, modules, filepath.Join(guest, modulesDir)); err != nil {
		return err
	}
	mkfs, err := exec.LookPath("mkfs.ext4")
	if err != nil {
		mkfs = "/sbin/mkfs.ext4" // not in an ordinary user's PATH on Debian
	}
	_, err = output(ctx, nil, mkfs, "-q", "-F", "-m", "0", "-O", "^has_journal",
		"--", filepath.Join(guest, diskFile), strconv.Itoa(DiskSize>>10)+"k")
	return err
}

func output(ctx context.Context, input []byte, program string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaint
	result, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("running %s: %w: %s", program, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return result, nil
}
