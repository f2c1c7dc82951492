package view

import (
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A watch tells whether any of some folders has changed, which spares a session a stat of each for every
// command. It uses fanotify, since editors need the user's inotify watches. A nil watch sees nothing.
type watch struct {
	folders, mounts int
	// incomplete says that some folder can change unseen.
	incomplete atomic.Bool
}

func newWatch() *watch {
	folders, err := unix.FanotifyInit(unix.FAN_CLOEXEC|unix.FAN_NONBLOCK|unix.FAN_REPORT_FID, unix.O_RDONLY)
	if err != nil {
		return nil
	}
	mounts, err := unix.Open("/proc/self/mounts", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		_ = unix.Close(folders)
		return nil
	}
	return &watch{folders: folders, mounts: mounts}
}

func (w *watch) add(dir string) {
	if w == nil || w.incomplete.Load() {
		return
	}
	const changes = unix.FAN_CREATE | unix.FAN_DELETE | unix.FAN_MOVE | unix.FAN_ATTRIB | unix.FAN_ONDIR
	// On other file systems, another machine may make changes that this kernel isn't told of.
	local := []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC}
	var system unix.Statfs_t
	err := unix.Statfs(dir, &system)
	if err == nil {
		err = unix.FanotifyMark(w.folders, unix.FAN_MARK_ADD|unix.FAN_MARK_DONT_FOLLOW, changes, unix.AT_FDCWD, dir)
	}
	if !errors.Is(err, unix.ENOENT) && (err != nil || !slices.Contains(local, uint32(system.Type))) {
		w.incomplete.Store(true)
	}
}

func (w *watch) isComplete() bool { return w != nil && !w.incomplete.Load() }

// wasQuiet reports whether it is certain that nothing has changed since the last call.
func (w *watch) wasQuiet() bool {
	if !w.isComplete() {
		return false
	}
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(w.folders), Events: unix.POLLIN}, {Fd: int32(w.mounts), Events: unix.POLLPRI}}, 0)
	if ready == 0 && err == nil {
		return true
	}
	// A short read has emptied the queue. What a busy process adds after that is for the next call.
	events := make([]byte, 64<<10)
	for size := len(events); size > len(events)/2; {
		size, _ = unix.Read(w.folders, events)
	}
	return false
}

func (w *watch) close() {
	if w != nil {
		_, _ = unix.Close(w.folders), unix.Close(w.mounts)
	}
}
