package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate/view"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
)

// explain names the likely causes of a failure. In a session, each guess is made once.
func (j *job) explain(dir string) {
	if j.files == nil || j.bare || j.result.Status == 0 || j.result.TimedOut || j.result.Status > 128 && j.result.Status < 160 {
		return
	}
	ops := j.guard.CommandOperations(j.asCall())
	causes := j.explainNetwork(ops)
	explained := len(causes) > 0 || j.wasBlocked() || j.result.Status == statusNotRunnable || j.result.Status == statusNotFound
	for _, cause := range j.files.Explain(dir, append(ops, j.namedFiles(dir, ops)...), j.guard.Policy().Files) {
		if !cause.Guess || !explained {
			causes = append(causes, cause)
		}
	}
	for _, cause := range causes {
		if !cause.Guess || j.session.isNews(cause.Text) {
			j.result.Causes = append(j.result.Causes, Cause{cause.Text, cause.Fix.YAML()})
		}
	}
}

func (j *job) wasBlocked() bool {
	if j.gate == nil {
		return false
	}
	j.gate.mutex.Lock()
	defer j.gate.mutex.Unlock()
	return len(j.blocked) > 0
}

// The statuses with which a shell says that it couldn't start a program.
const (
	statusNotRunnable = 126
	statusNotFound    = 127
)

// namedFiles returns a read for each path outside dir among the command's words that ops lack, such as a script's.
func (j *job) namedFiles(dir string, ops []operation.Operation) (reads []operation.Operation) {
	named := map[string]bool{}
	for _, op := range ops {
		named[op.Target] = true
	}
	for word := range strings.FieldsSeq(strings.Join(j.Args, " ")) {
		if !filepath.IsAbs(word) {
			word = filepath.Join(dir, word)
		}
		path, err := filepath.EvalSymlinks(word)
		if err == nil && !paths.Within(filepath.Clean(word), dir) && !named[path] {
			named[path] = true
			reads = append(reads, operation.Operation{Verb: operation.FileRead, Target: path})
		}
	}
	return reads
}

// explainNetwork covers the connections that don't come to the proxy, which names those that it refuses.
func (j *job) explainNetwork(ops []operation.Operation) []view.Cause {
	if !j.online() && operation.Any(ops, operation.GitPush) {
		return []view.Cause{{Text: "The sandbox has no network.", Fix: policy.SetKey("allowlist", "sandbox", "network")}}
	}
	reached := slices.Concat(j.Reach, j.settings.Reach)
	for _, op := range ops {
		port, isLocal := loopbackPort(op.Target)
		if op.Verb == operation.NetworkOutbound && isLocal && !slices.Contains(reached, port) && (port > 0 || len(reached) == 0) {
			text := op.Target + " is the sandbox's own. " +
				"To reach a server outside it, the user can give its port to --reach or sandbox.reach."
			return []view.Cause{{Text: text, Guess: true}}
		}
	}
	return nil
}
