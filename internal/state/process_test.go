package state

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
)

var long = flag.Bool("long", false, "run the long tests and benchmarks: 200 kills, a million records")

// parts are what the test binary does when it is run again as a child, with a store's path.
var parts = map[string]func(path string){"race": racePart, "work": workPart}

func TestMain(m *testing.M) {
	switch part := parts[os.Getenv("STATE_TEST_PART")]; {
	case part != nil:
		part(os.Args[1])
	case strings.Join(os.Args[1:], " ") == "alerts deliver":
		s := must(Open(os.Getenv("TRILOCK_STORE")))
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		must(0, s.DeliverAlerts(ctx))
		cancel()
		must(0, s.Close())
	default:
		folder := must(os.MkdirTemp("", "trilock-key"))
		defer func() { must(0, os.RemoveAll(folder)) }()
		must(0, os.Setenv(KeyFileVariable, filepath.Join(folder, "postgres.key")))
		m.Run()
	}
}

func child(t *testing.T, part, path string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), must(os.Executable()), path)
	command.Env, command.Stderr = append(os.Environ(), "STATE_TEST_PART="+part, "GORACE=atexit_sleep_ms=0"), os.Stderr
	return command
}

// racePart makes ten calls as a hook would, once its input closes.
func racePart(path string) {
	must(io.ReadAll(os.Stdin))
	for i := range 10 {
		s, call := must(Open(path)), typical("ada", i)
		call.Settings = &Settings{Quotas: quota.Limits{ToolCallsPerHour: new(int64(100))}}
		fmt.Println(must(s.Admit(context.Background(), call)).Verdict)
		must(0, s.Close())
	}
}

func TestRacingProcessesGetExactlyTheQuota(t *testing.T) {
	path := newLocation(t)
	gate, open, err := os.Pipe()
	ok(t, err)
	var racers []*exec.Cmd
	for range 32 {
		racer := child(t, "race", path)
		racer.Stdin, racer.Stdout = gate, new(strings.Builder)
		ok(t, racer.Start())
		racers = append(racers, racer)
	}
	ok(t, gate.Close())
	ok(t, open.Close())
	var verdicts string
	for _, racer := range racers {
		ok(t, racer.Wait())
		verdicts += fmt.Sprint(racer.Stdout)
	}
	equal(t, strings.Count(verdicts, "allow"), 100)
	equal(t, strings.Count(verdicts, "deny"), 220)
	f := newFixture(t).open(path)
	equal(t, len(f.records(audit.Filter{Decision: "allow"})), 100)
	must(f.Verify(t.Context()))
}

func TestOpeningTogetherAfterAStoreWasMovedAside(t *testing.T) {
	aboutFiles(t)
	for range 20 {
		path := filepath.Join(t.TempDir(), "trilock.db")
		ok(t, must(Open(path)).Close())
		ok(t, os.Rename(path, path+".old"))
		var openers sync.WaitGroup
		for range 8 {
			openers.Go(func() {
				s, err := Open(path)
				if err == nil {
					err = s.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		openers.Wait()
	}
}

// workPart runs "tools" until it is killed: each prints its call's id. It keeps reopening the store, so
// that kills also land in recovery and checkpoints.
func workPart(path string) {
	fmt.Println()
	for {
		s := must(Open(path))
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				for i := range 5 {
					call := typical("ada", i)
					id := must(s.Admit(context.Background(), call)).CallID
					fmt.Println(id)
					must(0, s.Finish(context.Background(), Result{Actor: call.Actor, CallID: id}))
				}
			})
		}
		callers.Wait()
		must(0, s.Close())
	}
}

func TestNoToolRunsUnrecordedUnderKills(t *testing.T) {
	kills := 20
	if *long {
		kills = 200
	}
	path := newLocation(t)
	var mu sync.Mutex
	var ran []string
	var killers sync.WaitGroup
	for range 2 {
		killers.Go(func() {
			for i := range kills / 2 {
				worker := child(t, "work", path)
				lines := bufio.NewScanner(must(worker.StdoutPipe()))
				must(0, worker.Start())
				// Half die at any moment from their start, and half after their first call, however slow the machine.
				for line := 0; lines.Scan(); line++ {
					if line == i%2 {
						time.AfterFunc(rand.N(40*time.Millisecond), func() { _ = worker.Process.Kill() })
					}
					mu.Lock()
					ran = append(ran, strings.Fields(lines.Text())...)
					mu.Unlock()
				}
				if _ = worker.Wait(); worker.ProcessState.ExitCode() == 2 {
					t.Error("a worker failed before it was killed")
				}
			}
		})
	}
	killers.Wait()

	f := newFixture(t).open(path)
	report := must(f.Verify(t.Context()))
	if !*onPostgres {
		ok(t, f.db.Read(t.Context(), func(tx store.Tx) error {
			for row := range tx.Query("PRAGMA integrity_check") {
				equal(t, row.Text(0), "ok")
			}
			return nil
		}))
	}
	recorded := map[string]bool{}
	for _, r := range must(f.Latest(t.Context(), audit.Filter{Kind: audit.KindCall, Limit: int(report.Records)})) {
		recorded[r.Call] = true
	}
	for _, id := range ran {
		if !recorded[id] {
			t.Fatalf("call %s ran with no record", id)
		}
	}
	f.now = time.Now
	equal(t, f.used(quota.ToolCalls), fmt.Sprint(len(recorded)))
	t.Logf("%d kills, %d tools ran, %d records", kills, len(ran), report.Records)
	equal(t, len(ran) >= kills/2, true)
}

func TestCancelledCallersLeaveOthersAlone(t *testing.T) {
	f := newFixture(t)
	allowed := f.race(func(f fixture, i int) (allowed bool) {
		for n := range 50 {
			ctx, cancel := context.WithTimeout(t.Context(), rand.N(300*time.Microsecond))
			_, _ = f.Admit(ctx, typical("impatient", n))
			cancel()
			allowed = must(f.Admit(t.Context(), typical(fmt.Sprint("patient", i), n))).Verdict == Allow
		}
		return allowed
	})
	equal(t, allowed, 16)
	must(f.Verify(t.Context()))
}

func TestAPanicFailsItsBatchOnly(t *testing.T) {
	f := newFixture(t)
	contains(t, f.write(t.Context(), nil, func(b *batch) error {
		b.pause("ada", "nobody", "")
		panic("boom")
	}), "boom")
	f.expect(f.call(Allow, "read", `{}`), Allow)
}
