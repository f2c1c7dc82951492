// Package paths turns file names into operations on the files that the kernel would open.
package paths

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/text/unicode/norm"

	"github.com/trilock-project/trilock/internal/operation"
)

// MaxLength is the longest name, in bytes, that Linux opens. Longer ones are refused.
const MaxLength = 4096

const (
	maxLinks     = 40 // the kernel's own limit
	maxComponent = 255
	separator    = string(filepath.Separator)
)

// A Resolver reads file names from one folder. Copy it and set Dir to follow a change of folder.
type Resolver struct {
	// Dir is where relative names start. It must be a result of Resolve.
	Dir string
	// Home is what ~ stands for.
	Home string
	// Own lists the guard's files.
	Own []Own
	// Links maps symbolic links that a command is about to make, by resolved path, to their targets.
	Links map[string]string
	// Denies reports whether the policy denies a resolved path, and whether it may deny something
	// under it. It is nil where the policy denies nothing.
	Denies func(path string) (denied, mayHold bool)
	// IsProduction reports whether the policy lists a name as production's. It is nil where it lists none.
	IsProduction func(name string) bool
}

// Resolve returns the absolute path that name leads to, with ~, .. and symbolic links followed in
// the kernel's order. The file and its folders need not exist.
func (r Resolver) Resolve(name string) (string, error) {
	name, err := r.expand(name)
	if err != nil {
		return "", err
	}
	return r.walk(name)
}

// ResolveOutside is [Resolver.Resolve], but follows no link in a folder that is untrusted: one in
// which a command may have planted it. The result then still has that link in it.
func (r Resolver) ResolveOutside(name string, untrusted func(folder string) bool) (string, error) {
	name, err := r.expand(name)
	if err != nil {
		return "", err
	}
	at, rest := start(r.Dir, name)
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, separator)
		next := filepath.Join(at, part)
		if target, err := os.Readlink(next); err != nil || untrusted(filepath.Dir(next)) {
			at = next
		} else if links++; links > maxLinks {
			return "", &os.PathError{Op: "resolve", Path: name, Err: syscall.ELOOP}
		} else {
			at, rest = start(at, target+separator+rest)
		}
	}
	return at, nil
}

// expand checks name and replaces a leading ~ or ~user.
func (r Resolver) expand(name string) (string, error) {
	switch {
	case len(name) > MaxLength:
		return "", operation.Refuse(operation.RuleLimit, "the path has %d bytes, and the limit is %d", len(name), MaxLength)
	case strings.IndexByte(name, 0) >= 0:
		return "", operation.Refuse(operation.RuleInvalid, "the path has a NUL byte")
	case !strings.HasPrefix(name, "~"):
		return filepath.FromSlash(name), nil
	}
	login, rest, _ := strings.Cut(filepath.FromSlash(name[1:]), separator)
	if login == "" {
		if r.Home == "" {
			return "", operation.Refuse(operation.RuleInvalid, "the path starts with ~, and no home folder is set")
		}
		return r.Home + separator + rest, nil
	}
	if account, err := user.Lookup(login); err == nil {
		return account.HomeDir + separator + rest, nil
	}
	return filepath.FromSlash(name), nil // as in a shell, ~nobody-by-that-name is an ordinary file name
}

// walk follows name from r.Dir, one component at a time. filepath.EvalSymlinks
// won't do: it needs every component to exist.
func (r Resolver) walk(name string) (string, error) {
	at, rest := start(r.Dir, name)
	missing := 0 // how many trailing components of at don't exist, and so can't be links
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, separator)
		switch part {
		case "", ".":
			continue
		case "..":
			at, missing = filepath.Dir(at), max(missing-1, 0)
			continue
		}
		next := strings.TrimSuffix(at, separator) + separator + part
		target, planned := r.Links[next]
		if !planned && (missing > 0 || perProcess(next)) {
			// Past such a link, .. leads where only the tool's process knows.
			if missing == 0 && strings.Contains(rest+separator, ".."+separator) {
				return "", throughProcessError(name)
			}
			at, missing = next, missing+1
			continue
		}
		if !planned {
			var err error
			if target, err = os.Readlink(next); err != nil {
				// The kernel can follow links to a depth at which no path can be asked about.
				if errors.Is(err, syscall.ENAMETOOLONG) && len(part) <= maxComponent {
					return "", operation.Refuse(operation.RuleLimit, "the path %s leads too deep to be checked", name)
				}
				if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
					missing = 1
				}
				at = next
				continue
			}
		}
		if links++; links > maxLinks {
			return "", operation.Refuse(operation.RuleInvalid, "the path %s has a loop of symbolic links", name)
		}
		if at, rest = start(at, target+separator+rest); filepath.IsAbs(target) {
			missing = 0
		}
	}
	return at, nil
}

func start(dir, name string) (at, rest string) {
	volume := filepath.VolumeName(name)
	if volume == "" && !strings.HasPrefix(name, separator) {
		return dir, name
	}
	rest = name[len(volume):]
	if volume == "" {
		volume = filepath.VolumeName(dir)
	}
	return volume + separator, rest
}

// perProcess reports links that would lead somewhere else for the tool than for the guard.
func perProcess(path string) bool {
	switch path {
	case "/proc/self", "/proc/thread-self", "/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr":
		return true
	}
	return false
}

// IsFolder reports whether path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Within reports whether path is dir or lies under it, comparing whole components.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == filepath.Separator || strings.HasSuffix(dir, separator))
}

// WithinFold is [Within] for lists that forbid: letter case doesn't get round it.
func WithinFold(path, dir string) bool {
	if !ascii(path) || !ascii(dir) {
		return Within(Fold(path), Fold(dir))
	}
	return len(path) >= len(dir) && strings.EqualFold(path[:len(dir)], dir) && Within(path, path[:len(dir)])
}

// Fold removes differences of letter case and of Unicode form, as between é and e with a combining accent.
// It goes through upper case so that ſ and K meet s and k, as on a file system that ignores case.
func Fold(path string) string {
	if !ascii(path) {
		path = strings.ToUpper(norm.NFC.String(path))
	}
	return strings.ToLower(path)
}

func ascii(text string) bool {
	for i := range len(text) {
		if text[i] >= 0x80 {
			return false
		}
	}
	return true
}
