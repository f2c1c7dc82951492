package view

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate/inside"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
)

// A Cause is something about the sandbox that may have made a command fail.
type Cause struct {
	Text string
	// Fix is nil where no change to the policy is advised.
	Fix *policy.Fix
	// Guess says that the command didn't name the file.
	Guess bool
}

const maxCauses = 4

// Explain returns the likely causes of a failure in dir, given what the command's words say that it does.
func (v *View) Explain(dir string, ops []operation.Operation, files policy.Files) (causes []Cause) {
	for _, op := range ops {
		if filepath.IsAbs(op.Target) && len(causes) < maxCauses {
			causes = append(causes, v.explainUse(op, files)...)
		}
	}
	if len(causes) > 0 {
		return causes
	}
	if runsOnlyGit(ops) {
		return v.explainGit()
	}
	for _, interpreter := range v.interpreters(dir) {
		if target, err := filepath.EvalSymlinks(interpreter); err == nil && !v.Shows(target) {
			folder := filepath.Dir(filepath.Dir(target))
			text := fmt.Sprintf("The interpreter of the virtual environment %s lies in %s, which the sandbox doesn't show.",
				filepath.Dir(filepath.Dir(interpreter)), folder)
			return []Cause{{Text: text, Fix: policy.ListFile("read", files.Read, folder)}}
		}
	}
	for _, path := range v.Hidden {
		if strings.Contains(filepath.Base(path), "env") && paths.Within(dir, filepath.Dir(path)) && len(causes) < maxCauses {
			cause := emptied(path)
			cause.Text, cause.Guess = cause.Text+" A program that reads it finds no settings.", true
			causes = append(causes, cause)
		}
	}
	return causes
}

func runsOnlyGit(ops []operation.Operation) bool {
	runsOther := func(op operation.Operation) bool {
		return op.Verb == operation.ShellExecute && op.Target != "git" && op.Target != "sh" && op.Target != "bash"
	}
	runsGit := func(op operation.Operation) bool { return op.Verb == operation.ShellExecute && op.Target == "git" }
	return slices.ContainsFunc(ops, runsGit) && !slices.ContainsFunc(ops, runsOther)
}

func emptied(path string) Cause {
	return Cause{Text: path + " is empty in the sandbox, because it holds secrets.", Fix: policy.LiftFile(operation.ReadSecret, path)}
}

func unwritable(path string, files policy.Files) Cause {
	cause := Cause{Text: path + " is outside the folders that commands may write.", Fix: policy.ListFile("write", files.Write, path)}
	if !exists(path) {
		cause.Text += " Only what exists can be made writable, so it must be made outside the sandbox first."
	}
	return cause
}

// explainGit names a denied path in the workspace, over which git stumbles when it rewrites all files.
func (v *View) explainGit() []Cause {
	for _, mount := range v.Mounts() {
		if paths.Within(mount.Target, v.rules.Workspace) && v.rules.Denied(mount.Target) {
			text := mount.Target + " is closed in the sandbox, because the policy denies it. If git tracks it, " +
				"name the other paths, as in `git stash push -- src` or `git restore src`."
			return []Cause{{Text: text, Guess: true}}
		}
	}
	return nil
}

func (v *View) explainUse(op operation.Operation, files policy.Files) []Cause {
	path := op.Target
	writes := op.Verb == operation.FileWrite || op.Verb == operation.FileDelete
	if !writes && op.Verb != operation.FileRead {
		return nil
	}
	mount, _ := v.covering(path)
	_, runsLater := v.locked[mount.Target]
	switch {
	case slices.Contains(v.Hidden, path):
		return []Cause{emptied(path)}
	case v.rules.Denied(path):
		return []Cause{{Text: path + " is closed in the sandbox, because the policy denies it."}}
	case writes && runsLater:
		text := mount.Target + " is read-only in the sandbox, because a program may run it later."
		return []Cause{{Text: text, Fix: policy.LiftFile(operation.WriteRunsLater, mount.Target)}}
	case slices.ContainsFunc(v.rules.Own, func(own paths.Own) bool { return paths.Within(path, own.Path) }):
		return []Cause{{Text: path + " is the guard's own, and no command may use it."}}
	case writes && mount.Access < inside.Writable:
		return []Cause{unwritable(path, files)}
	case !writes && !v.Shows(path) && exists(path) && !v.holdsMount(path) && !isKernelPath(path):
		return []Cause{{Text: path + " isn't in the sandbox.", Fix: policy.ListFile("read", files.Read, path)}}
	case op.Verb == operation.FileDelete:
		for _, inner := range v.Mounts() {
			if inner.Access < inside.Writable && paths.Within(inner.Target, path) {
				text := path + " can't be moved or deleted in the sandbox, because " + inner.Target + " is protected."
				return []Cause{{Text: text}}
			}
		}
	}
	return nil
}

// interpreters returns those of the virtual environments that a command in dir may have used.
func (v *View) interpreters(dir string) (found []string) {
	top := v.rules.Workspace
	for _, folder := range []string{os.Getenv("VIRTUAL_ENV"), dir + "/.venv", dir + "/venv", top + "/.venv", top + "/venv"} {
		if folder != "" && v.options.System && exists(folder+"/pyvenv.cfg") {
			found = append(found, folder+"/bin/python")
		}
	}
	return found
}
