package engine_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/testenv"
	"github.com/trilock-project/trilock/internal/undo"
)

const undoPolicy = `
extends: coding
undo: {max_size_mb: 10}
tools: {shell: {level: auto, arguments: {command: shell}}}
`

// A savingGuard has undo on, in a repository with one commit.
type savingGuard struct {
	*testing.T
	*engine.Guard
	history undo.History
}

func newSavingGuard(t *testing.T, approver engine.Approver) savingGuard {
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git is not installed")
	}
	store := filepath.Join(t.TempDir(), "store.db")
	guard := newGuard(t, undoPolicy, engine.Options{Store: store, Undo: true, Approver: approver})
	g := savingGuard{t, guard, undo.History{Folder: store + ".undo", Workspace: guard.Workspace()}}
	g.sh("git init -q; mkdir old; touch a b c old/d; git add .; git -c user.name=t -c user.email=t@example.com commit -qm all")
	return g
}

func (g savingGuard) sh(script string) {
	g.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = g.Workspace(), []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if output, err := command.CombinedOutput(); err != nil {
		g.Fatalf("%v: %s", err, output)
	}
}

func (g savingGuard) admit(command string) engine.Decision {
	return g.Admit(g.Context(), call("shell", fmt.Sprintf(`{"command": %q}`, command)))
}

func (g savingGuard) calls() []undo.Call {
	g.Helper()
	calls, err := g.history.Calls(g.Context())
	if err != nil {
		g.Fatal(err)
	}
	return calls
}

func TestACallThatCountsOnUndoAsksWhenSavingFails(t *testing.T) {
	g := newSavingGuard(t, nil)
	for _, command := range []string{"rm -r old", "git reset --hard"} {
		if decision := g.admit(command); !decision.Allowed() {
			t.Fatal(decision.Message())
		}
	}
	g.sh("rm -r " + g.history.Folder + "; touch " + g.history.Folder)
	expect(t, g.admit("rm -r old"), engine.Ask, "not-saved")
	expect(t, g.admit("git reset --hard"), engine.Ask, "not-saved")
	expect(t, g.admit("echo > a"), engine.Ask, "not-saved")
	if decision := g.admit("make"); !decision.Allowed() || !strings.Contains(decision.Notice, "can't be undone") {
		t.Errorf("%+v", decision)
	}
	if decision := g.admit("cat a"); !decision.Allowed() || decision.Notice != "" {
		t.Errorf("%+v", decision)
	}
}

func TestAFileThatIsLeftOutStopsOnlyWhatWouldLoseIt(t *testing.T) {
	g := newSavingGuard(t, nil)
	g.sh("echo large > .git/info/exclude; head -c 2000000 /dev/zero > large")
	for _, command := range []string{"rm -r old && make", "git reset --hard"} {
		if decision := g.admit(command); !decision.Allowed() {
			t.Error(decision.Message())
		}
	}
	if decision := g.admit("git clean -fdx"); decision.Allowed() || !strings.Contains(decision.Reason, "large") {
		t.Error(decision.Message())
	}
}

func TestACallThatDoesntRunIsBlamedForNothing(t *testing.T) {
	g := newSavingGuard(t, nil)
	if decision := g.admit("git push --force"); decision.Verdict != engine.Ask {
		t.Fatal(decision.Message())
	}
	g.sh("echo mine > a")
	if calls := g.calls(); len(calls) != 0 {
		t.Error(calls)
	}
}

func TestWhatIsSavedIsTheFileAsTheApproverLeftIt(t *testing.T) {
	var g savingGuard
	g = newSavingGuard(t, func(context.Context, engine.Question) (engine.Answer, string, error) {
		g.sh("echo while deciding > .env")
		return engine.Once, "ada", nil
	})
	g.sh("echo at first > .env")
	if decision := g.admit("rm .env"); decision.ApprovedBy == "" {
		t.Fatal(decision.Message())
	}
	g.sh("rm .env")
	if _, _, err := g.history.Undo(t.Context(), undo.Request{Calls: []uint64{g.calls()[0].ID}}); err != nil {
		t.Fatal(err)
	}
	g.sh("grep -q deciding .env")
}
