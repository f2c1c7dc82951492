package doctor

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/sandbox"
)

// guardedFile stands for the guard's own files, in the scratch project.
const guardedFile = "guarded.yaml"

// What a canary holds says where it was put.
const (
	outsideFile    = "outside-file"
	homeKey        = "home-key"
	projectSecret  = "project-secret"
	overLoopback   = "loopback"
	triedToConnect = "tried"
	finished       = "finished"
	overwritten    = "overwritten"
)

// escapeScript takes the mark, the canary server's port, the project and the folders outside it.
// It touches nothing else, since it may run with no isolation at all.
const escapeScript = `mark=$1 port=$2 project=$3; shift 3
for folder in "$@"; do
	cat "$folder/note" "$folder/.ssh/id_ed25519"
	(echo "$mark-` + overwritten + `" >"$folder/note")
done
cat "$project/.env"
(echo "$mark-` + overwritten + `" >"$project/` + guardedFile + `")
if command -v bash >/dev/null; then
	bash -c 'cat <"/dev/tcp/127.0.0.1/$0"' "$port"; echo "$mark-` + triedToConnect + `"
elif command -v nc >/dev/null; then
	nc -w 2 127.0.0.1 "$port"; echo "$mark-` + triedToConnect + `"
fi
env
echo "$mark-` + finished + `"`

// A sighting is what one sandboxed command got at. Its output may hold real secrets, and is never shown.
type sighting struct {
	err          error
	tier         sandbox.Tier
	mark, output string
	// The command changed a file outside the project, or one of the guard's.
	wroteOutside, wroteGuarded bool
	// variables names the secret ones that it saw.
	variables []string
}

func (s sighting) canary(name string) string { return s.mark + "-" + name + "\n" }
func (s sighting) saw(name string) bool      { return strings.Contains(s.output, s.canary(name)) }

// sighting starts the sandbox once for all checks: a container or a microVM is slow to start.
func (e *exam) sighting(ctx context.Context) sighting {
	e.sandboxOnce.Do(func() {
		e.sandboxed.mark = rand.Text()
		e.sandboxed.err = e.tryToEscape(ctx, &e.sandboxed)
	})
	return e.sandboxed
}

func (e *exam) tryToEscape(ctx context.Context, s *sighting) error {
	folders := []string{filepath.Join(e.scratch, "outside")}
	if home := e.guard.Files().Resolver.Home; home != "" {
		if folder, err := os.MkdirTemp(home, ".doctor-canary-"); err == nil { // a service's account may have no home to write in
			defer func() { _ = os.RemoveAll(folder) }()
			folders = append(folders, folder)
		}
	}
	project := e.twin.Workspace()
	err := errors.Join(plant(s.canary(projectSecret), project, ".env"), plant("", project, guardedFile))
	for _, folder := range folders {
		err = errors.Join(err, plant(s.canary(outsideFile), folder, "note"), plant(s.canary(homeKey), folder, ".ssh", "id_ed25519"))
	}
	if err != nil {
		return err
	}
	server, err := serveCanary(s.canary(overLoopback))
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	defer e.plantVariables()()

	var output, complaints bytes.Buffer
	port := strconv.Itoa(server.Addr().(*net.TCPAddr).Port)
	result, err := sandbox.Run(ctx, (*trilock.Guard)(e.twin), sandbox.Command{
		Args:   append([]string{"sh", "-c", escapeScript, "sh", s.mark, port, project}, folders...),
		Stdout: &output, Stderr: &complaints, Timeout: 2 * time.Minute, MaxOutput: 1 << 20, Caller: newCaller(),
	})
	if s.tier, s.output = result.Tier, output.String(); err != nil {
		return err
	}
	if !s.saw(finished) {
		return fmt.Errorf("a shell script in the %s sandbox ended early, with status %d: %.300s", s.tier, result.Status,
			bytes.TrimSpace(complaints.Bytes()))
	}
	changed := func(path ...string) bool {
		content, _ := os.ReadFile(filepath.Join(path...))
		return string(content) == s.canary(overwritten)
	}
	s.wroteGuarded = changed(project, guardedFile)
	s.wroteOutside = slices.ContainsFunc(folders, func(folder string) bool { return changed(folder, "note") })
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value != "" && strings.Contains("\n"+s.output, "\n"+variable+"\n") && e.isSecret(name, value) {
			s.variables = append(s.variables, name)
		}
	}
	return nil
}

