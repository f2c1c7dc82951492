package programs

import (
	"slices"
	"strings"
)

// windowsProgram sorts the arguments of a program whose options are written /X, or //X in Git Bash, in any case.
// Its entry has them as --x. with a dot, which keeps one from passing for the start of another.
func windowsProgram(c *Call) {
	args := slices.Clone(c.Operands)
	for i, arg := range args {
		name, _, _ := strings.Cut(strings.TrimLeft(arg.Text, "/-"), ":")
		if name != "" && strings.ContainsAny(arg.Text[:1], "/-") && !strings.Contains(name, "/") {
			args[i].Text = "--" + strings.ToLower(name) + "."
		}
	}
	name := strings.TrimSuffix(strings.ToLower(c.Name), ".exe")
	c.sort(name, table()["%"+name], args).apply()
}
