//go:build unix

package gitindex

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/testenv"
)

func TestAPipeAmongTheObjectsHoldsNoSearch(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git isn't installed")
	}
	top := t.TempDir()
	cmd := exec.Command("sh", "-ec", `git init -q; touch a; git add a; git -c user.name=a -c user.email=a@example.com commit -qm a
		object=.git/objects/$(git rev-parse HEAD | sed 's|..|&/|'); rm -f $object; mkfifo $object`)
	cmd.Dir, cmd.Env = top, []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin:/usr/local/bin"}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	found, whole := Versions(top, true, func(string) (bool, bool) { return true, true })
	if len(found) != 1 || whole {
		t.Errorf("got %v, whole: %v", found, whole)
	}
	stacks := make([]byte, 1<<20)
	if running := string(stacks[:runtime.Stack(stacks, true)]); strings.Contains(running, "(*history).search") {
		t.Errorf("the search goes on:\n%s", running)
	}
}
