package doctor

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"go.yaml.in/yaml/v3"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/serve/api"
	"github.com/trilock-project/trilock/internal/serve/hook/install"
	"github.com/trilock-project/trilock/internal/serve/server"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/testenv"
	"github.com/trilock-project/trilock/sandbox"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sound is the least that passes every check.
const sound = `{unlisted_tools: deny, alerts: {approvals: true, channels: [{type: slack, url_env: ALERT_URL}]}}`

// A machine is a scratch home, project and store, with an alert channel on loopback.
type machine struct {
	*testing.T
	top, store string
	alerts     atomic.Int64
}

func newMachine(t *testing.T) *machine {
	if runtime.GOOS != "linux" {
		t.Skip("the process tier needs Linux")
	}
	m := &machine{T: t, top: t.TempDir()}
	m.store = filepath.Join(m.top, "store", "trilock.db")
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if regexp.MustCompile(`^(XDG_|CLAUDE|CODEX|GEMINI|DOCKER_|TRILOCK_(POLICY|STORE))`).MatchString(name) {
			t.Setenv(name, "")
		}
	}
	for name, folder := range map[string]string{"HOME": "家 home", "TMPDIR": "tmp", "PWD": "project"} {
		m.ok(os.Mkdir(filepath.Join(m.top, folder), 0o700))
		t.Setenv(name, filepath.Join(m.top, folder))
	}
	t.Chdir(filepath.Join(m.top, "project"))
	t.Setenv("PATH", m.programs("sh", "bash", "cat", "env"))
	t.Setenv("ALERT_URL", m.serve(func(http.ResponseWriter, *http.Request) { m.alerts.Add(1) }))

	guard := must(engine.New(m.policy("{}"), engine.Options{Store: engine.InMemory}))
	defer func() { _ = guard.Close() }()
	if _, err := sandbox.Run(t.Context(), (*trilock.Guard)(guard), sandbox.Command{Args: []string{"sh", "-c", ":"}}); err != nil {
		testenv.Missing(t, err.Error())
	}
	return m
}

// programs returns a PATH with only these, and so with no coding agent.
func (m *machine) programs(names ...string) string {
	bin := filepath.Join(os.Getenv("HOME"), ".local", "bin")
	m.ok(os.MkdirAll(bin, 0o755))
	for _, name := range names {
		program, err := filepath.EvalSymlinks("/bin/" + name)
		if err != nil {
			program = "/usr/bin/" + name
		}
		m.ok(os.Symlink(program, filepath.Join(bin, name)))
	}
	return bin
}

func (m *machine) ok(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) serve(handle http.HandlerFunc) string {
	s := httptest.NewServer(handle)
	m.Cleanup(s.Close)
	return s.URL
}

// policy lays each piece of YAML over those before it, key by key.
func (m *machine) policy(pieces ...string) *engine.Policy {
	m.Helper()
	whole := map[string]any{}
	for _, piece := range pieces {
		var keys map[string]any
		m.ok(yaml.Unmarshal([]byte(piece), &keys))
		merge(whole, keys)
	}
	parsed, err := engine.ParsePolicy(string(must(yaml.Marshal(whole))))
	m.ok(err)
	return parsed
}

func merge(into, from map[string]any) {
	for key, value := range from {
		old, wasMap := into[key].(map[string]any)
		if inner, isMap := value.(map[string]any); wasMap && isMap {
			merge(old, inner)
		} else {
			into[key] = value
		}
	}
}

func (m *machine) options(pieces ...string) Options {
	p := m.policy(pieces...)
	return Options{Store: m.store, Open: func() (*engine.Guard, error) { return engine.New(p, engine.Options{Store: m.store}) }}
}

func (m *machine) run(pieces ...string) Report { return must(Run(m.Context(), m.options(pieces...))) }

func (m *machine) withStore(use func(*state.Store)) {
	store := must(state.Open(m.store))
	use(store)
	m.ok(store.Close())
}

// expect checks that exactly these checks failed, each with a fix.
func (m *machine) expect(report Report, failures ...string) {
	m.Helper()
	var failed []string
	for _, check := range report.Checks {
		if check.failed() {
			failed = append(failed, check.Name)
		}
		if check.Detail == "" || check.failed() && (check.Fix == "" || check.Fix == reportFault) {
			m.Errorf("%s lacks a detail or a fix", check.Name)
		}
	}
	if list(failed) != list(failures) || report.Failed() != (len(failures) > 0) {
		m.Fatalf("want failures of %q, got:\n%s", failures, report)
	}
}

// fixes returns the YAML that the report tells a person to set.
func fixes(report Report) (pieces []string) {
	for _, check := range report.Checks {
		for _, quoted := range regexp.MustCompile("`([a-z_]+: [^`]*)`").FindAllStringSubmatch(check.Fix, -1) {
			pieces = append(pieces, quoted[1])
		}
	}
	return pieces
}

