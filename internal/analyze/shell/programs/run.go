// Package programs models what programs do with their arguments, whichever shell starts them.
//
// Most of that is data in programs.txt. What the data can't say is a role, a tail or an action: a function
// of a [Call], which vocabulary.go gives a name.
package programs

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// A Shell is the bash interpreter, as far as the models need it.
type Shell interface {
	// Evaluate runs a script in the current shell.
	Evaluate(script value.Value)
	// Builtin runs a command of the shell's own, such as cd.
	Builtin(*Call)
	// PowerShell runs the program pwsh or powershell.
	PowerShell(*Call)
}

// A Runner starts programs in a process.
type Runner struct {
	*process.Process
	Shell Shell
}

// Run records what a program does. args starts with its name.
func (r Runner) Run(args []value.Value) {
	r.Descend()
	defer r.Ascend()
	r.Spend(16 * len(args))
	if len(args) == 0 {
		return
	}
	program, args := args[0], args[1:]
	program.Text = strings.TrimPrefix(program.Text, "=") // zsh's way to spell a program's path
	name := path.Base(filepath.ToSlash(program.Text))
	if program.Is(value.Unknown|value.Unmatched) && !r.inToolchain(program) {
		r.RunUnknown(program)
	} else if name != "cd" {
		r.Add(operation.ShellExecute, name)
	}
	if r.isDownload(program) {
		r.Add(operation.RunDownload, program.Text)
	} else if name != program.Text {
		name = r.runFile(program, name, args)
	}
	if subcommand, ok := strings.CutPrefix(name, "git-"); ok {
		name, args = "git", value.Prepend(subcommand, args)
	}
	found := lookup(name)
	if found == nil {
		r.runUnlisted(name, args)
		return
	}
	run := func() { r.sort(name, found, args).apply() }
	if found == table()[program.Text] && slices.Contains(found.parse().marks, "builtin") {
		run()
	} else {
		r.Subshell(run)
	}
}

// runFile handles a program given by its path, and returns the name that it goes by in the table.
func (r Runner) runFile(program value.Value, name string, args []value.Value) string {
	r.Opaque = r.Opaque || !wordlist.Has("/bin /usr/bin", path.Dir(program.Text))
	content, written := r.Written(program)
	first, _, _ := strings.Cut(content.Text, "\n")
	switch {
	case strings.HasPrefix(first, "#!") && !strings.Contains(first, "sh"):
		r.inline(content)
	case written:
		r.Script(content, append([]value.Value{program}, args...)...)
	case r.fromArchive(program):
		r.Add(operation.RunDownload, program.Text)
	case !Known(name) && (path.Ext(name) == "" || strings.HasSuffix(name, "sh")):
		all := append([]value.Value{program}, args...)
		r.FollowScript(all, func(text value.Value) { r.Script(text, all...) })
	}
	for _, file := range r.Resolve(program) {
		file = r.Original(file)
		if r.Files.Owns(file) {
			return "trilock"
		}
		// A link or a copy under another name. Some programs go by the name that they are called with.
		target := filepath.Base(file)
		actual, named := lookup(target), lookup(name)
		switch {
		case actual == nil, strings.HasPrefix(name, "git-") && target == "git":
		case named == nil:
			return target
		case actual.text != named.text && !wordlist.Has("busybox toybox", target):
			r.Capture(func() { r.Run(value.Prepend(target, args)) })
		}
	}
	return name
}

// inToolchain reports a name such as $JAVA_HOME/bin/java, which is as well known as one found through PATH.
func (r Runner) inToolchain(name value.Value) bool {
	const homes = "$JAVA_HOME $GOPATH $GOBIN $GOROOT $VIRTUAL_ENV $CONDA_PREFIX $CARGO_HOME $NVM_DIR $PYENV_ROOT " +
		"$ANDROID_HOME $MAVEN_HOME"
	home, rest, ok := strings.Cut(name.Text, "/")
	return ok && name.Marks == value.Unknown && wordlist.Has(homes, home) && !r.IsSet(home[1:]) &&
		!strings.ContainsAny(rest, "$*?[")
}

// runUnlisted handles a program that the table doesn't know, which may be a wrapper.
func (r Runner) runUnlisted(name string, args []value.Value) {
	r.Opaque = true
	r.Arguments(slices.DeleteFunc(slices.Clone(args), r.isSettingName))
	r.runWrapped(args)
	r.runByWords(name, args)
	r.Print(value.Output((r.Stdin.Marks | value.MarksOf(args)) & value.Inherited))
}

// isSettingName reports a bare word such as init.key, which ends like a key file while there is no such file.
func (r Runner) isSettingName(arg value.Value) bool {
	return strings.HasSuffix(arg.Text, ".key") && arg.Marks == 0 && !strings.ContainsAny(arg.Text, `/\=@:,`) &&
		len(r.Folders) == 1 && r.IsFolder(r.Folders[0].Resolved) && !r.Exists(arg)
}

func wrappedOperands(c *Call) {
	c.aimedAt(c.aimOf(c.args[:max(len(c.args)-len(c.Operands), 0)]), func() { c.runWrapped(c.Operands) })
}

// isWrappable reports a program whose name is no likely argument of another, unless that one runs it.
func isWrappable(name string) bool {
	const programs = "rm rimraf git sh bash sudo trilock kubectl helm terraform tofu terragrunt pulumi cdk aws gcloud az " +
		"docker psql mysql dropdb redis-cli mongosh npm npx pnpm yarn bun bunx node tsx python python3 php bundle rails " +
		"rake artisan manage.py prisma drizzle-kit alembic supabase mix"
	return wordlist.Has(programs, name[strings.LastIndexByte(name, '/')+1:])
}

