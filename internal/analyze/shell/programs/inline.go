package programs

import (
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

func code(c *Call, text value.Value) {
	c.inline(text)
	backticks(c, text)
	if text.UnknownStart() && !strings.ContainsAny(text.Text, " \n") {
		c.RunUnknown(text)
	}
}

// backticks handles the ways in which Perl, Ruby and PHP quote a command.
func backticks(c *Call, code value.Value) {
	if !c.Has("backticks") {
		return
	}
	for i, part := range strings.Split(code.Text, "`") {
		if i%2 == 1 {
			c.partialScript(value.Of(part))
		}
	}
	for _, quote := range []string{"qx()", "qx{}", "qx[]", "qx//", "%x()", "%x{}", "%x[]"} {
		for _, rest := range strings.Split(code.Text, quote[:3])[1:] {
			command, _, _ := strings.Cut(rest, quote[3:])
			c.partialScript(value.Of(command))
		}
	}
}

// partialScript records the dangerous operations of text that may be only a part of a command, or none at all.
func (r Runner) partialScript(text value.Value) {
	r.KeepIf(func() { r.Script(text) }, func(op operation.Operation) bool {
		return op.Verb != operation.RunUnparsed && !slices.Contains(operation.Plain, op.Verb) || r.IsDenied(op.Target)
	})
}

// makefile handles the recipes of a makefile that the command itself supplies.
func makefile(c *Call) {
	names := c.Values("file")
	if names == nil {
		names = []value.Value{value.Of("Makefile"), value.Of("makefile")}
	}
	texts := c.Values("text")
	for _, name := range names {
		if content, ok := c.Written(name); ok {
			texts = append(texts, content)
		} else if standardInput(name) {
			texts = append(texts, c.Content())
		}
	}
	if texts == nil && !c.Has("dry") {
		makeTargets(c)
	}
	all := value.Join("\n", texts...)
	if all.Is(value.Downloaded) {
		c.Add(operation.RunDownload, c.Name)
	}
	// Make's own variables would read as commands.
	text := strings.NewReplacer("\\\n", " ", "$$", "$", "$(shell ", "$(", "$(", "$(: ").Replace(all.Text)
	for line := range strings.Lines(text) {
		recipe, indented := strings.CutPrefix(line, "\t")
		if !indented {
			_, recipe, _ = strings.Cut(line, ";")
		}
		run := func() { c.partialScript(value.Of(strings.TrimLeft(recipe, "@-+ "))) }
		c.Drop(run, operation.RunUnknown, operation.WriteUnknown)
	}
}

// inline looks at code in another language. It can't be analysed, but the plainest ways to get
// round the guard with it can be seen.
func (r Runner) inline(code value.Value) {
	if code.Is(value.Downloaded) {
		r.Add(operation.RunDownload, "")
	}
	r.Spend(len(code.Text))
	for _, runs := range []string{"exec(", "eval("} {
		for _, rest := range strings.Split(code.Text, runs)[1:] {
			callee, _, _ := strings.Cut(rest, "(")
			if strings.HasSuffix(callee, "urlopen") || callee == "requests.get" {
				r.Add(operation.RunDownload, "")
			}
		}
	}
	r.Mentions(code.Text)
	for text, module := code.Text, ""; ; {
		start := strings.IndexAny(text, `"'`)
		if start < 0 {
			return
		}
		before := strings.TrimRight(text[:start], " ")
		literal, rest := stringLiteral(text[start:])
		open := strings.TrimRight(before, "rbf")
		if strings.HasSuffix(open, "(") && !strings.Contains(literal, "{") {
			before = open // Python's r"…" and its like
		}
		before, isList := strings.CutSuffix(before, "[")
		before, isCall := strings.CutSuffix(before, "(")
		callee := before[len(strings.TrimRightFunc(before, isNameRune)):]
		if isCall || callee == "system" {
			if strings.HasSuffix(before, "os."+callee) && strings.HasPrefix(callee, "exec") {
				// os.execvp("rm", ["rm", "-r"]) has the program and then its arguments, with their own first one.
				_, arguments, _ := strings.Cut(listLiteral(strings.TrimLeft(rest, ", [(")), " ")
				literal, callee = literal+" "+arguments, "system"
			} else if isList || wordlist.Has("spawnSync execFileSync spawn execFile", callee) {
				literal = listLiteral(text[start:])
			}
			r.literalCall(module+before, callee, value.Of(literal), rest)
		}
		// The name in require("child_process").exec(…) belongs to the call that follows.
		text, module = rest, ""
		if strings.HasSuffix(literal, "child_process") {
			module = literal
		}
	}
}

// literalCall handles a call whose first argument is fixed text.
func (r Runner) literalCall(before, callee string, argument value.Value, after string) {
	const writers = "writeFileSync writeFile appendFileSync appendFile file_put_contents unlink unlinkSync rmSync"
	module := strings.TrimRight(strings.TrimSuffix(before, callee), ".)")
	subprocess := strings.HasSuffix(module, "subprocess") || strings.HasSuffix(module, "child_process")
	arguments, _, _ := strings.Cut(after[:min(len(after), 80)], ")")
	switch {
	case subprocess, wordlist.Has("system popen Popen execSync spawnSync execFileSync shell_exec passthru", callee):
		r.partialScript(argument)
	case wordlist.Has("rmtree rm_rf rm_r remove_tree", callee),
		wordlist.Has("rmSync rmdirSync rm", callee) && strings.Contains(arguments, "recursive"):
		r.DeleteTree(argument)
	case wordlist.Has(writers, callee),
		strings.HasSuffix(before, "os.remove"), callee == "Path" && wordlist.HasPrefixOf(").write_ ).unlink(", after),
		callee == "open" && wordlist.HasPrefixOf(",'w ,'a ,'x", openMode(arguments)):
		write := func() { _ = r.Access(operation.FileWrite, argument) } // the text may be no name at all
		r.keepProtected(write, operation.WriteSecret, operation.WriteRunsLater, operation.WriteSystem)
	case wordlist.Has("open Path readFileSync readFile readfile read file_get_contents dotenv_values", callee):
		r.keepProtected(func() { r.ReadIfProtected(argument) }, operation.ReadSecret)
	}
}

// keepProtected keeps those of body's operations that have one of the verbs, or a denied file as their target.
func (r Runner) keepProtected(body func(), verbs ...operation.Verb) {
	r.KeepIf(body, func(op operation.Operation) bool { return slices.Contains(verbs, op.Verb) || r.IsDenied(op.Target) })
}

func openMode(arguments string) string {
	return strings.NewReplacer(" ", "", "mode=", "", `"`, "'").Replace(arguments)
}

// stringLiteral splits text, which starts with a quote, into the string and what follows it. A
// lone apostrophe, as in a comment, ends with its line.
func stringLiteral(text string) (literal, rest string) {
	if triple := strings.Repeat(text[:1], 3); strings.HasPrefix(text, triple) {
		literal, rest, _ = strings.Cut(text[3:], triple)
		return literal, rest
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0], '\n':
			return process.Unescape(text[1:i]), text[i+1:]
		}
	}
	return process.Unescape(text[1:]), ""
}

// listLiteral returns the strings at the start of a list as a command line.
func listLiteral(text string) string {
	var line strings.Builder
	for strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		word, rest := stringLiteral(text)
		line.WriteString("'" + strings.ReplaceAll(word, "'", `'\''`) + "' ")
		text = strings.TrimLeft(rest, ",[ \t\n")
	}
	return line.String()
}