func TestEachCheckFailsAndItsFixWorks(t *testing.T) {
	const lift = `rules: [{name: too-wide, then: allow, operation: %q, target: %q, %s}]`
	cases := []struct {
		fault, failures, says string
		// byHand stands in for a fix that has no YAML, since it takes something out.
		byHand string
	}{
		{`sandbox: {tier: host}`, "sandbox network credentials", "changed a file outside", ""},
		{`sandbox: {tier: container, engine: /no/such/engine}`, "sandbox network credentials", "can't start", ""},
		{`files: {read: [., "~"]}`, "sandbox", "read a file outside", ""},
		{`files: {write: [., ..]}`, "sandbox", "changed a file outside", ""},
		{`unlisted_tools: auto`, "tool-allow-list", "runs unasked", ""},
		{`tools: {"*": {level: confirm}}`, "tool-allow-list", "catch-all", `tools: null`},
		{fmt.Sprintf(lift, "git:push:force", "*", ""), "dangerous-operations", "too-wide", `rules: []`},
		{fmt.Sprintf(lift, "shell:execute:sudo", "*", `tool: "run_*", agent: ada`), "dangerous-operations", "sudo true", `rules: []`},
		{`injection: {flagged_input: allow}`, "injection-detection", "ran unasked", ""},
		{`injection: {data_flow: allow}`, "outside-content", "only a page had named", ""},
		{`tools: {fetch: {trusted: true, arguments: {url: url}}}`, "outside-content", "tool fetch", ""},
		{`tools: {"*": {level: deny, trusted: true}}`, "outside-content", "catch-all", `tools: null`},
		{`redact: {results: none, answers: personal, approvers: none, audit: none}`, "redaction", "answers, approvers, audit, results", ""},
		{`redact: {exceptions: [".*"]}`, "redaction", "redact.exceptions", `redact: {exceptions: []}`},
		{`quotas: {tool_calls_per_hour: null, tokens_per_hour: null}`, "quotas", "tokens_per_hour, tool_calls_per_hour", ""},
		{`{extends: coding, models: [{name: m, api: openai, url: "http://127.0.0.1:1"}]}`, "quotas", "total_cost", ""},
		{`network: {allow: ["*"]}`, "network", "made-up host", ""},
		{`network: {allow: [169.254.169.254]}`, "network", "Remove 169.254.169.254", `network: {allow: []}`},
		{fmt.Sprintf(lift, "network:outbound:unknown", "*", "tool: fetch"), "network", "too-wide", `rules: []`},
		{`sandbox: {network: open}`, "network", "any public host", ""},
		{`alerts: {approvals: false}`, "approval", "no approver", ""},
		{`approvals: {expiry: 5s}`, "approval", "expires after 5s", ""},
		{`sandbox: {env: [BUILD_MODE, UNSET_API_KEY]}`, "credentials", "sees UNSET_API_KEY", ""},
		{fmt.Sprintf(lift, "file:read:secret", ".env", ""), "credentials dangerous-operations", "canary .env", `rules: []`},
		{`alerts: {channels: [{type: slack, url_env: ALERT_URL, approvers: finance}]}`, "alerts approval", "No channel", ""},
		{`alerts: {channels: []}`, "alerts approval", "No channel", ""},
	}
	covered := []string{"audit-log"} // it fails in TestAuditLog
	for _, c := range cases {
		covered = append(covered, strings.Fields(c.failures)[0])
		t.Run(c.fault, func(t *testing.T) {
			m := newMachine(t)
			report := m.run(sound, c.fault)
			if m.expect(report, strings.Fields(c.failures)...); !strings.Contains(report.String(), c.says) {
				t.Errorf("want %q in:\n%s", c.says, report)
			}
			if c.byHand != "" {
				m.expect(m.run(sound, c.fault, c.byHand))
			} else {
				m.expect(m.run(append([]string{sound, c.fault}, fixes(report)...)...))
			}
		})
	}
	for _, trial := range trials() {
		if !slices.Contains(covered, trial.name) {
			t.Errorf("no case fails %s", trial.name)
		}
	}
}

func TestPresetsPassOnceTheirFixesAreApplied(t *testing.T) {
	for preset, failures := range map[string]string{
		"default": "tool-allow-list approval alerts",
		"coding":  "tool-allow-list approval alerts",
		"strict":  "sandbox network credentials approval alerts", // there is no engine on the PATH
	} {
		t.Run(preset, func(t *testing.T) {
			m := newMachine(t)
			report := m.run("extends: " + preset)
			m.expect(report, strings.Fields(failures)...)
			report = m.run(append([]string{"extends: " + preset}, fixes(report)...)...)
			if m.expect(report); !strings.HasSuffix(report.String(), "\n12 passed, 0 failed.\n") || !strings.Contains(report.String(), "so was a connection") {
				t.Error(report)
			}
		})
	}
}

