package undo

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const repository = `git init -q -b main .
	mkdir src empty; echo a > src/a.txt; echo plan > plan.md; echo todo > todo.md
	printf '.env\n*.db\n' > .gitignore; git add .; git commit -qm one
	git checkout -qb side; echo side > side.txt; git add .; git commit -qm side; git checkout -q main
	echo stashed >> plan.md; git stash -q
	echo staged >> todo.md; git add todo.md; echo edited >> src/a.txt
	echo notes > notes.md; echo KEY=1 > .env; chmod 600 .env; head -c 300000 /dev/urandom > local.db; ln -s src link`

func TestAccidentsAreTakenBack(t *testing.T) {
	for script, targets := range map[string]string{
		"rm notes.md":                            "notes.md",
		"echo oops > src/a.txt":                  "src/a.txt",
		"mv plan.md todo.md":                     "plan.md todo.md",
		"rm -r src link empty":                   "src link empty",
		"mkdir -p x/y; echo > x/y/z":             "x/y/z",
		"chmod 777 .env src":                     "",
		"rm -r src; echo > src":                  "",
		"rm notes.md; mkdir -p notes.md/x":       "",
		"echo > a; ln a b; ln -sfn empty link":   "",
		`echo > "$(printf 'odd\377\n name')"`:    "",
		"git checkout -q .":                      "",
		"git reset -q --hard":                    "",
		"git clean -qfdx":                        "",
		"git stash drop":                         "",
		"git branch -D side":                     "",
		"git commit -qam more":                   "",
		"git branch -D side; git gc --prune=now": "",
		"rm -rf .git":                            "",
		"cd ..; rm -rf project; mkdir project":   "",
		"git clone -q . copy":                    "",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.sh(repository)
			before := p.tree()
			p.call(script, strings.Fields(targets)...)
			after := p.tree()
			id := p.restores(before, p.ids()...)
			p.sh("git fsck")
			p.restores(after, id)
		})
	}
}

func TestSavingLeavesTheProjectAsItIs(t *testing.T) {
	p := newProject(t)
	p.sh(repository)
	const times = "ls -lRA --full-time . 2>/dev/null || ls -lRAT ."
	before := p.sh(times)
	p.equal(p.call("true"), "")
	p.equal(p.sh(times), before)
	for _, name := range []string{p.Folder, p.file()} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s isn't private: %v", name, err)
		}
	}
}

func TestGitStatusIsNoChangeAndNoConflict(t *testing.T) {
	p := newProject(t)
	p.sh(repository)
	status := p.sh("git status --short")
	p.equal(p.call("touch -t 200101010000 plan.md; git status"), "")
	p.call("git reset -q --hard")
	p.sh("touch -t 200201010000 plan.md; git status")
	_, problems := p.undo(p.ids()...)
	p.equal(problems, "")
	p.equal(p.sh("git status --short"), status)
}

func TestAWorktreesBranchesAreCovered(t *testing.T) {
	p := newProject(t)
	p.sh(repository + "; git worktree add -q ../tree")
	p.Workspace = filepath.Join(filepath.Dir(p.Workspace), "tree")
	p.call("git branch -D side")
	p.undo(p.ids()...)
	p.equal(p.sh("git show side:side.txt"), "side\n")
}

func TestAFileEditedSinceIsLeftAlone(t *testing.T) {
	p := newProject(t)
	p.sh("echo one > a; echo one > b; echo mine > a.saved")
	p.call("echo two > a; echo two > b; mkdir new; echo > new/agent")
	p.sh("echo three > a; echo mine > new/mine; echo mine > c")
	_, problems := p.undo(p.ids()...)
	p.equal(problems, "a: it was changed since\nnew: it holds files that aren't being taken back")
	p.equal(p.sh("cat a a.saved a.saved2 b c; ls new"), "three\nmine\none\none\nmine\nmine\n")
}

func TestARepositoryThatWasUsedSinceStaysWhole(t *testing.T) {
	for _, since := range []string{"git commit -q --allow-empty -m mine", "git branch mine"} {
		p := newProject(t)
		p.write("a", "a")
		p.call("git init -q; git add a; git commit -qm one")
		p.sh(since)
		before := p.tree()
		_, problems := p.undo(p.ids()...)
		p.equal(problems, ".git: "+errUsedSince.Error())
		p.is(before)
	}
}

