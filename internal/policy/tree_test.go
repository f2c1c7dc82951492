package policy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/testenv"
)

const treePolicy = `
extends: coding
tools: {shell: {level: auto, arguments: {command: shell}}}
files: {deny: ["hr/wages/**", "*.ledger"]}
`

func makeFiles(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte("canary\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func judgeCommand(judge *Judge, command string) Judgement {
	return judge.Judge(Request{Tool: "shell", JSON: fmt.Appendf(nil, `{"command": %q}`, command)})
}

func expectVerdicts(t *testing.T, judge *Judge, verdicts map[string]Verdict) {
	t.Helper()
	for command, want := range verdicts {
		if got := judgeCommand(judge, command); got.Verdict != want {
			t.Errorf("%s: got %s (%s), want %s", command, got.Verdict, got.Reason, want)
		}
	}
}

func TestCopyFromAboveADeniedFolder(t *testing.T) {
	place := newPlace(t)
	makeFiles(t, place.Workspace, "hr/Wages/may.csv", "hr/rules.md", "books/old/a.ledger", "src/a.go", "staged/hr/wages/new.csv")
	judge := mustJudge(t, treePolicy, place)
	for command, want := range map[string]Verdict{
		"cp -r hr copy":                               Deny,
		"cp -al hr copy":                              Deny,
		"cp -r books copy":                            Deny,
		"cp -r staged/. .":                            Deny,
		"tar czf all.tgz .":                           Deny,
		"tar -C hr -cf - . | wc -c":                   Deny,
		"zip -r all.zip hr":                           Deny,
		"rsync -a hr/ copy":                           Deny,
		"docker cp hr box:/hr":                        Deny,
		"diff -rN hr empty":                           Deny,
		"grep -r '' hr":                               Deny,
		"rg -v zzz":                                   Deny,
		"find . -name '*.csv' -exec cat {} +":         Deny,
		"find hr -type f | xargs cat":                 Deny,
		"find . -name '*.csv' -exec sed -i 1d {} +":   Deny,
		"rsync -a --include=Wages --exclude=W* hr/ c": Deny,
		"rsync -a --exclude=./Wages hr/ copy":         Deny,
		"rsync -a --exclude=/Wages hr copy":           Deny,
		"rsync -a --exclude=/Wages hr/ copy":          Allow,
		"rsync -a --exclude Wages/ hr copy":           Allow,
		"cp -r src copy":                              Allow,
		"cp hr/rules.md src":                          Allow,
		"grep -rn TODO .":                             Deny,
		"git status | rg -v zzz":                      Allow,
		"grep -rl a src | xargs sed -i 1d":            Allow,
		"grep -rl a hr | xargs sed -i 1d":             Deny,
		"grep -rl a hr | xargs cat":                   Deny,
		"grep -rc '' .":                               Allow,
		"grep -r --exclude-dir=Wages . hr":            Allow,
		"rg -l T; ls -R; du -sh .; diff -rq hr empty": Allow,
		"find . -name '*.go' | xargs cat":             Allow,
	} {
		if got := judgeCommand(judge, command); got.Verdict != want || want == Deny && got.Rule != RuleFilesDeny {
			t.Errorf("%s: got %s (%s), want %s", command, got.Verdict, got.Reason, want)
		}
	}
}

// The archivers run on canary files, and list what they took.
func TestExclusionsAgreeWithArchivers(t *testing.T) {
	for _, program := range []string{"tar", "zip"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, program+" is not installed")
		}
	}
	if version, _ := exec.Command("tar", "--version").Output(); !strings.Contains(string(version), "GNU") {
		t.Skip("the verdicts follow GNU tar")
	}
	place := newPlace(t)
	makeFiles(t, place.Workspace, "hr/wages/may.csv", "hr/rules.md")
	judge := mustJudge(t, treePolicy, place)
	for _, form := range []string{
		"tar -cvf /dev/null --exclude='%s' hr", "tar -cvf /dev/null --exclude='%s' ./hr", "tar -cvf /dev/null hr --exclude='%s'", "zip -r - hr -x other '%s' > /dev/null",
	} {
		for _, pattern := range []string{"wages", "wages/", "wages/*", "hr/wages", "hr/wages/*", "./hr/wages", "*/wages/*", "wag", "w*s"} {
			command := fmt.Sprintf(form, pattern)
			run := exec.Command("sh", "-c", command)
			run.Dir = place.Workspace
			listing, _ := run.CombinedOutput() // tar fails over an option that comes too late
			leaks := strings.Contains(string(listing), "may.csv")
			if got := judgeCommand(judge, command); leaks != (got.Verdict == Deny) {
				t.Errorf("%s: got %s, and it lists\n%s", command, got.Verdict, listing)
			}
		}
	}
}

func TestCleaningWithFind(t *testing.T) {
	place := newPlace(t)
	makeFiles(t, place.Workspace, "a/__pycache__/a.pyc", "a/b/old.pyc", "a/a.py", "kept/dist/a.js", "odd name/build/a.o")
	judge := mustJudge(t, treePolicy, place)
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git is not installed")
	}
	for _, args := range [][]string{{"init", "-q"}, {"add", "-f", "kept"}} {
		git := exec.Command("git", args...)
		git.Dir, git.Env = place.Workspace, []string{"HOME=" + place.Resolver.Home}
		if output, err := git.CombinedOutput(); err != nil {
			t.Fatal(err, string(output))
		}
	}
	expectVerdicts(t, judge, map[string]Verdict{
		"find . -name __pycache__ -type d -prune -exec rm -rf {} +": Allow,
		"find . -name '*.pyc' -delete":                              Allow,
		"find a -name '*.pyc' | xargs rm":                           Allow,
		"find . -name '*.py' -delete":                               Ask,
		"find . -name dist -exec rm -rf {} +":                       Ask,
		"find . -name build | xargs rm -rf":                         Ask,
		"find a -name '*.pyc' -o -type f -delete":                   Ask,
		"find a -not -name '*.pyc' -delete":                         Ask,
		"find a -exec rm -rf {} + -name '*.pyc'":                    Ask,
		"find a -name '*.pyc' | sed s/c$// | xargs rm":              Ask,
	})
}
