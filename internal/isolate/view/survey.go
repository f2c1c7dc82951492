package view

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trilock-project/trilock/internal/analyze/paths"
)

// A survey has what is notable in some trees of folders, by their roots. Like git's index it is kept
// between runs, so that a folder that hasn't changed costs one stat.
type survey map[string]*folder

type folder struct {
	Name    string
	Stamp   stamp
	Folders []folder
	Finds   []find
	watched bool
}

// A stamp changes when a folder's entries do, and no command can set it back. Zero is unknown.
type stamp struct {
	Inode   uint64
	Changed int64
}

type find struct {
	Name string
	Kind kind
}

type kind int

const (
	forbidden kind = iota // denied, unreadable, or a socket
	secret
	runsLater
)

const (
	// settled is how old a stamp must be for the next change to differ from it.
	settled = 2 * time.Second
	// worthKeeping is the number of folders from which a survey is stored.
	worthKeeping = 100
)

var (
	// Packages ship test keys and lists of certificates, so only .env files count as secret in these.
	// Only names decide: a command could plant a marker file to have a secret missed.
	installedFolders = []string{"node_modules", "site-packages", "__pycache__"}
	gitDataFolders   = []string{"objects", "refs", "logs", "lfs", "rr-cache"}
)

// findings are what one pass over a survey saw.
type findings struct {
	// paths has those of each kind, parents first.
	paths   map[kind][]string
	folders int
	// changed says that a settled folder was read.
	changed bool
}

type surveyor struct {
	denied func(string) bool
	// installed says whether to enter the [installedFolders].
	installed bool
	roots     []string
	watch     *watch
	workers   chan struct{}
	pending   sync.WaitGroup

	mutex sync.Mutex
	findings
}

// update brings the trees at roots up to date, with or without the installed packages in them.
func (trees survey) update(roots []string, denied func(string) bool, installed bool, w *watch) findings {
	s := surveyor{denied: denied, installed: installed, roots: roots, watch: w}
	s.workers, s.paths = make(chan struct{}, runtime.GOMAXPROCS(0)), map[kind][]string{}
	for _, root := range slices.Compact(slices.Sorted(slices.Values(roots))) {
		trees[root] = cmp.Or(trees[root], new(folder))
		s.visit(root, trees[root])
	}
	s.pending.Wait()
	for kind, paths := range s.paths {
		slices.Sort(paths)
		s.paths[kind] = slices.Compact(paths) // one root may hold another
	}
	return s.findings
}

func (s *surveyor) visit(dir string, f *folder) {
	if !f.watched {
		s.watch.add(dir)
	}
	now := stampOf(dir)
	stale := now == stamp{} || now != f.Stamp
	if stale && f.watched {
		s.watch.add(dir) // it may be a new folder of the same name
	}
	if stale {
		// The age counts from before the listing, during which the folder may change again.
		isSettled := time.Since(time.Unix(0, now.Changed)) > settled
		if f.replaceEntries(s.list(dir)); isSettled {
			f.Stamp = now
		}
	}
	f.watched = s.watch != nil
	if stale || len(f.Folders)+len(f.Finds) > 0 {
		s.note(dir, f, stale)
	}
	for i := range f.Folders {
		child := &f.Folders[i]
		if !s.installed && slices.Contains(installedFolders, child.Name) {
			continue
		}
		path := withSeparator(dir) + child.Name
		if child.Stamp != (stamp{}) && len(child.Folders) == 0 {
			s.visit(path, child) // one stat takes less than handing it over
			continue
		}
		select {
		case s.workers <- struct{}{}:
			s.pending.Go(func() { s.visit(path, child); <-s.workers })
		default:
			s.visit(path, child)
		}
	}
}

func (s *surveyor) note(dir string, f *folder, read bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.folders, s.changed = s.folders+len(f.Folders), s.changed || read && f.Stamp != stamp{}
	for _, find := range f.Finds {
		s.paths[find.Kind] = append(s.paths[find.Kind], filepath.Join(dir, find.Name))
	}
}

