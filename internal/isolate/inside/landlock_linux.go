package inside

import (
	"errors"
	"fmt"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readRights  = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	writeRights = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	treeRights  = unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM
)

// restrictFiles repeats the mounts' rules, and covers what mounts can't: paths through inherited
// descriptors and, on newer kernels, the host's sockets in a shared folder.
//
// It calls the kernel directly because go-landlock restricts every thread, the supervisor's too.
func restrictFiles(plan Plan, streams []uintptr) error {
	handled, err := landlockRights()
	if err != nil {
		return err
	}
	// A session's commands must be able to stop and reach each other's servers. Its namespaces
	// already keep signals and abstract sockets from the host.
	var private uint64
	if plan.Door != 0 {
		handled.Scoped, private = 0, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return errno
	}
	defer closeFD(int(ruleset))

	rules := map[string]uint64{"/": readRights, "/dev": writeRights}
	for _, mount := range plan.Jail.Mounts {
		if mount.Access >= Writable && mount.IsDir {
			rules[mount.Target] = writeRights | treeRights
		} else if mount.Access >= Writable {
			rules[mount.Target] = writeRights
		}
		if mount.Shared {
			rules[mount.Target] |= private
		}
	}
	for path, rights := range rules {
		if err := allow(ruleset, path, rights&handled.Handled_access_fs); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	// /dev/stdout opens the stream anew. Pipes and sockets take no rule and need none.
	for i, rights := range []uint64{unix.LANDLOCK_ACCESS_FS_READ_FILE, writeRights, writeRights} {
		fd := int(streams[i])
		var stat unix.Stat_t
		if unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			_ = allow(ruleset, "/proc/self/fd/"+strconv.Itoa(fd), rights&handled.Handled_access_fs)
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// landlockRights returns what the running kernel can restrict.
func landlockRights() (unix.LandlockRulesetAttr, error) {
	handled := unix.LandlockRulesetAttr{Handled_access_fs: readRights | writeRights | treeRights |
		unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK}
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || abi < 2 { // version 1 forbids moving a file to another folder
		return handled, errors.New("it needs Linux 5.19 or later with landlock in /sys/kernel/security/lsm: " +
			"add it to the lsm= boot option, or use --tier container")
	}
	if abi < 3 {
		handled.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi >= 6 {
		handled.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if abi >= 9 { // granted nowhere, which leaves the sockets that the command makes itself
		handled.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	return handled, nil
}

func allow(ruleset uintptr, path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer closeFD(fd)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
