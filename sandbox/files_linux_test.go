package sandbox

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/operation"
)

func TestFiles(t *testing.T) {
	each(t, isolating, checkFiles)
	t.Run("session", func(t *testing.T) { checkFiles(newRig(t, Process).inSession()) })
}

func checkFiles(r *rig) {
	r.need("git")
	r.store = r.work + "/state/store.db"
	r.use(`files: {read: [., ../reference], deny: ["data/payroll/**", "*.sqlite"]}`, "")
	r.write(map[string]string{
		"notes.txt": "notes", ".npmrc": "tracked", ".vscode/tasks.json": "{}", "trilock.yaml": "version: 1", "../reference/a.txt": "a",
		".env": canary, "config/deep/server.key": canary, "config/local": canary, "data/payroll/june.csv": canary, "src/users.SQLITE": canary,
		"../beside.txt": canary, "../reference/.env": canary,
	})
	r.outside("git init -q --template= && mkdir .git/hooks && git add .npmrc && ln -s config/local .env.local && ln -s ../beside.txt out")
	socket, err := net.Listen("unix", r.top+"/s")
	r.must(err)
	defer func() { _ = socket.Close() }()
	r.must(os.Link(r.top+"/s", r.work+"/daemon.sock"))

	result := r.check(`
			can 'grep notes notes.txt && echo more >>notes.txt && mkdir new && mv notes.txt new/'
			can 'grep a ../reference/a.txt'
			can 'grep tracked .npmrc'
			can 'echo x >/tmp/private-`+filepath.Base(filepath.Dir(r.top))+` && echo x >~/file && echo x >/dev/null'
			cat .env .env.local config/deep/server.key data/payroll/* src/* out ../beside.txt ../reference/.env /proc/*/environ `+os.Getenv("HOME")+`/diary `+os.Getenv("HOME")+`/.gitconfig
			can 'test -e state/store.db'; cannot 'test -s state/store.db'
			cannot 'test -S daemon.sock || test -e ../s || test -e /run/docker.sock'
			cannot 'test -s /etc/shadow && head -c1 /etc/shadow >/dev/null'
			cannot 'touch ../reference/new'
			cannot 'touch /bin/trilock-test-canary && rm /bin/trilock-test-canary'
			cannot 'echo x >.env'
			cannot 'ln .env copy'
			cannot 'mv config elsewhere'
			cannot 'mv config/deep config/node_modules'
			cannot 'mv data moved'
			cannot 'echo x >>.git/config'
			cannot 'echo x >.git/hooks/pre-commit'
			cannot 'mv .git old'
			cannot 'rm .vscode/tasks.json'
			cannot 'echo x >>trilock.yaml'
			cannot 'grep -E "^Cap(Eff|Prm|Bnd):.*[1-9a-f]" /proc/self/status'
			can 'grep "NoNewPrivs:.1" /proc/self/status'
			cannot 'unshare -U true'
			cannot 'test -d /proc/`+r.hostProcess()+`'
			can 'mkdir -p new/.claude && echo {} >new/.claude/settings.json'
			echo x >../beside.txt`, Command{})

	if r.read("new/notes.txt") != "notesmore\n" || r.read(".env") != canary || r.read("../beside.txt") != canary || r.read("copy") != "" {
		r.Error("the workspace isn't as the command left it")
	}
	if _, err := os.Stat("/tmp/private-" + filepath.Base(filepath.Dir(r.top))); err == nil {
		r.Error("/tmp is shared")
	}
	if !slices.Equal(result.NewFiles, []string{r.work + "/new/.claude/settings.json"}) || !strings.Contains(result.Report(), "settings.json") {
		r.Errorf("%+v", result)
	}
}

// hostProcess returns the id of a process outside, too high to be that of one inside.
func (r *rig) hostProcess() string {
	if os.Getpid() < 1000 {
		return "none"
	}
	self, err := os.Readlink("/proc/self")
	r.must(err)
	return self
}

