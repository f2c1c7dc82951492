package programs

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// A cookbook is a makefile, a justfile or a Taskfile, as far as it says what its targets surely run.
type cookbook struct {
	*Call
	file      string
	first     string // the target that runs if none is named
	recipes   map[string]*recipe
	variables map[string]string
	given     []string // the variables that the command line sets
}

type recipe struct{ needs, parameters, lines []string }

func (b *cookbook) recipe(name string) *recipe {
	if b.recipes[name] == nil {
		b.recipes[name] = &recipe{}
	}
	if b.first == "" && !strings.HasPrefix(name, ".") && !strings.Contains(name, "%") {
		b.first = name
	}
	return b.recipes[name]
}

// openCookbook returns the operands that set no variable.
func openCookbook(c *Call, file string) (_ *cookbook, targets []value.Value) {
	b := &cookbook{Call: c, file: file, recipes: map[string]*recipe{}, variables: map[string]string{"MAKE": "make"}}
	for _, operand := range c.Operands {
		if name, text, assigns := strings.Cut(operand.Text, "="); assigns {
			b.variables[name], b.given = text, append(b.given, name)
		} else {
			targets = append(targets, operand)
		}
	}
	return b, targets
}

// makeTargets follows the targets of a makefile on the disk.
func makeTargets(c *Call) {
	text, file := "", ""
	for _, name := range []string{"GNUmakefile", "Makefile", "makefile"} {
		if file == "" {
			text, file = c.onDisk(c.Last("file", name))
		}
	}
	b, targets := openCookbook(c, file)
	b.judgeNames(targets)
	if file == "" {
		return
	}
	c.try(file, c.Operands, func() {
		b.readMakefile(text)
		if len(targets) == 0 {
			b.cook(cmp.Or(b.variables[".DEFAULT_GOAL"], b.first), nil)
		}
		for _, target := range targets {
			b.cook(target.Text, nil)
		}
	})
}

// justRecipes follows the recipes of a justfile.
func justRecipes(c *Call) {
	text, file := c.nearest("justfile Justfile .justfile")
	if c.Has("file") {
		text, file = c.onDisk(c.Last("file", ""))
	}
	b, words := openCookbook(c, file)
	b.judgeNames(words[:min(len(words), 1)])
	if file == "" {
		return
	}
	c.try(file, c.Operands, func() {
		b.readJustfile(text)
		c.ChangeFolder(value.Of(filepath.ToSlash(filepath.Dir(file))), true)
		if len(words) == 0 {
			b.cook(b.first, nil)
		}
		for len(words) > 0 {
			end := min(1+len(b.recipe(words[0].Text).parameters), len(words))
			b.cook(words[0].Text, value.Texts(words[1:end]))
			words = words[end:]
		}
	})
}

// judgeNames goes by what targets are called: for production always, and else only where there is no file to read.
func (b *cookbook) judgeNames(targets []value.Value) {
	for _, target := range targets {
		if b.file == "" && destroyingWord("", []value.Value{target}) != "" {
			b.runByWords(b.Name, []value.Value{target})
		}
		others := slices.DeleteFunc(slices.Clone(b.Operands), func(v value.Value) bool {
			return slices.Contains(targets, v)
		})
		b.aimTask(target.Text, others)
	}
}

func (b *cookbook) cook(target string, args []string) {
	r := b.recipes[target]
	if r == nil {
		return
	}
	b.Descend()
	defer b.Ascend()
	delete(b.recipes, target) // each is made once
	b.variables["@"] = target
	for i, parameter := range r.parameters {
		name, fallback, _ := strings.Cut(strings.TrimLeft(parameter, "+*$"), "=")
		b.variables[name] = strings.Trim(fallback, `"'`)
		if i < len(args) {
			b.variables[name] = args[i]
		}
	}
	for _, need := range r.needs {
		b.cook(need, nil)
	}
	lines := r.lines
	if len(lines) > 0 && strings.HasPrefix(lines[0], "#!") {
		if !strings.Contains(lines[0], "sh") {
			return
		}
		lines = []string{strings.Join(lines, "\n")}
	}
	for _, line := range lines {
		b.Script(value.Of(strings.TrimLeft(b.expand(line), "@-+ \t")))
	}
}

// expand fills in the file's own variables. Any other becomes one that the shell doesn't know.
func (b *cookbook) expand(text string) string {
	b.Descend()
	defer b.Ascend()
	var done strings.Builder
	for {
		before, name, after, found := b.cutReference(text)
		done.WriteString(before)
		if !found {
			return done.String()
		}
		content, known := b.variables[name]
		switch {
		case name == "$":
			content = "$"
		case known:
			delete(b.variables, name) // it may name itself
			expanded := b.expand(content)
			b.variables[name], content = content, expanded
		case name == "CURDIR":
			content = "${PWD}"
		case name != "" && !strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) }):
			content = "${" + name + "}"
		default:
			content = "${_}"
		}
		b.Spend(len(content))
		done.WriteString(content)
		text = after
	}
}

