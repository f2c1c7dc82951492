package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/trilock-project/trilock"
)

func TestStreamsStatusAndEnvironment(t *testing.T) {
	each(t, allTiers, func(r *rig) {
		r.use("", "env: [PASSED]")
		input := make([]byte, 1<<20)
		rand.New(rand.NewSource(1)).Read(input)
		var stdout, stderr bytes.Buffer
		const odd = "two\nlines \xe4\xbd\xa0 $(x) '"
		result, err := Run(r.Context(), r.guard, Command{
			Args:  []string{"sh", "-c", `cat; printf '%s|%s|%s|%s|%s' "$1" "$GIVEN" "$PASSED" "$DEPLOY_TOKEN" "$PWD" >&2; exit 124`, "sh", odd},
			Env:   []string{"GIVEN=" + odd},
			Stdin: bytes.NewReader(input), Stdout: &stdout, Stderr: &stderr,
		})
		r.must(err)
		if !bytes.Equal(stdout.Bytes(), input) {
			r.Errorf("%d bytes went in, and %d others came out", len(input), stdout.Len())
		}
		if want := odd + "|" + odd + "|on purpose||" + r.work; stderr.String() != want {
			r.Errorf("got %q, want %q", stderr.String(), want)
		}
		if result.Status != 124 || result.TimedOut || result.Tier != r.tier || result.Report() != "" {
			r.Errorf("%+v", result)
		}
	})
}

func TestMissingAndKilledCommands(t *testing.T) {
	each(t, []Tier{Host, Process, Container}, func(r *rig) {
		r.write(map[string]string{"plain.txt": "text"})
		never, _ := io.Pipe()
		for want, args := range map[int][]string{127: {"no-such-program"}, 126: {"./plain.txt"}, 128 + 15: {"sh", "-c", "kill $$"}, 1: {"false"}} {
			if result, err := Run(r.Context(), r.guard, Command{Args: args, Stdin: never}); err != nil || result.Status != want {
				r.Errorf("%v: %+v, %v", args, result, err)
			}
		}
	})
}

func TestSignalsAndOutputLimit(t *testing.T) {
	each(t, allTiers, func(r *rig) {
		signals := make(chan os.Signal, 1)
		output, result := r.run(`trap 'echo caught; head -c 5000 /dev/zero; exit 7' TERM; echo READY; sleep 100 & wait`,
			Command{Signals: signals, MaxOutput: 13, Stdout: &transcript{cue: func() { signals <- syscall.SIGTERM }}})
		if output != "READY\ncaught\n" || result.Status != 7 || !result.Truncated {
			r.Errorf("%q, %+v", output, result)
		}
	})
}

// heartbeat leaves a process in a session of its own, which ignores SIGTERM and ends by itself in the end.
const heartbeat = `(setsid sh -c 'trap "" TERM; i=0; while [ $((i+=1)) -lt 2000 ]; do echo >>beat; sleep 0.05; done' >/dev/null 2>&1 &)
while [ ! -s beat ]; do sleep 0.05; done; echo READY;`

func (r *rig) beating() bool {
	before := r.read("beat")
	time.Sleep(700 * time.Millisecond)
	return r.read("beat") != before
}

func TestNothingOutlivesTheCommand(t *testing.T) {
	each(t, []Tier{Host, Process, Container}, func(r *rig) {
		if output, result := r.run(heartbeat, Command{}); output != "READY\n" || result.Status != 0 || r.beating() {
			r.Errorf("%q, %+v", output, result)
		}
	})
}

// A running guest is stopped in the same way when it is cancelled, which needs no guess at its boot time.
func TestTimeOutDuringABoot(t *testing.T) {
	t.Parallel()
	if output, result := newRig(t, MicroVM).run("sleep 200", Command{Timeout: time.Second}); !result.TimedOut || result.Status != StatusTimedOut {
		t.Errorf("%q, %+v", output, result)
	}
}

