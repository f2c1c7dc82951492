package view

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

func nothing(string) bool { return false }

func touch(t testing.TB, root string, names ...string) {
	for _, name := range names {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAStoredSurveyMissesNoChange(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux stores one")
	}
	root := t.TempDir()
	for i := range worthKeeping {
		touch(t, root, fmt.Sprintf("pkg/%d/main.go", i))
	}
	touch(t, root, ".env/bin/python", ".env.example", ".ssh/notes.md", "node_modules/x/test.key")
	time.Sleep(settled + 50*time.Millisecond)
	asked := make(chan string, 1000)
	v := &View{memory: t.TempDir(), options: Options{Session: new(Session)}, rules: Rules{Denied: func(path string) bool { asked <- path; return false }}}
	v.surveyRoots([]string{root})

	// An archiver sets a folder's time back after it has added a file.
	before, err := os.Stat(root + "/pkg/7")
	touch(t, root, "pkg/7/server.KEY")
	if err != nil || os.Chtimes(root+"/pkg/7", before.ModTime(), before.ModTime()) != nil {
		t.Fatal("can't set the time back")
	}
	asked, v.options.Session = make(chan string, 1000), new(Session)
	if got := v.surveyRoots([]string{root})[secret]; !slices.Equal(got, []string{root + "/.ssh/notes.md", root + "/pkg/7/server.KEY"}) || len(asked) != 2 {
		t.Errorf("found %q by looking at %d files", got, len(asked))
	}

	v.rules = Rules{DenyKey: "another list", Denied: func(path string) bool { return path == root+"/pkg/3/main.go" }}
	if got := v.surveyRoots([]string{root})[forbidden]; !slices.Equal(got, []string{root + "/pkg/3/main.go"}) {
		t.Errorf("found %q", got)
	}
}

func TestAnUpdatedSurveyEqualsANewOne(t *testing.T) {
	root := t.TempDir()
	roots := []string{root, root + "/a", root}
	touch(t, root, "a/b/.env", "a/c/.env", "a/d/.env", "kept/deep/.env")
	known := survey{}
	known.update(roots, nothing, true, nil)
	// What is known counts only once it has settled.
	var settle func(dir string, f *folder)
	settle = func(dir string, f *folder) {
		f.Stamp = stampOf(dir)
		for i := range f.Folders {
			settle(filepath.Join(dir, f.Folders[i].Name), &f.Folders[i])
		}
	}
	for dir, f := range known {
		settle(dir, f)
	}
	for before := stampOf(root + "/a"); before != (stamp{}) && stampOf(root+"/a") == before; {
		touch(t, root, "a/"+rand.Text()+".go") // until the file system's clock ticks
	}
	if err := errors.Join(os.RemoveAll(root+"/a/b"), os.Rename(root+"/a/c", root+"/moved"), os.Rename(root+"/a/d", root+"/a/b")); err != nil {
		t.Fatal(err)
	}
	touch(t, root, "a/b/new/.env")

	got, want := known.update(roots, nothing, true, nil).paths[secret], survey{}.update(roots, nothing, true, nil).paths[secret]
	if !slices.Equal(got, want) || len(want) != 4 {
		t.Errorf("found %q, and a new survey %q", got, want)
	}
}

func TestALastingSessionMissesNoChange(t *testing.T) {
	root := t.TempDir()
	touch(t, root, "a/b/main.go")
	session := &Session{Lasting: true}
	defer session.Close()
	looks := new(atomic.Int64)
	v := &View{options: Options{Session: session}, rules: Rules{Denied: func(string) bool { looks.Add(1); return false }}}
	for i, change := range []func(){
		func() {},
		func() { touch(t, root, "a/b/.env") },
		func() { _ = os.RemoveAll(root + "/a/b"); touch(t, root, "a/b/main.go") },
		func() { touch(t, root, "a/b/new.key") }, // in a folder that may have the old one's number
		func() { _ = os.Rename(root+"/a", root+"/moved") },
		func() { touch(t, root, "moved/b/c/.env") },
		func() { touch(t, root, "moved/b/c/other.key") },
	} {
		change()
		got, want := v.surveyRoots([]string{root})[secret], survey{}.update([]string{root}, nothing, true, nil).paths[secret]
		if !slices.Equal(got, want) {
			t.Errorf("after change %d: found %q, and a new survey %q", i, got, want)
		}
	}
	if !session.watch.isComplete() {
		t.Skip("this file system can't be watched")
	}
	// Another program's mount makes one survey look again.
	for range 20 {
		looks.Store(0)
		if v.surveyRoots([]string{root}); looks.Load() == 0 {
			return
		}
	}
	t.Error("it looks again though nothing has changed")
}

func BenchmarkSurvey(b *testing.B) {
	root := b.TempDir()
	for i := range 10_000 {
		touch(b, root, fmt.Sprintf("pkg%d/dir%d/file%d%s", i/200, i/10, i, []string{".go", ".json"}[i%2]))
	}
	time.Sleep(settled)
	known := survey{}
	known.update([]string{root}, nothing, true, nil)
	for name, previous := range map[string]survey{"first": {}, "again": known} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				maps.Clone(previous).update([]string{root}, nothing, true, nil)
			}
		})
	}
}
