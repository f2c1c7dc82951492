package container

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

const nobody = 65534

// runsFolder keeps root's mounts of a workspace out of folders that people and cleaners empty.
func runsFolder(preferred string) string {
	if os.Geteuid() == 0 && unix.Access("/run", unix.W_OK) == nil {
		return "/run/trilock/containers"
	}
	return preferred
}

func unmount(path string) { _ = unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) }

// chooseUser returns a user who isn't root and can use the workspace. If root owns that, the
// container gets mounts in which root's files appear as nobody's.
func (r *run) chooseUser(spec *isolate.Spec) (user string, notes []string) {
	if os.Geteuid() != 0 {
		return fmt.Sprintf("%d:%d", os.Geteuid(), os.Getegid()), nil
	}
	var owner unix.Stat_t
	if unix.Stat(spec.Dir, &owner) == nil && owner.Uid != 0 {
		return fmt.Sprintf("%d:%d", owner.Uid, owner.Gid), nil
	}
	if err := r.shiftOwner(spec); err != nil {
		notes = []string{fmt.Sprintf("The container's user can't write root's files (%v). "+
			"Give the workspace to another user, or set sandbox.user.", err)}
	}
	return fmt.Sprintf("%d:%[1]d", nobody), notes
}

func (r *run) shiftOwner(spec *isolate.Spec) error {
	mapping, err := rootAsNobody()
	if err != nil {
		return err
	}
	defer func() { _ = mapping.Close() }()
	var shifted []inside.Mount // each from a host folder to its copy
	spec.Mounts = slices.Clone(spec.Mounts)
	for i, mount := range spec.Mounts {
		if mount.Source != mount.Target {
			continue
		}
		at := slices.IndexFunc(shifted, func(outer inside.Mount) bool { return paths.Within(mount.Source, outer.Source) })
		if at < 0 {
			at, mount.Target = len(shifted), r.file(strconv.Itoa(i))
			if err := mountShifted(mount, mapping); err != nil {
				return fmt.Errorf("id-mapping %s: %w", mount.Source, err)
			}
			shifted = append(shifted, mount)
		}
		spec.Mounts[i].Source = shifted[at].Target + strings.TrimPrefix(mount.Source, shifted[at].Source)
	}
	return nil
}

func mountShifted(mount inside.Mount, mapping *os.File) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, mount.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(tree) }()
	// Private, or unmounting the copy would unmount what lies under the original.
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(mapping.Fd()), Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attributes); err != nil {
		return err
	}
	if mount.IsDir {
		err = os.Mkdir(mount.Target, 0o700)
	} else {
		err = os.WriteFile(mount.Target, nil, 0o600)
	}
	if err != nil {
		return err
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, mount.Target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// rootAsNobody returns a user namespace with that mapping. It takes a process to make one: here a
// supervisor that gets no orders.
func rootAsNobody() (*os.File, error) {
	holder, err := isolate.Again(inside.Name)
	if err != nil {
		return nil, err
	}
	ours, theirs, err := isolate.SocketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = ours.Close(), theirs.Close() }()
	// The way back is for gVisor, which makes a file as root and then gives it away.
	mapping := []syscall.SysProcIDMap{{ContainerID: 0, HostID: nobody, Size: 1}, {ContainerID: nobody, HostID: 0, Size: 1}}
	holder.ExtraFiles = []*os.File{theirs}
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: mapping, GidMappings: mapping}
	if err := holder.Start(); err != nil {
		return nil, err
	}
	defer func() { _, _ = holder.Process.Kill(), holder.Wait() }()
	return os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Process.Pid))
}
