package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trilock-project/trilock"
)

// ReadFile returns read_file, which a person confirms. Whatever the verdict, it opens only text
// files under the policy's files.read, and follows no symbolic link.
func ReadFile(guard *trilock.Guard) Tool {
	return Tool{
		Name:        "read_file",
		Description: "Read a text file in the project's folder.",
		Parameters:  []byte(`{"type":"object","properties":{"path":{"type":"string","description":"The file's path"}},"required":["path"]}`),
		Level:       "confirm",
		Arguments:   map[string]string{"path": "file:read"},
		Run: Typed(func(_ context.Context, arguments readArguments) (string, error) {
			start, roots := guard.ReadRoots()
			return readable{start, roots}.read(arguments.Path)
		}),
	}
}

// readable says which files may be opened. Its paths are absolute and free of links.
type readable struct {
	start string // of relative names
	roots []string
}

type readArguments struct {
	Path string `json:"path"`
}

func (r readable) read(name string) (string, error) {
	file, err := r.open(name)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", name, err)
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxResult+1))
	if err != nil {
		return "", err
	}
	if len(content) > maxResult {
		return "", fmt.Errorf("%s is over the limit of %d KiB", name, maxResult>>10)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil || !utf8.Valid(text) || slices.Contains(text, 0) {
		return "", fmt.Errorf("%s is not UTF-8 or UTF-16 text", name)
	}
	return string(text), nil
}

func (r readable) open(name string) (*os.File, error) {
	// What either means depends on more than the name, so the guard might have judged another file.
	if strings.HasPrefix(name, "~") || slices.Contains(strings.Split(filepath.ToSlash(name), "/"), "..") {
		return nil, errors.New("the path must not start with ~ or have .. in it")
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(r.start, name)
	}
	for _, folder := range r.roots {
		inside, err := filepath.Rel(folder, name)
		if err != nil || !filepath.IsLocal(inside) {
			continue
		}
		if inside == "." { // the policy lists the file itself
			folder, inside = filepath.Dir(folder), filepath.Base(folder)
		}
		seen, err := os.Lstat(folder)
		if err != nil {
			return nil, err
		}
		root, err := os.OpenRoot(folder)
		if err != nil {
			return nil, err
		}
		return openWithoutLinks(root, seen, inside)
	}
	return nil, errors.New("it is outside the folders that this tool may read; give a path relative to the project's folder")
}

// openWithoutLinks opens a regular file under root, which must be the folder that was seen, and closes
// root. An os.Root keeps a link from leading out, but one swapped in after the check could still lead
// to a denied file inside. So none is followed.
func openWithoutLinks(root *os.Root, folder fs.FileInfo, name string) (*os.File, error) {
	defer func() { _ = root.Close() }()
	if opened, err := root.Stat("."); err != nil || !os.SameFile(folder, opened) {
		return nil, errSwapped
	}
	first, rest, deeper := strings.Cut(name, string(filepath.Separator))
	seen, err := root.Lstat(first)
	switch {
	case err != nil:
		return nil, errors.Unwrap(err)
	case seen.Mode()&fs.ModeSymlink != 0:
		target, _ := root.Readlink(first) // only a hint
		return nil, fmt.Errorf("%s is a symbolic link to %s; name the file itself", first, target)
	case deeper && !seen.IsDir():
		return nil, fmt.Errorf("%s is not a folder", first)
	case deeper:
		inner, err := root.OpenRoot(first)
		if err != nil {
			return nil, err
		}
		return openWithoutLinks(inner, seen, rest)
	case !seen.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	}
	file, err := root.OpenFile(first, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe swapped in mustn't block
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(seen, opened) {
		return nil, errors.Join(errSwapped, file.Close())
	}
	return file, nil
}

var errSwapped = errors.New("it changed while it was being opened")