// replaceEntries takes those of listed, but keeps what is known of the folders that are still there.
func (f *folder) replaceEntries(listed folder) {
	known := make(map[string]folder, len(f.Folders))
	for _, child := range f.Folders {
		known[child.Name] = child
	}
	for i, child := range listed.Folders {
		if old, ok := known[child.Name]; ok {
			listed.Folders[i] = old
		}
	}
	listed.Name = f.Name
	*f = listed
}

func (s *surveyor) list(dir string) (found folder) {
	entries, err := readDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		// The command could make it readable again.
		return folder{Finds: []find{{".", forbidden}}}
	}
	prefix := withSeparator(dir)
	inGit := strings.Contains(filepath.ToSlash(prefix), "/.git/")
	installed := isInstalled(dir, s.roots)
	allRunLater := !installed && paths.RunsLater(prefix+"x")
	if allRunLater {
		found.Finds = append(found.Finds, find{".", runsLater})
	}
	ordinary := !allRunLater && !paths.Secret(prefix+"x")
	for _, entry := range entries {
		name := entry.Name()
		path := prefix + name
		switch {
		case entry.Type() == fs.ModeSocket || s.denied(path):
			found.Finds = append(found.Finds, find{name, forbidden})
		case entry.IsDir() && inGit && slices.Contains(gitDataFolders, name):
		case entry.IsDir():
			found.Folders = append(found.Folders, folder{Name: name})
		case installed:
			if strings.Contains(name, ".env") && paths.Secret(path) {
				found.Finds = append(found.Finds, find{name, secret})
			}
		case ordinary && paths.Source(name):
		case paths.Secret(path):
			found.Finds = append(found.Finds, find{name, secret})
			fallthrough
		default:
			if paths.RunsLater(path) {
				found.Finds = append(found.Finds, find{name, runsLater})
			}
		}
	}
	return found
}

// isInstalled goes by the names below a root: a project may itself lie in such a folder.
func isInstalled(dir string, roots []string) bool {
	for ; dir != filepath.Dir(dir) && !slices.Contains(roots, dir); dir = filepath.Dir(dir) {
		if slices.Contains(installedFolders, filepath.Base(dir)) {
			return true
		}
	}
	return false
}

// withSeparator adds none to the root folder, since no deny pattern matches //name.
func withSeparator(dir string) string {
	return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator)
}

// readDir is os.ReadDir without the sorting.
func readDir(dir string) ([]os.DirEntry, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|onlyFolder, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return file.ReadDir(-1)
}

// A storedSurvey is believed only by the program and the deny list that made it.
type storedSurvey struct {
	Key    string
	Survey survey
}

func (v *View) surveyRoots(roots []string) map[kind][]string {
	session := v.options.Session
	program, _ := os.Executable()
	key := fmt.Sprint(stampOf(program), v.rules.DenyKey)
	if session.surveyKey != key {
		session.survey, session.surveyKey = v.loadSurvey(key, roots), key
	}
	if session.Lasting && session.watch == nil {
		session.watch = newWatch()
	}
	asked := key
	for _, root := range roots {
		asked += fmt.Sprintf(" %q %d", root, stampOf(root).Inode)
	}
	if session.watch.wasQuiet() && session.asked == asked {
		return session.found
	}
	found := session.survey.update(roots, v.rules.Denied, true, session.watch)
	session.asked, session.found = asked, found.paths
	if v.memory == "" || !found.changed || found.folders < worthKeeping {
		return found.paths
	}
	var encoded bytes.Buffer
	if gob.NewEncoder(&encoded).Encode(storedSurvey{key, session.survey}) == nil {
		_ = v.remember("survey", encoded.Bytes()) // without it the next run only takes longer
	}
	return found.paths
}

func (v *View) loadSurvey(key string, roots []string) survey {
	known := survey{}
	var stored storedSurvey
	data, err := os.ReadFile(filepath.Join(v.memory, "survey"))
	if v.memory == "" || err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&stored) != nil || stored.Key != key {
		return known
	}
	for _, root := range roots {
		known[root] = stored.Survey[root]
	}
	return known
}
