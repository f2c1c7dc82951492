package programs

import (
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// A Call is one run of a program, with its arguments sorted by the table.
type Call struct {
	Runner
	Name     string // with its subcommands
	Operands []value.Value

	args         []value.Value // as they were given
	tail         int           // how many of them, at the end, are another command
	entry        *entry
	settings     []setting
	beforeDashes int // how many operands come before --
	marks        []string
	output       value.Marks // what its output is besides unknown
}

// A setting is an option's value.
type setting struct {
	value.Value
	role  role
	marks []string
	late  bool // it follows an operand
}

// Has reports whether the call has one of the table's marks.
func (c *Call) Has(mark string) bool { return slices.Contains(c.marks, mark) }

// program returns the call's name without its subcommands.
func (c *Call) program() string {
	name, _, _ := strings.Cut(c.Name, " ")
	return name
}

func (c *Call) ownArgs() []value.Value { return c.args[:max(len(c.args)-c.tail, 0)] }

func (c *Call) mark(marks ...string) {
	for _, mark := range marks {
		if !c.Has(mark) {
			c.marks = append(c.marks, mark)
		}
	}
}

// Values returns the values of the options that set mark.
func (c *Call) Values(mark string) (values []value.Value) {
	for _, s := range c.settings {
		if slices.Contains(s.marks, mark) {
			values = append(values, s.Value)
		}
	}
	return values
}

// Last returns the value of the last option that set mark, or else the fallback.
func (c *Call) Last(mark, fallback string) value.Value {
	if values := c.Values(mark); len(values) > 0 {
		return values[len(values)-1]
	}
	return value.Of(fallback)
}

// Print writes v in place of the unknown output that a program has otherwise.
func (c *Call) Print(v value.Value) {
	silent(c)
	c.Process.Print(v)
}

func (c *Call) printLine(v value.Value) { c.Print(v.With(v.Text + "\n")) }

func silent(c *Call) { c.mark("silent") }

// sort divides args into subcommands, options and operands, as getopt would.
func (r Runner) sort(name string, e *entry, args []value.Value) *Call {
	c := &Call{Runner: r, Name: name, args: args, entry: e.parse()}
	afterUnlisted := false // the last argument was an option that may have a value
	for first := true; len(args) > 0; {
		arg, rest, e := args[0], args[1:], c.entry
		needsCommand := len(c.Operands) == 0 && e.subcommands != nil
		switch {
		case slices.Contains(e.marks, "raw"), c.Has("stop"):
			c.Operands, rest = append(c.Operands, args...), nil
		case first && len(rest) == 0 && (arg.Text == "--help" || arg.Text == "--version"):
			c.mark("help")
		case arg.Text == "--" && !needsCommand:
			if len(rest) > 0 {
				c.mark("dashes")
			}
			c.beforeDashes = len(c.Operands)
			c.Operands, rest = append(c.Operands, rest...), nil
		case len(arg.Text) > 1 && arg.Text[0] == '-':
			if wordlist.Has("--help -h", arg.Text) && len(rest) == 0 && !afterUnlisted &&
				(arg.Text != "-h" || slices.Contains(e.marks, "service") || c.Has("service")) {
				c.mark("explains")
			}
			rest, afterUnlisted = c.option(arg, rest)
			if afterUnlisted {
				c.mark("unlisted")
			}
		case needsCommand && e.subcommands[arg.Text] != nil:
			if afterUnlisted {
				c.mark("doubtful")
			}
			c.inherit(e)
			c.Name, c.entry, afterUnlisted = c.Name+" "+arg.Text, e.subcommands[arg.Text].parse(), false
		case needsCommand && afterUnlisted && len(rest) > 0 &&
			(e.subcommands[rest[0].Text] != nil || strings.HasPrefix(rest[0].Text, "-")):
			c.settings = append(c.settings, setting{Value: arg, role: (*Call).Argument})
			c.mark("doubtful")
			afterUnlisted = false
		case len(c.Operands) == e.ownOperands, slices.Contains(e.marks, "ordered"):
			c.Operands, rest = append(c.Operands, args...), nil
		default:
			if needsCommand && arg.Is(value.Unknown) {
				c.RunUnknown(arg.With(c.Name + " " + arg.Text))
			}
			c.Operands = append(c.Operands, arg)
		}
		args, first = rest, c.entry != e
	}
	return c
}

// inherit keeps the marks that say what kind of program it is, when a subcommand's entry takes the place of its own.
func (c *Call) inherit(program *entry) {
	for _, mark := range program.marks {
		if wordlist.Has("tasks service engine kubernetes terraform", mark) {
			c.mark(mark)
		}
	}
}

// option takes one argument that starts with a dash, and its values. It returns the arguments
// left, and whether the option is one that the table doesn't have.
func (c *Call) option(arg value.Value, rest []value.Value) (left []value.Value, unlisted bool) {
	if arg.Text[1] == '-' || c.entry.singleDash {
		name, text, attached := strings.Cut(arg.Text, "=")
		switch o := c.entry.long(name); {
		case o != nil && len(o.roles) == 0 && wordlist.Has("false 0", text):
		case o != nil:
			return c.take(o, arg.With(text), attached, rest), false
		case name == "--no-dry-run":
			c.marks = slices.DeleteFunc(c.marks, func(mark string) bool { return mark == "dry" })
		case attached:
			c.settings = append(c.settings, setting{Value: arg.With(text), role: (*Call).Argument})
		}
		return rest, !attached
	}
	for i := 1; i < len(arg.Text); i++ {
		letters := arg.Text[i:]
		j := slices.IndexFunc(c.entry.options, func(o option) bool { return strings.HasPrefix(letters, o.name[1:]) })
		unlisted = j < 0
		if unlisted {
			continue
		}
		o := &c.entry.options[j]
		if len(o.roles) > 0 {
			attached := letters[len(o.name)-1:]
			return c.take(o, arg.With(attached), attached != "", rest), false
		}
		c.mark(o.marks...)
	}
	return rest, unlisted
}

// long finds an option by its name, or by the start of it, as getopt_long and git do.
func (e *entry) long(name string) (abbreviated *option) {
	for i := range e.options {
		o := &e.options[i]
		if o.name == name || e.singleDash && o.name == name[1:] {
			return o
		}
		if abbreviated == nil && !e.singleDash && len(name) > 2 && strings.HasPrefix(o.name, name) {
			abbreviated = o
		}
	}
	return abbreviated
}

func (c *Call) take(o *option, first value.Value, attached bool, rest []value.Value) []value.Value {
	c.mark(o.marks...)
	set := func(v value.Value, role role) {
		c.settings = append(c.settings, setting{v, role, o.marks, len(c.Operands) > 0})
	}
	for i, role := range o.roles {
		switch {
		case i == 0 && attached:
			set(first, role)
		case !o.attached && len(rest) > 0:
			set(rest[0], role)
			rest = rest[1:]
		}
	}
	for ; o.many && len(rest) > 0 && !strings.HasPrefix(rest[0].Text, "-"); rest = rest[1:] {
		set(rest[0], o.roles[0])
	}
	return rest
}
