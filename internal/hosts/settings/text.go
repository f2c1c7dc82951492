package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rogpeppe/go-internal/diff"
)

// A Text is a settings file in any format. The caller edits its Content.
type Text struct {
	Path    string
	Content []byte
	// Mode is for a file that Save creates. It starts as the owner alone.
	Mode     fs.FileMode
	original []byte
}

// LoadText reads a file. A missing one is empty.
func LoadText(path string) (*Text, error) {
	original, err := read(path)
	return &Text{Path: path, Content: bytes.Clone(original), Mode: 0o600, original: original}, err
}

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

// Changed reports whether there is anything to save.
func (t *Text) Changed() bool { return !bytes.Equal(t.Content, t.original) }

// AnyChanged reports whether any of the files has something to save.
func AnyChanged(files []*Text) bool { return slices.ContainsFunc(files, (*Text).Changed) }

// Diff shows the edits as a unified diff. Pass it through terminal.SafeLines to print it.
func (t *Text) Diff() string {
	_, lines, _ := bytes.Cut(diff.Diff(t.Path, t.original, t.Path, t.Content), []byte("\n"))
	return string(bytes.ReplaceAll(lines, []byte("\r\n"), []byte("\n")))
}

// Save replaces the file in one step, if it was edited, and removes one that was emptied. It follows a link, keeps the file's mode and
// owner, and refuses to overwrite what another program has written since it was loaded.
func (t *Text) Save() error {
	if !t.Changed() {
		return nil
	}
	if current, err := read(t.Path); err != nil {
		return err
	} else if !bytes.Equal(current, t.original) {
		return fmt.Errorf("%s was changed by another program meanwhile; try again", t.Path)
	}
	if len(t.Content) == 0 {
		return os.Remove(t.Path)
	}
	if err := replace(t.Path, t.Content, t.Mode); err != nil {
		return fmt.Errorf("write %s: %w", t.Path, err)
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
