package powershell

import (
	"encoding/base64"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/trilock-project/trilock/internal/analyze/shell/programs"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// Start records what the program pwsh or powershell does with its arguments.
func Start(c *programs.Call) {
	// The first that an option abbreviates applies.
	options := strings.Fields("command file encodedcommand ec executionpolicy ep noprofile nologo noninteractive " +
		"noexit version help windowstyle workingdirectory wd outputformat inputformat login sta mta")
	in := &interpreter{Runner: c.Runner}
	args, mode := c.Operands, ""
	for mode == "" && len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' {
		name := strings.TrimLeft(args[0].Text, "-")
		i := slices.IndexFunc(options, func(option string) bool { return abbreviates(name, option) })
		if i < 0 {
			in.unmodelled(c.Name+" "+args[0].Text, c.Operands)
			return
		}
		option := options[i]
		switch args = args[1:]; {
		case wordlist.Has("command file encodedcommand ec", option):
			mode = option
		case len(args) == 0 && wordlist.Has("version help", option):
			return
		case len(args) > 0 && wordlist.Has("workingdirectory wd", option):
			c.ChangeFolder(in.file(args[0]), false)
			args = args[1:]
		case len(args) > 0 && wordlist.Has("executionpolicy ep version windowstyle outputformat inputformat", option):
			args = args[1:]
		}
	}
	switch {
	case (len(args) == 0 || args[0].Text == "-") && c.Stdin.Redirected:
		Run(c.Runner, c.Content())
	case len(args) == 0, args[0].Text == "-":
		c.Add(operation.RunInteractive, c.Name)
	case mode == "encodedcommand", mode == "ec":
		Run(c.Runner, decoded(args[0]))
	case mode == "file", mode == "" && matches("*.ps1", args[0].Text) && !strings.ContainsAny(args[0].Text, " ;|&("):
		session(c.Runner, func(in *interpreter) values { return in.runFile(in.file(args[0]), args[1:]) })
	default:
		Run(c.Runner, value.Join(" ", args...))
	}
}

func (in *interpreter) runFile(name value.Value, args values) values {
	in.Arguments(append(values{name}, args...))
	if name.Is(value.Unknown) {
		in.RunUnknown(name)
	}
	in.scriptFile(name, args)
	return computed()
}

func decoded(encoded value.Value) value.Value {
	bytes, err := base64.StdEncoding.DecodeString(encoded.Text)
	if err == nil {
		bytes, err = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Bytes(bytes)
	}
	if err != nil {
		return value.Output(encoded.Marks)
	}
	return encoded.With(string(bytes))
}
