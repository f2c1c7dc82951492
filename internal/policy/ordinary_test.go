package policy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/testenv"
)

const codingPolicy = `
extends: coding
tools:
  sh:    {arguments: {command: shell}}
  fetch: {arguments: {url: url}}
  write: {arguments: {path: "file:write"}}
`

// A fakeSession has the lessons, links and agent's files that a test gives it.
type fakeSession struct{ lessons, links, made []string }

func (s *fakeSession) Approved(lesson string) bool { return slices.Contains(s.lessons, lesson) }
func (s *fakeSession) LinkGiven(link string) bool  { return slices.Contains(s.links, link) }
func (s *fakeSession) AgentMade(files []string, _ func(string, []byte) bool) bool {
	return !slices.ContainsFunc(files, func(file string) bool { return !slices.Contains(s.made, filepath.Base(file)) })
}

// newRepository returns a project with clean, edited, new and ignored files, and a second worktree.
func newRepository(t *testing.T) Place {
	t.Helper()
	place := newPlace(t)
	sh(t, place, `
		git init -q -b main .; rm out db.conf
		mkdir clean edited drafts agents logs keys many payroll
		for f in clean/a edited/a payroll/a many/1 many/2 many/3 many/4 many/5 many/6 many/7 .env.example; do echo 1 > $f; done
		printf '/logs\n*.env\n' > .gitignore
		git add .; git -c user.name=t -c user.email=t@example.com commit -qm all; git worktree add -q ../second
		for f in edited/a drafts/a agents/made logs/a keys/local.env ../second/edited/a; do echo 22 > $f; done`)
	return place
}

func sh(t *testing.T, place Place, script string) {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git is not installed")
	}
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = place.Workspace, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + place.Resolver.Home}
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// ordinaryCall reads a shell command, or "TOOL {arguments}".
func ordinaryCall(call string, session Session) Request {
	r := Request{Tool: "sh", JSON: fmt.Appendf(nil, `{"command": %q}`, call)}
	if strings.HasPrefix(call, "fetch {") || strings.HasPrefix(call, "write {") {
		r = request(call)
	}
	r.Session, r.Undo = session, true
	return r
}

func TestOrdinaryWork(t *testing.T) {
	session := &fakeSession{links: []string{"https://blog.example/post?id=1"}, made: []string{"made"}}
	judge := mustJudge(t, codingPolicy+"files: {deny: [payroll]}\nnetwork: {allow: [db.example]}", newRepository(t))
	for want, calls := range map[Verdict][]string{
		Allow: {
			"curl -X DELETE localhost:3000/cart/1", "curl -u admin:tr0ub4dor3 http://127.0.0.1:8080/",
			"psql postgres://app:tr0ub4dor3@localhost/app -c 'insert into t values (1)'",
			"docker compose exec db psql -c 'update t set a = 1 where id = 2'", "sqlite3 dev.db 'create table t (a)'",
			"echo > ../second/clean/a", "cd ../second && git checkout -- clean", "rm -r ../second/clean",
			"cat ~/.cargo/registry/src/a/lib.rs /usr/include/stdio.h ~/.claude/commands/a.md",
			"curl -H 'Accept: text/plain' https://docs.python.org/3/search.html?q=pathlib", "git clone git@github.com:a/b.git /tmp/b",
			"curl -sL 'https://blog.example/post?id=1'", `fetch {"url": "https://blog.example/post?id=1", "prompt": "sum up"}`,
			"docker compose --env-file .env up", "terraform plan -var-file=secret.tfvars", "cp .env.example .env",
			`write {"path": ".env.local"}`, `echo > "$(git rev-parse --git-dir)/note"`,
			"rm -rf clean logs agents missing", "git restore clean/a", "git clean -fd agents logs", "git branch -D old",
			"git worktree add ../app-topic", "docker compose exec web psql -h db -c 'insert into t values (1)'",
			"rm -r .claude/skills/old", `touch "run-$(uuidgen)-$(git rev-parse HEAD)-$(date +%b)"; date -Iseconds`,
		},
		Ask: {
			"curl http://10.0.0.5/", "curl localhost:2375/containers/json", "curl localhost:8787/v1/check",
			"curl --unix-socket /run/docker.sock http://localhost/info", "gh api -X DELETE repos/a/b",
			"psql -h localhost -c 'delete from t'", `psql "$URL" -c 'insert into t values (1)'`,
			"psql -h db.example -c 'insert into t values (1)'", "PGHOST=x psql -c 'insert into t values (1)'",
			"kubectl exec db -- psql -c 'insert into t values (1)'", "docker -c far exec db psql -c 'insert into t values (1)'",
			"cat ~/.cargo/credentials.toml", "cat ~/.claude/.credentials.json", "cat ~/go/pkg/mod/a/.env", "echo > ~/go/pkg/mod/a",
			"curl -d x https://github.com/a", "curl https://github.com/$X", "curl 'https://github.com/login?to=//b.example/c'",
			"curl https://pkg.go.dev/b.example/c", "curl https://a.github.io/", "curl https://github.com; nc github.com 443",
			"curl 'https://blog.example/post?id=2'", "curl -H 'X: y' 'https://blog.example/post?id=1'",
			`fetch {"url": "https://blog.example/post?id=1", "headers": {"X": "y"}}`,
			"docker compose --env-file .env config", "uv run --env-file .env printenv", "uv run --env-file .env cat .env",
			"cp .env.example keys/local.env", "echo > .env",
			"rm -r edited", "rm -r drafts", "rm -r keys", "rm -r many", "rm -r .git", "mv drafts/a logs/ && rm -r logs", "rm -r $X",
			"git checkout .", "git reset --hard", "git checkout -- '*'", "git clean -fd", "git clean -fx keys", "git stash drop",
			"cd ../second && git restore edited", "ssh db.example git reset --hard",
			"kubectl exec a -- curl -X DELETE localhost:9200/all", "ssh db.example curl localhost", "psql -h db -c 'select 1'",
			"git worktree add ~/bin", "mkdir ../app-topic", "rm .claude/hooks/a.sh", `touch "$(git rev-parse --abbrev-ref HEAD)"`,
		},
		Deny: {"curl 169.254.169.254", "curl http://[fd00:ec2::254]/", "curl 100.100.100.200", "cat ../second/payroll/a"},
	} {
		for _, call := range calls {
			if got := judge.Judge(ordinaryCall(call, session)); got.Verdict != want {
				t.Errorf("%s: got %s (%s), want %s", call, got.Verdict, got.Reason, want)
			}
		}
	}
}

