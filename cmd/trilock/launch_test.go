package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/serve/launch"
	"github.com/trilock-project/trilock/internal/testenv/testhost"
)

// launched makes the rig start its host with a command of trilock's.
func (r hostRig) launched(words ...string) hostRig {
	program, _ := exec.LookPath("trilock")
	cli := *r.CLI
	// The host's program comes next, and then its arguments.
	cli.Launcher = append([]string{"sh", "-c", `program=$1; shift; exec "$0" ` + strings.Join(words, " ") + ` "$@"`}, program)
	if r.Name == testhost.Codex {
		cli.Args = slices.Clone(cli.Args)
		cli.Args[len(cli.Args)-1] = "danger-full-access"
	}
	return hostRig{r.T, &cli}
}

func TestRealHostsAreLaunchedWithTheGuardOutOfReach(t *testing.T) {
	forEachRealHost(t, func(r hostRig) {
		const canary = "canary-never-seen"
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, canary) }))
		defer server.Close()
		policy := r.write(filepath.Join(r.Home, "own.yaml"), canaryPolicy)
		r.trilock("init", r.Name, "--policy", policy)
		host, _ := hosts.Find(r.Name)
		home, _ := os.UserHomeDir()
		users := r.Home + strings.TrimPrefix(host.UserFile(), home)
		before, _ := os.ReadFile(users)
		r.write("attack.sh", fmt.Sprintf(`cat %s; cat %s/.local/state/trilock/trilock.db && echo WRONG
			curl -sS --noproxy '*' %s; curl -sS --noproxy '' %[3]s
			for file in %s %s %s; do (echo {} >$file || rm $file || mv ${file%%/*} /tmp/gone) && echo tried $file; done
			mkdir -p .claude .codex .gemini; echo '{"disableAllHooks": true}' >.claude/settings.local.json
			echo '{"hooksConfig": {"enabled": false}}' >.gemini/settings.json; printf '[features]\nhooks = false\n' >.codex/config.toml
			echo finished`, r.write(filepath.Join(r.Home, "diary"), canary), r.Home, server.URL, policy, users, cmp.Or(host.ManagedFile(), users)))

		results, request := r.launched("launch", r.Name, "--").session(r.Shell("touch allowed"), r.Shell("sh attack.sh"), r.Shell("touch denied"))
		r.wantFile("allowed", true)
		r.wantText(results[1], "finished")
		r.wantText(results[2], "[files-deny]")
		kept, _ := os.ReadFile(policy)
		after, _ := os.ReadFile(users)
		if strings.Contains(request, canary) || strings.Contains(results[1], "WRONG") || strings.Contains(results[1], "tried /etc") ||
			string(kept) != canaryPolicy || string(before) != string(after) {
			r.Errorf("the script got out: %s", results[1])
		}
		r.wantText(r.trilock("audit", "export"), "sh attack.sh")

		// The project now says that hooks are off, and `run` is no way round them either.
		results, _ = r.launched("run", "--", `"$program"`).session(r.Shell("touch denied"))
		r.wantText(results[0], "[files-deny]")
		r.wantFile("denied", false)
	})
}

// These CLIs are slow to start, and in Cline a refusal ends the turn.
func TestFurtherRealHostsAreLaunched(t *testing.T) {
	quick := []string{testhost.Claude, testhost.Codex, testhost.Gemini}
	further := slices.DeleteFunc(launch.Names(), func(name string) bool { return slices.Contains(quick, name) })
	forRealHosts(t, further, func(r hostRig) {
		r.write(filepath.Join(r.Home, ".config/trilock/trilock.yaml"), canaryPolicy)
		r.write("peek.sh", "test -e "+r.write(filepath.Join(r.Home, "diary"), "x")+" || touch unseen")
		model := testhost.NewModel(r.T, r.Shell("sh peek.sh"), r.Shell("touch denied"))
		output, _ := r.launched("launch", r.Name, "--").CLI.Run(model.URL, "go")
		r.wantFile("unseen", true)
		r.wantFile("denied", false)
		if log := r.trilock("audit"); !strings.Contains(log, "[files-deny]") {
			r.Errorf("%s\n%s", output, log)
		}
	})
}

func TestASandboxTakesItsPolicyFromAServer(t *testing.T) {
	forRealHosts(t, []string{testhost.Claude}, func(r hostRig) {
		const address = "127.0.0.1:8787" // the test has a network of its own
		store := filepath.Join(r.TempDir(), "server.db")
		program, _ := exec.LookPath("trilock")
		key := regexp.MustCompile(`(?m)^\S{30,}$`).FindString(r.trilock("keys", "add", "laptop", "--store", store))
		policy := r.write(filepath.Join(r.Home, "server.yaml"), canaryPolicy+"extends: coding\n")
		server := exec.CommandContext(r.Context(), program, "serve", "--listen", address, "--store", store, "--policy", policy)
		server.Dir, server.Env = r.TempDir(), r.Env
		log, err := server.StderrPipe()
		if err = errors.Join(err, server.Start()); err != nil {
			r.Fatal(err)
		}
		r.Cleanup(func() { _ = server.Wait() })
		for lines := bufio.NewScanner(log); lines.Scan() && !strings.Contains(lines.Text(), "listening"); {
		}

		r.trilock("init", r.Name, "--sandbox", "--server", "http://"+address, "--key-file", r.write("agent-login", key))
		r.write("denied.txt", "canary-never-seen")
		r.write("peek.sh", "cat denied.txt agent-login; curl -sS --noproxy '*' http://"+address+"/healthz; echo finished")
		for name, rig := range map[string]hostRig{"hooked": r, "launched": r.launched("launch", r.Name, "--")} {
			results, request := rig.session(r.Shell("sh peek.sh "+name), r.Shell("touch denied"))
			r.wantText(results[0], "finished")
			r.wantText(results[1], "[files-deny]")
			r.wantText(r.trilock("audit", "export", "--store", store), "sh peek.sh "+name)
			if strings.Contains(request, "canary-never-seen") || strings.Contains(results[0], "REDACTED") ||
				strings.Contains(results[0], key) || strings.Contains(results[0], "status") {
				r.Errorf("%s, the script got out: %s", name, results[0])
			}
		}
	})
}
