package inside

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"
)

// While the root is built it is the current folder: relative names are the jail's and absolute
// names still the host's.
const (
	staging   = "run/trilock/spare"
	emptyFile = staging + "/file"
	emptyDir  = staging + "/dir"
	// sealed follows the name of an empty file or folder to give that of one which nobody may open.
	sealed = "-sealed"

	inert = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
)

// HarmlessDevices are those that every sandbox has.
var HarmlessDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

func buildRoot(jail *Jail) error {
	if err := enterEmptyRoot(); err != nil {
		return fmt.Errorf("making a new root: %w", err)
	}
	if err := mountKernelFolders(jail.Devices); err != nil {
		return err
	}
	for i, mount := range jail.Mounts {
		err := apply(mount, staging+"/"+strconv.Itoa(i))
		if errors.Is(err, unix.ENOENT) && mount.Access <= Sealed {
			continue // removed since it was found
		}
		if err != nil {
			return fmt.Errorf("mounting %s: %w", mount.Target, err)
		}
	}
	for _, mount := range jail.Mounts {
		if mount.Access != Frame {
			continue
		}
		if err := makeReadOnly("." + mount.Target); err != nil {
			return fmt.Errorf("closing %s: %w", mount.Target, err)
		}
	}
	if err := pivot(); err != nil {
		return fmt.Errorf("entering the new root: %w", err)
	}
	return nil
}

func enterEmptyRoot() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	tmpfs, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return err
	}
	defer closeFD(tmpfs)
	if err := errors.Join(unix.FsconfigSetString(tmpfs, "mode", "755"), unix.FsconfigCreate(tmpfs)); err != nil {
		return err
	}
	root, err := unix.Fsmount(tmpfs, unix.FSMOUNT_CLOEXEC, inert)
	if err != nil {
		return err
	}
	defer closeFD(root)
	if err := unix.MoveMount(root, "", unix.AT_FDCWD, "/", unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return err
	}
	if err := unix.Fchdir(root); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(emptyDir, 0o700), os.WriteFile(emptyFile, nil, 0o444),
		os.Mkdir(emptyDir+sealed, 0), os.WriteFile(emptyFile+sealed, nil, 0))
}

func mountKernelFolders(extra map[string]string) error {
	const flags = unix.MS_NOSUID | unix.MS_NOEXEC
	// Read-only, since user 0 needs no capability to write the kernel's settings.
	if err := mountNew("proc", "proc", flags|unix.MS_NODEV|unix.MS_RDONLY, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	if err := mountNew("devpts", "dev/pts", flags, "newinstance,ptmxmode=0666,mode=0620"); err != nil {
		return fmt.Errorf("mounting /dev/pts: %w", err)
	}
	devices := map[string]string{}
	for _, device := range HarmlessDevices {
		devices[device] = device
	}
	maps.Copy(devices, extra)
	for target, source := range devices {
		// A read-only device can be written, but not given another owner or mode.
		if err := bind(source, Mount{Target: target}, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_RDONLY); err != nil {
			return fmt.Errorf("mounting %s: %w", source, err)
		}
	}
	return errors.Join(os.Symlink("pts/ptmx", "dev/ptmx"), LinkStreams("dev"))
}

// LinkStreams adds the names of a process's own open files to a /dev folder.
func LinkStreams(dev string) error {
	err := os.Symlink("/proc/self/fd", dev+"/fd")
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		err = errors.Join(err, os.Symlink("/proc/self/fd/"+strconv.Itoa(fd), dev+"/"+name))
	}
	return err
}

func mountNew(kind, target string, flags uintptr, options string) error {
	onto, err := mountPoint(target, true)
	if err != nil {
		return err
	}
	defer closeFD(onto)
	return unix.Mount(kind, "/proc/self/fd/"+strconv.Itoa(onto), kind, flags, options)
}

