package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/hosts/settings"
	"github.com/trilock-project/trilock/internal/testenv"
	"github.com/trilock-project/trilock/internal/testenv/testhost"
)

// An mcpLab has the programs that .ci/setup.d/mcp.sh installs, and scratch folders.
type mcpLab struct {
	t                testing.TB
	tools, node, dir string
	env              []string
}

func scratchMCPLab(t testing.TB) mcpLab {
	lab := mcpLab{t: t, tools: os.Getenv("TRILOCK_TEST_MCP"), node: os.Getenv("TRILOCK_TEST_NODE"), dir: t.TempDir()}
	lab.env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "TRILOCK_TEST_MCP=" + lab.tools}
	return lab
}

func newMCPLab(t *testing.T) mcpLab {
	lab := scratchMCPLab(t)
	if testing.Short() {
		t.Skip("runs outside programs")
	} else if lab.tools == "" || lab.node == "" {
		testenv.Missing(t, "TRILOCK_TEST_MCP and TRILOCK_TEST_NODE aren't set; see .ci/setup.d/mcp.sh")
	}
	return lab
}

func (l mcpLab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l mcpLab) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(l.t.Context(), args[0], args[1:]...)
	command.Dir, command.Env = l.dir, l.env
	return command
}

func (l mcpLab) npm(program string, args ...string) []string {
	return append([]string{l.node, filepath.Join(l.tools, "node_modules", ".bin", program)}, args...)
}

type mcpStep struct {
	Name      string         `json:"name,omitempty"`
	Arguments map[string]any `json:"arguments"`
	URI       string         `json:"uri,omitempty"`
	want      string
}

func (l mcpLab) byGo(steps []mcpStep, server []string) (lines []string) {
	var asked string
	client := sdk.NewClient(&sdk.Implementation{Name: "go", Version: "1"}, &sdk.ClientOptions{
		ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			asked = "asked "
			return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"allow": "once"}}, nil
		},
	})
	session, err := client.Connect(l.t.Context(), &sdk.CommandTransport{Command: l.command(server...)}, nil)
	l.check(err)
	defer func() { _ = session.Close() }()
	for _, step := range steps {
		var result any
		if asked = ""; step.URI != "" {
			result, err = session.ReadResource(l.t.Context(), &sdk.ReadResourceParams{URI: step.URI})
		} else {
			result, err = session.CallTool(l.t.Context(), &sdk.CallToolParams{Name: step.Name, Arguments: step.Arguments})
		}
		l.check(err)
		line, _ := json.Marshal(result)
		lines = append(lines, asked+string(line))
	}
	return lines
}

func (l mcpLab) play(client string, steps []mcpStep, server ...string) {
	var lines []string
	if client == "go" {
		lines = l.byGo(steps, server)
	} else {
		script, err := filepath.Abs(filepath.Join("testdata", "mcp", client))
		l.check(err)
		interpreter := map[string]string{"client.mjs": l.node, "client.py": filepath.Join(l.tools, "python", "bin", "python")}[client]
		calls, _ := json.Marshal(steps)
		var log strings.Builder
		command := l.command(append([]string{interpreter, script, string(calls)}, server...)...)
		command.Stderr = &log
		out, err := command.Output()
		if lines = strings.Split(string(out), "\n"); err != nil {
			l.t.Fatalf("%v\n%s%s", err, out, &log)
		}
	}
	for i, step := range steps {
		want, asks := strings.CutPrefix(step.want, "asked ")
		if !strings.Contains(lines[i], want) || strings.HasPrefix(lines[i], "asked ") != asks || strings.Contains(lines[i], mcpToken) {
			l.t.Errorf("%s%s: want %q, got %.600s", step.Name, step.URI, step.want, lines[i])
		}
	}
}

var mcpToken = "ghp_" + "k3J9xQ7mZp2Lw8Rt5Vb1" + "Nc6Yd4Hs0Fg3Ae7U"

