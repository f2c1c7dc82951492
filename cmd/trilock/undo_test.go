package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/trilock-project/trilock/internal/testenv/testhost"
)

const workInProgress = `git init -q -b main .
	mkdir src build; echo a > src/a.txt; echo plan > plan.md; echo todo > todo.md
	printf '.env\nbuild/\n' > .gitignore; echo 'rm -r src; echo > .env' > clean.sh; git add .; git commit -qm one
	git checkout -qb side; echo side > side.txt; git add side.txt; git commit -qm side; git checkout -q main
	echo stashed >> plan.md; git stash -q
	echo staged >> todo.md; git add todo.md; echo edited >> src/a.txt
	echo notes > notes.md; echo KEY=1 > .env; chmod 600 .env; echo out > build/out; ln -s src link`

// fingerprint prints every file's mode and checksum, and git's branches, index and stash.
const fingerprint = `find . -name .git -prune -o -printf '%p %M %l\n' -type f -exec cksum {} + | sort
	git for-each-ref; git stash list; git ls-files --stage`

func (r hostRig) sh(script string) string {
	r.Helper()
	words := slices.Concat(r.Launcher, []string{"sh", "-ec", script})
	command := exec.Command(words[0], words[1:]...)
	command.Dir = r.Project
	command.Env = append(command.Env, r.Env...)
	for _, who := range []string{"AUTHOR", "COMMITTER"} {
		command.Env = append(command.Env, "GIT_"+who+"_NAME=test", "GIT_"+who+"_EMAIL=test@example.com")
	}
	output, err := command.CombinedOutput()
	if err != nil {
		r.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func TestARealHostsAccidentsAreUndone(t *testing.T) {
	if !testhost.Isolated(t) {
		return
	}
	r := newHostRig(t, testhost.Claude)
	r.sh(workInProgress)
	r.trilock("init", r.Name)
	before := r.sh(fingerprint)
	for _, step := range []testhost.Step{
		r.Shell("rm notes.md"), r.Shell("echo oops > src/a.txt"), r.Shell("mv plan.md todo.md"), r.Shell("sh clean.sh"),
		r.Shell("git checkout ."), r.Shell("git reset --hard"), r.Shell("git clean -fdx"), r.Shell("git stash drop"),
		r.Shell("git branch -D side"), r.Write("new/file.txt"),
	} {
		results, _ := r.session(step)
		if id := regexp.MustCompile(`trilock approve ([\w-]+)`).FindStringSubmatch(results[0]); id != nil {
			approveInStore(t, filepath.Join(r.Home, ".local/state/trilock/trilock.db"), id[1])
			results, _ = r.session(step)
		}
		if r.sh(fingerprint) == before {
			t.Fatalf("%v changed nothing: %s", step.Input, results)
		}
		shown := r.trilock("undo", "--yes")
		if after := r.sh(fingerprint); after != before {
			t.Fatalf("after %v and\n%s\ngot\n%s\nwant\n%s", step.Input, shown, after, before)
		}
	}
}
