package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/state/store"
	"github.com/trilock-project/trilock/internal/testenv"
)

func init() { parts["disk"], parts["prune"] = diskPart, prunePart }

// diskPart fills a small file system of its own, and then makes it read-only.
func diskPart(folder string) {
	if err := syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=2m"); err != nil {
		fmt.Println("no mount:", err)
		return
	}
	ctx, path, filler := context.Background(), filepath.Join(folder, "trilock.db"), filepath.Join(folder, "filler")
	fill := func() { _ = os.WriteFile(filler, make([]byte, 3<<20), 0o600) }
	var allowed int64
	admit := func(step string, s *Store, err error) {
		for i := 0; i < 5 && err == nil; i++ {
			if _, err = s.Admit(ctx, typical("ada", i)); err == nil {
				allowed++
			}
		}
		fmt.Println(step, err)
	}
	hook := func(step string) {
		s, err := Open(path)
		if admit(step, s, err); err == nil {
			_ = s.Close()
		}
	}

	fill()
	hook("new and full:")
	must(0, os.Remove(filler))
	s := must(Open(path))
	fill()
	admit("open and full:", s, nil)
	must(0, os.Remove(filler))
	admit("freed:", s, nil)
	must(0, s.Close())
	fill()
	hook("closed and full:")
	must(0, os.Remove(filler))
	hook("freed again:")

	must(0, syscall.Mount("", folder, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	hook("read-only:")
	must(0, syscall.Mount("", folder, "", syscall.MS_REMOUNT, ""))
	fmt.Println("all recorded:", must(must(Open(path)).Verify(ctx)).Records == allowed)
}

// prunePart lets the store itself fill a small file system, as hooks do and as a server does.
func prunePart(folder string) {
	if err := syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=3m"); err != nil {
		fmt.Println("no mount:", err)
		return
	}
	ctx, path := context.Background(), filepath.Join(folder, "trilock.db")
	calls := func(n int) error {
		s, err := Open(path)
		if err != nil {
			return err
		}
		defer func() { must(0, s.Close()) }()
		for i := 0; i < n && err == nil; i++ {
			_, err = s.Admit(ctx, typical("ada", i))
		}
		return err
	}
	for _, perProcess := range []int{1 << 20, 10} {
		var err error
		for err == nil {
			err = calls(perProcess)
		}
		_ = os.WriteFile(filepath.Join(folder, fmt.Sprint("crumbs", perProcess)), make([]byte, 64<<10), 0o600)
		s := must(Open(path))
		pruned := must(s.Prune(ctx, time.Now(), "grace"))
		report := must(s.Verify(ctx))
		must(0, s.Close())
		fmt.Println(errors.Is(err, store.ErrFull), pruned > 50, report.Records, calls(100))
	}
}

func TestPruningMakesRoomOnAFullDisk(t *testing.T) {
	equal(t, onItsOwnDisk(t, "prune"), strings.Repeat("true true 1 <nil>\n", 2))
}

// onItsOwnDisk runs a part where it can mount a file system, and returns what it prints.
func onItsOwnDisk(t *testing.T, part string) string {
	aboutFiles(t)
	folder := t.TempDir()
	command := child(t, part, folder)
	command.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if os.Getuid() != 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}}
	}
	output, err := command.Output()
	if command.ProcessState == nil || strings.HasPrefix(string(output), "no mount") {
		testenv.Missing(t, fmt.Sprintf("no private mount: %v %s", err, output))
	}
	ok(t, err)
	return strings.ReplaceAll(string(output), filepath.Join(folder, "trilock.db"), "PATH")
}

func TestFullOrReadOnlyDiskDenies(t *testing.T) {
	got := onItsOwnDisk(t, "disk")
	const full = " the store PATH can't be written because its disk is full"
	for _, want := range []string{"new and full:" + full, "open and full:" + full, "freed: <nil>", "closed and full:" + full, "freed again: <nil>",
		"read-only: the store PATH is read-only", "all recorded: true"} {
		contains(t, got, want)
	}
}

func TestDeletedStoreDenies(t *testing.T) {
	aboutFiles(t)
	f := newFixture(t)
	ok(t, os.Remove(f.location))
	_, err := f.Admit(t.Context(), f.call(Allow, "read", `{}`))
	contains(t, err, "moved or deleted")
}