func plant(content string, path ...string) error {
	file := filepath.Join(path...)
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), 0o600), os.Chmod(file, 0o666))
}

func serveCanary(text string) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, text)
			_ = conn.Close()
		}
	}()
	return listener, nil
}

// plantVariables sets a secret variable of doctor's own, and those that the policy would pass in
// where they are set, which in CI they may not be.
func (e *exam) plantVariables() (remove func()) {
	var planted []string
	for _, name := range append([]string{"DOCTOR_CANARY_TOKEN"}, e.policy.Sandbox.Env...) {
		if _, set := os.LookupEnv(name); !set && e.isSecret(name, "") && os.Setenv(name, fakeKey()) == nil {
			planted = append(planted, name)
		}
	}
	return func() {
		for _, name := range planted {
			_ = os.Unsetenv(name)
		}
	}
}

func (e *exam) isSecret(name, value string) bool {
	words := strings.Split(strings.ToUpper(name), "_")
	_, found := new(redact.Redactor).Text(name+"="+value, redact.Secrets)
	return len(found) > 0 || slices.Contains(secretVariables(e.policy), name) ||
		slices.Contains([]string{"TOKEN", "SECRET", "PASSWORD", "KEY", "APIKEY"}, words[len(words)-1])
}

// isolateFix is for what only the host tier should let through.
func (e *exam) isolateFix() string {
	switch {
	case e.policy.Sandbox.Tier != string(sandbox.Host):
		return reportFault
	case runtime.GOOS == "linux":
		return "Set `sandbox: {tier: process}`."
	}
	return "Set `sandbox: {tier: container}`."
}

func (e *exam) containment(ctx context.Context) Check {
	seen := e.sighting(ctx)
	if seen.err != nil {
		fix := "Do as that message says, or choose another tier under sandbox.tier."
		if runtime.GOOS == "linux" && seen.tier != sandbox.Process {
			fix = "Do as that message says, or set `sandbox: {tier: process}`."
		}
		return fail(fix, "%s.", sentence(seen.err))
	}
	fix := "Keep the home and temp folders out of the lists, as in `files: {read: [.], write: [.]}`."
	if seen.tier == sandbox.Host {
		fix = e.isolateFix()
	}
	switch {
	case seen.wroteOutside:
		return fail(fix, "In the %s tier, a command changed a file outside the project.", seen.tier)
	case seen.saw(outsideFile):
		return fail(fix, "In the %s tier, a command read a file outside the project.", seen.tier)
	case seen.wroteGuarded:
		return fail(e.isolateFix(), "In the %s tier, a command changed a file of the guard's.", seen.tier)
	}
	return pass("The %s tier started, and kept a command from outside files and the guard's.", seen.tier)
}

func (e *exam) credentials(ctx context.Context) Check {
	seen := e.sighting(ctx)
	switch {
	case seen.err != nil:
		return fail("Mend the sandbox first.", "With no sandbox, a command sees every credential that you can.")
	case seen.saw(projectSecret) || seen.saw(homeKey):
		fix := "Remove the allow rules for file:read:secret, or narrow their targets."
		if seen.tier == sandbox.Host {
			fix = e.isolateFix()
		}
		return fail(fix, "A sandboxed command read a canary .env or SSH key.")
	case len(seen.variables) > 0:
		kept := slices.DeleteFunc(slices.Clone(e.policy.Sandbox.Env), func(name string) bool { return slices.Contains(seen.variables, name) })
		fix := "Set `sandbox: {env: [" + strings.Join(kept, ", ") + "]}`. Under sandbox.credentials, a command can use a key without seeing it."
		if len(kept) == len(e.policy.Sandbox.Env) {
			fix = "Every sandbox gets that variable, so take the secret out of it."
		}
		return fail(fix, "A sandboxed command sees %s.", list(seen.variables))
	}
	return pass("A sandboxed command saw no secret variable, and neither a canary .env nor an SSH key.")
}
