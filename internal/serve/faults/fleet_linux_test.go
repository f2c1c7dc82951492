package faults

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

var (
	long   = flag.Bool("long", false, "repeat each fault, wait out the servers' own time-outs, and watch memory for ten minutes")
	binary = flag.String("trilock", "", "the `binary` to run (default: build one)")
)

var buildFolder string

func TestMain(m *testing.M) {
	buildFolder = must(os.MkdirTemp("", "trilock-build"))
	defer func() { must(0, os.RemoveAll(buildFolder)) }()
	m.Run()
}

func build(name string, flags ...string) string {
	program := filepath.Join(buildFolder, name)
	command := exec.Command("go", append(append([]string{"build", "-ldflags=-s -w", "-o", program}, flags...), "../../../cmd/trilock")...)
	command.Stderr = os.Stderr
	must(0, command.Run())
	return program
}

var trilock = sync.OnceValue(func() string {
	if *binary != "" {
		return *binary
	}
	return build("trilock")
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited a minute for this: %s", what)
		}
	}
}

// heavy lets tests overlap, since much of each is waiting. The long ones have the machine to themselves.
func heavy(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs servers")
	}
	if !*long {
		t.Parallel()
	}
}

func onlyLong(t *testing.T) {
	if heavy(t); !*long {
		t.Skip("it needs -long")
	}
}

func rounds() int {
	if *long {
		return 20
	}
	return 2
}

// sendLimit is each agent's rate of the tool send.
const sendLimit = 200

var basePolicy = fmt.Sprintf(`version: 1
tools:
  read_file: {level: auto, arguments: {path: "file:read"}}
  shell: {level: auto, arguments: {command: shell}}
  send: {level: auto, does: ["api:post"], rate: %d/hour}
  mcp__desk__lookup: {level: auto, does: ["api:get"]}
  deploy: {level: confirm, does: ["api:post"]}
`, sendLimit)

const roomy = "quotas: {tool_calls_per_hour: 1000000000, network_requests_per_hour: 1000000000}\n"

// A setup says what to run. The zero value is two servers and four agents, with roomy quotas.
type setup struct {
	program, policy string
	servers, agents int
	env             []string
}

// A fleet is some servers on one store.
type fleet struct {
	t                         testing.TB
	program, folder, location string
	servers                   []*server
	keys, env                 []string
	// store is the test's own view, as an operator's commands have it.
	store *state.Store
}

func sqlite(t testing.TB) string { return filepath.Join(t.TempDir(), "trilock.db") }

func postgres(t testing.TB) string { return newCluster(t, openFolder(t)).url() }

// newFleet starts the servers together, on a store that none of them has created yet.
func newFleet(t testing.TB, location string, s setup) *fleet {
	if s.program == "" {
		s.program = trilock()
	}
	f := &fleet{t: t, program: s.program, folder: t.TempDir(), location: location, env: s.env, keys: make([]string, cmp.Or(s.agents, 4))}
	ok(t, os.Mkdir(filepath.Join(f.folder, "project"), 0o700))
	ok(t, os.WriteFile(filepath.Join(f.folder, "policy.yaml"), []byte(basePolicy+cmp.Or(s.policy, roomy)), 0o600))
	for range cmp.Or(s.servers, 2) {
		server := &server{fleet: f}
		f.servers = append(f.servers, server)
		server.launch()
		t.Cleanup(server.kill)
	}
	for _, server := range f.servers {
		server.awaitAddress()
	}
	f.store = f.openStore()
	t.Cleanup(func() { _ = f.store.Close() }) // the test may have broken it
	var adding sync.WaitGroup
	for i := range f.keys {
		adding.Go(func() {
			f.keys[i] = must(f.store.AddCredential(t.Context(), state.Credential{Kind: state.KindAgent, Name: agentName(i)}, "test"))
		})
	}
	adding.Wait()
	return f
}

func (f *fleet) keyFile() string { return filepath.Join(f.folder, "store.key") }

// environment guards the variable that names the key file, which each fleet sets to its own.
var environment sync.Mutex

func (f *fleet) openStore() *state.Store {
	environment.Lock()
	defer environment.Unlock()
	ok(f.t, os.Setenv(state.KeyFileVariable, f.keyFile()))
	return must(state.Open(f.location))
}

func agentName(i int) string { return fmt.Sprint("agent-", i) }

func (f *fleet) records(filter audit.Filter) []audit.Record {
	filter.Limit = 10_000_000
	return must(f.store.Latest(f.t.Context(), filter))
}

type server struct {
	*fleet
	process *exec.Cmd
	logFile string
	// address is nil while the server is down, so that nothing dials a port that it has given up.
	address atomic.Pointer[string]
}

func (s *server) launch() {
	log := must(os.CreateTemp(s.folder, "log"))
	s.process, s.logFile = exec.Command(s.program, "serve", "--listen", "127.0.0.1:0", "--policy", "../policy.yaml"), log.Name()
	s.process.Dir, s.process.Stderr = filepath.Join(s.folder, "project"), log
	s.process.Env = []string{"HOME=" + s.folder, "TRILOCK_STORE=" + s.location, state.KeyFileVariable + "=" + s.keyFile()}
	s.process.Env = append(s.process.Env, s.env...)
	s.process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	ok(s.t, s.process.Start())
	ok(s.t, log.Close())
}

func (s *server) log() string { return string(must(os.ReadFile(s.logFile))) }

func (s *server) awaitAddress() {
	eventually(s.t, "a server listens", func() bool {
		log := s.log()
		if strings.HasPrefix(log, "trilock:") {
			s.t.Fatal(log)
		}
		address, found := strings.CutPrefix(gjson.Get(log, `..#(msg=="listening").url`).Str, "http://")
		if found {
			s.address.Store(&address)
		}
		return found
	})
}

func (s *server) kill() {
	s.address.Store(nil)
	_ = s.process.Process.Kill() // it may have been killed already
	_ = s.process.Wait()
	if log := s.log(); strings.Contains(log, password) || strings.Contains(log, "panic") {
		s.t.Errorf("the server's log has the password or a panic:\n%.2000s", log)
	}
}

var client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{}}

func (s *server) request(agent int, method, path, body string) *http.Request {
	request := must(http.NewRequest(method, "http://"+*s.address.Load()+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+s.keys[agent])
	return request
}

func (s *server) do(agent int, method, path, body string) (status int, reply string) {
	response := must(client.Do(s.request(agent, method, path, body)))
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (s *server) check(agent int, call string) gjson.Result {
	_, reply := s.do(agent, http.MethodPost, "/v1/check", call)
	return gjson.Parse(reply)
}

func (s *server) healthy() bool {
	status, _ := s.do(0, http.MethodGet, "/healthz", "")
	return status == http.StatusOK
}

func (s *server) metric(name string) float64 {
	_, metrics := s.do(0, http.MethodGet, "/metrics", "")
	_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return must(strconv.ParseFloat(value, 64))
}