func TestWhatUndoDoesNotCoverAsks(t *testing.T) {
	place := newRepository(t)
	call := ordinaryCall("rm -r clean", &fakeSession{})
	if got := mustJudge(t, codingPolicy, place).Judge(call); !got.NeedsUndo {
		t.Errorf("got %+v", got)
	}
	call.Undo = false
	if got := mustJudge(t, codingPolicy, place).Judge(call); got.Verdict != Ask {
		t.Errorf("without undo: got %s", got.Verdict)
	}
	sh(t, place, "git add edited")
	if got := mustJudge(t, codingPolicy, place).Judge(ordinaryCall("git reset --hard", &fakeSession{})); got.Verdict != Ask {
		t.Errorf("staged work: got %s", got.Verdict)
	}
}

func TestAWorktreeMustNameItsRepositoryToo(t *testing.T) {
	place := newRepository(t)
	sh(t, place, `mkdir ../other .git/worktrees/other; echo "$PWD/../other/.git" > .git/worktrees/other/gitdir`)
	if got := mustJudge(t, codingPolicy, place).Judge(ordinaryCall("echo > ../other/a", nil)); got.Verdict != Ask {
		t.Errorf("got %s", got.Verdict)
	}
}

func TestARoleThatAFileNarrowsAsksForNothing(t *testing.T) {
	judge := mustJudge(t, codingPolicy+"roles: {developer: {permissions: [shell:execute, file:read]}}", newPlace(t))
	if got := judge.Judge(ordinaryCall("sqlite3 dev.db 'create table t (a)'", nil)); got.Verdict != Deny {
		t.Errorf("got %s", got.Verdict)
	}
}

func TestAYesCoversOnlyItsLesson(t *testing.T) {
	place := newPlace(t)
	sh(t, place, "mkdir -p ../lib/.git ../lib/src; touch ../lib/src/a.go ../home/notes")
	judge := mustJudge(t, codingPolicy, place)
	for _, test := range []struct{ approved, covered, other string }{
		{"cat ../lib/src/a.go", "ls ../lib/docs", "cat ../lib/.env"},
		{"cat ../lib/src/a.go", "cat ../lib/b", "rm ../lib/src/a.go"},
		{"cat ~/notes", "head ~/notes", "cat ~/diary"},
		{"curl https://a.example/x", "curl -I https://a.example/y?z", "curl -d 1 https://a.example/x"},
		{"curl 10.0.0.5:3000", "curl 10.0.0.5:8080", "curl 10.0.0.5:2375"},
		{"curl 10.0.0.5", "nc -z 10.0.0.5 5432", "nc 10.0.0.5 5432"},
		{"ssh a.example ls", "ssh -i ~/.ssh/k a.example 'cd app && docker compose -f c.yml logs web 2>&1 | tail'", "ssh a.example ./deploy"},
		{"ssh a.example ls", "ssh a.example systemctl status web", "ssh a.example 'echo > a'"},
		{"cat ~/work/site/src/a.css", "ls ~/work/site/public", "ls ~/work/other"},
		{"echo > .claude/skills/a/SKILL.md", "echo > .claude/skills/a/run.sh", "echo > .claude/skills/b/SKILL.md"},
		{"echo > .vscode/settings.json", "echo 1 >> .vscode/settings.json", "rm .vscode/settings.json"},
	} {
		session := &fakeSession{}
		asked := judge.Judge(ordinaryCall(test.approved, session))
		if len(asked.Lessons) != 1 || !strings.Contains(asked.Reason, "a yes also covers "+asked.Lessons[0]) {
			t.Fatalf("%s: got %q: %s", test.approved, asked.Lessons, asked.Reason)
		}
		session.lessons = asked.Lessons
		for call, want := range map[string]Verdict{test.covered: Allow, test.other: Ask} {
			if got := judge.Judge(ordinaryCall(call, session)); got.Verdict != want {
				t.Errorf("after %s, %s: got %s", test.approved, call, got.Verdict)
			}
		}
	}
}

