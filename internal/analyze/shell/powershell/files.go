package powershell

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

func hasDrive(name string) bool {
	return len(name) > 2 && name[1] == ':' && (name[2] == '/' || name[2] == '\\')
}

func isAbsolute(name string) bool { return strings.HasPrefix(name, "/") || hasDrive(name) }

// file returns a cmdlet's name for a file as the models of programs take it. A name on a drive that holds
// no files, such as HKLM:, is unknown.
func (in *interpreter) file(name value.Value) value.Value {
	if name.Is(value.Listed) {
		return name
	}
	text := strings.ReplaceAll(name.Text, `\`, "/")
	if provider, rest, ok := strings.Cut(text, "::"); ok && matches("*FileSystem", provider) {
		text = rest
	}
	if strings.HasPrefix(text, "//?/") && hasDrive(text[4:]) {
		text = text[4:]
	}
	first, _, _ := strings.Cut(text, "/")
	switch {
	case name.UnknownStart():
	case strings.HasPrefix(text, "//"): // even a look at a share would connect to its host
		in.Add(operation.UnknownHost, name.Text)
		return value.Variable("share" + text[1:])
	case first == "~":
		return value.Join("", in.Scalar("HOME"), name.With(asOpened(text[1:])))
	case hasDrive(text) && filepath.VolumeName(text) == "": // this isn't Windows, and so it is no file of the project
		text = "/" + text
	case !hasDrive(text) && strings.Contains(first, ":") && !strings.ContainsAny(first, ".="):
		return value.Variable(text, name)
	case strings.HasPrefix(text, "-"):
		text = "./" + text
	}
	return name.With(asOpened(text))
}

// asOpened drops what Windows ignores in a name: dots and spaces at the end of each part, and the main stream.
func asOpened(name string) string {
	if matches("*::$DATA", name) {
		name = name[:len(name)-len("::$DATA")]
	}
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if trimmed := strings.TrimRight(part, ". "); trimmed != "" {
			parts[i] = trimmed
		}
	}
	return strings.Join(parts, "/")
}

// files returns those that a name with wildcards matches.
func (in *interpreter) files(pattern value.Value) values {
	name := in.file(pattern)
	if name.Is(value.Listed | value.Unknown) {
		return values{name}
	}
	wildcards := strings.NewReplacer("`", `\`, "(", `\(`, "[!", `[\!`, "[^", `[\^`, "*.*", "*").Replace(name.Text)
	return in.Glob(name.With(strings.ReplaceAll(name.Text, "`", "")), wildcards)
}

// programArgument turns an argument that looks like a Windows path into one with slashes.
func (in *interpreter) programArgument(arg value.Value) value.Value {
	slashed := arg.With(strings.ReplaceAll(arg.Text, `\`, "/"))
	switch {
	case hasDrive(arg.Text) && !strings.Contains(arg.Text[2:], ":"), arg.Text == "~", strings.HasPrefix(arg.Text, `\\`):
		return in.file(arg)
	case strings.ContainsAny(arg.Text, "\n'\";|&"), strings.Contains(arg.Text, " ") && !in.Exists(slashed):
		return arg // it may be a script
	}
	return slashed
}

// absolute returns a name that stays right after a change of folder.
func (in *interpreter) absolute(name value.Value) value.Value {
	if isAbsolute(name.Text) || name.UnknownStart() {
		return name
	}
	return value.Join("/", in.WorkingFolder(), name.With(strings.TrimPrefix(name.Text, "./")))
}

func items(c *call) (found values) {
	if slices.ContainsFunc(c.written["Path"], func(v value.Value) bool { return abbreviates("Env:", v.Text) }) {
		found = values{value.Output(value.Environment)}
	}
	for _, name := range c.given["Path"] {
		c.Look(name)
		found = append(found, c.absolute(name).Plus(value.Listed))
	}
	return found
}

// children lists at least what Get-ChildItem does.
func children(c *call) (found values) {
	if !c.has("Path") {
		c.given["Path"] = values{value.Of(".")}
	}
	recursive := c.has("Recurse") || c.has("Depth")
	patterns := slices.Concat(c.given["Filter"], c.given["Include"])
	if len(patterns) == 0 || strings.ContainsAny(c.join("", patterns).Text, `[/\$`) {
		patterns = values{value.Of("*")}
	}
	for _, name := range items(c) {
		name = name.Minus(value.Listed | value.Swept)
		isFolder := slices.ContainsFunc(c.Resolve(name), c.IsFolder)
		for _, pattern := range patterns {
			switch {
			case name.Is(value.Unknown):
				found = append(found, name.Plus(value.Listed).Minus(value.Confined))
			case isFolder && recursive:
				found = append(found, c.find(name, pattern)...)
			case isFolder:
				found = append(found, listed(c.files(value.Join("/", name, pattern)))...)
			default:
				found = append(found, name.Plus(value.Listed))
			}
		}
	}
	for _, written := range c.written["Path"] {
		name := c.file(written)
		// With -Recurse, a last part that names no folder is looked for at every depth.
		if recursive && !name.Is(value.Unknown) && !slices.ContainsFunc(c.Resolve(name), c.IsFolder) {
			for _, folder := range c.files(name.With(path.Dir(name.Text))) {
				found = append(found, c.find(c.absolute(folder), name.With(path.Base(name.Text)))...)
			}
		}
	}
	if c.has("Name") {
		return varied(member(found, "Name"))
	}
	return found
}

func (c *call) find(folder, pattern value.Value) values {
	pattern.Text = strings.ReplaceAll(pattern.Text, "*.*", "*")
	return c.program(values{value.Of("find"), folder.With(path.Clean(folder.Text)), value.Of("-name"), pattern}, nil)
}

func listed(names values) values {
	for i := range names {
		names[i].Marks |= value.Listed
	}
	return names
}

func search(c *call) values {
	isText := func(v value.Value) bool { return !v.Is(value.Listed) }
	names := slices.Concat(c.given["Path"], slices.DeleteFunc(slices.Clone(c.given["InputObject"]), isText))
	c.program(slices.Concat(values{value.Of("grep"), value.Of("pattern")}, names), nil)
	return computed(c.given["InputObject"]...)
}

func newItem(c *call) (made values) {
	names, kind := c.given["Path"], c.text(c.given["ItemType"])
	if len(names) == 0 {
		names = values{value.Of(".")}
	}
	for _, name := range names {
		if c.has("Name") {
			name = c.file(value.Join("/", name, c.text(c.given["Name"])))
		}
		switch {
		case c.name == "mkdir", kind.Text != "" && abbreviates(kind.Text, "Directory"):
			c.program(values{value.Of("mkdir"), value.Of("-p"), name}, nil)
		case abbreviates(kind.Text, "File"):
			c.program(values{value.Of("tee"), name}, c.given["Value"])
		case abbreviates(kind.Text, "SymbolicLink"), abbreviates(kind.Text, "Junction"):
			c.program(values{value.Of("ln"), value.Of("-sT"), c.file(c.text(c.given["Value"])), name}, nil)
		default:
			c.program(values{value.Of("ln"), value.Of("-T"), c.file(c.text(c.given["Value"])), name}, nil)
		}
		made = append(made, c.absolute(name))
	}
	return made
}

func rename(c *call) values {
	newName := c.file(c.text(c.given["NewName"]))
	for _, name := range c.given["Path"] {
		target := value.Join("/", name.With(path.Dir(name.Text)), newName.With(path.Base(newName.Text)))
		c.program(values{value.Of("mv"), value.Of("-T"), name, target.Minus(value.Confined | value.Listed)}, nil)
	}
	return computed()
}

func resolve(c *call) (names values) {
	for _, name := range c.given["Path"] {
		names = append(names, c.absolute(name))
	}
	return names
}

func joinPath(c *call) (names values) {
	for _, parent := range c.given["Path"] {
		names = append(names, c.join("/", slices.Concat(values{parent}, c.given["ChildPath"], c.given["AdditionalChildPath"])))
	}
	return names
}

const folderStack = "location:stack"

func enter(c *call) values {
	target := c.Scalar("HOME")
	if c.has("Path") {
		target = c.text(c.given["Path"])
	}
	if !c.has("Path") || target.Text == "./-" || target.Text == "+" { // versions differ, and these go through the history
		target.Marks |= value.Unknown
	}
	before := c.State
	if !c.ChangeFolder(target, false) {
		c.stayed = append(c.stayed, before)
	}
	return nil
}

func push(c *call) values {
	c.Set(folderStack, append(values{c.WorkingFolder()}, c.Lookup(folderStack)...)...)
	if c.has("Path") {
		enter(c)
	}
	return nil
}

func pop(c *call) values {
	stack := c.Lookup(folderStack)
	c.Set(folderStack, stack[min(1, len(stack)-1):]...)
	c.given["Path"] = stack[:1]
	return enter(c)
}