// runWrapped looks among arguments for a command that would be destructive if it were run.
func (r Runner) runWrapped(args []value.Value) {
	i := value.Index(args, isWrappable)
	if dashes := slices.Index(args, value.Of("--")) + 1; dashes > 0 && (i < 0 || dashes < i) && dashes < len(args) &&
		Known(args[dashes].Text) {
		i = dashes
	}
	if i < 0 || i == len(args)-1 {
		return
	}
	if strings.HasSuffix(args[i].Text, "trilock") && value.Index(args[i:], process.IsGuardCommand) < 0 {
		return // the name of a folder or a package
	}
	r.aimedAt(r.aimOf(args[:i]), func() { r.runLasting(args[i:]) })
}

// runLasting records only what can't be taken back of a command that may be none.
func (r Runner) runLasting(command []value.Value) {
	r.keepLastingOf(func() { r.Run(command) })
}

func (r Runner) keepLastingOf(body func()) {
	r.keepProtected(func() { r.Capture(body) }, operation.RecursiveDelete, operation.ForcePush, operation.DiscardWork,
		operation.Destroy, operation.Sudo, operation.TouchGuard, operation.ChangeProduction, operation.Drop,
		operation.Truncate, operation.DeleteAll)
}

// apply records what the table says of a sorted call.
func (c *Call) apply() {
	c.Spend(len(c.settings) * len(c.Operands))
	c.mark(c.entry.marks...)
	switch len(c.Operands) {
	case 0:
		c.mark("none")
	case 1:
		c.mark("one")
	}
	if c.Stdin.Redirected && !c.Stdin.File {
		c.mark("piped")
	}
	for _, k := range c.entry.keywords {
		if k.in(c) != nil {
			c.mark(k.mark)
		}
	}
	for _, s := range c.settings {
		s.role(c, s.Value)
	}
	if !c.Has("help") {
		c.applyForm()
	}
	c.Opaque = c.Opaque || !c.Has("complete") || c.Has("opaque")
	sendsEnvironment(c)
	aimCall(c)
	if !c.Has("silent") {
		c.Print(c.filtered())
	}
}

// filtered returns the output of a program that may pass a part of its input on.
func (c *Call) filtered() value.Value {
	if c.Has("names") && !c.Has("paths") { // it only counts
		return value.Output(c.output | c.Stdin.Marks&value.Inherited&^value.MayBeDenied)
	}
	if c.Stdin.File || !c.Stdin.Is(value.Listed|value.Processes) {
		lines := c.Has("wholelines") && c.Has("none") && !c.Stdin.File && c.Stdin.Is(value.Relative)
		return value.Output(c.output | c.Stdin.Marks&value.Inherited | relativeIf(lines || c.printsNames()))
	}
	// After sort, grep or cut they are still those names or processes.
	kept := c.Stdin.Plus(c.output | value.Unknown)
	if c.Has("wholelines") && c.Has("none") {
		return kept
	}
	return kept.Minus(value.Confined | value.Relative)
}

// printsNames reports output that is only relative names, such as those of files or branches.
func (c *Call) printsNames() bool {
	listsFiles := c.Has("paths") && wordlist.Has("ls-files grep diff", strings.TrimPrefix(c.Name, "git ")) && c.Name != "grep"
	return c.Has("relative") || listsFiles && !c.Has("tree") && !c.Has("files")
}

func relativeIf(holds bool) value.Marks {
	if holds {
		return value.Relative
	}
	return 0
}

func (c *Call) applyForm() {
	f := &c.entry.forms[slices.IndexFunc(c.entry.forms, func(f form) bool { return f.fits(c) })]
	for _, verb := range f.verbs {
		if slices.Contains(operation.Plain, verb) {
			c.Add(verb, "")
		} else if verb == operation.DiscardWork {
			discard(c, c.title(f))
		} else if verb != operation.Destroy || !c.Has("explains") {
			c.Add(verb, c.title(f))
			c.mark("judged")
		}
	}
	extra := max(len(c.Operands)-len(f.operands), 0)
	for i, operand := range c.Operands {
		if f.repeated >= 0 && i > f.repeated {
			i = max(f.repeated, i-extra)
		}
		if i < len(f.operands) {
			f.operands[i](c, operand)
		} else if f.rest == nil && f.actions == nil && !c.Has("value") {
			c.Argument(operand)
		}
	}
	if f.rest != nil {
		rest := c.Operands[min(len(f.operands), len(c.Operands)):]
		c.tail = len(rest)
		c.aimedAt(c.aimOf(c.ownArgs()), func() { f.rest(c, rest) })
	}
	for _, act := range f.actions {
		act(c)
	}
}

// title names a call as narrowly as the table does, so that a rule can lift just that.
func (c *Call) title(f *form) string {
	for _, k := range c.entry.keywords {
		if found := k.in(c); found != nil && slices.Contains(f.conditions, k.mark) {
			return c.Name + " " + value.Join(" ", found...).Text
		}
	}
	return c.Name
}

// applyKey records what values do under a key that isn't a program: a variable's name, or a word of a
// program's own language. The first entry "KIND PATTERN" that matches the key applies.
func (c *Call) applyKey(kind, key string, values ...value.Value) {
	keys := table()[kind].parse()
	for _, sub := range keys.deeper {
		if pattern, ok := firstMatch(sub[0], key); ok {
			inner := &Call{Runner: c.Runner, Name: strings.TrimSpace(c.Name + " " + key), Operands: values}
			inner.entry, inner.marks = keys.subcommands[pattern].parse(), append(slices.Clip(c.marks), "value")
			inner.settings = []setting{{Value: values[0], marks: []string{"value"}}}
			inner.applyForm()
			c.output |= inner.output
			return
		}
	}
}
