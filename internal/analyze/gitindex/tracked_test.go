package gitindex

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/trilock-project/trilock/internal/testenv"
)

func TestTrackedAgreesWithGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git isn't installed")
	}
	for _, then := range []string{"true", "git update-index --index-version 4", "git update-index --skip-worktree app/b.key", "git update-index --split-index"} {
		top := t.TempDir()
		cmd := exec.Command("sh", "-ec", `git init -q; mkdir app; echo a >app/a.key; echo b >app/b.key; git add .; echo c >b.key; echo edit >>app/a.key; `+then)
		cmd.Dir, cmd.Env = top, []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin:/usr/local/bin"}
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		edited, clean := filepath.Join(top, "app", "a.key"), filepath.Join(top, "app", "b.key")
		tracked, err := Tracked([]string{edited, clean, filepath.Join(top, "b.key")})
		if then == "git update-index --split-index" {
			if err == nil {
				t.Error("an index that can't be read in full gave no error")
			}
		} else if err != nil || len(tracked) != 2 || tracked[edited].Holds(edited) || !tracked[clean].Holds(clean) {
			t.Errorf("%s: %v, %v", then, tracked, err)
		}
	}
}
