package programs

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
)

// read and write take - for standard input and output.
func read(c *Call, name value.Value) {
	if c.Has("names") || c.Has("paths") { // it shows no content
		name.Marks &^= value.MayBeDenied
	}
	if name.Text != "-" {
		c.Read(name)
	}
}

func write(c *Call, name value.Value) {
	if name.Text != "-" {
		c.Write(name)
	}
}

// readList handles a file, or standard input, with the names of the files to read.
func readList(c *Call, list value.Value) {
	read(c, list)
	names := c.ContentOf(list)
	if list.Text == "" || standardInput(list) {
		names = c.Content()
	}
	if names.Is(value.MayBeDenied) {
		read(c, value.Output(value.MayBeDenied))
	}
}

func readListedInput(c *Call) { readList(c, value.Value{}) }

// saveInput handles a file that gets the program's standard input.
func saveInput(c *Call, name value.Value) {
	c.Write(name)
	c.Store(name, c.Content(), c.Has("append"))
}

// edit handles a file that is changed in place.
func edit(c *Call, name value.Value) {
	for _, name := range c.Found(name) {
		read(c, name)
		c.Write(name)
	}
}

// deleteFile takes a list from a program, and a lone * in the folder where the command started, for a tree.
func deleteFile(c *Call, name value.Value) {
	everything := name.Is(value.Swept) && slices.Contains(c.Resolve(name.With(path.Dir(name.Text))), c.Files.Dir)
	if everything || name.Is(value.Listed) {
		c.DeleteTree(name)
	} else {
		c.Delete(name)
	}
}

func makeFolder(c *Call, name value.Value)   { c.MakeFolder(name, c.Has("parents")) }
func changeFolder(c *Call, name value.Value) { c.ChangeFolder(name, true) }
func lookHere(c *Call)                       { c.Look(value.Of(".")) }
func writeHere(c *Call)                      { c.Write(c.Last("into", ".")) }

// readFlat is a read by a program that can't read a folder, and so passes over those that * gives it.
func readFlat(c *Call, name value.Value) {
	if name.Is(value.Swept) && c.Files.Links == nil {
		folders := slices.DeleteFunc(c.Resolve(name), func(file string) bool { return !c.SurelyFolder(file) })
		if len(folders) == len(c.Folders) {
			name.Text = path.Dir(strings.TrimSuffix(name.Text, "/"))
		}
	}
	read(c, name)
}

// list looks at a name, except that a link which * happens to match counts as an entry of its folder.
func list(c *Call, name value.Value) {
	if name.Is(value.Swept) && !c.Has("follow") {
		lookAtEntry(c, name)
	} else {
		c.Look(name)
	}
}

// lookAtEntry is for programs that don't follow a link at the end of the name.
func lookAtEntry(c *Call, name value.Value) {
	parent, last := path.Split(strings.TrimSuffix(name.Text, "/"))
	for _, dir := range c.Resolve(name.With(parent + ".")) {
		if _, err := os.Readlink(filepath.Join(dir, last)); err == nil && len(c.Folders) == 1 {
			name.Text = parent + "."
		}
	}
	c.Look(name)
}

// filter handles a pattern that picks the files of a search by name.
func filter(c *Call, pattern value.Value) {
	c.ReadIfProtected(pattern)
	c.ReadIfProtected(pattern.With(strings.TrimRight(pattern.Text, "*")))
}

func ddOperand(c *Call, operand value.Value) {
	key, name, _ := strings.Cut(operand.Text, "=")
	c.applyKey("%dd", key, operand.With(name))
}

// volume handles a folder that is shared with a container: SOURCE:TARGET[:ro] or source=…,readonly.
func volume(c *Call, v value.Value) {
	source, options, _ := strings.Cut(v.Text, ":")
	for field := range strings.SplitSeq(v.Text, ",") {
		if key, name, _ := strings.Cut(field, "="); key == "source" || key == "src" {
			source, options = name, v.Text
		}
	}
	if options == "" || !strings.ContainsAny(source, "/.~$") {
		return // a named or anonymous volume
	}
	c.Read(v.With(source))
	if _, readOnly := firstMatch("*:ro|*,ro*|*readonly*", options); !readOnly {
		c.Write(v.With(source))
	}
}

func tar(c *Call) {
	// The first argument may be options without a dash, whose values follow in order.
	args, rest := []value.Value(nil), c.Operands
	if len(rest) > 0 && !strings.HasPrefix(rest[0].Text, "-") {
		rest = rest[1:]
		for _, letter := range c.Operands[0].Text {
			args = append(args, value.Of("-"+string(letter)))
			if strings.ContainsRune("fCTXIbF", letter) && len(rest) > 0 {
				args, rest = append(args, rest[0]), rest[1:]
			}
		}
	}
	sorted := c.sort(c.Name, table()["%tar"], append(args, rest...))
	for _, archive := range sorted.Values("archive") {
		if sorted.Has("create") {
			write(c, archive)
		} else {
			read(c, archive)
		}
	}
	for _, action := range sorted.Values("action") {
		if command, ok := strings.CutPrefix(action.Text, "exec="); ok {
			c.Script(action.With(command))
		}
	}
	sorted.apply()
}