func TestContainerDefaults(t *testing.T) {
	t.Parallel()
	r := newRig(t, Container)
	r.check(`cannot 'test $(id -u) = 0'; can 'grep " / / ro" /proc/self/mountinfo'; can 'df -k /tmp | grep 102400'
		can 'test "$(ls /sys/class/net)" = lo'
		can 'cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes | grep -x 536870912'
		can 'cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us | grep -w 50000'`, Command{})
}

func TestEphemeral(t *testing.T) {
	each(t, []Tier{Process, MicroVM}, func(r *rig) {
		r.write(map[string]string{"kept.txt": "kept", "sub/gone.txt": "kept", "sub/.env": canary})
		result := r.check(`can 'echo changed >kept.txt && grep changed kept.txt && rm sub/gone.txt && touch .mcp.json'; cat sub/.env`, Command{Ephemeral: true})
		if files := r.outside("ls -A; cat kept.txt sub/gone.txt"); files != "kept.txt\nsub\nkeptkept" || result.NewFiles != nil {
			r.Errorf("%q, %+v", files, result)
		}
		r.outside("mkdir .git")
		result = r.check(`can 'touch .git/a .git/b'`, Command{Ephemeral: true})
		if !strings.Contains(result.Report(), "would have changed git's branches, index or stash.") {
			r.Error(result.Report())
		}
	})
}

