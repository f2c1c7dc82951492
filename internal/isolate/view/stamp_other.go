//go:build !linux

package view

const onlyFolder = 0

// stampOf knows no time here that a command can't set, so every folder is read each time.
func stampOf(string) stamp { return stamp{} }

// A watch needs Linux.
type watch struct{}

func newWatch() *watch          { return nil }
func (*watch) add(string)       {}
func (*watch) isComplete() bool { return false }
func (*watch) wasQuiet() bool   { return false }
func (*watch) close()           {}
