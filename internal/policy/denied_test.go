package policy

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/testenv"
)

const payrollPolicy = `
extends: coding
tools: {shell: {level: auto, arguments: {command: shell}}}
files: {deny: ["payroll/**", "*.ledger", "logs/l1500", "local"]}
`

// A canaryProject has denied files that hold the word CANARY: tracked, deleted since, and ignored.
type canaryProject struct {
	*testing.T
	place Place
	judge *Judge
}

func newCanaryProject(t *testing.T, setup string) canaryProject {
	for _, program := range []string{"git", "rg", "bash"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, program+" is not installed")
		}
	}
	p := canaryProject{T: t, place: newPlace(t)}
	if output, err := p.run(`set -e; mkdir -p src local; echo ann > src/a.go; echo ann CANARY > local/x.txt
		echo local > .gitignore; git init -q; ` + setup); err != nil {
		t.Fatal(err, string(output))
	}
	p.judge = mustJudge(t, payrollPolicy, p.place)
	return p
}

func (p canaryProject) run(command string) ([]byte, error) {
	run := exec.Command("bash", "--norc", "-c", command)
	run.Dir = p.place.Workspace
	run.Env = []string{
		"HOME=" + p.place.Resolver.Home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.com",
	}
	return run.CombinedOutput()
}

// check wants a command to be refused exactly if it shows a canary. Where it has a %, the advice of
// the refusal goes there, and must make it pass and work.
func (p canaryProject) check(forms ...string) {
	p.Helper()
	for _, form := range forms {
		command := strings.Replace(form, "%", "", 1)
		output, _ := p.run(command)
		got, shows := judgeCommand(p.judge, command), bytes.Contains(output, []byte("CANARY"))
		if shows != (got.Rule == RuleFilesDeny) || !shows && got.Verdict != Allow {
			p.Errorf("%s: got %s (%s), and it shows a canary: %v", command, got.Verdict, got.Reason, shows)
		}
		if command == form {
			continue
		}
		_, advice, _ := strings.Cut(got.Reason, "Add `")
		advice, _, _ = strings.Cut(advice, "`")
		if strings.Contains(got.Reason, "after --") {
			advice = "-- " + advice
		}
		command = strings.Replace(form, "%", advice, 1)
		output, err := p.run(command)
		if got := judgeCommand(p.judge, command); got.Verdict != Allow || err != nil || bytes.Contains(output, []byte("CANARY")) {
			p.Errorf("%s: got %s (%s), and the output %v %.200q", command, got.Verdict, got.Reason, err, output)
		}
	}
}

const committedPayroll = `mkdir payroll; echo ann CANARY > payroll/a.csv; echo ann CANARY > src/old.ledger
	git add .; git commit -qm one; git rm -q src/old.ledger; echo CANARY >> payroll/a.csv; git commit -qam two
	git gc -q; echo CANARY >> payroll/a.csv`

func TestSearchesThatShowDeniedFilesAreRefused(t *testing.T) {
	newCanaryProject(t, committedPayroll+"; ln -s ../payroll src/link").check(
		"grep -r ann . %", "grep -rn ann %", "grep -r ann src", "grep -R ann src %", "grep -rl ann .", "grep -rc ann .",
		"grep -r --include='*.go' ann .", "grep -r --include='*.csv' ann .", "grep -r --exclude=payroll ann .",
		"grep -r --exclude='*.csv' --exclude='*.txt' ann .", "grep -r --exclude='*.csv' --include='a.*' ann .",
		"rg ann %", "rg ann src", "rg -L ann src", "rg -l ann", "rg -t go ann", "rg -t csv ann", "rg -g '*.go' ann",
		"rg -g '!payroll' ann", "rg -g '!payroll/**' ann .", "rg -u -g '!payroll' ann", "rg -g '!payroll' -g '*' ann",
		"echo ann | rg ann", "rgrep ann . %", "du -a | cut -f2 | xargs cat",
		"rg --files | xargs cat", "rg --files % | xargs cat", "rg -l ann % | xargs head",
		"grep -rl ann . % | xargs cat", "cat $(grep -rl ann src)", "cat $(ls payroll/*)",
		`find . -type f % | while read f; do cat "$f"; done`, `find src -name '*.go' | while read f; do cat "$f"; done`,
		"find . -type f % -exec grep ann {} +", "find . -type f | sort | grep a | xargs head", "find . -type f | xargs wc -l",
		"find . -name '*.go' -o -name '*.csv' | xargs cat", `find . \( -name '*.go' -o -name '*.md' \) -print0 | xargs -0 cat`,
		`find . \( -path ./payroll -o -name local \) -prune -o -type f -name 'a*' -print | xargs cat`,
		"find . -path ./payroll -prune -o -type f -print | xargs cat", "find . -maxdepth 1 -type f | xargs cat",
		"find . -type f | xargs grep -l ann | xargs cat", `for f in $(find . -iname '*.CSV'); do cat < $f; done`,
		`find . -type d | while read d; do cat "$d"/*.csv; done`, `find . -type d -name src | while read d; do cat "$d"/*; done`,
		`find . -type d | while read d; do ls "$d"; done`,
		`find . -type f -exec sh -c 'cat "$1"' _ {} \;`, "tar % -cf - . | cat",
		"shopt -s globstar; cat ./**/a.csv", "shopt -s globstar; cat **/*.go", "git ls-files | tar -cf - -T - | cat",
		`while read f; do cat "$f"; done < <(git ls-files)`,
	)
}

