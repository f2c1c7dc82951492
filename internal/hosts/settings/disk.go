package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/diff"
)

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if len(text) > MaxSize {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", path, MaxSize)
	}
	return text, err
}

func changes(path string, original, edited []byte) string {
	_, lines, _ := bytes.Cut(diff.Diff(path, original, path, edited), []byte("\n"))
	return string(bytes.ReplaceAll(lines, []byte("\r\n"), []byte("\n")))
}

func save(path string, original, edited []byte, mode fs.FileMode) error {
	if current, err := read(path); err != nil {
		return err
	} else if !bytes.Equal(current, original) {
		return fmt.Errorf("%s was changed by another program meanwhile; try again", path)
	}
	if err := replace(path, edited, mode); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func replace(path string, text []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if _, dangling := os.Readlink(path); dangling == nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if old, err := os.Stat(path); err == nil {
		mode = old.Mode().Perm()
		keepOwner(draft, old)
	}
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