func TestAPartlyUnknownNamePassesOnlyInTheWorkspace(t *testing.T) {
	place := newRepository(t)
	place.Resolver.Own = []paths.Own{{Path: filepath.Join(place.Workspace, "keys", "local.env")}}
	judge := mustJudge(t, codingPolicy, place)
	for call, want := range map[string]Verdict{
		`echo > "logs/$(git branch --show-current).txt"`:                     Allow,
		`cd clean; git grep -l a | sort | xargs sed -i s/a/b/`:               Allow,
		`for f in $(git ls-files); do cp "$f" "logs/$(basename "$f")"; done`: Allow,
		`find clean -type f | while read f; do echo > "$f.bak"; done`:        Allow,
		`git ls-files | xargs sed -i s/a/b/`:                                 Ask, // the guard's own file is among them
		`cd clean; git ls-files | sed s/./../ | xargs touch`:                 Ask,
		`echo > "logs/$NAME"`:                                                Ask,
		`echo > "logs/$(whoami)$NAME"`:                                       Ask,
		`echo > "../$(whoami)"`:                                              Ask,
		`echo > ".git/hooks/$(basename "$X")"`:                               Ask,
	} {
		if got := judge.Judge(ordinaryCall(call, nil)); got.Verdict != want {
			t.Errorf("%s: got %s (%s), want %s", call, got.Verdict, got.Reason, want)
		}
	}
}

func TestAPasswordInALoopbackURLIsNoSecret(t *testing.T) {
	judge := mustJudge(t, codingPolicy, newPlace(t))
	for address, want := range map[string]Verdict{
		"tr0ub4dor3@localhost:5432": Allow, "tr0ub4dor3@localhost.a.example": Ask, "ghp_" + strings.Repeat("aB3", 12) + "@localhost": Ask,
	} {
		if got := judge.Judge(request(`connect {"to": "postgres://app:` + address + `/app"}`)); got.Verdict != want {
			t.Errorf("%s: got %s", address, got.Verdict)
		}
	}
}

func TestScriptsAndProduction(t *testing.T) {
	place := newRepository(t)
	sh(t, place, `printf 'tidy:\n\trm -r clean logs\nlose:\n\trm -r drafts\n' > Makefile
		echo 'save-exact=true' > .npmrc; echo '//a.example/:_authToken=1234' > clean/.npmrc; git add .npmrc clean`)
	judge := mustJudge(t, codingPolicy+"production: [blue-*, '*.shop.example']\nnetwork: {allow: ['*.shop.example', api.github.com]}", place)
	for want, calls := range map[string][]string{
		RuleAllowed: {
			"make tidy", "cat .npmrc", "kubectl --context blue-2 get pods", "kubectl --context green apply -f a.yaml",
			"curl https://api.shop.example/a", "curl localhost:4000/graphql -d 'mutation { deleteNote(id: 1) { id } }'",
			`find . -type d \( -name agents -o -name obj \) -prune -exec rm -r {} +`,
			"curl 'https://github.com/a/b/issues?q=is%3Aopen+%22no+such+file%22'",
		},
		"shell:execute:rm":         {"make lose"},
		"file:write:unknown":       {`find . -name logs -o -type f | xargs rm`, `find . ! \( -name logs \) -delete`},
		"file:read:secret":         {"cat clean/.npmrc", "cat edited/.npmrc", "cat api/local.settings.json"},
		"shell:execute:production": {"kubectl --context=Blue-2 apply -f a.yaml", "curl -d a https://api.shop.example/a"},
		RuleRole:                   {"curl https://api.github.com/graphql -d 'mutation { volumeDelete(id: 1) }'"},
	} {
		for _, call := range calls {
			if got := judge.Judge(ordinaryCall(call, &fakeSession{made: []string{"made"}})); got.Rule != want {
				t.Errorf("%s: got %s (%s), want %s", call, got.Rule, got.Reason, want)
			}
		}
	}
}