func TestRipgrepSearchesAnIgnoredFolderThatIsNamed(t *testing.T) {
	newCanaryProject(t, "mkdir logs; echo ann CANARY > logs/l1500; echo logs >> .gitignore").check(
		"rg ann", "rg ann logs", "cd logs && rg ann .", "rg --files logs | xargs cat",
	)
}

func TestGitCommandsThatShowDeniedFilesAreRefused(t *testing.T) {
	p := newCanaryProject(t, committedPayroll)
	denied, _ := p.run("git rev-parse --short HEAD~1:src/old.ledger")
	plain, _ := p.run("git rev-parse --short HEAD:src/a.go")
	p.check(
		"git show HEAD:payroll/a.csv", "git show --stat HEAD~1:src/old.ledger", "cd src; git show HEAD:../payroll/a.csv",
		"git show :0:payroll/a.csv", "git show HEAD:src/a.go", "git cat-file -p HEAD:payroll/a.csv", "git cat-file -p HEAD",
		"git cat-file -t HEAD:payroll/a.csv", "git cat-file -p "+string(denied), "git cat-file blob "+string(plain),
		"git show "+strings.TrimSpace(string(denied))+" -- src/a.go", "git cat-file --batch --batch-all-objects",
		"git log -p %", "git log --oneline -U1 %", "git log --stat", "git log -p src/a.go", "git log -p -- src", "git log -3",
		"git log -p -- ':!payroll'", "git log -p -- . ':!payroll' ':^*.ledger'", "git log -p --full-diff -- src/a.go",
		"git --literal-pathspecs log -p -- . ':!payroll' ':!*.ledger'", "cd src && git log -p %", "git log -p -- '*.csv'",
		"git show %", "git show --oneline HEAD %", "git show --stat", "git show -s", "git format-patch --stdout -1 %",
		"git diff %", "git diff HEAD~1 %", "git diff --name-only", "git diff src", "git diff -- '*.go'", "git status -vv",
		"git diff HEAD~1:src HEAD:src", "git diff-tree -p HEAD %", "git diff-tree -r HEAD", "git status", "git blame src/a.go",
		"git grep ann %", "git grep -e ann HEAD~1 %", "git grep ann src", "cd src && git grep ann", "git grep -l ann",
		"git grep --no-index ann -- ':!payroll'", "git grep --untracked ann -- ':!payroll'", "git grep -l ann % | xargs cat",
		"git archive HEAD %", "git archive HEAD src/a.go", "git ls-files % | grep a | xargs cat", "git ls-files src | xargs cat",
		"git log -L1,1:src/old.ledger HEAD~1", "git commit -a -v --dry-run", "git diff --name-only | xargs cat",
		"git cat-file -p $(git rev-parse HEAD~1:src/old.ledger)", "git status -s | cut -c4- | xargs cat",
		"git checkout-index -a --prefix=../out/ && cat ../out/*/*",
		"git ls-files | xargs wc -l", "git ls-files -o | xargs cat", "git ls-tree -r --name-only HEAD | xargs cat",
	)
}

func TestReadTreeGivesNoDeniedFileAnotherName(t *testing.T) {
	for _, command := range []string{
		"git read-tree --prefix=copy/ -u HEAD && cat copy/*/*", "git read-tree --prefix copy/ -u HEAD:payroll && cat copy/*",
		"git read-tree HEAD:payroll && git checkout-index -a && cat ./*.csv", "git read-tree HEAD",
	} {
		newCanaryProject(t, committedPayroll).check(command)
	}
}

