package sandbox

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/testenv"
	"github.com/trilock-project/trilock/internal/wordlist"
)

const (
	canary = "canary-never-seen"
	// publicAddress stands for every public host. The tests' dialer turns it into loopback.
	publicAddress = "93.184.216.34"
	ordinaryUser  = 54321
)

var (
	isolating = []Tier{Process, Container, MicroVM}
	allTiers  = append([]Tier{Host}, isolating...)
)

func TestMain(m *testing.M) {
	resolve = func(_ context.Context, _, name string) ([]netip.Addr, error) {
		if strings.HasPrefix(name, "rebound.") {
			return []netip.Addr{netip.MustParseAddr("10.0.0.5")}, nil
		}
		return []netip.Addr{netip.MustParseAddr(publicAddress)}, nil
	}
	dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		host, port, _ := net.SplitHostPort(address)
		if host != publicAddress && host != "127.0.0.1" && host != "localhost" && !strings.HasSuffix(host, "example.com") {
			return nil, errors.New("the proxy dialled " + address)
		}
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
	}
	if script := os.Getenv("TEST_GUARD_SCRIPT"); script != "" {
		beGuard(script)
	}
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		// No test may find the machine's own registries.
		if wordlist.HasPrefixOf("XDG_ GIT_ DOCKER_ TRILOCK_POLICY PIP_ UV_ NPM_ COREPACK_ CARGO_ MAVEN_ GOPROXY GOSUMDB GOFLAGS HTTPS_PROXY NO_PROXY", strings.ToUpper(name)) {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"RUSTUP_HOME": cmp.Or(os.Getenv("RUSTUP_HOME"), os.Getenv("HOME")+"/.rustup"),
		"HOME":        home, "DOCKER_HOST": os.Getenv("TRILOCK_TEST_DOCKER_HOST"), "DEPLOY_TOKEN": canary, "SERVICE_KEY": canary, "PASSED": "on purpose",
	} {
		_ = os.Setenv(name, value)
	}
	_, _ = os.Setenv("GOPROXY", "off"), os.Setenv("GOSUMDB", "off")
	_ = os.WriteFile(home+"/.gitconfig", []byte("[user]\nname = 李 \\\"Li\\\" Test\nemail = li@example.com\n[http]\nextraHeader = "+canary+"\n"), 0o600)
	_ = os.WriteFile(home+"/diary", []byte(canary), 0o644)
	_ = flag.Set("test.parallel", "4") // most of these tests wait; the command line still wins
	status := m.Run()
	_ = os.RemoveAll(home)
	os.Exit(status)
}

// beGuard is the test binary as a program that runs one script, to be killed meanwhile.
func beGuard(script string) {
	rules, err := trilock.ParsePolicy(os.Getenv("TEST_GUARD_POLICY"))
	if err != nil {
		panic(err)
	}
	guard, err := trilock.New(rules, trilock.Options{Store: trilock.InMemory})
	if err != nil {
		panic(err)
	}
	result, err := Run(context.Background(), guard, Command{Args: []string{"sh", "-c", script}, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
	if err != nil {
		panic(err)
	}
	os.Exit(result.Status)
}

// A rig is a workspace with a guard.
type rig struct {
	*testing.T
	tier          Tier
	top, work     string
	policy, store string
	guard         *trilock.Guard
	// session, if set, runs the commands.
	session *Session
}

func each(t *testing.T, tiers []Tier, test func(*rig)) {
	t.Parallel()
	for _, tier := range tiers {
		t.Run(string(tier), func(t *testing.T) {
			t.Parallel()
			test(newRig(t, tier))
		})
	}
}

func newRig(t *testing.T, tier Tier) *rig {
	switch {
	case testing.Short() && (tier == Container || tier == MicroVM):
		t.Skip("needs an engine or QEMU")
	case tier == Container && os.Getenv("TRILOCK_TEST_IMAGE") == "":
		testenv.Missing(t, "no container engine: see .ci/setup.d/sandbox.sh")
	case tier == MicroVM && os.Getenv("TRILOCK_TEST_GUEST") == "":
		testenv.Missing(t, "no microVM guest: see .ci/setup.d/sandbox.sh")
	case tier == MicroVM && os.Getenv("TEST_FEW_BOOTS") != "" && !strings.HasPrefix(t.Name(), "TestFiles"):
		t.Skip("root's run covers this")
	}
	r := &rig{T: t, tier: tier, top: t.TempDir()}
	r.work = filepath.Join(r.top, `a "b", 项目`)
	r.must(os.Mkdir(r.work, 0o700))
	r.use("", "")
	if tier == Process {
		if _, err := Run(t.Context(), r.guard, Command{Args: []string{"true"}}); err != nil {
			testenv.Missing(t, err.Error())
		}
	}
	return r
}

// use makes a guard whose policy has more sections, and more keys in its sandbox section.
func (r *rig) use(sections, keys string) {
	if !strings.Contains(keys, "wait:") {
		keys = "wait: 1ms, " + keys
	}
	r.policy = fmt.Sprintf("version: 1\n%s\nsandbox: {tier: %s, engine: %q, image: %q, guest: %q, %s}", sections, r.tier,
		os.Getenv("TRILOCK_TEST_ENGINE"), os.Getenv("TRILOCK_TEST_IMAGE"), os.Getenv("TRILOCK_TEST_GUEST"), keys)
	rules, err := trilock.ParsePolicy(r.policy)
	r.must(err)
	guard, err := trilock.New(rules, trilock.Options{Workspace: r.work, Store: cmp.Or(r.store, trilock.InMemory), Protect: []string{r.work + "/trilock.yaml"}})
	r.must(err)
	r.Cleanup(func() { _ = guard.Close() })
	r.guard = guard
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) need(programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(r, program+" isn't installed")
		}
	}
}