func TestMCPWithRealClientsAndServers(t *testing.T) {
	type arguments = map[string]any
	for _, client := range []string{"client.mjs", "client.py", "go"} {
		t.Run(client, func(t *testing.T) {
			lab := newMCPLab(t)
			lab.env = append(lab.env, "API_TOKEN="+mcpToken)
			lab.check(os.WriteFile(filepath.Join(lab.dir, ".env"), []byte("TOKEN="+mcpToken), 0o600))
			lab.check(os.WriteFile(filepath.Join(lab.dir, "policy.yaml"), []byte("version: 1\nfiles: {deny: [payroll.csv]}"), 0o600))
			proxy := []string{"trilock", "mcp", "--policy", "policy.yaml", "--"}
			lab.play(client, []mcpStep{
				{Name: "write_file", Arguments: arguments{"path": "笔记.txt", "content": "你好"}, want: "Successfully wrote"},
				{Name: "read_multiple_files", Arguments: arguments{"paths": []string{"笔记.txt"}}, want: "你好"},
				{Name: "read_text_file", Arguments: arguments{"path": ".env"}, want: "asked TOKEN=[REDACTED:"},
				{Name: "move_file", Arguments: arguments{"source": "笔记.txt", "destination": "payroll.csv"}, want: "files-deny"},
				{Name: "write_file", Arguments: arguments{"path": "policy.yaml", "content": ""}, want: "guard-protection"},
				{Name: "directory_tree", Arguments: arguments{"path": "."}, want: "笔记.txt"},
			}, slices.Concat(proxy, lab.npm("mcp-server-filesystem", "."))...)
			lab.play(client, []mcpStep{
				{Name: "get-sum", Arguments: arguments{"a": 2, "b": 3}, want: "is 5"},
				{Name: "get-sum", Arguments: arguments{"a": "two"}, want: "argument-schema"},
				{Name: "get-env", Arguments: arguments{}, want: "[REDACTED:"},
				{Name: "get-tiny-image", Arguments: arguments{}, want: "iVBORw0KGgo"},
				{Name: "get-structured-content", Arguments: arguments{"location": "Chicago"}, want: `"humidity":`},
				{Name: "trigger-long-running-operation", Arguments: arguments{"duration": 0.05, "steps": 2}, want: "completed"},
				{URI: "demo://resource/dynamic/text/1", want: "Resource 1"},
			}, slices.Concat(proxy, lab.npm("mcp-server-everything"))...)
			lab.check(lab.command("trilock", "audit", "verify").Run())
		})
	}
}

func TestMCPServerInTheSandbox(t *testing.T) {
	lab := newMCPLab(t)
	if runtime.GOOS != "linux" {
		t.Skip("the process tier needs Linux")
	}
	outside := filepath.Join(strings.TrimPrefix(lab.env[0], "HOME="), "canary")
	lab.check(os.WriteFile(outside, []byte("sings"), 0o600))
	// The guard is told not to read the path, so only the sandbox can keep the server from it.
	policy := fmt.Sprintf("version: 1\nfiles: {read: [., %q, %q]}\nsandbox: {max_output_kb: 1}\ntools: {read_text_file: {arguments: {path: text}}}",
		lab.tools, filepath.Dir(filepath.Dir(lab.node)))
	lab.check(os.WriteFile(filepath.Join(lab.dir, "policy.yaml"), []byte(policy), 0o600))
	for want, flags := range map[string][]string{"sings": nil, `"isError":true`: {"--tier", "process"}} {
		lab.play("client.mjs", []mcpStep{
			{Name: "read_text_file", Arguments: map[string]any{"path": filepath.Join(lab.dir, "policy.yaml")}, want: "max_output_kb"},
			{Name: "read_text_file", Arguments: map[string]any{"path": outside}, want: want},
		}, slices.Concat([]string{"trilock", "mcp", "--policy", "policy.yaml"}, flags, []string{"--"}, lab.npm("mcp-server-filesystem", ".", filepath.Dir(outside)))...)
	}
}

