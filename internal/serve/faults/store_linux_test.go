package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/testenv"
)

func onBothStores(t *testing.T, test func(t *testing.T, location string)) {
	t.Run("SQLite", func(t *testing.T) { test(t, sqlite(t)) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, postgres(t)) })
}

func TestAServerIsKilled(t *testing.T) {
	heavy(t)
	onBothStores(t, func(t *testing.T, location string) {
		l := newFleet(t, location, setup{}).startLoad()
		for round := range rounds() {
			victim, survivor := l.servers[round%2], l.servers[1-round%2]
			time.Sleep(rand.N(50 * time.Millisecond))
			victim.kill()
			l.flows(survivor)
			victim.launch()
			victim.awaitAddress()
			l.flows(victim)
		}
		l.holds()
	})
}

// A server that stops without closing its connections, as behind a broken network, keeps its locks until PostgreSQL takes them.
func TestAServerFreezesWithLocksHeld(t *testing.T) {
	onlyLong(t)
	l := newFleet(t, postgres(t), setup{}).startLoad()
	frozen := l.servers[0].process.Process
	eventually(t, "it freezes in a transaction", func() bool {
		ok(t, frozen.Signal(syscall.SIGCONT))
		time.Sleep(20 * time.Millisecond)
		ok(t, frozen.Signal(syscall.SIGSTOP))
		time.Sleep(300 * time.Millisecond)
		return testenv.SQL(t, l.location, "SELECT count(*) FROM pg_locks WHERE NOT granted") != "0"
	})
	l.flows(l.servers[1])
	ok(t, frozen.Signal(syscall.SIGCONT))
	l.holds()
}

func TestPostgresRestarts(t *testing.T) {
	heavy(t)
	database := newCluster(t, openFolder(t))
	l := newFleet(t, database.url(), setup{}).startLoad()
	var id string
	var reply <-chan gjson.Result
	for round := range rounds() {
		if l.flows(); round == rounds()-1 {
			id, reply = l.servers[0].awaitApproval(0)
			l.flows()
		}
		database.stop([]syscall.Signal{syscall.SIGQUIT, syscall.SIGINT}[round%2])
		l.fails()
		equal(t, l.servers[round%2].healthy(), false)
		database.start()
	}
	l.flows()
	eventually(t, "the answer is stored", func() bool { _, err := l.store.Answer(t.Context(), id, approval.Once, "grace"); return err == nil })
	// A caller who was reading when the database went is denied, and has to ask again.
	answer := <-reply
	if answer.Get("error").Exists() {
		answer = l.servers[0].check(0, deployCall)
	}
	equal(t, answer.Get("rule").Str, state.RuleApproved)
	l.holds()
}

// smallDisk runs the test again where mounts are its own, and there returns a folder on a small file system.
func smallDisk(t *testing.T) (folder string, inside bool) {
	const variable = "TRILOCK_TEST_OWN_MOUNTS"
	if os.Getenv(variable) != "" {
		folder = openFolder(t)
		ok(t, syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=128m"))
		t.Cleanup(func() { ok(t, syscall.Unmount(folder, syscall.MNT_DETACH)) })
		return folder, true
	}
	command := exec.Command(must(os.Executable()), "-test.v", "-test.run=^"+t.Name()+"$", "-trilock", trilock())
	command.Env = append(os.Environ(), variable+"=1")
	command.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	output, err := command.CombinedOutput()
	if command.ProcessState == nil || strings.Contains(string(output), "--- SKIP") {
		testenv.Missing(t, fmt.Sprintf("it needs PostgreSQL, and root for a private mount: %v %s", err, output))
	}
	t.Logf("%s", output)
	ok(t, err)
	return "", false
}

func TestTheDiskFills(t *testing.T) {
	heavy(t)
	for name, open := range map[string]func(t *testing.T, folder string) string{
		"SQLite":     func(_ *testing.T, folder string) string { return filepath.Join(folder, "trilock.db") },
		"PostgreSQL": func(t *testing.T, folder string) string { return newCluster(t, folder).url() },
	} {
		t.Run(name, func(t *testing.T) {
			folder, inside := smallDisk(t)
			if !inside {
				return
			}
			l := newFleet(t, open(t, folder), setup{}).startLoad()
			filler := filepath.Join(folder, "filler")
			equal(t, os.WriteFile(filler, make([]byte, 128<<20), 0o600) != nil, true)
			l.fails()
			eventually(t, "the log names the cause", func() bool { return strings.Contains(l.servers[0].log(), "disk is full") })
			eventually(t, "the probe fails", func() bool {
				_, err := l.store.Admit(t.Context(), state.Admission{Tool: "read_file", Verdict: state.Allow})
				return err != nil && l.store.Probe(t.Context()) != nil
			})
			l.stop() // as a load balancer would
			ok(t, os.Remove(filler))
			eventually(t, "the probe passes", func() bool { return l.store.Probe(t.Context()) == nil })
			l.resume()
			l.holds()
		})
	}
}

// withClock builds a trilock whose store's time is off by the duration in the file "clock" in its home folder.
func withClock(t *testing.T) string {
	folder, original := t.TempDir(), must(filepath.Abs("../../state/state.go"))
	source := string(must(os.ReadFile(original)))
	equal(t, strings.Count(source, "now: db.Now"), 1)
	source = strings.NewReplacer("import (", `import ("os";`, "now: db.Now", `now: func() time.Time {
		text, _ := os.ReadFile(os.Getenv("HOME") + "/clock")
		offset, _ := time.ParseDuration(string(text))
		return db.Now().Add(offset)
	}`).Replace(source)
	changed, overlay := filepath.Join(folder, "state.go"), filepath.Join(folder, "overlay.json")
	ok(t, os.WriteFile(changed, []byte(source), 0o600))
	ok(t, os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, original, changed), 0o600))
	return build("trilock-with-clock", "-overlay", overlay)
}

func TestTheClockStepsBack(t *testing.T) {
	heavy(t)
	program := withClock(t)
	onBothStores(t, func(t *testing.T, location string) {
		l := newFleet(t, location, setup{program: program}).startLoad()
		id, reply := l.servers[0].awaitApproval(0)
		must(l.store.Answer(t.Context(), id, approval.Once, "grace"))
		equal(t, (<-reply).Get("decision").Str, "allow")
		for _, offset := range []string{"-2s", "-30m", "-48h"} {
			clock := filepath.Join(l.folder, "clock")
			ok(t, os.WriteFile(clock+".new", []byte(offset), 0o600))
			ok(t, os.Rename(clock+".new", clock))
			l.flows()
		}
		again := l.servers[1].check(0, deployCall)
		equal(t, again.Get("decision").Str, "ask")
		equal(t, time.Since(l.records(audit.Filter{Call: again.Get("id").Str})[0].Time) > 47*time.Hour, true)
		l.holds()
	})
}
