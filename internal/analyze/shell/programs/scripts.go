package programs

import (
	"path"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// Script runs text in a new shell, which gets the exported variables. args start with $0.
func (r Runner) Script(text value.Value, args ...value.Value) {
	r.Subshell(func() {
		r.KeepExported()
		if len(args) > 0 {
			r.Set("0", args[0])
			r.Set("@", args[1:]...)
		}
		r.Shell.Evaluate(text)
	})
}

func script(c *Call, text value.Value) { c.Script(text) }
func remoteScript(c *Call, text value.Value) {
	runAt(c, operation.OtherMachine, func() { c.Script(text) })
}

// wrap runs the rest of a wrapper's operands as a command.
func wrap(c *Call, command []value.Value) {
	if len(command) > 0 {
		silent(c)
		c.Run(command)
	}
}

func commandLine(c *Call, command []value.Value) { c.Script(value.Join(" ", command...)) }
func remoteCommand(c *Call, command []value.Value) {
	site := operation.OtherMachine
	redirected := c.Has("context") || c.IsSet("DOCKER_HOST") || c.IsSet("DOCKER_CONTEXT")
	if wordlist.HasPrefixOf("docker podman nerdctl", c.Name) && !redirected {
		site = operation.LocalContainer
	}
	runAt(c, site, func() { c.Run(command) })
}

func runAt(c *Call, site operation.Site, body func()) {
	aim, changes := c.aimOf(c.ownArgs()), c.Changes()
	if site == operation.OtherMachine && aim.Name != "" {
		aim.Direct, aim.There = true, true
	}
	c.Amend(func() { c.aimedAt(aim, func() { c.Elsewhere(body) }) }, func(op *operation.Operation) {
		op.From = max(op.From, site)
	})
	if aim.There && c.Changes() > changes {
		c.changeProduction(c.Name, aim)
	}
}

// shell handles sh and its like.
func shell(c *Call, operands []value.Value) {
	run := func(text value.Value, args []value.Value) {
		silent(c)
		c.Script(text, args...)
	}
	// Options can be turned off with a plus: +x, +o posix.
	if len(operands) > 0 && strings.HasPrefix(operands[0].Text, "+") {
		again := append([]value.Value{operands[0].With("-" + operands[0].Text[1:])}, operands[1:]...)
		if c.Has("command") {
			again = value.Prepend("-c", again)
		}
		wrap(c, value.Prepend(c.Name, again))
		return
	}
	if len(operands) > 0 && operands[0].Text == "-" {
		operands = operands[1:]
	}
	switch {
	case c.Has("command") && len(operands) > 0:
		run(operands[0], operands[1:])
	case c.Has("check") && !c.Has("interactive"):
		c.Arguments(operands)
	case len(operands) > 0 && !c.Has("stdin"):
		scriptFile(c, operands[0], func(text value.Value) { run(text, operands) }, operands[1:]...)
		c.runByWords(operands[0].Text, operands[1:])
		c.Arguments(operands[1:])
	default:
		scriptInput(c, func(text value.Value) { run(text, value.Prepend(c.Name, operands)) })
	}
}

func source(c *Call) {
	if len(c.Operands) > 0 {
		scriptFile(c, c.Operands[0], c.Shell.Evaluate)
	}
}

func standardInput(name value.Value) bool {
	return wordlist.Has("- /dev/stdin /dev/fd/0 /proc/self/fd/0", path.Clean(name.Text))
}

// scriptFile passes a shell script's text to run. Of one that is on the disk already, only what can't be
// taken back counts.
func scriptFile(c *Call, name value.Value, run func(value.Value), args ...value.Value) {
	if standardInput(name) {
		scriptInput(c, run)
		return
	}
	c.mark("opaque")
	c.Argument(name)
	switch content, written := c.Written(name); {
	case written:
		run(content)
	case c.fromArchive(name):
		c.Add(operation.RunDownload, name.Text)
	case name.Is(value.Unknown|value.Unmatched) && !c.inToolchain(name), wordlist.HasPrefixOf("/dev/ /proc/", name.Text):
		c.RunUnknown(name)
	default:
		c.FollowScript(append([]value.Value{name}, args...), run)
	}
}

// scriptInput passes a script on standard input to run.
func scriptInput(c *Call, run func(value.Value)) {
	stdin := c.Stdin
	c.WithInput(value.Output(stdin.Marks&value.Downloaded), func() {
		switch {
		case !stdin.Redirected, stdin.File && stdin.Text == "/dev/tty":
			c.Add(operation.RunInteractive, c.Name)
		case !stdin.File:
			run(stdin.Value)
		case stdin.Text != "/dev/null":
			scriptFile(c, stdin.Value, run)
		}
	})
}

// isDownload reports a program, script or package that is named by where to download it, or piped from there.
func (r Runner) isDownload(name value.Value) bool {
	return strings.Contains(name.Text, "://") && !strings.Contains(name.Text, "file://") ||
		wordlist.HasPrefixOf("github: gitlab: bitbucket: gist:", name.Text) ||
		name.Text == "-" && r.Content().Is(value.Downloaded)
}

// installed handles a package to install. One that is fetched from a URL runs code from no registry.
func installed(c *Call, name value.Value) {
	if c.isDownload(name) || c.MadeFiles() && c.ContentOf(name).Is(value.Downloaded) {
		c.Add(operation.RunDownload, c.Name)
	}
	c.Argument(name)
}

// unpack notes that an archive which the command has downloaded is unpacked.
func unpack(c *Call) {
	downloaded := func(name value.Value) bool { return c.ContentOf(name).Is(value.Downloaded) }
	c.Unpacked = c.Unpacked || c.Content().Is(value.Downloaded) ||
		slices.ContainsFunc(slices.Concat(c.Values("archive"), c.Operands), downloaded)
}

func (r Runner) fromArchive(name value.Value) bool { return r.Unpacked && !r.Exists(name) }

// interpreter handles python and its like, whose code can't be analysed.
func interpreter(c *Call, operands []value.Value) {
	module := append(c.Values("module"), operands...)
	if wordlist.Has("pip twine poetry flit hatch alembic venv virtualenv", c.Last("module", "").Text) {
		wrap(c, module)
		return
	}
	for i, operand := range operands {
		if c.Has("inplace") && (i > 0 || c.Has("code")) {
			edit(c, operand)
		} else {
			c.Argument(operand)
		}
	}
	switch {
	case len(c.Values("module")) > 0:
		if name := module[0].Text; Known(name) {
			c.runLasting(module)
		} else {
			c.runWrapped(module)
			c.runByWords(name, module[1:])
		}
	case c.Has("code"), c.Has("info"), c.Has("module"):
		code := value.Join("\n", c.Values("code")...)
		oneLiner(c, code)
		// Code that evaluates its input runs a download as surely as a shell does.
		names := strings.FieldsFunc(code.Text, func(r rune) bool { return !isNameRune(r) })
		if c.Stdin.Is(value.Downloaded) && (strings.Contains(code.Text, "exec(") || slices.Contains(names, "eval")) {
			c.Add(operation.RunDownload, "")
		}
	case len(operands) > 0 && !standardInput(operands[0]):
		if content, ok := c.Written(operands[0]); ok {
			c.inline(content)
			backticks(c, content)
		} else if c.isDownload(operands[0]) || c.fromArchive(operands[0]) {
			c.Add(operation.RunDownload, operands[0].Text)
		}
		if name := path.Base(operands[0].Text); wordlist.Has("manage.py setup.py artisan", name) {
			wrap(c, value.Prepend(name, operands[1:]))
		} else if isWrappable(name) {
			c.runLasting(operands)
		} else {
			c.runByWords(name, operands[1:])
		}
	case !c.Stdin.Redirected:
		c.Add(operation.RunInteractive, c.Name)
	default:
		c.inline(c.Content())
		backticks(c, c.Content())
		oneLiner(c, c.Content())
	}
}

// foreignScript handles a script in a language that isn't parsed. Any of its words may be a file's name.
func foreignScript(c *Call, text value.Value) {
	separates := func(r rune) bool { return strings.ContainsRune(" \t\n;|&<>()'\"", r) }
	for word := range strings.FieldsFuncSeq(strings.ReplaceAll(text.Text, `\`, "/"), separates) {
		c.Argument(text.With(word))
	}
}

// goRun sees the guard being run from its source.
func goRun(c *Call, args []value.Value) {
	if len(args) > 0 && strings.HasPrefix(path.Base(args[0].Text)+"@", "trilock@") {
		wrap(c, value.Prepend("trilock", args[1:]))
	} else {
		c.Arguments(args)
	}
	if len(args) > 0 {
		c.runByWords(args[0].Text, args[1:])
	}
}