// serve starts a program on a free port, which takes the place of ADDRESS, and returns its URL.
func (l mcpLab) serve(args ...string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	l.check(err)
	l.check(free.Close())
	address := free.Addr().String()
	args[slices.Index(args, "ADDRESS")] = address
	command := l.command(args...)
	l.check(command.Start())
	l.t.Cleanup(func() { _ = command.Wait() })
	for range 500 {
		if connection, err := net.Dial("tcp", address); err == nil {
			l.check(connection.Close())
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return "http://" + address + "/mcp"
}

// gateway returns the address of upstream behind `trilock serve`. The suite can't send a key, so a relay adds one.
func (l mcpLab) gateway(upstream string) string {
	policy := filepath.Join(l.t.TempDir(), "policy.yaml")
	l.check(os.WriteFile(policy, fmt.Appendf(nil, "version: 1\nextends: coding\nmcp_servers: {all: {url: %q}}", upstream), 0o600))
	key, err := l.command("trilock", "keys", "add", "suite").Output()
	l.check(err)
	address, err := url.Parse(l.serve("trilock", "serve", "--listen", "ADDRESS", "--policy", policy))
	l.check(err)
	proxy := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = address.Scheme, address.Host
		r.Out.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(key)))
	}}
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Else a stream's early headers close the request's body, which the relay may still be reading.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	}))
	l.t.Cleanup(relay.Close)
	return relay.URL + "/mcp/all"
}

// passed counts the conformance suite's successful checks, by scenario and name.
func (l mcpLab) passed(url, revision string) map[string]int {
	out := l.t.TempDir()
	if log, err := l.command(l.npm("conformance", "server", "--url", url, "--requirements", revision, "-o", out)...).CombinedOutput(); err != nil {
		l.t.Errorf("%v\n%s", err, log[max(0, len(log)-6000):])
	}
	files, _ := filepath.Glob(filepath.Join(out, "*", "checks.json"))
	passed := map[string]int{}
	for _, file := range files {
		checks, err := os.ReadFile(file)
		l.check(err)
		scenario := filepath.Base(filepath.Dir(file))
		if failed := gjson.GetBytes(checks, `#(status=="FAILURE").errorMessage`); failed.Exists() {
			l.t.Logf("%s at %s: %.300s", scenario, url, failed.Str)
		}
		for _, id := range gjson.GetBytes(checks, `#(status=="SUCCESS")#.id`).Array() {
			passed[scenario[:len(scenario)-len("-2026-01-01T00-00-00-000Z")]+" "+id.Str]++
		}
	}
	return passed
}