func TestACheckoutStaysWithABranchThatMovedOn(t *testing.T) {
	for script, since := range map[string]string{
		"git checkout -qb new":  "git commit -qm mine",
		"git commit -qam agent": "git pack-refs --all",
	} {
		p := newProject(t)
		p.sh(repository)
		p.call(script)
		p.sh(since)
		status := p.sh("git status -sb")
		if _, problems := p.undo(p.ids()...); !strings.Contains(problems, errBranchMoved.Error()) {
			t.Errorf("%s: %s", script, problems)
		}
		p.equal(p.sh("git status -sb"), status)
	}
}

func TestAWorktreeThatStaysKeepsWorking(t *testing.T) {
	p := newProject(t)
	p.sh(repository)
	before := p.tree()
	p.call("git worktree add -q inside")
	p.restores(before, p.ids()...)
	p.call("git worktree add -q ../beside")
	if _, problems := p.undo(p.ids()...); !strings.Contains(problems, errWorktree.Error()) {
		t.Error(problems)
	}
	p.equal(p.sh("git -C ../beside status -sb"), "## beside\n")
}

// Root may write in any folder, so this bites only for other users.
func TestReadOnlyFoldersAreNoObstacle(t *testing.T) {
	p := newProject(t)
	t.Cleanup(func() { p.sh("chmod -R u+w .") })
	p.sh("mkdir old; echo one > old/a; chmod 555 old")
	before := p.tree()
	p.call("chmod u+w old; echo two > old/a; echo > old/b; mkdir -p new/x; echo > new/x/c; chmod -R a-w old new")
	after := p.tree()
	p.restores(after, p.restores(before, p.ids()...))
}

func TestASessionStopsAtAnEditInBetween(t *testing.T) {
	p := newProject(t)
	p.write("a", "start\n")
	p.call("echo agent >> a", "a")
	p.sh("echo person >> a")
	p.call("echo agent again >> a", "a")
	_, problems := p.undo(p.ids()...)
	p.equal(problems, "a: it was changed since")
	p.equal(p.sh("cat a"), "start\nagent\nperson\n")
}

func TestChosenFilesOnly(t *testing.T) {
	p := newProject(t)
	p.sh("mkdir d; echo > d/a; echo > b")
	p.call("rm -r d b")
	_, _, err := p.Undo(ctx, Request{Calls: p.ids(), Only: []string{p.path("d/a")}})
	p.must(err)
	p.equal(p.sh("find . -type f"), "./d/a\n")
	p.equal(fmt.Sprint(p.ids()), "[1]")
}

func TestNothingIsWrittenThroughAPlantedLink(t *testing.T) {
	p := newProject(t)
	p.sh("mkdir d ../outside; echo saved > d/a; echo saved > b; echo canary > ../outside/b; echo > ../outside/new")
	p.call("rm d/a b; echo > d/new")
	p.sh("rm -r d; ln -s ../outside d; ln -s ../outside/b b")
	_, problems := p.undo(p.ids()...)
	if !strings.Contains(problems, "b: it was changed since") || !strings.Contains(problems, "d/a: a link or a file") {
		t.Error(problems)
	}
	p.equal(p.sh("ls -A ../outside; cat ../outside/b"), "b\nnew\ncanary\n")
}

func TestAResultThatNeverComes(t *testing.T) {
	p := newProject(t)
	p.sh("echo one > a; echo one > b")
	p.begin()
	p.sh("rm a")
	p.must(p.EndTurn(ctx, "s"))
	p.sh("echo mine > b")
	p.undo(p.ids()...)
	p.equal(p.sh("cat a b"), "one\nmine\n")
}

func TestWhatABackgroundProgramRemovesIsKept(t *testing.T) {
	p := newProject(t)
	p.write("a", "one")
	before := p.tree()
	p.call("true")
	p.sh("rm a")
	p.call("true")
	calls, err := p.Calls(ctx)
	if err != nil || len(calls) != 1 || !calls[0].Between {
		t.Fatal(calls, err)
	}
	p.restores(before, calls[0].ID)
}

func TestParallelCallsKeepTheirOwnChanges(t *testing.T) {
	p := newProject(t)
	p.sh("echo > a; echo > b; mkdir node_modules; echo > node_modules/old")
	script, _ := p.begin()
	edit, _ := p.begin("a", "node_modules/old")
	p.sh("echo edit > a; rm b")
	p.equal(p.finish(script), "removed b")
	p.equal(p.finish(edit), "changed a")
}

