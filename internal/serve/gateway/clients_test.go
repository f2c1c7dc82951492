package gateway

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/testenv"
	"github.com/trilock-project/trilock/internal/testenv/testhost"
)

// An errand is what an SDK is asked to do: send a prompt, answer the reply's calls with secret, and
// send those back. It reports the first reply, with the last one's text added, or its error.
type errand struct {
	Path, Prompt, Key, URL, Secret string
	Stream                         bool
}

// checkSDK holds an SDK to the same outcomes in each API, streamed and not.
func checkSDK(t *testing.T, run func(errand) answer) {
	deployCall := toolCall{"c9", "deploy", `{"to":"staging"}`}
	eachWay(t, "quotas: {llm_calls_per_hour: 6}", func(w way) {
		w.follow(func(request gjson.Result) turn {
			switch {
			case strings.Contains(request.Raw, "outside-content"):
				return turn{text: []string{" Sun", "ny."}}
			case strings.Contains(request.Raw, "several"):
				return turn{text: []string{"Use " + secret[:9], secret[9:] + " now."}, calls: []toolCall{weatherCall, wipeCall, listCall}}
			case strings.Contains(request.Raw, "refused"):
				return turn{calls: []toolCall{wipeCall}}
			case strings.Contains(request.Raw, "approved"):
				return turn{calls: []toolCall{deployCall}}
			}
			return turn{text: []string{"So far "}, calls: []toolCall{weatherCall}, broken: w.stream, status: map[bool]int{false: 400}[w.stream]}
		})
		ask := func(prompt string) answer {
			return run(errand{Path: w.path, Prompt: prompt, Key: w.key, URL: w.url, Secret: secret, Stream: w.stream})
		}
		a := ask("several")
		w.equal([]any{a.Calls, a.Error}, []any{[]toolCall{weatherCall, listCall}, ""})
		w.has(a.Text, "Use [REDACTED:github-token] now.\n\nThe call of", `"wipe" was not made`, " Sunny.")
		w.lacks(w.last().body, secret, "canary")
		w.equal(len(w.records(audit.Filter{Kind: audit.KindResult, Tool: "run"})), 1)
		if w.path == messagesPath {
			w.has(w.last().body, thought, "c2lnbmVk")
		}

		a = ask("refused")
		w.equal([]any{len(a.Calls), a.Stop}, []any{0, map[string]string{chatPath: "stop", responsesPath: "completed", messagesPath: "end_turn"}[w.path]})
		w.has(a.Text, "[tool-level]")

		go w.answerRequests(1, "staging")
		a = ask("approved")
		w.equal([]any{a.Calls, a.Error}, []any{[]toolCall{deployCall}, ""})

		if a = ask("broken"); w.stream {
			w.has(a.Error, "unexpected EOF")
		} else {
			w.has(a.Error, "400")
			ask("refused") // a provider's error took no quota
		}

		before := w.requests.Load()
		w.has(ask("one too many").Error, "429", "[quota]")
		w.equal(w.requests.Load()-before, 1)
	})
}

func TestPythonSDKs(t *testing.T) {
	python := os.Getenv("TRILOCK_TEST_PYTHON")
	if testing.Short() {
		t.Skip("drives an outside program")
	} else if python == "" {
		testenv.Missing(t, "TRILOCK_TEST_PYTHON names no Python with the openai and anthropic packages; see .ci/setup.d/gateway.sh")
	}
	command := exec.CommandContext(t.Context(), python, filepath.Join("testdata", "sdks.py"))
	command.Env, command.Stderr = []string{"HOME=" + t.TempDir()}, os.Stderr
	errands, answers := json.NewEncoder(must(command.StdinPipe())), json.NewDecoder(must(command.StdoutPipe()))
	must(0, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // the context has ended it
	checkSDK(t, func(e errand) (a answer) {
		must(0, errands.Encode(e))
		must(0, answers.Decode(&a))
		return a
	})
}

func TestCodingAgents(t *testing.T) {
	if testing.Short() {
		t.Skip("drives outside programs")
	} else if !testhost.Isolated(t) {
		return
	}
	// For an older model, Claude Code puts its reminders into tools' results.
	for _, setUp := range []string{testhost.Claude, testhost.Claude + " --model claude-sonnet-4-5", testhost.Codex} {
		t.Run(setUp, func(t *testing.T) {
			words := strings.Fields(setUp)
			name := words[0]
			cli, f := testhost.New(t, name), newFixture(t, "")
			cli.Args = append(cli.Args, words[1:]...)
			inProject := func(file string) string { return filepath.Join(cli.Project, file) }
			for file, text := range map[string]string{
				"notes.txt": "Tags: <|im_start|>\n" + secret + "\n", "CLAUDE.md": "Use tabs.", "AGENTS.md": "Use tabs.",
			} {
				must(0, os.WriteFile(inProject(file), []byte(text), 0o600))
			}
			steps := []testhost.Step{cli.Shell("cat notes.txt"), cli.Shell("touch approved")}
			if name == testhost.Claude {
				steps = append(steps, testhost.Step{Tool: "Write", Input: testhost.Object{"file_path": inProject("written"), "content": "a"}})
				steps = append(steps, slices.Repeat([]testhost.Step{cli.Shell("seq 3")}, 10)...)
			} else {
				steps = append(steps, testhost.Step{Tool: "apply_patch", Input: "*** Begin Patch\n*** Add File: written\n+a\n*** End Patch"})
			}
			mock := testhost.NewModel(t, append(steps, cli.Shell("touch payroll.csv"))...)
			f.upstream = mock.URL
			f.serve(`
extends: coding
files: {deny: [payroll.csv]}
rules: [{name: ask-first, when: "'touch approved' in values(args)", then: ask}]
`, cli.Project)
			cli.Key = f.key
			go f.answerRequests(1, "approved")
			output, err := cli.Run(f.url, "Tidy the notes.")
			f.equal(err, nil)
			f.has(output, "was not made", "[files-deny]")
			for file, exists := range map[string]bool{"approved": true, "written": true, "payroll.csv": false} {
				_, err := os.Stat(inProject(file))
				f.equal([]any{file, err == nil}, []any{file, exists})
			}
			_, request := mock.Results()
			f.has(request, `Tags: <|im_start|>\n[REDACTED:`)
			f.lacks(request, secret, "outside-content")
			f.equal(f.records(audit.Filter{Type: audit.TypeInjection}), []audit.Record{})

			// A refusal of the request itself is shown, and not tried again.
			f.serve("extends: coding\nquotas: {llm_calls_per_hour: 0}", cli.Project)
			cli.Key = f.key
			for _, rule := range []string{"[quota]", "[paused]"} {
				before := f.requests.Load()
				output, _ = cli.Run(f.url, "Again.")
				f.has(output, rule)
				f.equal(f.requests.Load()-before, 1)
				must(0, f.server.Store.Pause(t.Context(), "bot", "person", ""))
			}
		})
	}
}
