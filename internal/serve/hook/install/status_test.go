package install

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/hosts/settings"
)

// The real program is installed and run by the tests of cmd/trilock. Here a script stands in for it.
func TestStatusSaysWhyAHookIsOff(t *testing.T) {
	if _, err := exec.LookPath("/bin/sh"); err != nil || runtime.GOOS == "windows" || exists(hosts.Claude.ManagedFile()) {
		t.Skip("needs a POSIX shell, and a machine without managed settings")
	}
	home, project := t.TempDir(), t.TempDir()
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "PATH"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Chdir(project)
	write := func(name, text string) {
		t.Helper()
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	want := func(inForce bool, detail string) {
		t.Helper()
		if all := Statuses(t.Context()); len(all) == 0 || all[0].InForce != inForce || !strings.Contains(all[0].Detail, detail) || (all[0].Fix == "") != inForce {
			t.Errorf("got %+v, want %q", all, detail)
		}
	}
	write(filepath.Join(home, ".claude", "settings.json"), "")
	want(false, "not installed")

	program := filepath.Join(home, "trilock")
	edits, err := hosts.Claude.Edit(program+" hook claude", "")
	if err != nil || edits[0].Save() != nil {
		t.Fatal("can't write the settings", err)
	}
	want(false, "is broken")
	write(program, "#!/bin/sh\n")
	want(false, "should have been denied")
	write(program, "#!/bin/sh\necho '{\"hookSpecificOutput\": {\"permissionDecision\": \"deny\", \"permissionDecisionReason\": \"[ambiguous-arguments]\"}}'\n")
	want(true, "in force")

	write(".claude/settings.json", `{"disableAllHooks": true}`)
	want(false, "sets disableAllHooks to true")
	write(".claude/settings.local.json", `{"disableAllHooks": false}`)
	want(true, "in force")

	file, _ := settings.Load(edits[0].Path)
	if file.Delete("hooks", "PostToolUse"); file.Edited().Save() != nil {
		t.Fatal("can't write the settings")
	}
	want(false, "every PostToolUse event")
	if err := (Job{Host: hosts.Claude, Out: io.Discard}).Undo(); err != nil {
		t.Fatal(err)
	}
	want(false, "not installed")
}