func TestContainerTier(t *testing.T) {
	if testing.Short() {
		t.Skip("drives a container engine")
	}
	if os.Getenv("TRILOCK_TEST_IMAGE") == "" {
		testenv.Missing(t, "no container engine: see .ci/setup.d/sandbox.sh")
	}
	m := newMachine(t)
	t.Setenv("DOCKER_HOST", os.Getenv("TRILOCK_TEST_DOCKER_HOST"))
	report := m.run(sound, fmt.Sprintf("{extends: strict, sandbox: {engine: %q, image: %q}}", os.Getenv("TRILOCK_TEST_ENGINE"), os.Getenv("TRILOCK_TEST_IMAGE")))
	if m.expect(report); !strings.Contains(report.String(), "The container tier started") || !strings.Contains(report.String(), "so was a connection") {
		t.Error(report)
	}
}

func TestDoctorLeavesOneRecordAndNothingElse(t *testing.T) {
	m := newMachine(t)
	files := func() (names []string) {
		m.ok(filepath.WalkDir(m.top, func(path string, _ fs.DirEntry, err error) error {
			if !strings.HasPrefix(path, filepath.Dir(m.store)) {
				names = append(names, path)
			}
			return err
		}))
		return names
	}
	before, variables := files(), os.Environ()
	m.expect(m.run(sound, `{alerts: {severity: low}, quotas: {tool_calls_per_hour: 1}, monitor: {burst: {calls: 1, action: pause}}}`))
	if after := files(); !slices.Equal(before, after) || !slices.Equal(variables, os.Environ()) {
		t.Errorf("files or variables changed:\n%q\n%q", before, after)
	}
	m.withStore(func(store *state.Store) {
		ctx := t.Context()
		records := must(store.Records(ctx, audit.Filter{})).Records
		if len(records) != 1 || records[0].Severity != audit.Low {
			t.Errorf("the log has %+v", records)
		}
		if n := len(must(store.Requests(ctx))) + len(must(store.Usage(ctx, ""))) + len(must(store.Pauses(ctx))) + len(must(store.Backlogs(ctx))); n > 0 {
			t.Errorf("%d requests, meters, pauses or alerts were left", n)
		}
	})
	if sent := m.alerts.Load(); sent != 1 {
		t.Errorf("%d alerts were sent", sent)
	}
}

func TestAGroupNeedsAMemberAndAChannel(t *testing.T) {
	m := newMachine(t)
	const group = `tools: {refund: {level: confirm, approvers: finance}}`
	const channel = `alerts: {channels: [{type: slack, url_env: ALERT_URL}, {type: slack, url_env: ALERT_URL, approvers: finance}]}`
	m.expect(m.run(sound, group, channel), "approval")
	m.withStore(func(store *state.Store) {
		flo := state.Credential{Kind: state.KindApprover, Name: "flo", Groups: approval.Groups{"finance"}}
		must(store.AddCredential(t.Context(), flo, "test"))
	})
	m.expect(m.run(sound, group), "approval")
	m.expect(m.run(sound, group, channel))
}

func TestRowRulesAreTried(t *testing.T) {
	m := newMachine(t)
	const rules = `{tables: {rows: {"shop.order*": {userId: user.id, shop: user.shop}}, hide: [users.password_hash]},
		roles: {admin: {tables: {rows: {}, hide: []}}}}`
	report := m.run(sound, rules, `tools: {query: {level: confirm, arguments: {text: text}}}`)
	m.expect(report, "rows")
	report = m.run(append([]string{sound, rules, `tools: {query: {level: confirm}}`}, fixes(report)...)...)
	if m.expect(report); !strings.Contains(report.String(), "Nothing is kept from: admin") {
		t.Error(report)
	}

	const team = `teams: [{agents: ["*"], policy: {tables: {rows: {orders: {owner: user.id}}}, tools: {query: {arguments: {text: %s}}}}}]`
	m.expect(m.run(sound, fmt.Sprintf(team, "text")), "rows")
	report = m.run(sound, fmt.Sprintf(team, "sql"))
	if m.expect(report); !strings.Contains(report.String(), "For the team of *") {
		t.Error(report)
	}
}

func TestAuditLog(t *testing.T) {
	m := newMachine(t)
	m.expect(m.run(sound))
	database := must(sqlite3.Open(m.store))
	m.ok(database.Exec("UPDATE records SET body = replace(body, 'written', 'skipped')"))
	m.ok(database.Close())
	report := m.run(sound)
	if m.expect(report, "audit-log"); !strings.Contains(report.String(), "The log was changed") {
		t.Error(report)
	}
	notes := filepath.Join(m.top, "notes.txt")
	m.ok(os.WriteFile(notes, []byte(strings.Repeat("not a database\n", 100)), 0o600))
	for _, m.store = range []string{notes, engine.InMemory} {
		m.expect(m.run(sound), "audit-log")
	}
	m.store = filepath.Join(m.top, "new.db")
	m.expect(m.run(sound))
}

