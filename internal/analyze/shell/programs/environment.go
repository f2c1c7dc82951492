package programs

import (
	"path"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// Assign sets a variable on the command's say-so, and records what that makes other programs do.
func (r Runner) Assign(name string, values ...value.Value) {
	for _, v := range values {
		r.Spend(16 + len(v.Text))
		r.Subscript(v)
	}
	if len(values) > 0 {
		(&Call{Runner: r}).applyKey("%variable", name, values[0])
	}
	r.Set(name, values...)
}

// Subscript looks for text such as a[$(command)], which runs where a shell takes it for a number or a name.
func (r Runner) Subscript(v value.Value) {
	text := strings.ReplaceAll(v.Text, value.SomeOutput, "")
	start := 1
	for start < len(text) && (text[start] != '[' || !isNameRune(rune(text[start-1]))) {
		start++
	}
	end := strings.LastIndexByte(text, ']')
	if start < end && (strings.Contains(text[start:end], "$(") || strings.Contains(text[start:end], "`")) {
		r.Add(operation.RunIndirect, "a command in an array index")
	}
}

// readInto handles a variable that read and its like fill.
func readInto(c *Call, name value.Value) {
	c.Subscript(name)
	line := value.Variable(name.Text, c.Content())
	if c.Stdin.Is(value.Listed) {
		line.Text = likeliest(c.Stdin.Text)
	}
	c.Assign(name.Text, line)
}

func unset(c *Call, name value.Value) {
	c.Subscript(name)
	base, _, _ := strings.Cut(name.Text, "[")
	c.Unset(base)
}

func shellOption(c *Call, option value.Value) {
	c.WideGlobs = c.WideGlobs || c.Name == "GLOBIGNORE" ||
		wordlist.Has("dotglob nocaseglob globdots glob_dots", strings.ToLower(option.Text))
}

// env is wrap with leading assignments.
func env(c *Call, args []value.Value) {
	if len(args) > 0 && args[0].Text == "-" {
		args = args[1:]
		c.mark("clear")
	}
	if c.Has("clear") {
		c.ClearVariables()
	}
	if split := value.Join(" ", c.Values("split")...); c.Has("split") {
		c.Script(split.With("env "+strings.ReplaceAll(split.Text, `\_`, " ")+` "$@"`), value.Prepend("env", args)...)
		return
	}
	for ; len(args) > 0 && strings.Contains(args[0].Text, "="); args = args[1:] {
		name, text, _ := strings.Cut(args[0].Text, "=")
		c.Assign(name, args[0].With(text))
		c.Export(name)
	}
	if len(args) == 0 && !c.Has("clear") {
		printEnvironment(c)
	}
	if len(args) == 0 && c.Has("shell") {
		shell(c, nil)
	}
	wrap(c, args)
}

// helper handles a variable that names a program for others to run, such as a pager.
func helper(c *Call, program value.Value) {
	if !harmlessHelper(program) {
		c.Add(operation.RunIndirect, c.Name)
	}
}

// harmlessHelper reports the values that people give to turn a pager, an editor or a helper off.
func harmlessHelper(v value.Value) bool {
	const harmless = "cat less more true false : /bin/cat /bin/true /usr/bin/true /bin/false /dev/null"
	return !v.Is(value.Unknown) && (v.Text == "" || wordlist.Has(harmless, v.Text))
}

// runtimeFlags handles a variable with options for a language's runtime, some of which load code.
func runtimeFlags(c *Call, flags value.Value) {
	loads := func(flag string) bool {
		flag = strings.TrimLeft(flag, `-"`)
		return flag == "r" || c.Name == "RUBYOPT" && strings.HasPrefix(flag, "r") ||
			wordlist.HasPrefixOf("require import loader experimental-loader javaagent agentpath toolexec exec", flag)
	}
	if flags.Is(value.Downloaded) || slices.ContainsFunc(strings.Fields(flags.Text), loads) {
		c.Add(operation.RunIndirect, c.Name)
	}
}

// printEnvironment notes that a program's output is the whole environment, with whatever keys it holds.
func printEnvironment(c *Call) { c.output |= value.Environment }

// sendsEnvironment records a program that reaches a host and is given the environment, as input, argument or file.
func sendsEnvironment(c *Call) {
	if !c.output.Is(value.Downloaded) && !c.Has("sends") {
		return
	}
	holds := func(v value.Value) bool {
		file, _ := c.Written(v.With(v.Text[strings.LastIndexAny(v.Text, "@<")+1:]))
		return v.Is(value.Environment) || file.Is(value.Environment)
	}
	if c.Content().Is(value.Environment) || slices.ContainsFunc(c.Operands, holds) ||
		slices.ContainsFunc(c.settings, func(s setting) bool { return holds(s.Value) }) {
		c.Add(operation.SendSecret, "the environment, by "+c.Name)
	}
}

// agent records a coding agent that is started with other settings than the user's, which hold the hook.
func agent(c *Call) {
	const settings = "HOME CLAUDE_CONFIG_DIR CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE CODEX_HOME GEMINI_CLI_HOME " +
		"GEMINI_CLI_SYSTEM_SETTINGS_PATH COPILOT_HOME QWEN_HOME QWEN_CODE_SIMPLE QWEN_CODE_SAFE_MODE " +
		"QWEN_CODE_SYSTEM_SETTINGS_PATH XDG_CONFIG_HOME OPENCODE_PURE OPENCLAW_HOME OPENCLAW_STATE_DIR OPENCLAW_PROFILE " +
		"OPENCLAW_CONFIG_PATH USERPROFILE"
	for name := range strings.FieldsSeq(settings) {
		if c.IsSet(name) {
			c.Add(operation.RunInteractive, c.Name+" with "+name+" set")
		}
	}
}

// settingsFile handles a file of variables that a program loads for its own use. That shows no
// secret, unless the program is told to print them, or runs inline code that could.
func settingsFile(c *Call, name value.Value) {
	const printers = "env printenv set export declare echo printf config convert console get sh bash zsh dash eval -c -e -p"
	base := strings.ToLower(path.Base(name.Text))
	isSettings := strings.Contains(base, "env") && base != "environ" || strings.Contains(base, "vars")
	prints := func(word string) bool { return wordlist.Has(printers, path.Base(word)) }
	words := append(strings.Fields(c.Name), value.Texts(c.Operands)...)
	if isSettings && !c.Has("code") && !c.Has("print") && !slices.ContainsFunc(words, prints) {
		c.Look(name)
	} else {
		c.Read(name)
	}
}