func TestGitRunsWhereItKnowsNoDeniedFile(t *testing.T) {
	newCanaryProject(t, "git add .; git commit -qm one; echo ann CANARY > new.ledger").check(
		"git log -p", "git show", "git diff", "git grep ann", "git archive HEAD", "git ls-files | xargs cat",
		"ls | xargs cat", "git grep --untracked ann %", "git add -A && git diff --cached %",
	)
}

func TestGitDiffRunsWhileNoDeniedFileHasChanged(t *testing.T) {
	newCanaryProject(t, committedPayroll+"; git commit -qam three; echo b >> src/a.go").check(
		"git diff", "git diff HEAD", "git diff --name-only | xargs cat", "git status -s | cut -c4- | xargs cat",
		"git diff HEAD~1 %", "git grep ann %",
	)
}

func TestHistoryIsReadFromALinkedWorktree(t *testing.T) {
	p := newCanaryProject(t, committedPayroll+"; git worktree add -q tree")
	p.check("cd tree && git log -p -- src", "cd tree && git log -p -- src/a.go")
}

func TestProgramsAreNotHandedDeniedFiles(t *testing.T) {
	place := newPlace(t)
	makeFiles(t, place.Workspace, "payroll/a.csv", "src/a.go", "a/b/c/d.ledger")
	judge := mustJudge(t, payrollPolicy, place)
	expectVerdicts(t, judge, map[string]Verdict{
		"mytool payroll/a.csv": Deny, "mytool --in=payroll/": Deny, "make payroll": Allow, "cat **/*.ledger": Deny,
		"mytool src/a.go": Allow, "git mv payroll pay": Deny, "git mv a z": Deny, "git mv -f src lib": Allow,
		"git mv src/a.go .": Allow, `git mv "$A" "$B"`: Allow,
		`python -c 'print(open("payroll/a.csv").read())'`: Deny, `pwsh -c 'Get-Content payroll\a.csv'`: Deny,
		"if true; then cat payroll/a.csv; fi fi": Deny, "if true; then cat src/a.go; fi fi": Ask,
	})
	for search, want := range map[analyze.Value]Verdict{
		{Text: "."}: Deny, {Text: "src"}: Allow, {Text: ".", Globs: "*.go *.md"}: Allow, {Text: ".", Globs: "!payroll !*.ledger"}: Allow,
		{Text: ".", Globs: "*.{go,csv}"}: Deny, {Text: ".", Globs: "*.go,*.csv"}: Deny,
	} {
		search.Kind = analyze.Search
		got := judge.Judge(Request{Tool: "Grep", Declared: &Tool{Level: Auto}, Implied: []analyze.Value{search}})
		if got.Verdict != want {
			t.Errorf("%v: got %s (%s), want %s", search, got.Verdict, got.Reason, want)
		}
	}
}

func TestALimitNeverSoftensADenial(t *testing.T) {
	place := newPlace(t)
	store := filepath.Join(place.Workspace, "state", "store.csv")
	place.Resolver.Own = append(place.Resolver.Own, paths.Own{Path: store})
	makeFiles(t, place.Workspace, "payroll/a.csv", "logs/l1500", "logs/m30000.ledger", "state/store.csv", "many/0.csv")
	for i := 1; i < 21_000; i++ {
		if err := os.Link(store, fmt.Sprintf("%s/many/%d.csv", place.Workspace, i)); err != nil {
			t.Fatal(err)
		}
	}
	expectVerdicts(t, mustJudge(t, payrollPolicy, place), map[string]Verdict{
		"cat */*.csv": Deny, "rm -f [ms]*/*.csv": Deny, "cat many/*.csv": Ask, "cat many/*.md": Allow,
		"cat logs/l{6..2000}": Deny, "cat logs/l{6..1499}": Allow, "touch logs/l{30000..1}": Deny,
		"for i in $(seq 2000); do cat logs/l$i; done": Deny, "cat logs/k$RANDOM": Allow,
	})
}

func TestLargeOrdinaryCommandsPass(t *testing.T) {
	judge := mustJudge(t, payrollPolicy, newPlace(t))
	for name, command := range map[string]string{
		"colours": "cat > a.sh <<'END'\n" + strings.Repeat(`echo "\033[31mno\033[0m"`+"\n", 600) + "END",
		"grid":    "for i in {1..100}; do for j in {1..100}; do mkdir -p o/$i; echo $i $j > o/$i/$j.txt; done; done",
		"cube":    `for i in {1..100}; do for j in {1..100}; do for k in {1..100}; do echo "$i $j $k"; done; done; done`,
	} {
		if got := judgeCommand(judge, command); got.Verdict != Allow {
			t.Errorf("%s: got %s (%s)", name, got.Verdict, got.Reason)
		}
	}
}
