package programs

import (
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// launch handles pnpm X and its like, where X is the manager's own command, a script or a program.
func launch(c *Call, args []value.Value) {
	const own = "remove rm uninstall un update up upgrade link unlink patch list ls why info view outdated audit config " +
		"set env store cache init create pack prune dedupe rebuild import fetch version pm plugin workspaces help"
	if len(args) > 0 && wordlist.Has(own, args[0].Text) {
		c.Arguments(args)
	} else {
		packageScript(c, args)
	}
}

// workspaceScript handles yarn workspace NAME X.
func workspaceScript(c *Call, args []value.Value) {
	if len(args) > 1 {
		wrap(c, slices.Concat([]value.Value{value.Of("yarn"), value.Of("--filter"), args[0]}, args[1:]))
	}
}

// namedScript handles npm test and its like, whose subcommand is the script's name.
func namedScript(c *Call) {
	packageScript(c, value.Prepend(c.Name[strings.LastIndexByte(c.Name, ' ')+1:], c.Operands))
}

// operandScript hands --force on. It is meant for the script, even where no -- comes before it.
func operandScript(c *Call) {
	args := c.Operands
	if c.Has("force") && len(args) > 0 {
		args = append(slices.Clip(args), value.Of("--force"))
	}
	packageScript(c, args)
}

// eachScript handles turbo, run-s and their like, whose operands are all scripts.
func eachScript(c *Call) {
	for _, name := range c.Operands {
		packageScript(c, []value.Value{name})
	}
}

// packageScript runs the script that args name, or else the program of that name.
func packageScript(c *Call, args []value.Value) {
	c.Arguments(args)
	if len(args) == 0 || onlyTries(args[len(args)-1:]) {
		return
	}
	name, rest := args[0].Text, slices.DeleteFunc(slices.Clone(args[1:]), func(v value.Value) bool { return v.Text == "--" })
	if args[0].Is(value.Unknown) && !c.Has("scripts") {
		c.RunUnknown(args[0].With(c.Name + " " + name))
	}
	found := false
	for file, text := range manifests(c) {
		scripts := gjson.Get(text, "scripts").Map()
		if c.program() == "deno" {
			scripts = gjson.Get(text, "tasks").Map()
		}
		if !scripts[name].Exists() {
			continue
		}
		found = true
		c.try(file+" "+name, rest, func() {
			c.runIn(file, commandOf(scripts["pre"+name]))
			c.runIn(file, commandOf(scripts[name])+` "$@"`, rest...)
			c.runIn(file, commandOf(scripts["post"+name]))
		})
	}
	switch {
	case !found && (Known(path.Base(name)) || strings.ContainsAny(name, "./")):
		c.runLasting(args)
	case !found && name == "deploy" && c.Name == "pnpm": // its own command, which copies a package to a folder
	case !found:
		c.runByWords(c.program(), value.Prepend(name, rest))
	case !onlyTries(rest):
		c.aimTask(name, rest)
	}
}

// commandOf reads a script, which in composer.json may be a list, and may name PHP or another script with an @.
func commandOf(script gjson.Result) string {
	var lines []string
	for _, line := range script.Array() {
		command, refers := strings.CutPrefix(strings.TrimSpace(line.String()), "@")
		if refers && !wordlist.HasPrefixOf("php composer", command) {
			command = "composer run " + command
		}
		lines = append(lines, command)
	}
	return strings.Join(lines, "\n")
}

// manifests yields the path and text of each file whose scripts the call may run, in the order of their paths.
func manifests(c *Call) iter.Seq2[string, string] {
	names := map[string]string{"composer": "composer.json", "deno": "deno.json"}[c.program()]
	if names == "" {
		names = "package.json"
	}
	return func(yield func(file, text string) bool) {
		text, file := c.nearest(names)
		if file == "" || !c.Has("members") && !c.Has("member") {
			if file != "" {
				yield(file, text)
			}
			return
		}
		// A workspace's members nearly always lie one or two folders down.
		top := filepath.ToSlash(c.projectRoot())
		for _, pattern := range []string{top + "/*/" + names, top + "/*/*/" + names} {
			for _, name := range c.Glob(value.Of(pattern), pattern) {
				if strings.Contains(name.Text, "/node_modules/") {
					continue
				}
				if text, file := c.onDisk(name); file != "" && isMember(c, file, text) && !yield(file, text) {
					return
				}
			}
		}
	}
}

// isMember reports whether the call's filters pick a package, by its name or its folder.
func isMember(c *Call, file, text string) bool {
	name, folder := gjson.Get(text, "name").Str, filepath.ToSlash(filepath.Dir(file))
	return !c.Has("member") || slices.ContainsFunc(c.Values("member"), func(filter value.Value) bool {
		pattern := strings.Trim(filter.Text, "./^{}")
		return matches(pattern, name) || strings.HasSuffix(name, "/"+pattern) || strings.HasSuffix(folder, "/"+pattern)
	})
}