// cutReference finds the first {{name}} of just or task, or the first $(name), ${name} or $x of make.
func (b *cookbook) cutReference(text string) (before, name, after string, found bool) {
	if b.Name == "just" || b.Name == "task" {
		before, rest, _ := strings.Cut(text, "{{")
		name, after, found = strings.Cut(rest, "}}")
		return before, strings.Trim(name, " ."), after, found
	}
	before, rest, _ := strings.Cut(text, "$")
	depth := 0
	for i := range len(rest) {
		switch rest[i] {
		case '(', '{':
			depth++
		case ')', '}':
			depth--
		}
		if depth <= 0 {
			return before, strings.Trim(rest[:i+1], "(){}"), rest[i+1:], true
		}
	}
	return before, "", "", false
}

func (b *cookbook) readMakefile(text string) {
	var current []*recipe
	var taken []bool // for each open conditional
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		b.Spend(len(line) + len(current) + len(taken))
		command, isCommand := strings.CutPrefix(line, "\t")
		line, _, _ = strings.Cut(line, "#")
		keyword, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, content, assigns := strings.Cut(line, "=")
		targets, needs, isRule := strings.Cut(strings.ReplaceAll(line, `\:`, "\x00"), ":")
		switch {
		case !isCommand && wordlist.Has("ifeq ifneq ifdef ifndef define", keyword):
			taken = append(taken, b.holds(keyword, rest))
		case !isCommand && keyword == "else" && len(taken) > 0:
			keyword, rest, _ = strings.Cut(rest, " ")
			taken[len(taken)-1] = !taken[len(taken)-1] && (keyword == "" || b.holds(keyword, rest))
		case !isCommand && wordlist.Has("endif endef", keyword) && len(taken) > 0:
			taken = taken[:len(taken)-1]
		case slices.Contains(taken, false):
		case isCommand:
			for _, r := range current {
				r.lines = append(r.lines, command)
			}
		case wordlist.Has("include -include", keyword):
			for _, name := range strings.Fields(b.expand(rest)) {
				if text, file := b.onDisk(value.Of(name)); file != "" && b.Trial.Begin(b.file+" includes "+file) {
					b.readMakefile(text)
				}
			}
		case assigns && !strings.Contains(strings.TrimRight(name, ":"), ":"):
			b.assign(name, strings.TrimSpace(content))
		case isRule && !assigns || isRule && strings.Contains(name, ";"):
			needs, command, _ = strings.Cut(strings.TrimPrefix(needs, ":"), ";")
			current = nil
			for _, target := range b.names(targets) {
				r := b.recipe(target)
				r.needs, r.lines, current = append(r.needs, b.names(needs)...), append(r.lines, command), append(current, r)
			}
		}
	}
}

// names returns the targets in a list whose escaped colons are NUL.
func (b *cookbook) names(list string) []string {
	return strings.Fields(strings.ReplaceAll(b.expand(list), "\x00", ":"))
}

// assign takes all that stands before the equals sign, as in "export NAME ?".
func (b *cookbook) assign(left, content string) {
	words := strings.Fields(strings.TrimRight(left, ":?+!"))
	if len(words) == 0 || strings.HasSuffix(left, "!") {
		return
	}
	name := words[len(words)-1]
	earlier, isSet := b.variables[name]
	switch {
	case slices.Contains(b.given, name), strings.HasSuffix(left, "?") && (isSet || b.IsSet(name)):
	case strings.HasSuffix(left, "+"):
		b.variables[name] = earlier + " " + content
	default:
		b.variables[name] = content
	}
}

// holds works out a conditional, for which a variable that nobody has set is empty.
func (b *cookbook) holds(keyword, condition string) bool {
	if wordlist.Has("ifdef ifndef", keyword) {
		_, isSet := b.variables[condition]
		return (isSet || b.IsSet(condition)) == (keyword == "ifdef")
	}
	left, right, _ := strings.Cut(b.expand(condition), ",")
	plain := func(side string) string {
		if strings.Contains(side, "$") {
			return ""
		}
		return strings.Trim(side, " ()\"'")
	}
	return keyword != "define" && (plain(left) == plain(right)) == (keyword == "ifeq")
}

func (b *cookbook) readJustfile(text string) {
	current := &recipe{}
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		b.Spend(len(line))
		name, content, assigns := strings.Cut(line, ":=")
		heading, needs, isRecipe := strings.Cut(line, ":")
		words := strings.Fields(strings.TrimPrefix(heading, "@"))
		switch {
		case line[0] == ' ' || line[0] == '\t':
			current.lines = append(current.lines, strings.TrimSpace(line))
		case len(words) == 0 || line[0] == '#' || line[0] == '[':
		case assigns && words[0] == "alias" && len(words) > 1:
			b.recipes[words[1]] = &recipe{needs: strings.Fields(content)}
		case assigns:
			if content = strings.TrimSpace(content); wordlist.HasPrefixOf(`" '`, content) {
				b.assign(name, strings.Trim(content, `"'`))
			}
		case isRecipe:
			current = b.recipe(words[0])
			current.parameters = words[1:]
			current.needs = strings.Fields(strings.NewReplacer("(", " ", ")", " ").Replace(needs))
		}
	}
}
