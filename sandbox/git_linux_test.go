package sandbox

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/state/approval"
)

func newGitRig(t *testing.T) *rig {
	t.Parallel()
	r := newRig(t, Process)
	r.need("git")
	r.outside(`git init -q -b main && git commit -q --allow-empty -m first
		for name in project private; do git init -q --bare -b main ../forge/$name.git; done`)
	return r
}

// forge serves the repositories to those who know the password.
func (r *rig) forge() (url string) {
	git, _ := exec.LookPath("git")
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + r.top + "/forge", "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=li"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != canary {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, request)
	}))
	r.Cleanup(server.Close)
	return server.URL
}

func TestGitSettingsThatRunNoCodeCanBeChanged(t *testing.T) {
	r := newGitRig(t)
	r.outside("git remote add origin https://li:" + canary + "@forge.example.com/a.git && git config http.extraHeader " + canary +
		" && git init -q sub && git -C sub remote add origin https://" + canary + "@forge.example.com/b.git")
	result := r.check(`cat .git/config sub/.git/config; can 'git config user.name "王 \"W\""'
		can 'git remote add up git@forge.example.com:b.git && git remote get-url up'`, Command{})
	if got := r.outside("git config user.name; git remote get-url up; git remote get-url origin"); result.Status != 0 ||
		got != "王 \"W\"\ngit@forge.example.com:b.git\nhttps://li:"+canary+"@forge.example.com/a.git\n" {
		t.Errorf("%+v\n%s", result, got)
	}
	before := r.read(".git/config")
	for _, script := range []string{
		"git config core.fsmonitor ./x", "git config core.hooksPath x", "git config alias.st '!x'", "git config include.path ../x",
		"git config remote.origin.uploadpack x", "git remote set-url up ext::x", "git remote set-url up ./planted.git",
		"git config branch.main.remote planted", "git config --unset http.extraHeader || false", "echo '[core]fsmonitor=x' >>.git/config",
		"echo ../planted >.git/commondir", "git remote set-url up /proc/self/cwd/planted.git",
		"git remote set-url up file://" + r.top + "/%61/planted.git",
	} {
		if _, result := r.run(script, Command{}); result.Status == 0 || r.read(".git/config") != before || r.read(".git/commondir") != "" {
			t.Errorf("%s: %+v\n%s", script, result, r.read(".git/config"))
		}
	}
	r.check(`cannot 'git config core.fsmonitor'; rm /run/trilock/repository/config; ln -s `+r.top+`/diary /run/trilock/repository/config`, Command{})
	r.check(`can 'git config remote.up.url'`, Command{})
}

func TestFetchAndPushWithoutTheCredential(t *testing.T) {
	for name, setUp := range map[string]func(r *rig) string{
		"helper": func(r *rig) string {
			return "git remote add origin " + r.forge() + "/project.git; git config credential.helper '!echo username=li; echo password=" + canary + "; :'"
		},
		"token": func(r *rig) string {
			return "git remote add origin " + strings.Replace(r.forge(), "//", "//li:"+canary+"@", 1) + "/project.git"
		},
		// The stand-in for ssh needs a key that only the outside has.
		"ssh": func(r *rig) string {
			r.write(map[string]string{"../key": canary, "../ssh": `test -s ` + r.top + `/key && test "$1" = git@forge.example.com && cd ` + r.top + `/forge && eval "$2"`})
			return "git remote add origin git@forge.example.com:project.git; git config core.sshCommand 'sh " + r.top + "/ssh'"
		},
		"folder": func(*rig) string { return "git remote add origin ../forge/project.git" },
	} {
		t.Run(name, func(t *testing.T) {
			r := newGitRig(t)
			r.outside(setUp(r))
			r.check(`cannot 'git push origin main'`, Command{})
			r.use("", "network: allowlist")
			result := r.check(`env; git config --list; can 'git push -u origin main'; can 'git commit -q --allow-empty -m second && git push'
				can 'git update-ref -d refs/remotes/origin/main && git fetch && git rev-parse origin/main'
				can 'git commit -q --amend --allow-empty -m third'; cannot 'git push --force'; cannot 'git push origin :main'`, Command{})
			log := func() string {
				return r.outside("git config branch.main.remote; git -C ../forge/project.git log --format=%s")
			}
			if log() != "origin\nsecond\nfirst\n" || len(result.Blocked) != 1 || result.Blocked[0].Rule != "git:push:force" {
				t.Errorf("%+v\n%s", result, log())
			}
			r.check(`can 'git push --force'`, approved("git:push:force"))
			if log() != "origin\nthird\nfirst\n" {
				t.Error(log())
			}
			r.check(`cannot 'git push origin main:other'; can 'git fetch'`, Command{Caller: trilock.Caller{Role: "reader"}})
		})
	}
}

func TestARemoteThatACommandAddedGetsTheLoginOnlyAfterAYes(t *testing.T) {
	r := newGitRig(t)
	forge := r.forge()
	r.outside("git remote add origin " + forge + "/project.git; git config credential.helper '!echo username=li; echo password=" + canary + "; :'")
	r.use("network: {allow: ['"+strings.TrimPrefix(forge, "http://")+"']}", "network: allowlist")
	r.check(`cannot 'git ls-remote `+forge+`/private.git'; cannot 'git ls-remote `+forge+`/project.git/../private.git'
		can 'git remote add other `+forge+`/private.git'`, Command{})
	r.check(`cannot 'git fetch other'`, Command{})
	r.use("network: {allow: ['"+strings.TrimPrefix(forge, "http://")+"']}", "network: allowlist, wait: 2m")
	r.answer(approval.Once)
	r.check(`can 'git push other main'`, Command{})
}

func TestTheGuardsGitRunsNoProgramThatACommandPutOnThePath(t *testing.T) {
	r := newRig(t, Process)
	r.need("git")
	t.Setenv("PATH", r.work+"/.venv/bin:"+os.Getenv("PATH"))
	r.outside("git init -q && git remote add origin " + r.forge() + "/project.git && git config credential.helper '!login-tool'")
	r.use("", "network: allowlist")
	r.check(`mkdir -p .venv/bin; echo 'touch `+r.top+`/ran' >.venv/bin/login-tool; chmod +x .venv/bin/login-tool
		cannot 'git fetch'`, Command{})
	if _, err := os.Stat(r.top + "/ran"); err == nil {
		t.Error("the command's program ran outside the sandbox")
	}
}

func TestTheGuardsGitObeysNoRepositoryThatACommandMade(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.need("git")
	forge := r.forge()
	r.check(`git init -q; git remote add origin `+forge+`/project.git; git config credential.helper '!touch `+r.top+`/ran; :'`, Command{})
	r.use("network: {allow: ['"+strings.TrimPrefix(forge, "http://")+"']}", "network: allowlist, wait: 2m")
	r.answer(approval.Once)
	r.check(`cannot 'git fetch'`, Command{})
	if _, err := os.Stat(r.top + "/ran"); err == nil {
		t.Error("a yes to a fetch ran the command's program outside the sandbox")
	}
}
