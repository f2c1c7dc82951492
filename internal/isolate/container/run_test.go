package container

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/testenv"
)

func TestTheNextRunClearsLeftoversButNoLiveContainer(t *testing.T) {
	if testing.Short() {
		t.Skip("needs an engine")
	}
	docker, image := os.Getenv("TRILOCK_TEST_ENGINE"), os.Getenv("TRILOCK_TEST_IMAGE")
	if image == "" {
		testenv.Missing(t, "no container engine: see .ci/setup.d/sandbox.sh")
	}
	t.Setenv("DOCKER_HOST", os.Getenv("TRILOCK_TEST_DOCKER_HOST"))
	parent := t.TempDir()
	start := func(name string) *run {
		r := newRun(engine{program: docker}, filepath.Join(parent, "trilock-test-"+name+filepath.Base(filepath.Dir(parent))))
		if err := os.Mkdir(r.dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if output, err := exec.Command(docker, "run", "--rm", "--detach", "--network=none", "--name", r.name(), image, "sleep", "60").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return r
	}
	left, live := start("left"), start("live")
	if err := live.lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer func() { live.engine.remove(t.Context(), live.name()); live.end() }()

	clearLeftovers(t.Context(), engine{program: docker}, parent)
	names, err := exec.Command(docker, "ps", "--format", "{{.Names}}").Output()
	if _, folder := os.Stat(left.dir); err != nil || folder == nil || strings.Contains(string(names), left.name()) || !strings.Contains(string(names), live.name()) {
		t.Errorf("running: %s; %v", names, err)
	}
}