func TestAFolderThatWentUnseenLeavesNothingBehind(t *testing.T) {
	p := newProject(t)
	p.write("d/a", "old")
	p.call("true", "d/a")
	p.sh("rm -r d")
	p.equal(p.call("mkdir d"), "added d")
}

func TestRebuiltFolders(t *testing.T) {
	p := newProject(t)
	p.sh("mkdir node_modules build; echo > node_modules/small; echo > build/source")
	p.equal(p.call("echo 2 > node_modules/small; echo 2 > build/source"), "changed build/source")
	p.write(".gitignore", "\ufeff/build/\r\n")
	p.equal(p.call("echo 3 > build/source"), "")

	p.write("node_modules/large", strings.Repeat("x", smallFile+1))
	key, gaps := p.begin("node_modules")
	p.equal(fmt.Sprint(gaps), "[]")
	p.sh("rm -r node_modules")
	p.finish(key)
	_, problems := p.undo(p.ids()[0])
	p.equal(problems, "node_modules/large: it wasn't saved, because a build makes it again")
	p.equal(p.sh("cat node_modules/small"), "2\n")
}

func TestWhatCantBeSavedIsReportedAndNeverDestroyed(t *testing.T) {
	p := newProject(t)
	p.Budget = 10 << 20
	p.write("large", strings.Repeat("x", 2<<20))
	_, gaps := p.begin()
	p.equal(fmt.Sprint(gaps), fmt.Sprint([]Gap{{Path: p.path("large"), Why: TooLarge, New: true}}))
	_, gaps = p.begin("large")
	p.equal(fmt.Sprint(gaps), fmt.Sprint([]Gap{{Path: p.path("large"), Why: TooLarge, Named: true}}))

	p.call("mv large moved")
	if _, problems := p.undo(p.ids()[0]); strings.Count(problems, "larger than") != 2 || !exists(p.path("moved")) {
		t.Error(problems)
	}
}

func TestWhatThereWasNoTimeForIsSavedLaterAndNeverTakenForNew(t *testing.T) {
	p := newProject(t)
	p.sh("echo one > a; echo one > b; sleep 0.1")
	p.must(p.update(ctx, func(db *database) error {
		watched := newScope(Reach{Folders: p.Project()})
		w, err := db.walk(ctx, watched)
		p.must(err)
		late, stop := context.WithCancel(ctx)
		stop()
		files := []*finding{w.found[p.path("a")], w.found[p.path("b")]}
		p.must(db.saveAll(late, files, 0))
		gaps := db.mirror(slices.Collect(maps.Values(w.found)), nil)
		p.equal(fmt.Sprint(gaps), fmt.Sprint([]Gap{{Path: p.path("a"), Why: NoTime}, {Path: p.path("b"), Why: NoTime}}))
		return p.Await(db.start(Call{}, watched).ID, "first")
	}))
	before := p.tree()
	p.equal(p.call("rm a"), "removed a")
	p.equal(p.finish("first"), "")
	p.restores(before, p.ids()...)
}

func TestALargeFolderOutsideIsNotSaved(t *testing.T) {
	p := newProject(t)
	p.Budget = 10 << 20
	p.sh("mkdir ../large ../small; echo > ../small/a; head -c 600000 /dev/zero | tee ../large/a > ../large/b")
	key, gaps := p.begin("../large", "../small")
	p.equal(fmt.Sprint(gaps), fmt.Sprint([]Gap{{Path: p.path("../large"), Why: Vast, Named: true}}))
	p.sh("rm ../large/a ../small/a")
	p.equal(p.finish(key), "removed "+p.path("../small/a"))
}

func TestACancelledCallIsBlamedForNothing(t *testing.T) {
	p := newProject(t)
	id, _, err := p.Begin(ctx, Call{Lasting: []string{"a push"}}, Reach{Folders: p.Project()})
	p.must(err)
	p.write("a", "mine")
	p.call("true", "a")
	p.must(p.Cancel(ctx, id))
	p.equal(fmt.Sprint(p.ids()), "[]")
}

func TestPrivatePathsAreLeftOut(t *testing.T) {
	p := newProject(t)
	p.Folder = p.path("saved")
	p.Private = []string{p.Folder}
	p.equal(p.call("mkfifo pipe; echo > a"), "added a")
}