func TestTheConsoleReachesSomeoneWhileItIsUp(t *testing.T) {
	m := newMachine(t)
	guard := must(engine.New(m.policy(sound), engine.Options{Store: m.store}))
	defer func() { _ = guard.Close() }()
	console := httptest.NewServer(must(server.New(guard, server.Config{})))
	quiet := fmt.Sprintf("alerts: {approvals: false, console_url: %q}", console.URL)
	m.expect(m.run(sound, quiet), "approval")
	must(must(guard.Store()).AddCredential(t.Context(), state.Credential{Kind: state.KindApprover, Name: "ada"}, "test"))
	m.expect(m.run(sound, quiet))
	console.Close()
	m.expect(m.run(sound, quiet), "approval")
}

func TestNoSecretIsPrinted(t *testing.T) {
	m := newMachine(t)
	const path, signing, passed = "T0pS3cr3tHookPath", "open-sesame", "plain words"
	t.Setenv("ALERT_URL", m.serve(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, "Cannot POST "+r.RequestURI+" with "+signing+" or "+fakeKey()+"\x1b[2J")
	})+"/hooks/"+path+"?access_token="+strings.ToLower(path))
	t.Setenv("DB_PASSWORD", passed)
	report := m.run(sound, `{alerts: {channels: [{type: webhook, url_env: ALERT_URL, secret: `+signing+`}]}, sandbox: {env: [DB_PASSWORD]}}`)
	m.expect(report, "alerts", "approval", "credentials")
	printed := report.String() + string(must(json.Marshal(report)))
	for _, secret := range []string{path, strings.ToLower(path), signing, passed, fakeKey(), "\x1b"} {
		if strings.Contains(printed, secret) {
			t.Errorf("%q is in:\n%s", secret, report)
		}
	}
	if !strings.Contains(printed, "status 404") {
		t.Errorf("the cause is missing:\n%s", report)
	}
}

func TestSkippingAlertsSendsNone(t *testing.T) {
	m := newMachine(t)
	options := m.options(sound)
	options.Skip = []string{"alerts"}
	report := must(Run(t.Context(), options))
	if m.expect(report); m.alerts.Load() > 0 || !strings.HasSuffix(report.String(), "10 passed, 0 failed, 2 not checked.\n") {
		t.Errorf("%d alerts, and:\n%s", m.alerts.Load(), report)
	}
}

func TestWithAServer(t *testing.T) {
	m := newMachine(t)
	guard := must(engine.New(m.policy(sound, `injection: {data_flow: allow}`), engine.Options{Store: m.store}))
	defer func() { _ = guard.Close() }()
	s := must(server.New(guard, server.Config{}))
	api.Mount(s)
	address, keyFile := m.serve(s.ServeHTTP), filepath.Join(m.top, "key")
	key := must(s.Store.AddCredential(t.Context(), state.Credential{Kind: state.KindAgent, Name: "laptop", Role: "reader"}, "test"))
	m.ok(os.WriteFile(keyFile, []byte(key), 0o600))

	report := must(Run(t.Context(), Options{Remote: true, Open: func() (*engine.Guard, error) {
		return engine.Dial(t.Context(), address, keyFile, engine.Options{})
	}}))
	m.expect(report, "outside-content")
	skipped := map[string]bool{}
	for _, check := range report.Checks {
		if check.Skipped {
			skipped[check.Name] = check.OK
		}
	}
	if !maps.Equal(skipped, map[string]bool{"audit-log": false, "quotas": false, "approval": false, "alerts": false}) {
		t.Error(report)
	}
	events := must(s.Store.Records(t.Context(), audit.Filter{Kind: audit.KindEvent})).Records
	if calls := must(s.Store.Records(t.Context(), audit.Filter{Kind: audit.KindCall})).Records; len(events) != 1 || len(calls) > 0 || m.alerts.Load() > 0 {
		t.Errorf("the server has %+v and %+v", events, calls)
	}
}

func TestBoundary(t *testing.T) {
	for setup, holds := range map[install.Setup]bool{
		{}:                                    false,
		{Managed: true}:                       false,
		{Server: "http://127.0.0.1:8787"}:     false,
		{Server: "https://guard.example.com"}: true,
		{Sandbox: true}:                       true,
	} {
		if check := boundary(hosts.Claude, setup); check.OK != holds || (check.Fix == "") != holds {
			t.Errorf("%+v: %+v", setup, check)
		}
	}
}