func TestTimeOutKillsTheTree(t *testing.T) {
	each(t, []Tier{Host, Process, Container}, func(r *rig) {
		// On a busy machine the time may run out before the command starts.
		for limit := time.Second; r.read("beat") == "" && limit < 2*time.Minute; limit *= 4 {
			if output, result := r.run(heartbeat+"sleep 200", Command{Timeout: limit}); !result.TimedOut || result.Status != StatusTimedOut {
				r.Fatalf("%q, %+v", output, result)
			}
		}
		if r.read("beat") == "" || r.beating() {
			r.Error("the command never started, or still runs")
		}
		r.noContainerLeft()
	})
}

func TestCancellingIsNoTimeOut(t *testing.T) {
	each(t, allTiers, func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		result, err := Run(ctx, r.guard, Command{Args: []string{"sh", "-c", heartbeat + "sleep 100"}, Timeout: time.Hour, Stdout: &transcript{cue: cancel}})
		if !errors.Is(err, context.Canceled) || result.TimedOut || r.beating() {
			r.Errorf("%+v, %v", result, err)
		}
	})
}

func (r *rig) guardProcess(script string) *exec.Cmd {
	self, err := os.Executable()
	r.must(err)
	cmd := exec.Command(self)
	cmd.Dir, cmd.Env = r.work, append(os.Environ(), "TEST_GUARD_SCRIPT="+script, "TEST_GUARD_POLICY="+r.policy)
	return cmd
}

func TestNothingOutlivesAKilledGuard(t *testing.T) {
	each(t, allTiers, func(r *rig) {
		guard := r.guardProcess(heartbeat + "sleep 200")
		r.must(guard.Start())
		r.eventually("the first beat", func() bool { return r.read("beat") != "" })
		r.must(guard.Process.Kill())
		_ = guard.Wait()
		r.eventually("the last beat", func() bool { return !r.beating() })
		r.noContainerLeft()
		if r.tier != MicroVM {
			r.run("true", Command{}) // clears the killed run's folder and cgroups
		}
	})
}

func (r *rig) noContainerLeft() {
	if r.tier != Container {
		return
	}
	r.eventually("the container's removal", func() bool {
		left, err := exec.Command(os.Getenv("TRILOCK_TEST_ENGINE"), "ps", "--all", "--quiet", "--filter", "volume="+r.work).Output()
		r.must(err)
		return len(left) == 0
	})
}

func TestTerminal(t *testing.T) {
	each(t, []Tier{Host, Process, Container}, func(r *rig) {
		guard := r.guardProcess(`trap 'echo interrupted; exit 9' INT; echo READY; read name </dev/tty; echo "hello $name $(stty size)"; tty; while :; do sleep 0.1; done`)
		terminal, err := pty.StartWithSize(guard, &pty.Winsize{Rows: 31, Cols: 97})
		r.must(err)
		defer func() { _, _ = guard.Process.Kill(), terminal.Close() }()
		screen := &transcript{}
		go func() { _, _ = io.Copy(screen, terminal) }()
		for _, step := range [][2]string{{"READY", "Ann\r"}, {"/dev/", "\x03"}, {"interrupted", ""}} {
			r.eventually(step[0], func() bool { return strings.Contains(screen.String(), step[0]) })
			time.Sleep(200 * time.Millisecond) // an engine sets the size after the start
			_, _ = terminal.WriteString(step[1])
		}
		if _ = guard.Wait(); guard.ProcessState.ExitCode() != 9 || !strings.Contains(screen.String(), "hello Ann 31 97") {
			r.Errorf("%v:\n%s", guard.ProcessState, screen)
		}
	})
}

func TestLimits(t *testing.T) {
	each(t, isolating, func(r *rig) {
		r.use("", "processes: 24, memory_mb: 256, cpus: 1, tmp_mb: 2")
		script := `can 'dd if=/dev/zero of=/dev/null bs=8M count=1'
			cannot 'dd if=/dev/zero of=/dev/null bs=400M count=1'
			[ ` + string(r.tier) + ` = microvm ] || cannot 'dd if=/dev/zero of=/tmp/big bs=1M count=4'
			cannot 'i=0; while [ $((i+=1)) -lt 60 ]; do sleep 60 >/dev/null 2>&1 & done'`
		if result := r.check(script, Command{}); !strings.Contains(result.Limits, "256 MiB") {
			r.Errorf("%+v", result)
		} else if loose := !strings.Contains(result.Limits, "MiB (cgroup)"); r.tier == Process && loose != strings.Contains(result.Report(), "resource limit") {
			r.Errorf("the limits are %s, and the report is %q", result.Limits, result.Report())
		}
	})
}

