package programs

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// onDisk returns the text of a script or of a file of tasks, and its path. It reads no secret or denied file.
func (r Runner) onDisk(name value.Value) (text, file string) {
	const largest = 256 << 10
	for _, file := range r.Resolve(name) {
		info, err := os.Stat(file)
		if err != nil || !info.Mode().IsRegular() || info.Size() > largest || paths.Secret(file) || r.IsDenied(file) {
			continue
		}
		content, _ := os.ReadFile(file)
		r.Spend(len(content) / 16)
		return strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n"), file
	}
	return "", ""
}

// nearest is onDisk for the first of the names in the working folder, or else in one above it.
func (r Runner) nearest(names string) (text, file string) {
	for _, f := range r.Folders {
		for dir := f.Resolved; dir != "" && dir != filepath.Dir(dir) && !r.Remote; dir = filepath.Dir(dir) {
			for name := range strings.FieldsSeq(names) {
				if text, file := r.onDisk(value.Of(filepath.ToSlash(filepath.Join(dir, name)))); file != "" {
					return text, file
				}
			}
		}
	}
	return "", ""
}

func (r Runner) projectRoot() string { return cmp.Or(gitindex.Top(r.Files.Dir), r.Files.Dir) }

// try follows a script on the disk once, and records only what it surely does for good.
func (r Runner) try(script string, args []value.Value, body func()) {
	once := func() {
		if r.Trial.Begin(script + " " + value.Join(" ", args...).Text) {
			body()
		}
	}
	if r.Trial != nil {
		once()
		return
	}
	urges := func(text string) bool { return says(text, destroyVerbs+" reset clean fresh force yes y") }
	ops := r.Try(&process.Trial{Urged: r.Stdin.Redirected && !r.Stdin.File || value.Index(args, urges) >= 0}, once)
	for _, op := range operation.Distinct(ops) {
		r.keepLasting(op)
	}
}

// keepLasting records an operation of a script on the disk if it can't be taken back.
func (r Runner) keepLasting(op operation.Operation) {
	// What is stopped can be started again, and a container or a package can be had again.
	const passing = "kill*|pkill*|taskkill*|systemctl*|launchctl*|service*|tmux*|apt*|dnf*|yum*|apk*|brew*|conda*|chown*|" +
		"docker rm*|docker container*|docker image rm|docker image prune|docker network*|docker build*r*|podman rm*|shred"
	switch op.Verb {
	case operation.Destroy:
		if _, passes := firstMatch(passing, op.Target); passes {
			return
		}
	case operation.Drop, operation.Truncate, operation.DeleteAll:
		op = operation.Operation{Verb: operation.Destroy, Target: op.String()} // it asks even a role that may not write
	case operation.ForcePush, operation.ChangeProduction:
	case operation.DiscardWork:
		if !paths.Within(op.Loses.Under, r.projectRoot()) {
			return
		}
	case operation.RecursiveDelete:
		if !r.mayHoldWork(op.Target) {
			return
		}
		if paths.Within(op.Target, r.projectRoot()) {
			r.Add(operation.FileDelete, op.Target) // so that the judge can tell whether undo covers it
		}
	default:
		return
	}
	r.AddAll([]operation.Operation{op}, nil)
}

// mayHoldWork reports a known path that is neither scratch, nor a cache, nor a build's output.
func (r Runner) mayHoldWork(file string) bool {
	const rebuilt = "node_modules dist build out output target bin obj gen generated coverage htmlcov vendor venv .venv " +
		"tmp .tmp temp cache .cache Caches DerivedData __pycache__ _build _site .next .tox .pytest_cache .mypy_cache"
	if !filepath.IsAbs(file) {
		return false
	}
	root, start := r.projectRoot(), ""
	if paths.Within(root, file) {
		return true
	} else if paths.Within(file, root) {
		start = root
	} else if paths.Within(file, r.Files.Home) {
		start = r.Files.Home
	}
	parts := strings.Split(filepath.ToSlash(file[len(start):]), "/")
	if slices.ContainsFunc(parts, func(part string) bool { return wordlist.Has(rebuilt, part) }) ||
		wordlist.Has(".pyc .o .egg-info .log", filepath.Ext(file)) || start == "" && paths.Within(file, os.TempDir()) {
		return false
	}
	if start != root {
		return true
	}
	_, err := os.Lstat(file)
	for ; file != root && err == nil; file = filepath.Dir(file) {
		if ignored, _ := ignoredByGit(&Call{Runner: r}, file, paths.IsFolder(file)); ignored {
			return false
		}
	}
	return err == nil
}

// FollowScript has run follow a script on the disk, in a shell's language. args start with its name.
func (r Runner) FollowScript(args []value.Value, run func(value.Value)) {
	text, file := r.onDisk(args[0])
	first, _, _ := strings.Cut(text, "\n")
	if file == "" || strings.Contains(text, "\x00") || strings.HasPrefix(first, "#!") && !strings.Contains(first, "sh") {
		return
	}
	r.try(file, args[1:], func() {
		r.Set("BASH_SOURCE", value.Of(filepath.ToSlash(file)))
		r.Export("BASH_SOURCE")
		run(value.Of(text))
	})
}

// runIn runs a task's command in the folder of the file that has it.
func (r Runner) runIn(file, command string, args ...value.Value) {
	r.Subshell(func() {
		r.ChangeFolder(value.Of(path.Dir(filepath.ToSlash(file))), true)
		r.Script(value.Of(command), value.Prepend("sh", args)...)
	})
}

// sqlFile handles a file of SQL that a client runs.
func sqlFile(c *Call, name value.Value) {
	if text, file := c.onDisk(name); file != "" {
		c.try(file, nil, func() { sqlScript(c, value.Of(text)) })
	} else {
		aimStore(c)
	}
}