func (r *rig) write(files map[string]string) {
	for name, content := range files {
		path := filepath.Join(r.work, name)
		r.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
	}
}

func (r *rig) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.work, name))
	return string(content)
}

// outside runs a script in the workspace, without a sandbox.
func (r *rig) outside(script string) string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.work
	output, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func (r *rig) run(script string, command Command) (string, Result) {
	r.Helper()
	output := &transcript{}
	if given, ok := command.Stdout.(*transcript); ok {
		output = given
	}
	command.Args, command.Stdout, command.Stderr = []string{"sh", "-c", script}, output, output
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Minute)
	defer cancel()
	run := Run
	if r.session != nil {
		run = func(ctx context.Context, guard *trilock.Guard, command Command) (Result, error) {
			return r.session.Run(ctx, guard, command)
		}
	}
	result, err := run(ctx, r.guard, command)
	if err != nil {
		r.Fatalf("%v\n%s", err, output)
	}
	if strings.Contains(output.String(), canary) {
		r.Errorf("the command saw the canary:\n%s", output)
	}
	return output.String(), result
}

// check runs lines that start with `can` or `cannot` in one sandbox.
func (r *rig) check(lines string, command Command) Result {
	r.Helper()
	const verbs = `can() { (eval "$1") || echo "WRONG, failed: $1"; }; cannot() { if (eval "$1"); then echo "WRONG, worked: $1"; fi; }` + "\n"
	output, result := r.run(verbs+lines+"\necho finished", command)
	if strings.Contains(output, "WRONG") || !strings.Contains(output, "finished\n") {
		r.Errorf("%s", output)
	}
	return result
}

// A transcript collects output, and calls cue once when that has the word READY.
type transcript struct {
	mutex sync.Mutex
	text  strings.Builder
	cue   func()
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text.Write(p)
	if t.cue != nil && strings.Contains(t.text.String(), "READY") {
		t.cue()
		t.cue = nil
	}
	return len(p), nil
}

func (t *transcript) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.text.String()
}

func (r *rig) eventually(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("never happened: " + what)
		}
	}
}

// TestAsOrdinaryUser runs the whole suite again, with copies of what such a user can't reach.
func TestAsOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 || testing.Short() {
		t.Skip("needs root, and isn't short")
	}
	t.Parallel()
	dir, err := os.MkdirTemp("", "ordinary")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	self, err := os.Executable()
	if err = errors.Join(err, os.Chmod(dir, 0o755)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(dir+"/TEST_BINARY", "-test.skip=TestProjects")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "TEST_FEW_BOOTS=1"}
	for _, variable := range append(os.Environ(), "TEST_BINARY="+self) {
		name, value, _ := strings.Cut(variable, "=")
		if name == "TEST_BINARY" || name == "TRILOCK_TEST_ENGINE" || name == "TRILOCK_TEST_GUEST" {
			if output, err := exec.Command("cp", "-rL", value, dir+"/"+name).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			cmd.Env = append(cmd.Env, name+"="+dir+"/"+name)
		} else if strings.HasPrefix(name, "TRILOCK_TEST_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