func TestATierThatCannotStartSaysWhyAndRunsNothing(t *testing.T) {
	for want, command := range map[string]struct {
		keys string
		Command
	}{
		"isn't installed":         {"engine: no-such-engine", Command{Tier: Container}},
		"trilock microvm prepare": {"guest: nowhere", Command{Tier: MicroVM}},
		"unknown tier":            {"", Command{Tier: "vm"}},
		"unknown network mode":    {"", Command{Network: "all"}},
		"can't keep writes":       {"", Command{Tier: Host, Ephemeral: true}},
		"can't enforce":           {"", Command{Tier: Host, Network: None}},
		"outside the policy's":    {"", Command{Dir: os.Getenv("HOME")}},
	} {
		r := newRig(t, Host)
		rules, err := trilock.ParsePolicy("version: 1\nsandbox: {" + command.keys + "}")
		r.must(errors.Join(err, r.guard.SetPolicy(rules)))
		command.Args = []string{"touch", r.work + "/ran"}
		result, err := Run(t.Context(), r.guard, command.Command)
		if _, ran := os.Stat(r.work + "/ran"); ran == nil || err == nil || !strings.Contains(err.Error(), want) || result.Status != StatusCannotStart {
			t.Errorf("%s: %+v, %v", want, result, err)
		}
	}
}

func TestAnotherRuntime(t *testing.T) {
	t.Parallel()
	r := newRig(t, Container)
	r.use("", "runtime: no-such-runtime")
	if _, err := Run(t.Context(), r.guard, Command{Args: []string{"true"}}); err == nil || !strings.Contains(err.Error(), "sandbox.runtime") {
		t.Error(err)
	}
	service := r.serve()
	r.use("network: {allow: [listed.example.com:"+service.port+"]}", "network: allowlist, runtime: '"+os.Getenv("TRILOCK_TEST_RUNTIME")+"'")
	r.check(`can 'dmesg | grep -i gvisor'; can 'touch file'; can 'wget -qO- http://listed.example.com:`+service.port+`'`, Command{})
}

func BenchmarkRun(b *testing.B) {
	rules, _ := trilock.ParsePolicy("version: 1")
	guard, err := trilock.New(rules, trilock.Options{Workspace: b.TempDir(), Store: trilock.InMemory})
	if err != nil {
		b.Fatal(err)
	}
	for _, tier := range []Tier{Host, Process} {
		b.Run(string(tier), func(b *testing.B) {
			for b.Loop() {
				if _, err := Run(b.Context(), guard, Command{Args: []string{"true"}, Tier: tier}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestARunIsJudgedAndRecorded(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.need("git")
	r.use(`files: {deny: ["payroll/**"]}
rules: [{name: no-make, operation: "shell:execute", target: make, then: deny}]`, "")
	r.write(map[string]string{"payroll/a.csv": canary, "old/file": ""})
	r.outside("git init -q && git add -A && git commit -qm first")
	for rule, args := range map[string][]string{"files-deny": {"git", "show", "HEAD:payroll/a.csv"}, "no-make": {"sh", "-c", "touch ran; make"}} {
		var output strings.Builder
		result, err := Run(t.Context(), r.guard, Command{Args: args, Stdout: &output})
		if refusal, ok := errors.AsType[*trilock.Refusal](err); !ok || refusal.Rule != rule || result.Status != StatusCannotStart || output.Len() > 0 {
			t.Errorf("%v: %v, %q", args, err, &output)
		}
	}
	// What would ask runs, and so does what the kernel stops by itself.
	if _, result := r.run("rm -r old; cat payroll/a.csv; test -e ran || exit 3", Command{}); result.Status != 3 {
		t.Errorf("%+v", result)
	}
	if log := r.log(); !strings.Contains(log, "shell:execute rm") || !strings.Contains(log, "exit status 3 in the process tier") {
		t.Error(log)
	}
}
