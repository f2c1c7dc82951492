package sandbox

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// Limits on the files that go into a throw-away sandbox, and on those that come out.
const (
	maxFiles     = 1000
	maxFilesSize = 32 << 20
)

// isPlainName reports whether a name stays inside the folder that it is written to, on any system.
func isPlainName(name string) bool {
	tooLong := func(part string) bool { return len(part) > 255 }
	return fs.ValidPath(name) && name != "." && !strings.ContainsAny(name, "\\\x00") && !strings.HasPrefix(name[1:], ":") &&
		len(name) <= 1024 && !slices.ContainsFunc(strings.Split(name, "/"), tooLong)
}

func validateFiles(files map[string][]byte) error {
	size := 0
	for name, content := range files {
		if !isPlainName(name) {
			return fmt.Errorf("%.100q isn't a relative path such as src/main.py", name)
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, isFile := files[dir]; isFile {
				return fmt.Errorf("%q is both a file and a folder", dir)
			}
		}
		size += len(content)
	}
	if len(files) > maxFiles || size > maxFilesSize {
		return fmt.Errorf("it has over %d files, or over %d MiB in them", maxFiles, maxFilesSize>>20)
	}
	return nil
}

// pack returns the archive that [runAndPack] takes. The names have been validated, so nothing fails.
func pack(files map[string][]byte, stdin []byte) io.Reader {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	made := time.Now().Add(-time.Minute) // tar complains of a time that is ahead of its clock
	add := func(name string, content []byte) {
		_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o755, ModTime: made})
		_, _ = archive.Write(content)
	}
	add("stdin", stdin)
	add("work/", nil)
	for name, content := range files {
		add("work/"+name, content)
	}
	_ = archive.Close()
	return &packed
}

// An unpacking is what came out of a sandbox.
type unpacking struct {
	stdout, stderr   []byte
	files            map[string][]byte
	leftOut          []string
	truncated, whole bool
}

// unpack reads the archive that [runAndPack] prints, which the code may have forged. It passes over the
// files that are still as they were given.
func unpack(packed io.Reader, given map[string][]byte, maxOutput int64) unpacking {
	u := unpacking{files: map[string][]byte{}}
	archive, room, started := tar.NewReader(packed), int64(maxFilesSize), false
	for ; ; started = true {
		header, err := archive.Next()
		if err != nil {
			u.whole = started && errors.Is(err, io.EOF)
			return u
		}
		if stream := map[string]*[]byte{"stdout": &u.stdout, "stderr": &u.stderr}[header.Name]; stream != nil {
			*stream, _ = io.ReadAll(io.LimitReader(archive, maxOutput))
			u.truncated = u.truncated || header.Size > maxOutput
			continue
		}
		name, inFolder := strings.CutPrefix(header.Name, "work/")
		if !inFolder || header.Typeflag == tar.TypeDir {
			continue
		}
		before, wasGiven := given[name]
		if header.Typeflag != tar.TypeReg || !isPlainName(name) || header.Size > max(room, int64(len(before))) {
			u.leaveOut(name)
			continue
		}
		switch content, err := io.ReadAll(archive); {
		case err != nil, wasGiven && bytes.Equal(content, before):
		case header.Size > room || len(u.files) == maxFiles:
			u.leaveOut(name)
		default:
			u.files[name], room = content, room-header.Size
		}
	}
}

func (u *unpacking) leaveOut(name string) {
	if len(u.leftOut) < maxNamed {
		u.leftOut = append(u.leftOut, fmt.Sprintf("%.100s", name))
	}
}