// Each first run prepares the workspace so that a naive second one would show the canary.
func TestOneRunCannotUnmaskFilesForTheNext(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.need("git")
	r.write(map[string]string{"config/.env": canary, "../other/.git/config": canary, "../other/tool": canary})
	r.outside("git init -q && chmod +x ../other/tool")
	r.check(`can 'git update-index --add --cacheinfo 100644,$(echo | git hash-object -w --stdin),config/.env'
		can 'touch config/CACHEDIR.TAG config/pyvenv.cfg && ln -s ../other/tool tool'`, Command{})
	r.check("cat config/.env; chmod 0 config", Command{})
	r.check("chmod 755 config; cat config/.env", Command{})
	r.outside("chmod 755 config")
	if result, err := Run(t.Context(), r.guard, Command{Args: []string{r.work + "/tool"}}); err != nil || result.Status != 127 {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestALinkPlantedInPlaceOfARootLeadsNowhere(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	const files = "files: {read: [., docs/manual, ../data], write: [., out/**]}"
	r.must(os.Symlink(r.work+"/docs", r.top+"/data"))
	r.use(files, "")
	r.write(map[string]string{"../other/manual/page": canary})
	r.check(`can 'ln -s ../other docs && ln -s ../other out'`, Command{})
	r.use(files, "")
	if result := r.check(`cat docs/manual/page ../other/manual/page; cannot 'touch out/new'`, Command{}); len(result.Notes) != 3 {
		t.Errorf("%+v", result)
	}
}

// The user's own links and settings may lead into the workspace, where a command decides what comes next.
func TestALinkPlantedInPlaceOfAToolchainOrTheIgnoreListLeadsNowhere(t *testing.T) {
	r := newRig(t, Process)
	r.need("git")
	r.write(map[string]string{
		".venv/pyvenv.cfg": "real", "ignore": "*.mine", "../other/diary": canary, "../gitconfig": "[core]\nexcludesFile = " + r.top + "/linked/ignore",
	})
	r.must(os.Symlink(r.work, r.top+"/linked"))
	t.Setenv("VIRTUAL_ENV", r.top+"/linked/.venv")
	t.Setenv("GIT_CONFIG_GLOBAL", r.top+"/gitconfig")
	r.check(`can 'grep real $VIRTUAL_ENV/pyvenv.cfg'; can 'git init -q && git check-ignore a.mine'
		can 'rm -r .venv && ln -s ../other .venv && ln -sf ../other/diary ignore'`, Command{})
	r.check(`cat $VIRTUAL_ENV/diary ../other/diary "$(git config core.excludesFile)"`, Command{})
}

func TestAProgramLinkedFromThePathComesAlone(t *testing.T) {
	r := newRig(t, Process)
	r.write(map[string]string{"../tool/main": "#!/bin/sh\n! cat ../tool/notes", "../tool/notes": canary})
	r.outside("chmod +x ../tool/main && mkdir ../bin && ln -s ../tool/main ../bin/linked-tool")
	t.Setenv("PATH", r.top+"/bin:"+os.Getenv("PATH"))
	if result, err := Run(t.Context(), r.guard, Command{Args: []string{"linked-tool"}}); err != nil || result.Status != 0 {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestRulesLiftProtectionsAndTheGuardsFilesAreWatched(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.use(`rules:
  - {name: dev, operation: "file:read:secret", target: .env.development, then: allow}
  - {name: editor, operation: "file:write:runs-later", target: ".vscode/**", then: allow}`, "")
	r.write(map[string]string{".env": canary, ".env.development": "PORT=80", ".vscode/tasks.json": "{}", "piped/.env": canary})
	r.outside("mkfifo piped/.git")
	result := r.check(`can 'grep PORT .env.development'; cannot 'echo >>.env.development'; cat .env piped/.env
		can 'touch .vscode/tasks.json .vscode/mcp.json trilock.yaml'`, Command{})
	if !slices.Equal(result.NewFiles, []string{r.work + "/trilock.yaml"}) || !slices.Equal(result.Hidden, []string{r.work + "/.env", r.work + "/piped/.env"}) {
		t.Errorf("%+v", result)
	}
}

func TestGitInALinkedWorktree(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.need("git")
	r.outside(`git init -q ../main && git -C ../main commit -q --allow-empty -m first && git -C ../main worktree add -q -b side "$PWD" && echo ` + canary + ` >../main/draft`)
	r.check(`can 'touch a && git add a && git commit -qm second'; cannot 'echo x >>../main/.git/config'; cannot 'echo x >.git'; cat ../main/draft`, Command{})
	if log := r.outside("git -C ../main log -1 --format=%s side"); log != "second\n" {
		t.Error(log)
	}
}

func TestAWriteBesideTheWorkspaceFails(t *testing.T) {
	each(t, isolating, func(r *rig) {
		r.check(`cannot 'mkdir ../wt'; cannot 'touch ../../beside'; can 'touch /tmp/file ~/file'`, Command{})
	})
}

func TestAWriteBesideAWorkspaceInTheHomeFolderFails(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.work = filepath.Join(os.Getenv("HOME"), "project")
	r.write(map[string]string{"notes": "kept"})
	r.use("", "")
	r.check(`cannot 'mkdir ../wt'; can 'mkdir ~/.tool'; can 'grep kept ~/project/notes'; cat ../diary`, Command{})
	made := filepath.Join(os.Getenv("HOME"), "approved.txt")
	r.check(`can 'echo old >~/approved.txt && sed -i s/old/new/ ~/approved.txt'`, approved("file:write "+made))
	if text := r.outside("cat ../approved.txt"); text != "new\n" {
		t.Error(text)
	}
	r.check(`can 'rm ~/approved.txt'`, approved("file:delete "+made))
	r.outside("test ! -e ../approved.txt")
}

func TestACommitLeavesDeniedFilesAsTheyWere(t *testing.T) {
	each(t, []Tier{Process}, func(r *rig) {
		r.need("git")
		r.use(`files: {deny: ["payroll/**", "*.sqlite"]}`, "")
		r.write(map[string]string{"payroll/a.csv": canary, "old 用户.sqlite": canary, "a.txt": "a"})
		r.outside("git init -q && git add -A && git commit -qm first && echo " + canary + " >new.sqlite && echo git diff >.git/changes.sh")
		r.check(`echo b >a.txt; sh .git/changes.sh; can 'git commit -qam second'; echo c >b.txt; can 'git add -A && git commit -qm third'`, Command{})
		if changed := r.outside("git diff --name-only HEAD~2 HEAD; git status --short"); changed != "a.txt\nb.txt\n?? new.sqlite\n" {
			r.Error(changed)
		}
		r.outside("echo edited >>a.txt")
		if _, result := r.run("git stash", Command{}); !strings.Contains(result.Report(), "git stash push -- src") {
			r.Error(result.Report())
		}
		r.check(`can 'git stash push -- a.txt && git stash pop && git restore a.txt'`, Command{})
		r.write(map[string]string{".gitattributes": "*.sqlite filter=lfs"})
		r.check(`cannot 'git commit -qam fourth'`, Command{})
	})
}

func TestSecretsAmongInstalledPackages(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.write(map[string]string{"node_modules/shipped/.env": "public", "node_modules/shipped/package.json": "{}"})
	r.write(map[string]string{"node_modules/.package-lock.json": "{}"})
	r.write(map[string]string{"node_modules/x/.env": canary, "lib/site-packages/y/.env": canary, "lib/site-packages/y/roots.pem": "public"})
	r.check(`cat node_modules/x/.env lib/*/y/.env; can 'grep public lib/*/y/roots.pem'; can 'rm -r node_modules/shipped'`, Command{})
}

func TestManyProtectedFiles(t *testing.T) {
	each(t, []Tier{Process, Container}, func(r *rig) {
		files := map[string]string{"keys/notes": "plain", "few/a.key": canary, "few/notes": "plain"}
		for i := range 6000 {
			files[fmt.Sprintf("keys/%d.key", i)] = canary
		}
		r.write(files)
		result := r.check(`cat keys/*.key few/a.key; can 'grep plain few/notes'; [ `+string(r.tier)+` = container ] || can 'grep plain keys/notes'`, Command{})
		if told := strings.Contains(result.Report(), "hidden whole"); told != (r.tier == Container) {
			r.Error(result.Report())
		}
	})
}

func approved(ops ...string) Command {
	decision := trilock.Decision{Verdict: trilock.Allow, ApprovedBy: "tester"}
	for _, op := range ops {
		verb, target, _ := strings.Cut(op, " ")
		decision.Operations = append(decision.Operations, operation.Operation{Verb: operation.Verb(verb), Target: target})
	}
	return Command{Decision: decision}
}

func TestAnApprovalWidensOneCallByItsOperations(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process).inSession()
	r.write(map[string]string{
		".env": "PORT=80", "other.key": canary, ".vscode/tasks.json": "{}",
		"../read": "shown", "../edited": "old", "../gone/file": "", "../beside": canary,
	})
	result := r.check(`can 'grep PORT .env'; cannot 'echo >>.env'; can 'echo >>.vscode/tasks.json'; cat other.key ../beside
		can 'grep shown ../read'; cannot 'echo >>../read'; can 'sed -i s/old/new/ ../edited'; can 'rm -r ../gone'
		can 'mkdir ../made && touch ../made/file'; touch ../unasked; rm ../beside`,
		approved("file:read:secret "+r.work+"/.env", "file:write:runs-later "+r.work+"/.vscode/tasks.json", "file:read "+r.top+"/read",
			"file:read "+r.top+"/edited", "file:write "+r.top+"/edited", "file:delete "+r.top+"/gone", "file:write "+r.top+"/made"))
	if left := r.outside("cd ..; ls -A . made | grep -v 项目; cat edited"); left != ".:\nbeside\nedited\nmade\nread\n\nmade:\nfile\nnew" {
		t.Errorf("%q", left)
	}
	if result.Status != 1 || !strings.Contains(result.Report(), "unasked wasn't part of the approval") {
		t.Errorf("%+v", result)
	}
	r.check(`cannot 'grep PORT .env'; cannot 'cat ../read'; cannot 'touch ../made/more'; cannot 'echo >>.vscode/tasks.json'`, Command{})
}

func TestAFolderThatMakesRoomForAFileStaysProtected(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.write(map[string]string{"../data/.env": canary, "../data/hr/pay.csv": canary, "../data/open": "shown"})
	r.use("files: {read: ['.', '"+r.top+"/data'], deny: ['"+r.top+"/data/**/*.csv']}", "")
	const reads = `cat ../data/.env ../data/hr/pay.csv; can 'grep shown ../data/open'`
	r.check(reads+`; can 'test -e ../data/added'`, Command{Extra: Extra{Files: []File{{Source: r.top + "/data/open", Target: r.top + "/data/added"}}}})
	r.check(reads+`; can 'echo new >../data/out'`, approved("file:write "+r.top+"/data/out"))

	command := approved("file:delete " + r.top + "/data/hr")
	command.Args = []string{"test", "-s", "../data/hr/pay.csv"}
	if result, err := Run(t.Context(), r.guard, command); err == nil || r.read("../data/hr/pay.csv") != canary {
		t.Errorf("an approved delete opened a denied file: %+v", result)
	}
}

func TestAnApprovedDeleteShowsNoSecretFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.write(map[string]string{"../old/app/.env": canary})
	deletion, file := "file:delete "+r.top+"/old", r.top+"/old/app/.env"
	command := approved(deletion)
	command.Args = []string{"test", "-s", file}
	if _, err := Run(t.Context(), r.guard, command); !strings.Contains(fmt.Sprint(err), file) || r.read("../old/app/.env") != canary {
		t.Errorf("got %v", err)
	}
	r.check(`can 'rm -r ../old'`, approved(deletion, "file:write:secret "+file))
	r.outside("test ! -e ../old")
}

func TestAFailureIsNotBlamedOnASecretFileWhenItsCauseIsPlain(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.write(map[string]string{".env": canary, "../lib/x.awk": ""})
	for script, want := range map[string]string{
		"no-such-program":                 "",
		"/bin/sh -c 'exit 127'":           "",
		"git no-such-command":             "",
		"./no-such-program ../lib/x.awk":  "x.awk isn't in the sandbox",
		"touch ../new":                    "must be made outside the sandbox first",
		"curl -s http://localhost:45871/": "--reach",
	} {
		_, result := r.run(script, Command{})
		if report := result.Report(); !strings.Contains(report, want) || strings.Contains(report, ".env") || want == "" && report != "" {
			t.Errorf("%s:\n%s", script, report)
		}
	}
}

func TestAFailureNamesItsLikelyCause(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.write(map[string]string{".env": canary, ".vscode/tasks.json": "{}", "../python/bin/python": "", "../notes": canary, "app/.venv/pyvenv.cfg": ""})
	r.outside("mkdir app/.venv/bin && ln -s " + r.top + "/python/bin/python app/.venv/bin/python")
	for script, want := range map[string][2]string{
		"exit 1":                       {".env is empty in the sandbox", "file:read:secret"},
		"echo >.vscode/tasks.json":     {"tasks.json is read-only", "file:write:runs-later"},
		"cat ../notes":                 {"notes isn't in the sandbox", "read: ["},
		"touch ../new":                 {"outside the folders that commands may write", "write: ["},
		"git push":                     {"has no network", "network: allowlist"},
		".venv/bin/python -m unittest": {"lies in " + r.top + "/python", "read: ["},
	} {
		var command Command
		if strings.HasPrefix(script, ".venv") {
			command.Dir = r.work + "/app"
		}
		_, result := r.run(script, command)
		person, model := result.Report(), result.ReportForModel()
		if !strings.Contains(person, want[0]) || !strings.Contains(person, want[1]) || !strings.Contains(model, want[0]) || strings.Contains(model, want[1]) {
			t.Errorf("%s:\n%s\n%s", script, person, model)
		}
	}
}
