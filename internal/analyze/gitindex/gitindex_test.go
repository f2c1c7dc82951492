package gitindex

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/trilock-project/trilock/internal/testenv"
)

func TestUntracked(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git isn't installed")
	}
	top := t.TempDir()
	cmd := exec.Command("sh", "-ec", `git init -q; mkdir dist out-old; touch dist/a dist.txt out-old/a out.txt; git add .
		git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,lib`)
	cmd.Dir, cmd.Env = top, []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin:/usr/local/bin"}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	var snapshot Snapshot
	for name, want := range map[string]bool{
		".": false, "dist": false, "dist/a": false, "lib/build": false, "dist/b": true, "out": true, "library": true, "zzz": true,
	} {
		if got := snapshot.Untracked(filepath.Join(top, name)); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	if err := os.WriteFile(filepath.Join(top, ".git", "index"), []byte("damaged"), 0o644); err != nil {
		t.Fatal(err)
	}
	if new(Snapshot).Untracked(filepath.Join(top, "out")) {
		t.Error("a damaged index passed for an empty one")
	}
}
