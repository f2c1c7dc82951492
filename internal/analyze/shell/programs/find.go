package programs

import (
	"path"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// find writes what it finds, which is unknown, as START/PATTERN.
func find(c *Call) {
	args := c.Operands
	for len(args) > 0 && wordlist.Has("-H -L -P -E -X -d -s -x -O0 -O1 -O2 -O3 --", args[0].Text) {
		args = args[1:]
	}
	// While the tests can only narrow it down, what is found matches one of the patterns.
	narrows := len(args) == len(c.Operands) && !value.MarksOf(args).Is(value.Unknown|value.Unmatched)
	var starts, patterns []value.Value
	for len(args) > 0 && !strings.HasPrefix(args[0].Text, "-") && !wordlist.Has("( !", args[0].Text) {
		starts, args = append(starts, args[0]), args[1:]
	}
	starts = lookAtFolders(c, starts)
	var commands [][]value.Value
	acted, deletes, filtered, moves := false, false, false, false
	for i := 0; i < len(args); i++ {
		test, operand := args[i].Text, args[min(i+1, len(args)-1)]
		negated := i > 0 && wordlist.Has("! -not", args[i-1].Text)
		betweenNames := test == "-o" && i > 1 && args[i-2].Text == "-name" && (i == 2 || !wordlist.Has("! -not", args[i-3].Text))
		beforeName := operand.Text == "-name" && !acted && (betweenNames || test == "(" && !negated)
		narrows = narrows && (test == "-path" && negated || test == "-name" && !acted || beforeName || test == ")" ||
			wordlist.Has("-type -maxdepth -mindepth -not ! -prune -print -print0 -exec -delete", test))
		acted = acted || wordlist.HasPrefixOf("-print -exec -delete", test)
		switch {
		case wordlist.Has("-exec -execdir -ok -okdir", test):
			end := commandEnd(args, i)
			commands, i, moves = append(commands, args[i+1:end]), end, moves || strings.HasSuffix(test, "dir")
		case test == "-prune" && !acted && i+1 < len(args) && wordlist.Has("-o -or", args[i+1].Text):
			patterns, filtered = nil, true // those so far name what is left out
		case test == "-delete":
			deletes = true
		case wordlist.Has("-fprint -fprint0 -fprintf -fls", test):
			c.Write(operand)
			i++
		case wordlist.Has("-name -iname -path -ipath -wholename", test):
			if !negated {
				patterns = append(patterns, operand.With(path.Base(operand.Text)))
			}
			filtered = true
			i++
		case wordlist.Has("-regex -iregex -printf -maxdepth -mindepth -type", test):
			filtered = filtered || strings.HasSuffix(test, "regex") || test == "-type" && operand.Text != "f"
			i++
		default:
			filtered = filtered || !wordlist.Has("-depth -xdev -print", test)
		}
	}
	var marks value.Marks
	if narrows {
		marks = value.Confined
	}
	if c.Stdout != nil || deletes || commands != nil {
		reads := deniedReads(c, starts...)
		if reads == nil && slices.Contains(c.Operands, value.Of("d")) { // -type d lists no file, but leads to them
			reads = deniedFolders(c, starts)
		}
		marks |= c.ListDenied(reads)
	}
	names := found(c, starts, patterns, marks)
	if deletes {
		deleted := starts
		if filtered {
			deleted = names
		}
		for _, name := range deleted {
			c.DeleteTree(name)
		}
	}
	if moves {
		c.Folders = process.WithFolder(c.Folders, process.Folder{})
	}
	forEach(c, names, commands)
}

// commandEnd returns where the command of the -exec at start ends.
func commandEnd(args []value.Value, start int) int {
	end := start + 1
	for end < len(args) && args[end].Text != ";" && (args[end].Text != "+" || args[end-1].Text != "{}") {
		end++
	}
	return end
}

// lookAtFolders records and returns the folders that a program lists: those given, or else the working one.
func lookAtFolders(c *Call, folders []value.Value) []value.Value {
	for _, folder := range orHere(folders) {
		c.Look(folder)
	}
	return orHere(folders)
}

func orHere(folders []value.Value) []value.Value {
	if len(folders) == 0 {
		return []value.Value{value.Of(".")}
	}
	return folders
}

// found returns a name for each start and pattern.
func found(c *Call, starts, patterns []value.Value, marks value.Marks) (names []value.Value) {
	if len(patterns) == 0 {
		patterns = []value.Value{value.Of("*")}
	}
	for _, start := range starts {
		for _, pattern := range patterns {
			c.Spend(process.Step + len(start.Text) + len(pattern.Text))
			name := start.With(strings.TrimSuffix(start.Text, "/") + "/" + pattern.Text)
			names = append(names, name.Plus(value.Unknown|value.Listed|marks|relativeIf(!start.Is(value.Unknown))))
		}
	}
	return names
}

// forEach runs commands on what was found, or prints it if there are none.
func forEach(c *Call, names []value.Value, commands [][]value.Value) {
	if len(commands) == 0 {
		c.printLine(value.Join("\n", names...))
	}
	for _, command := range commands {
		for _, name := range names {
			c.Subshell(func() { wrap(c, replaced(c, command, "{}", name)) })
		}
	}
}

func replaced(c *Call, words []value.Value, placeholder string, item value.Value) []value.Value {
	words = slices.Clone(words)
	for i, word := range words {
		count := strings.Count(word.Text, placeholder)
		c.Spend(16 + len(word.Text) + count*len(item.Text))
		if count > 0 {
			words[i] = word.With(strings.ReplaceAll(word.Text, placeholder, item.Text)).Plus(item.Marks)
		}
		if word.Text != placeholder {
			words[i].Marks &^= value.Confined
		}
	}
	return words
}

// likeliest picks, from the names that find may print, the one that matters most.
func likeliest(names string) string {
	first, _, _ := strings.Cut(names, "\n")
	for name := range strings.SplitSeq(names, "\n") {
		if paths.Secret(strings.ReplaceAll(name, "*", "")) {
			return name
		}
	}
	return first
}

// fd takes its own arguments apart, since all that follows --exec is a command.
func fd(c *Call) {
	args, commands := c.Operands, [][]value.Value(nil)
	if i := value.Index(args, func(text string) bool { return wordlist.Has("-x -X --exec --exec-batch", text) }); i >= 0 {
		args, commands = args[:i], [][]value.Value{append(slices.Clip(args[i+1:]), value.Of("{}"))}
	}
	sorted := c.sort(c.Name, table()["%fd"], args)
	starts := lookAtFolders(c, sorted.Operands[min(1, len(sorted.Operands)):])
	forEach(c, found(c, starts, nil, c.ListDenied(deniedReads(sorted, starts...))), commands)
}

// inputItems returns the arguments that xargs takes from its input.
func inputItems(c *Call) []value.Value {
	content := c.Content()
	if files := c.Values("file"); len(files) > 0 {
		content = c.ContentOf(files[0])
	}
	if c.Has("delimiter") || strings.ContainsAny(content.Text, "'\"\\\x00") {
		content.Marks |= value.Unknown
	}
	separators := " \t\n\x00'\""
	if c.Has("replace") {
		separators = "\n\x00"
	}
	var items []value.Value
	separates := func(r rune) bool { return strings.ContainsRune(separators, r) }
	for item := range strings.FieldsFuncSeq(content.Text, separates) {
		items = append(items, content.With(item).Plus(value.Listed))
	}
	if len(items) == 0 {
		items = []value.Value{value.Output(content.Marks | value.Listed)}
	}
	return items
}

func xargs(c *Call, command []value.Value) {
	if len(command) == 0 {
		command = []value.Value{value.Of("echo")}
	}
	items := inputItems(c)
	c.Pipe(value.Value{})
	if !c.Has("replace") {
		wrap(c, slices.Concat(command, items))
		return
	}
	for _, item := range items {
		wrap(c, replaced(c, command, c.Last("replace", "{}").Text, item))
	}
}

// parallel gives its command to a shell, with each item in place of {} or at the end.
func parallel(c *Call, command []value.Value) {
	var items []value.Value
	switch i := value.Index(command, func(text string) bool { return strings.HasPrefix(text, ":::") }); {
	case i < 0:
		items = inputItems(c)
	case command[i].Text == ":::":
		command, items = command[:i], command[i+1:]
	default:
		command, items = command[:i], []value.Value{value.Output(0)}
	}
	line := value.Join(" ", command...)
	if !strings.Contains(line.Text, "{}") {
		line.Text += " {}"
	}
	line.Text = strings.ReplaceAll(line.Text, "{}", `"$1"`)
	for _, item := range items {
		if len(command) == 0 {
			c.Script(item)
		} else {
			c.Script(line, value.Of(c.Name), item.Plus(value.Listed))
		}
	}
}
