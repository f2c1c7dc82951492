//go:build unix

package settings

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner matters under sudo. Only root may give a file away, so a failure is expected for others.
func keepOwner(draft *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = draft.Chown(int(stat.Uid), int(stat.Gid))
	}
}
