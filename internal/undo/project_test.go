package undo

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/testenv"
)

var ctx = context.Background()

// A project is a scratch workspace with a history.
type project struct {
	testing.TB
	History
	keys int
}

func historyIn(top string) History {
	return History{
		Folder: filepath.Join(top, "saved"), Workspace: filepath.Join(top, "project"),
		Settings: Settings{Keep: 14 * 24 * time.Hour, Budget: 2 << 30, Rebuilt: []string{"node_modules", "build"}},
	}
}

func newProject(t testing.TB) *project {
	top, err := filepath.EvalSymlinks(t.TempDir())
	p := &project{TB: t, History: historyIn(top)}
	p.must(err)
	p.must(os.Mkdir(p.Workspace, 0o755))
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) path(name string) string { return filepath.Join(p.Workspace, name) }

func (p *project) write(name, content string) {
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	p.must(os.WriteFile(p.path(name), []byte(content), 0o644))
}

func (p *project) command(program string, args ...string) *exec.Cmd {
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(p, "git is not installed")
	}
	command := exec.Command(program, args...)
	command.Dir = p.Workspace
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Dir(p.Workspace), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	return command
}

func (p *project) sh(script string) string {
	p.Helper()
	output, err := p.command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		p.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func beginAs(h History, key string, reach Reach) ([]Gap, error) {
	id, gaps, err := h.Begin(ctx, Call{Command: key, Session: "s"}, reach)
	if err != nil {
		return nil, err
	}
	return gaps, h.Await(id, key)
}

// begin saves the targets, or with none the project.
func (p *project) begin(targets ...string) (key string, gaps []Gap) {
	p.Helper()
	var reach Reach
	for _, name := range targets {
		reach.Targets = append(reach.Targets, p.path(name))
	}
	if len(targets) == 0 {
		reach.Folders = p.Project()
	}
	p.keys++
	key = fmt.Sprint("call ", p.keys)
	gaps, err := beginAs(p.History, key, reach)
	p.must(err)
	return key, gaps
}

// finish returns the changes as "added a, removed b".
func (p *project) finish(key string) string {
	p.Helper()
	changes, err := p.Finish(ctx, key)
	p.must(err)
	var parts []string
	for _, change := range changes {
		parts = append(parts, change.Kind()+" "+p.Relative(change.Path))
	}
	return strings.Join(parts, ", ")
}

// call runs a script as an agent's call.
func (p *project) call(script string, targets ...string) string {
	p.Helper()
	key, _ := p.begin(targets...)
	p.sh(script)
	return p.finish(key)
}

// ids lists the agent's calls that stand, newest first.
func (p *project) ids() (ids []uint64) {
	p.Helper()
	calls, err := p.Calls(ctx)
	p.must(err)
	for _, call := range calls {
		if !call.Undone && !call.Between && call.Undoes == nil {
			ids = append(ids, call.ID)
		}
	}
	return ids
}

// undo returns the undo's id, and its problems as "a: why".
func (p *project) undo(ids ...uint64) (uint64, string) {
	p.Helper()
	id, steps, err := p.Undo(ctx, Request{Calls: ids, Copies: true})
	p.must(err)
	var problems []string
	for _, step := range steps {
		if step.Problem != nil {
			problems = append(problems, fmt.Sprintf("%s: %v", p.Relative(step.Path), step.Problem))
		}
	}
	return id, strings.Join(problems, "\n")
}

// restores takes calls back, and expects a state.
func (p *project) restores(want tree, ids ...uint64) uint64 {
	p.Helper()
	id, problems := p.undo(ids...)
	p.equal(problems, "")
	p.is(want)
	return id
}

func (p *project) equal(got, want string) {
	p.Helper()
	if got != want {
		p.Fatalf("got  %q\nwant %q", got, want)
	}
}

// A tree has each path's mode and content.
type tree map[string]string

func (p *project) tree() tree {
	p.Helper()
	found := tree{}
	p.must(filepath.Walk(p.Workspace, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path)
		if path == p.path(".git/index") {
			content = p.sh("git ls-files --stage") // without the times that git caches there
		} else if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			content = string(data)
		}
		found[p.Relative(path)] = info.Mode().String() + " " + content
		return err
	}))
	return found
}

// is expects a state, in which git may have more objects.
func (p *project) is(want tree) {
	p.Helper()
	got := p.tree()
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))) {
		if got[name] != want[name] && (want[name] != "" || want[".git"] == "" || !strings.HasPrefix(name, ".git/objects/")) {
			p.Fatalf("%s is %.60q, want %.60q", name, got[name], want[name])
		}
	}
}

func (p *project) size() int64 {
	info, err := os.Stat(p.file())
	p.must(err)
	return info.Size()
}
