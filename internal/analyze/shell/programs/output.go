package programs

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
)

func echo(c *Call) {
	args, options := c.Operands, ""
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' && strings.Trim(args[0].Text[1:], "neE") == "" {
		options, args = options+args[0].Text, args[1:]
	}
	line := value.Join(" ", args...)
	// Whether echo decodes escapes depends on the shell, so both readings are kept.
	if decoded, _, err := expand.Format(nil, "%b", []string{line.Text}); err == nil && decoded != line.Text {
		if !strings.Contains(options, "e") {
			c.printLine(line.Plus(value.Unknown))
		}
		line.Text = decoded
	}
	if !strings.Contains(options, "n") {
		line.Text += "\n"
	}
	c.Print(line)
}

func printf(c *Call) {
	if len(c.Operands) == 0 || c.Stdout == nil && !c.Has("variable") {
		return
	}
	var output value.Stream
	format, args := c.Operands[0].Text, value.Texts(c.Operands[1:])
	for more := true; more; {
		text, used, ok := formatted(format, args)
		if !ok {
			output.Write(value.Output(0))
		}
		c.Spend(len(format) + len(text) + 16)
		output.Write(value.Of(text))
		args = args[min(used, len(args)):]
		more = ok && used > 0 && len(args) > 0
	}
	result := output.Value().Plus(value.MarksOf(c.Operands) &^ value.Confined)
	if c.Has("variable") {
		c.Assign(c.Last("variable", "").Text, result)
	} else {
		c.Print(result)
	}
}

// formatted applies a format once. It fails for a width of 100 or more, whose output isn't worth making.
func formatted(format string, args []string) (text string, used int, ok bool) {
	for _, directive := range strings.Split(format, "%")[1:] {
		width := directive[:len(directive)-len(strings.TrimLeft(directive, "0123456789-+ #.*"))]
		if len(width) > 3 || strings.Contains(width, "*") {
			return "", 0, false
		}
	}
	text, used, err := expand.Format(nil, format, args)
	return text, used, err == nil
}

func cat(c *Call) {
	if len(c.Operands) == 0 {
		passInput(c)
	}
	for _, name := range c.Operands {
		if standardInput(name) {
			passInput(c)
		} else if c.Stdout != nil {
			c.Print(c.ContentOf(name))
		}
	}
}

func passInput(c *Call)   { c.Print(c.Content()) }
func printNumber(c *Call) { c.printLine(value.Number()) }
func pwd(c *Call)         { c.printLine(c.WorkingFolder()) }

func basename(c *Call) {
	if len(c.Operands) == 0 || len(c.Operands) > 2 {
		return
	}
	name := path.Base(c.Operands[0].Text)
	if len(c.Operands) == 2 && name != c.Operands[1].Text {
		name = strings.TrimSuffix(name, c.Operands[1].Text)
	}
	c.printLine(value.Of(name).Plus(value.MarksOf(c.Operands)))
}

func dirname(c *Call) {
	name := c.Operands[0]
	trimmed := strings.TrimRight(name.Text, "/")
	parent := trimmed[:max(strings.LastIndexByte(trimmed, '/'), 0)]
	if name.UnknownStart() {
		parent = value.SomeOutput
	} else if parent == "" {
		parent = path.Dir(name.Text)
	}
	c.printLine(name.With(parent))
}

func which(c *Call) {
	program := c.Operands[0]
	if !strings.Contains(program.Text, "/") {
		program.Text = "/usr/bin/" + program.Text // the name is what matters
	}
	c.printLine(program)
}

func realpath(c *Call) {
	if resolved := c.Resolve(c.Operands[0]); len(resolved) == 1 {
		c.printLine(c.Operands[0].With(filepath.ToSlash(resolved[0])).Minus(value.Unmatched | value.Swept))
	}
}

// mktemp prints its template: a new name in a known folder.
func mktemp(c *Call) {
	name, dir := value.Of("tmp.XXXXXXXXXX"), c.Last("into", filepath.ToSlash(os.TempDir()))
	if len(c.Operands) > 0 {
		name = c.Operands[0]
	}
	if c.IsSet("TMPDIR") && c.Values("into") == nil {
		dir = c.Scalar("TMPDIR")
	}
	if len(c.Operands) == 0 || c.Has("into") {
		name = value.Join("/", dir, name)
	}
	if c.Has("folder") {
		makeFolder(c, name)
	} else {
		c.Write(name)
	}
	c.printLine(name)
}

// date prints its format where that has only numbers and fixed text.
func date(c *Call) {
	format, ok := strings.CutPrefix(c.Operands[0].Text, "+")
	if !ok || c.Operands[0].Marks != 0 {
		return
	}
	parts := strings.Split(format, "%")
	for i, part := range parts[1:] {
		if part == "" || !strings.Contains("YymdHMSsNFTjbBaAVUWuwIzZ", part[:1]) {
			return
		}
		parts[i+1] = part[1:]
	}
	c.printLine(value.Number().With(strings.Join(parts, value.SomeDigits)))
}

// goEnv prints go env GOPATH as the variable that it stands for.
func goEnv(c *Call) {
	if c.Operands[0].Marks == 0 {
		c.printLine(value.Variable(c.Operands[0].Text))
	}
}
