package isolate

import (
	"fmt"
	"io"
	"os"
	"syscall"
)

const maxPlainFile = 16 << 20

// ReadPlain reads a small file that a sandboxed command may be changing. It refuses what such a
// command could put in its place to mislead or stall the guard: a link, a pipe, a huge file.
func ReadPlain(name string) ([]byte, error) {
	named, err := os.Lstat(name)
	if err != nil {
		return nil, err
	}
	refusal := fmt.Errorf("%s isn't a plain file of at most %d MiB", name, maxPlainFile>>20)
	if !named.Mode().IsRegular() || named.Size() > maxPlainFile {
		return nil, refusal
	}
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	opened, err := file.Stat()
	if err != nil || !os.SameFile(named, opened) {
		return nil, refusal
	}
	return io.ReadAll(io.LimitReader(file, maxPlainFile))
}