func TestMCPConformance(t *testing.T) {
	lab := newMCPLab(t)
	server := filepath.Join(t.TempDir(), "server")
	if log, err := exec.Command("go", "build", "-o", server, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	for revision, stateless := range map[string]string{"2026-07-28": "-stateless=true", "2025-11-25": "-stateless=false"} {
		direct := lab.passed(lab.serve(server, "-http", "ADDRESS", stateless), revision)
		proxied := lab.passed(lab.serve("trilock", "mcp", "--listen", "ADDRESS", "--url", lab.serve(server, "-http", "ADDRESS", stateless)), revision)
		fronted := lab.passed(lab.gateway(lab.serve(server, "-http", "ADDRESS", stateless)), revision)
		total := 0
		for check, count := range direct {
			if total += count; proxied[check] < count {
				t.Errorf("%s: %s passes only without the proxy", revision, check)
			}
			if fronted[check] < count {
				t.Errorf("%s: %s passes only without the gateway", revision, check)
			}
		}
		if t.Logf("%s: %d checks pass directly", revision, total); total == 0 {
			t.Error("the suite ran no check")
		}
	}
}

const echoServer = "mcp-echo-server"

// The benchmark starts this test program again as a server that does next to nothing.
func init() {
	if len(os.Args) != 3 || os.Args[1] != echoServer {
		return
	}
	size, _ := strconv.Atoi(os.Args[2])
	manual, _ := os.ReadFile(os.Getenv("PROSE"))
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		result := `{"tools":[{"name":"lookup","inputSchema":{"type":"object","properties":{"word":{"type":"string"}}}}]}`
		if gjson.GetBytes(lines.Bytes(), "method").Str == "tools/call" {
			start := rand.IntN(len(manual) - size)
			text, _ := json.Marshal(string(manual[start : start+size]))
			result = `{"content":[{"type":"text","text":` + string(text) + "}]}"
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", gjson.GetBytes(lines.Bytes(), "id").Raw, result)
	}
	os.Exit(0)
}

// BenchmarkMCPCall times whole round trips between processes, with the audit log on disk. Each
// result is another stretch of the licence's text. What the proxy adds is the difference of two medians.
func BenchmarkMCPCall(b *testing.B) {
	for _, size := range []string{"100", "10000"} {
		for _, route := range []string{"direct", "proxy", "session"} {
			b.Run(size+"B/"+route, func(b *testing.B) {
				lab := scratchMCPLab(b)
				prose, _ := filepath.Abs(filepath.Join("..", "..", "LICENSE"))
				lab.env = append(lab.env, "PROSE="+prose)
				lab.check(os.WriteFile(filepath.Join(lab.dir, "policy.yaml"), []byte("version: 1\nquotas: {tool_calls_per_hour: 100000000}"), 0o600))
				self, _ := os.Executable()
				command := lab.command(append(map[string][]string{
					"proxy":   {"trilock", "mcp", "--policy", "policy.yaml", "--"},
					"session": {"trilock", "mcp", "--policy", "policy.yaml", "--session", "one", "--"},
				}[route], self, echoServer, size)...)
				in, _ := command.StdinPipe()
				out, _ := command.StdoutPipe()
				lab.check(command.Start())
				defer func() { _, _ = in.Close(), command.Wait() }()
				replies := bufio.NewReaderSize(out, 1<<16)
				var times []time.Duration
				for i := 0; b.Loop(); i++ {
					start := time.Now()
					_, _ = fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"lookup","arguments":{"word":"w%[1]d"}}}`+"\n", i)
					reply, err := replies.ReadSlice('\n')
					if times = append(times, time.Since(start)); err != nil || !gjson.GetBytes(reply, "result").Exists() || gjson.GetBytes(reply, "result.isError").Bool() {
						b.Fatalf("%s %v", reply, err)
					}
				}
				slices.Sort(times)
				b.ReportMetric(float64(times[len(times)/2].Microseconds()), "median-µs")
			})
		}
	}
}

func TestInitMCPGuardsRealCodingAgents(t *testing.T) {
	lab := newMCPLab(t)
	if !testhost.Isolated(t) {
		return
	}
	for _, host := range []struct{ name, file, tool string }{
		{testhost.Claude, ".claude.json", "mcp__files__read_text_file"},
		{testhost.Gemini, ".gemini/settings.json", "mcp_files_read_text_file"},
	} {
		cli := testhost.New(t, host.name)
		lab.dir, lab.env = cli.Project, cli.Env
		server := lab.npm("mcp-server-filesystem", cli.Project)
		file, err := settings.Load(filepath.Join(cli.Home, host.file))
		lab.check(err)
		lab.check(file.Set(map[string]any{"command": server[0], "args": server[1:]}, "mcpServers", "files"))
		lab.check(file.Edited().Save())
		lab.check(lab.command("trilock", "init", "mcp").Run())
		var steps []testhost.Step
		for _, name := range []string{"notes.txt", ".env"} {
			lab.check(os.WriteFile(filepath.Join(cli.Project, name), []byte(name+" holds "+mcpToken), 0o600))
			steps = append(steps, testhost.Step{Tool: host.tool, Input: testhost.Object{"path": name}})
		}
		if host.name == testhost.Claude {
			cli.Args = append([]string{"--allowedTools", "mcp__files"}, cli.Args...)
		}
		model := testhost.NewModel(t, steps...)
		output, err := cli.Run(model.URL, "go")
		results, _ := model.Results()
		if err != nil || len(results) != 2 || !strings.Contains(results[0], "notes.txt holds [REDACTED:") || !strings.Contains(results[1], "trilock approve") {
			t.Errorf("%s: %v\n%s\n%s", host.name, err, results, output)
		}
	}
}
