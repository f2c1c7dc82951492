// Package secretfiles reads the values in a workspace's secret files, so that they can be hidden wherever they appear.
// They stay in memory, and are never stored.
package secretfiles

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// A hook searches the workspace for each result, so the search is bounded. It takes the nearest folders first.
const (
	maxDepth   = 3
	maxFolders = 200
	maxEntries = 2000 // of one folder below the top
	maxFiles   = 100
	maxSize    = 256 << 10
)

// skipped folders hold what was installed or built.
const skipped = "node_modules vendor venv site-packages __pycache__ target dist build testdata"

const (
	// searchEvery is how long a new secret file below the top folder may go unnoticed.
	searchEvery = time.Second
	// coarsestClock is how long a file system may give a changed file the same time.
	coarsestClock = 2 * time.Second
)

// Values follows the secret files of one workspace. It is safe for concurrent use, and a nil Values has none.
type Values struct {
	workspace string

	mutex    sync.Mutex
	searched time.Time
	top      stamp
	files    []file
	values   []string
	known    *redact.Known
	version  int
}

type file struct {
	path   string
	stamp  stamp
	values []string
}

// A stamp changes when its file does, as far as the clock shows.
type stamp struct{ size, modified int64 }

// In returns the values of the workspace, which are first read when they are asked for.
func In(workspace string) *Values {
	if workspace == "" {
		return nil
	}
	return &Values{workspace: workspace}
}

// Current returns the values as the files hold them now, and a number that changes when they do.
func (v *Values) Current() (known *redact.Known, version int) {
	if v == nil {
		return nil, 0
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if top := stampOf(v.workspace); top != v.top || time.Since(v.searched) > searchEvery {
		v.top, v.searched, v.files = top, time.Now(), search(v.workspace)
	}
	var values []string
	for i := range v.files {
		v.files[i].refresh()
		values = append(values, v.files[i].values...)
	}
	if !slices.Equal(values, v.values) {
		v.values, v.known = values, redact.NewKnown(values)
		v.version++
	}
	return v.known, v.version
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

func (f *file) refresh() {
	now := stampOf(f.path)
	if now != f.stamp || time.Since(time.Unix(0, now.modified)).Abs() < coarsestClock {
		f.stamp, f.values = now, redact.SecretValues(textOf(f.path))
	}
}

// textOf returns the start of a text file. What can't be read gives nothing: the agent can't read it either.
func textOf(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe would block
		return ""
	}
	opened, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = opened.Close() }()
	text, _ := io.ReadAll(transform.NewReader(io.LimitReader(opened, maxSize), unicode.BOMOverride(transform.Nop)))
	if bytes.IndexByte(text, 0) >= 0 {
		return ""
	}
	return string(text)
}

// search lists the secret files of a workspace, level by level.
func search(workspace string) (files []file) {
	type folder struct {
		path  string
		depth int
	}
	folders := []folder{{workspace, 0}}
	for i := 0; i < min(len(folders), maxFolders); i++ {
		in := folders[i]
		for _, entry := range entriesOf(in.path, in.depth > 0) {
			name := entry.Name()
			path := in.path + string(filepath.Separator) + name
			switch {
			case !entry.IsDir():
				if !paths.Source(name) && len(files) < maxFiles && paths.Secret(path) {
					files = append(files, file{path: path})
				}
			case in.depth == maxDepth, wordlist.Has(skipped, name):
			case !strings.HasPrefix(name, "."), name == ".devcontainer", paths.Secret(filepath.Join(path, "x")):
				folders = append(folders, folder{path, in.depth + 1})
			}
		}
	}
	return files
}

func entriesOf(folder string, bounded bool) []os.DirEntry {
	opened, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer func() { _ = opened.Close() }()
	limit := -1
	if bounded {
		limit = maxEntries
	}
	entries, _ := opened.ReadDir(limit)
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}