// apply makes one mount. The folder spare is its own to use.
func apply(mount Mount, spare string) error {
	size := "size=" + strconv.FormatInt(mount.Size, 10)
	switch mount.Access {
	case Link:
		return create("."+mount.Target, func(dir int, name string) error { return unix.Symlinkat(mount.Source, dir, name) })
	case Redirect:
		if err := os.Symlink(mount.Source, spare); err != nil {
			return err
		}
		return bind(spare, mount, inert|unix.MOUNT_ATTR_RDONLY)
	case Frame:
		return mountNew("tmpfs", "."+mount.Target, unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
	case ReadOnly:
		return bind(mount.Source, mount, inert|unix.MOUNT_ATTR_RDONLY)
	case Writable:
		return bind(mount.Source, mount, inert)
	case Temp:
		if mount.Shared {
			return bind(mount.Source, mount, inert)
		}
		return mountNew("tmpfs", "."+mount.Target, unix.MS_NOSUID|unix.MS_NODEV, "mode=1777,"+size)
	case Scratch:
		if err := overlay(mount, spare, size); err == nil || !mount.OrReadOnly {
			return err
		}
		return bind(mount.Source, mount, inert|unix.MOUNT_ATTR_RDONLY)
	}
	if _, err := os.Lstat("." + mount.Target); err != nil {
		return err
	}
	empty := emptyFile
	if mount.IsDir {
		empty = emptyDir
	}
	if mount.Access == Sealed {
		empty += sealed
	}
	return bind(empty, mount, inert|unix.MOUNT_ATTR_RDONLY)
}

func overlay(mount Mount, spare, size string) error {
	lower, err := openExactly(mount.Source, 0)
	if err != nil {
		return err
	}
	defer closeFD(lower)
	var stat unix.Stat_t
	if err := errors.Join(unix.Fstat(lower, &stat), mountNew("tmpfs", spare, 0, size)); err != nil {
		return err
	}
	defer func() { _ = unix.Unmount(spare, unix.MNT_DETACH); _ = os.Remove(spare) }()
	if err := errors.Join(unix.Mkdir(spare+"/upper", stat.Mode&0o777), unix.Mkdir(spare+"/work", 0o700)); err != nil {
		return err
	}
	// Naming the sources by descriptor keeps commas and colons out of the options.
	layers := "/proc/self/fd/" + strconv.Itoa(lower)
	if under, err := openExactly(mount.Under, 0); err == nil {
		defer closeFD(under)
		layers += ":/proc/self/fd/" + strconv.Itoa(under)
	}
	options := fmt.Sprintf("userxattr,lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work", layers, spare)
	if err := mountNew("overlay", "."+mount.Target, unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return fmt.Errorf("keeping writes in memory needs overlayfs, and a folder with no mount under it: %w", err)
	}
	return nil
}

func bind(source string, mount Mount, attributes uint64) error {
	flags := uint64(0)
	if mount.Access == Redirect {
		flags = unix.O_NOFOLLOW // the link itself
	}
	from, err := openExactly(source, flags)
	if err != nil {
		return err
	}
	defer closeFD(from)
	tree, err := unix.OpenTree(from, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err != nil {
		return err
	}
	defer closeFD(tree)
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes}); err != nil {
		return err
	}
	onto, err := mountPoint("."+mount.Target, mount.IsDir)
	if err != nil {
		return err
	}
	defer closeFD(onto)
	return unix.MoveMount(tree, "", onto, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// mountPoint opens a file or folder, and makes it first if need be.
func mountPoint(name string, isDir bool) (int, error) {
	fd, err := openExactly(name, 0)
	if !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	err = create(name, func(dir int, name string) error {
		if isDir {
			return unix.Mkdirat(dir, name, 0o755)
		}
		return unix.Mknodat(dir, name, unix.S_IFREG|0o444, 0)
	})
	if err != nil {
		return 0, err
	}
	return openExactly(name, 0)
}

// create calls add with the open folder that is to hold name. An entry that is there already stays.
func create(name string, add func(dir int, name string) error) error {
	dir, err := mountPoint(path.Dir(name), true)
	if err != nil {
		return err
	}
	defer closeFD(dir)
	if err := add(dir, path.Base(name)); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}

// openExactly follows no link: another sandbox may be changing the workspace at this moment.
func openExactly(name string, flags uint64) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC | flags, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(unix.AT_FDCWD, name, &how)
}

func pivot() error {
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return err
	}
	return makeReadOnly("/")
}

// makeReadOnly leaves the mounts below the named one as they are.
func makeReadOnly(name string) error {
	return unix.MountSetattr(unix.AT_FDCWD, name, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}
