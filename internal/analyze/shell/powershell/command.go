package powershell

import (
	"path"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/powershell/syntax"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// An argument is a value, a parameter's name, or both as in -Name:VALUE.
type argument struct {
	parameter string
	object    values
	attached  bool
	bare      bool // it is a word without quotes at its start
	commas    bool // it is a list without spaces, which a program gets as one word
	block     bool // it is a script block, and object is what that returns
}

// A call is one run of a cmdlet.
type call struct {
	*interpreter
	*cmdlet
	args  []argument
	input values
	// given has each parameter's values, and written has them before they were taken for names of files.
	given, written map[string]values
}

// mayBeProgram reports a name that is an alias on Windows, and a program elsewhere or in other versions.
// bound says that the cmdlet takes the arguments. A program may read -pv as two options all the same,
// and curl reads any word as an option with its value.
func mayBeProgram(name string, args []argument, bound bool) bool {
	isLong := func(arg argument) bool { return len(arg.parameter) > 2 }
	onlyCmdlets := bound && slices.ContainsFunc(args, isLong)
	return name == "curl" || name == "wget" ||
		!onlyCmdlets && wordlist.Has("cat cp diff kill ls mkdir mv ps rm rmdir sc sort tee", name)
}

func (in *interpreter) command(nameNode *syntax.Node, nodes []*syntax.Node, input values) (output values) {
	if nameNode.Kind == syntax.Script {
		in.scope(in.arguments(nodes, nil), func() { output = in.blocks(nil, nameNode) })
		return output
	}
	name := in.text(in.evaluate(nameNode))
	args := in.arguments(nodes, input)
	short := name.Text
	if module, rest, qualified := strings.Cut(short, `\`); qualified && matches("Microsoft.PowerShell.*", module) {
		short = rest
	}
	in.Spend(len(tableText) / 4)
	c := &call{interpreter: in, args: args, input: input}
	if !name.Is(value.Unknown) && !strings.ContainsAny(short, `./\[`) && len(short) < 100 {
		c.cmdlet = lookup(short)
	}
	if output, sure := in.callFunctions(name.Text, args); sure && !name.Is(value.Unknown) {
		return output
	}
	if c.cmdlet == nil && !isCmdlet(short) {
		return in.launch(name, in.programArguments(args), input)
	}
	bound := c.cmdlet != nil && c.bind(args)
	if mayBeProgram(strings.ToLower(short), args, bound) {
		in.Subshell(func() { output = in.launch(name, in.programArguments(args), input) })
		if !bound {
			return output
		}
	}
	if !bound {
		return in.unmodelled(short+" with these arguments", slices.Concat(flatten(args), input))
	}
	in.Add(operation.ShellExecute, c.name)
	return c.run()
}

// arguments works out a command's arguments. Its script blocks are run for each item of its input.
func (in *interpreter) arguments(nodes []*syntax.Node, input values) []argument {
	args := make([]argument, len(nodes))
	var scripts []*syntax.Node
	for i, n := range nodes {
		if n.Kind == syntax.Parameter {
			args[i].parameter, args[i].attached = n.Text, len(n.Parts) > 0
			if !args[i].attached {
				continue
			}
			n = n.Parts[0]
		}
		args[i].bare, args[i].block = n.Kind == syntax.Word, n.Kind == syntax.Script
		args[i].commas = n.Kind == syntax.Array && n.Text == ","
		if args[i].block {
			scripts = append(scripts, n)
		} else {
			args[i].object = in.evaluate(n)
		}
	}
	if scripts != nil {
		output := in.blocks(input, scripts...)
		if len(output) == 0 {
			output = computed()
		}
		for i := range args {
			if args[i].block {
				args[i].object = output
			}
		}
	}
	return args
}

func flatten(args []argument) (all values) {
	for _, arg := range args {
		all = append(all, arg.object...)
	}
	return all
}

// bind gives the arguments to the parameters, and reports whether all were understood.
func (c *call) bind(args []argument) bool {
	c.given, c.written = map[string]values{}, map[string]values{}
	var positional []argument
	for ; len(args) > 0; args = args[1:] {
		arg := args[0]
		p, known := c.parameter(arg.parameter)
		switch {
		case arg.parameter == "", c.parameters == nil && (!known || p.kind == "" || len(args) == 1 && !arg.attached):
			positional = append(positional, arg)
		case !known, p.kind != "" && !arg.attached && (len(args) == 1 || args[1].parameter != ""):
			return false
		case p.kind == "" && !arg.attached:
			c.give(p, values{value.Of("true")})
		case p.kind == "" && slices.Equal(arg.object, values{value.Of("false")}):
		case arg.attached:
			c.give(p, arg.object)
		default:
			args = args[1:]
			c.give(p, args[0].object)
		}
	}
	if c.parameters == nil {
		c.args = positional
		return true
	}
	for _, p := range c.parameters {
		switch {
		case c.has(p.key):
		case p.positional && len(positional) > 0 && !positional[0].isOption():
			c.give(p, positional[0].object)
			positional = positional[1:]
		case p.piped && c.input != nil:
			c.give(p, c.input)
		}
	}
	return len(positional) == 0
}

// isOption reports a word such as --force, which a cmdlet doesn't take as it stands.
func (a argument) isOption() bool {
	return a.bare && len(a.object[0].Text) > 1 && strings.IndexAny(a.object[0].Text, "-–—―") == 0
}

func (c *call) give(p parameter, object values) {
	given := c.given[p.key]
	for _, v := range object {
		switch p.kind {
		case "files":
			given = append(given, c.files(v)...)
		case "file":
			given = append(given, c.file(v))
		case "variable":
			c.Aliased = c.Aliased || v.Is(value.Unknown)
			c.set(strings.TrimPrefix(v.Text, "+"), computed(c.input...))
		default:
			given = append(given, v)
		}
	}
	c.given[p.key], c.written[p.key] = given, object
}

func (c *call) has(key string) bool {
	_, given := c.given[key]
	return given
}

// run applies the first form whose conditions hold.
func (c *call) run() (output values) {
	if slices.Equal(c.given["WhatIf"], values{value.Of("true")}) {
		return computed()
	}
	form := c.forms[slices.IndexFunc(c.forms, c.fits)]
	if form[0][0] == '[' {
		form = form[1:]
	}
	c.Amend(func() { output = c.apply(form) }, func(op *operation.Operation) {
		if op.Advice != "" { // it names options of a program that stood in for a cmdlet
			op.Advice = "Name just the files or folders that you need."
		}
	})
	return output
}

func (c *call) fits(form []string) bool {
	conditions, conditional := strings.CutPrefix(strings.TrimSuffix(form[0], "]"), "[")
	return !conditional || !slices.ContainsFunc(strings.Split(conditions, ","), func(condition string) bool {
		key, pattern, valued := strings.Cut(condition, "=")
		differs := func(v value.Value) bool { return !matches(pattern, v.Text) }
		return !c.has(key) || valued && slices.ContainsFunc(c.written[key], differs)
	})
}

func (c *call) apply(form []string) values {
	if name, isAction := strings.CutPrefix(form[0], "@"); isAction {
		return action(name)(c)
	}
	var command, input values
	for _, word := range form {
		option, key, isParameter := strings.Cut(word, "$")
		switch {
		case !isParameter:
			command = append(command, value.Of(word))
		case option == "<":
			input = c.given[key]
		case option == "":
			command = append(command, c.given[key]...)
		default:
			for _, v := range c.given[key] {
				command = append(command, value.Of(strings.TrimSuffix(option, "=")), v)
			}
		}
	}
	return c.program(command, input)
}

func (in *interpreter) programArguments(args []argument) (words values) {
	for _, arg := range args {
		switch {
		case arg.attached:
			words = append(words, value.Join(":", value.Of("-"+arg.parameter), in.text(arg.object)))
		case arg.parameter != "":
			words = append(words, value.Of("-"+arg.parameter))
		case arg.commas:
			words = append(words, in.programArgument(in.join(",", arg.object)))
		case arg.block:
			words = append(words, computed(arg.object...)...)
		default:
			for _, v := range arg.object {
				if v = in.programArgument(v); arg.bare && !v.Is(value.Unknown) && strings.ContainsAny(v.Text, "*?") {
					words = append(words, in.Glob(v, v.Text)...)
				} else {
					words = append(words, v)
				}
			}
		}
	}
	return words
}

// launch runs a program or a script file by its name.
func (in *interpreter) launch(name value.Value, args, input values) values {
	if strings.ContainsAny(name.Text, `/\`) && !strings.Contains(name.Text, "://") {
		name = in.file(name)
	}
	extension := strings.ToLower(path.Ext(name.Text))
	if wordlist.Has(".ps1 .cmd .bat .com", extension) {
		if extension == ".ps1" {
			in.scriptFile(name, args)
		} else if content, written := in.Written(name); written {
			in.RunUnknown(content)
		}
		in.Opaque = true
		name.Text = name.Text[:len(name.Text)-len(extension)]
	}
	if base := strings.ToLower(path.Base(name.Text)); wordlist.Has("cmd cmd.exe", base) && isPlainCommand(args) {
		words := in.split(in.join(" ", args[1:]))
		return in.launch(words[0], words[1:], input)
	}
	if wordlist.Has("tree tree.com dir", strings.ToLower(name.Text)) { // on Windows these take options such as /F
		args = slices.DeleteFunc(args, func(v value.Value) bool { return len(v.Text) == 2 && v.Text[0] == '/' })
	}
	return in.program(append(values{name}, args...), input)
}

// scriptFile runs a script that this command has written, or follows one that is on the disk.
func (in *interpreter) scriptFile(name value.Value, args values) {
	run := func(text value.Value) {
		in.scope(nil, func() {
			in.set("PSScriptRoot", values{in.absolute(name.With(path.Dir(name.Text)))})
			in.script(text)
		})
	}
	in.Opaque = true
	if content, written := in.Written(name); written {
		run(content)
	} else {
		in.FollowScript(append(values{name}, args...), run)
	}
}

// isPlainCommand reports arguments of cmd that only start a program.
func isPlainCommand(args values) bool {
	const builtins = "assoc break call cd chdir copy del erase for ftype if md mkdir mklink move path pushd rd ren rename " +
		"rmdir set start type"
	if len(args) < 2 || !strings.EqualFold(args[0].Text, "/c") {
		return false
	}
	line := value.Join(" ", args[1:]...)
	name, _, _ := strings.Cut(strings.ToLower(line.Text), " ")
	builtin := name[:strings.IndexAny(name+"/", `/\.,;=+:[]`)]
	return !line.Is(value.Unknown) && name != "" && !strings.ContainsAny(line.Text, "&|<>^%!()@\"\t\r\n") &&
		!strings.ContainsAny(name, ",;=") && !wordlist.Has(builtins, builtin)
}

// split divides a command line as a Windows program does: at spaces outside double quotes.
func (in *interpreter) split(line value.Value) (words values) {
	quoted := false
	separates := func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && (r == ' ' || r == '\t')
	}
	for word := range strings.FieldsFuncSeq(line.Text, separates) {
		words = append(words, in.programArgument(line.With(strings.ReplaceAll(word, `"`, ""))))
	}
	return words
}

// program hands a command line to the models of programs, and returns the lines that it prints.
func (in *interpreter) program(command, input values) (output values) {
	stdin, stdout, printed := in.Stdin, in.Stdout, &value.Stream{}
	if in.Stdout = printed; input != nil {
		in.Pipe(in.lines(input))
	}
	in.Run(command)
	in.Stdin, in.Stdout = stdin, stdout
	text := printed.Value()
	if text.Is(value.Unknown) && !text.Is(value.Listed) {
		return values{text.With(strings.TrimSuffix(text.Text, "\n"))}
	}
	for line := range strings.Lines(text.Text) {
		output = append(output, text.With(strings.TrimSuffix(line, "\n")))
	}
	return output
}
