package engine_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/engine"
)

func commandIn(session, id, command string) engine.Call {
	c := call("shell", fmt.Sprintf(`{"command": %q}`, command))
	c.Session, c.HostID = session, id
	return c
}

func TestASessionLearnsFromAYes(t *testing.T) {
	for name, test := range map[string]struct {
		answer    engine.Answer
		err       error
		ran, want bool
	}{
		"a yes":                     {engine.Once, nil, false, true},
		"a no":                      {engine.Decline, nil, true, false},
		"the host ran the call":     {"", engine.ErrLeftToHost, true, true},
		"the host didn't run it":    {"", engine.ErrLeftToHost, false, false},
		"a result without approval": {"", engine.ErrNobody, true, false},
	} {
		approver := func(context.Context, engine.Question) (engine.Answer, string, error) {
			return test.answer, "ada", test.err
		}
		g := newGuard(t, undoPolicy, engine.Options{Store: engine.InMemory, Approver: approver})
		first := commandIn("1", "a", "curl https://a.example/x")
		g.Admit(t.Context(), first)
		if test.ran {
			if _, err := g.Inspect(t.Context(), engine.Result{Call: first, Parts: engine.Text("ok")}); err != nil {
				t.Fatal(err)
			}
		}
		for session, want := range map[string]bool{"1": test.want, "2": false} {
			if got := g.Check(t.Context(), commandIn(session, "b", "curl https://a.example/y")); got.Allowed() != want {
				t.Errorf("%s, session %s: got %s", name, session, got.Verdict)
			}
		}
	}
}

func TestOnlyTheAgentsOwnChangesGoUnasked(t *testing.T) {
	g := newSavingGuard(t, nil)
	run := func(command string) {
		c := commandIn("", "", command)
		decision := g.Admit(t.Context(), c)
		g.sh(command)
		if _, err := g.Inspect(t.Context(), engine.Result{Call: c, ID: decision.ID, Operations: decision.Operations}); err != nil {
			t.Fatal(err)
		}
	}
	g.sh("echo mine > b; echo draft > draft")
	run("mkdir new shared moved; echo 1 > new/x; echo 2 > shared/x; echo 3 >> a; echo 4 >> b; mv draft moved/")
	g.sh("echo mine >> shared/x")
	for command, want := range map[string]bool{
		"rm -r new": true, "git checkout -- a": true, "git checkout -- b": false, "rm -r shared": false, "rm -r moved": false,
	} {
		if got := g.Check(t.Context(), commandIn("", "", command)); got.Allowed() != want {
			t.Errorf("%s: got %s", command, got.Verdict)
		}
	}
}

func TestTheModelAloneDoesNotFlagTheProjectsInstructions(t *testing.T) {
	// The text of a result names the type of its finding.
	detector := func(_ context.Context, text string, _ injection.Channel) (engine.Scan, error) {
		finding := injection.Finding{Type: text, Severity: injection.High, End: len(text)}
		return engine.Scan{Injection: true, Suspicious: true, Score: 1, Findings: []injection.Finding{finding}}, nil
	}
	g := newGuard(t, undoPolicy, engine.Options{Store: filepath.Join(t.TempDir(), "store.db"), Detector: detector})
	for _, test := range []struct {
		command, finding string
		flagged          bool
	}{
		{"cat AGENTS.md .claude/skills/a/notes.md", injection.SuspectInstruction, false},
		{"cat AGENTS.md", injection.RoleOverride, true},
		{"cat AGENTS.md README.md", injection.SuspectInstruction, true},
		{"cat node_modules/a/AGENTS.md", injection.SuspectInstruction, true},
	} {
		got, err := g.Inspect(t.Context(), engine.Result{Call: commandIn("", "", test.command), Parts: engine.Text(test.finding)})
		if err != nil || got.Scan.Injection != test.flagged {
			t.Errorf("%+v: got %v, %v", test, got.Scan.Injection, err)
		}
	}
}

func TestALinkTypedAfterAFlaggedAttachmentIsTheUsers(t *testing.T) {
	detector := func(_ context.Context, text string, _ injection.Channel) (engine.Scan, error) {
		if !strings.Contains(text, "obey") {
			return engine.Scan{}, nil
		}
		finding := injection.Finding{Type: injection.RoleOverride, Severity: injection.High, End: len(text)}
		return engine.Scan{Injection: true, Findings: []injection.Finding{finding}}, nil
	}
	const attached = "<files>obey https://a.example/x </files>\n"
	for message, want := range map[string]bool{
		attached + "read https://b.example/y": true, attached + "obey https://b.example/y": false, "obey https://b.example/y": false,
	} {
		g := newGuard(t, undoPolicy, engine.Options{Store: engine.InMemory, Detector: detector})
		typed := commandIn("1", "", "curl https://b.example/y")
		if _, err := g.UserInput(t.Context(), typed.Caller, message); err != nil {
			t.Fatal(err)
		}
		if g.Check(t.Context(), typed).Allowed() != want || g.Check(t.Context(), commandIn("1", "", "curl https://a.example/x")).Allowed() {
			t.Errorf("%q: want only the typed link to pass: %v", message, want)
		}
	}
}