func TestPruningKeepsTheNewestWithinTheBudget(t *testing.T) {
	p := newProject(t)
	p.Budget = 4 << 20
	var states []tree
	for range 60 {
		states = append(states, p.tree())
		key, gaps := p.begin("a")
		p.equal(fmt.Sprint(gaps), "[]")
		noise := make([]byte, 100<<10)
		_, _ = rand.Read(noise) // it never fails
		p.write("a", string(noise))
		p.finish(key)
	}
	ids := p.ids()
	if len(ids) < 5 || len(ids) > 40 || ids[0] != 60 || ids[len(ids)-1] != uint64(61-len(ids)) || p.size() > p.Budget {
		t.Fatal(ids, p.size())
	}
	p.restores(states[60-len(ids)], ids...)

	p.Keep = time.Nanosecond
	p.call("echo > a", "a")
	if len(p.ids()) != 1 || p.size() > 1<<20 {
		t.Error(p.ids(), p.size())
	}
}

func TestAnIdleProjectIsRemoved(t *testing.T) {
	p := newProject(t)
	var files []string
	for _, days := range []int{15, 13} {
		other := &project{TB: t, History: p.History}
		other.Workspace = p.path(fmt.Sprint(days))
		other.begin()
		p.must(os.Chtimes(other.file(), time.Time{}, time.Now().AddDate(0, 0, -days)))
		files = append(files, other.file())
	}
	p.begin()
	p.equal(fmt.Sprint(exists(files[0]), exists(files[1])), "false true")
}

func TestADamagedDatabaseIsAnError(t *testing.T) {
	p := newProject(t)
	p.write("a", "one")
	p.call("rm a")
	data, err := os.ReadFile(p.file())
	p.must(err)
	for _, damaged := range [][]byte{[]byte("text"), append(data[:2*os.Getpagesize()], make([]byte, len(data))...)} {
		p.must(os.WriteFile(p.file(), damaged, 0o600))
		if _, _, err := p.Begin(ctx, Call{}, Reach{Folders: p.Project()}); err == nil || !strings.Contains(err.Error(), p.file()) {
			t.Error(err)
		}
	}
}

func TestDiff(t *testing.T) {
	p := newProject(t)
	p.sh("printf 'one\\ntwo\\n' > a; echo > b; chmod 644 b")
	p.call(`printf 'one\n2\n' > a; chmod 755 b; printf '\0' > c; mkdir d`)
	calls, err := p.Calls(ctx)
	p.must(err)
	text, err := p.Diff(ctx, Net(calls))
	p.must(err)
	p.equal(text, "diff a/a b/a\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"+
		"changed b (-rw-r--r-- to -rwxr-xr-x)\nadded c (binary)\nadded d (folder)\n")
}

func TestADiffStartsWithTheFilesAndSkipsGitsLogs(t *testing.T) {
	p := newProject(t)
	p.sh(repository)
	p.call("echo more >> todo.md; git commit -qam more")
	calls, err := p.Calls(ctx)
	p.must(err)
	text, err := p.Diff(ctx, Net(calls))
	p.must(err)
	if !strings.HasPrefix(text, "diff a/todo.md") || !strings.Contains(text, "a/.git/refs/heads/main") || strings.Contains(text, "logs") {
		t.Error(text)
	}
}

func TestAThousandEditsTakeLittleRoom(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the disk 4,000 times")
	}
	p := newProject(t)
	var lines []string
	for _, name := range []string{"database.go", "walk.go", "restore.go", "undo_test.go"} {
		source, err := os.ReadFile(name)
		p.must(err)
		lines = append(lines, strings.Split(string(source), "\n")...)
	}
	p.write("a.go", strings.Join(lines, "\n"))
	p.call("true")
	before := p.size()
	for i := range 1000 {
		key, _ := p.begin("a.go")
		lines[i*37%len(lines)] += fmt.Sprint(" // ", i)
		p.write("a.go", strings.Join(lines, "\n"))
		p.finish(key)
	}
	added := p.size() - before
	t.Logf("1,000 edits of a file of %d bytes added %d", len(strings.Join(lines, "\n")), added)
	if added > 5e6 || len(p.ids()) != 1000 {
		t.Fail()
	}
}
