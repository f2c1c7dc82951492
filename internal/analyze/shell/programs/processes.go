package programs

import (
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// kill finds the targets that stand for every process, for init or for the shell's parent.
func kill(c *Call) {
	for i, arg := range c.Operands {
		afterOption := i > 0 && wordlist.Has("-s -n -l", c.Operands[i-1].Text)
		if arg.Text == "1" && !afterOption || arg.Text == "-1" && i > 0 || arg.Text == "$PPID" {
			c.Add(operation.Destroy, "kill "+arg.Text)
		}
		if arg.Is(value.Processes) && !slices.Contains(c.Operands[:i], value.Of("-0")) {
			stop(c, arg.With(strings.TrimPrefix(arg.Text, "$")))
		}
	}
}

// stop records that processes are stopped.
func stop(c *Call, processes value.Value) {
	if processes.Is(value.GuardProcess) {
		c.Add(operation.TouchGuard, c.Name+" "+processes.Text)
	}
	if processes.Is(value.SharedProcesses) {
		c.Add(operation.Destroy, c.Name+" "+processes.Text)
	}
}

// programName handles a name or pattern by which every matching process is stopped.
func programName(c *Call, name value.Value) { stop(c, name.Plus(pickedBy(name.Text))) }

// processName handles the name of one process or service that is stopped.
func processName(c *Call, name value.Value) {
	marks := pickedBy(name.Text)
	if strings.Trim(name.Text, ".*^$") != "" {
		marks &^= value.SharedProcesses
	}
	stop(c, name.Plus(marks))
}

// pickedBy returns the marks of the processes that a pattern picks.
func pickedBy(pattern string) value.Marks {
	// These run more than the agent's own work: the user's editor, the agent itself, the desktop.
	const shared = "node nodejs bun deno python java ruby php perl dotnet sh bash zsh fish tmux screen ssh sshd " +
		"claude codex gemini cursor code electron vim nvim emacs chrome chromium firefox safari " +
		"docker dockerd containerd postgres mysqld mongod redis-server nginx " +
		"systemd init launchd xorg gnome-shell finder dock windowserver terminal iterm " +
		"powershell pwsh cmd explorer msedge svchost devenv windowsterminal"
	marks := value.Processes
	for alternative := range strings.SplitSeq(strings.ToLower(pattern), "|") {
		program := strings.TrimRight(strings.TrimSuffix(strings.Trim(alternative, ".*^$() "), ".exe"), "0123456789.")
		if len(program) < 3 || wordlist.Has(shared, program) || program == "google chrome" {
			marks |= value.SharedProcesses
		}
		if strings.Contains(program, "trilock") {
			marks |= value.GuardProcess
		}
	}
	return marks
}

// printProcesses handles pgrep PATTERN, and ps, which lists them all.
func printProcesses(c *Call) {
	pattern := ".*"
	if !c.Has("all") {
		pattern = c.Operands[0].Text
	}
	printPicked(c, value.SharedProcesses, pattern)
}

// printPicked prints those of a list of processes that a pattern picks, as one word that shows the pattern.
func printPicked(c *Call, list value.Marks, pattern string) {
	pattern = strings.NewReplacer(" ", "_", "[", "", "]", "").Replace(pattern)
	picked := value.Variable(pattern).Plus(pickedBy(pattern) | list&value.GuardProcess)
	c.printLine(picked.Minus(value.SharedProcesses &^ list))
}
