package programs

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// A treeReader is a kind of program that goes through a folder, with its way of leaving files out.
type treeReader struct {
	// takes reports whether the call may get to a name in the tree that the operand names, which is at root.
	takes func(c *Call, operand, root, name string, folder bool) bool
	// The options that leave a file and a folder out. NAME stands for its name, and PATH for its path.
	skipFile, skipFolder string
}

func readerOf(c *Call) treeReader {
	switch strings.ToLower(c.Name) {
	case "grep", "egrep", "fgrep", "ggrep", "zgrep", "rgrep":
		return treeReader{grepTakes, "--exclude='NAME'", "--exclude-dir='NAME'"}
	case "rg":
		return treeReader{ripgrepTakes, "-g '!NAME'", "-g '!NAME'"}
	case "find", "gfind", "bfs":
		return treeReader{findTakes, "-not -name 'NAME'", "-not -path 'PATH/*'"}
	case "ls":
		return treeReader{takes: lsTakes}
	case "zip":
		return treeReader{notExcluded, "-x '*NAME'", "-x 'PATH/*'"}
	case "tar", "gtar", "bsdtar", "rsync", "diff", "fd", "fdfind":
		return treeReader{notExcluded, "--exclude='NAME'", "--exclude='NAME'"}
	case "ag":
		return treeReader{notExcluded, "--ignore='NAME'", "--ignore='NAME'"}
	}
	return treeReader{takes: notExcluded}
}

// deniedReads returns a read of each denied file that the call reaches in the trees, with advice on leaving them out.
func deniedReads(c *Call, trees ...value.Value) []operation.Operation {
	if c.Files.Denies == nil {
		return nil
	}
	var denied []process.Denied
	reader := readerOf(c)
	for _, tree := range trees {
		for _, root := range c.Resolve(tree) {
			takes := func(name string, folder bool) bool { return reader.takes(c, tree.Text, root, name, folder) }
			for _, d := range c.DeniedUnder(root, process.Reach{Takes: takes, Follows: c.Has("follow")}) {
				d.Name = strings.TrimSuffix(strings.TrimSuffix(tree.Text, "/")+"/"+d.Name, "/")
				denied = append(denied, d)
			}
		}
	}
	return process.Reads(denied, advice(c.Name, denied, reader.skipFile, reader.skipFolder))
}

const narrowerAdvice = "Name just the files or folders that you need."

// advice words the options that leave all the denied files out. Several files of one type share a pattern.
func advice(program string, denied []process.Denied, skipFile, skipFolder string) string {
	const longest = 30
	types := map[string]int{}
	for _, d := range denied {
		types[path.Ext(d.Name)]++
	}
	var options []string
	// Whatever a pattern or a quote would take for more than itself is left to a wildcard.
	plain := strings.NewReplacer("*", "?", "[", "?", "]", "?", "{", "?", "}", "?", `\`, "?", "'", "?", "\n", "?")
	for _, d := range denied {
		option, whole := skipFile, plain.Replace(d.Name)
		if extension := path.Ext(d.Name); d.Folder {
			option = skipFolder
		} else if extension != "" && types[extension] > 3 {
			whole = "*" + plain.Replace(extension)
		}
		option = strings.NewReplacer("NAME", path.Base(whole), "PATH", whole).Replace(option)
		if option == "" || len(options) > longest {
			return narrowerAdvice
		}
		if !slices.Contains(options, option) {
			options = append(options, option)
		}
	}
	return "Add `" + strings.Join(options, " ") + "` to " + program + ", or name just the files that you need."
}

// readWhole is a read by a program that passes on all that a folder holds, as a copy or an archive does.
func readWhole(c *Call, name value.Value) {
	read(c, name)
	if c.Files.Denies == nil {
		return
	}
	names := c.Found(name)
	if names[0].Is(value.Confined) {
		names[0] = value.Of(path.Dir(name.Text)) // any file there may be among them
	}
	c.AddAll(deniedReads(c, names...), nil)
}

func nameMatches(pattern, name string) bool {
	matches, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	return matches
}

// grepTakes goes by the last option that matches a file. Without one, a leading --include leaves it out.
func grepTakes(c *Call, _, _, name string, folder bool) bool {
	base, taken, first := path.Base(name), true, true
	for _, s := range c.settings {
		includes, known := slices.Contains(s.marks, "only"), !s.Is(value.Unknown)
		if folder && known && slices.Contains(s.marks, "skip") && nameMatches(strings.TrimRight(s.Text, "/"), base) {
			return false
		}
		if folder || !includes && !slices.Contains(s.marks, "except") {
			continue
		}
		if includes && !known || known && nameMatches(s.Text, base) {
			taken = includes
		} else if first {
			taken = !includes
		}
		first = false
	}
	return taken
}

// ripgrepTakes goes by the last glob that matches, then by the ignore files and the type, then by a leading dot.
func ripgrepTakes(c *Call, operand, root, name string, folder bool) bool {
	selective := false
	for _, glob := range slices.Backward(c.Values("glob")) {
		pattern, excludes := strings.CutPrefix(glob.Text, "!")
		selective = selective || !excludes
		if glob.Is(value.Unknown) && !excludes || !glob.Is(value.Unknown) && globMatches(pattern, operand, name, folder) {
			return !excludes
		}
	}
	if c.Has("unskip") {
		return true
	}
	ignored, said := ignoredByGit(c, filepath.Join(root, name), folder)
	hidden := strings.HasPrefix(path.Base(name), ".") && !c.Has("hidden") && !c.Has("type")
	if ignored || hidden && !said {
		return false
	}
	return folder || !selective && hasType(c.Values("type"), name)
}

// globMatches reads a pattern as a line of .gitignore in the working folder.
func globMatches(pattern, operand, name string, folder bool) bool {
	pattern, onlyFolders := strings.CutSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	matches, _ := doublestar.Match(strings.TrimPrefix(pattern, "/"), strings.TrimPrefix(path.Join(operand, name), "/"))
	return matches && (folder || !onlyFolders)
}

// hasType reports whether a file may be of one of ripgrep's types. It may be of any type that isn't listed here.
func hasType(types []value.Value, name string) bool {
	extensions := map[string]string{
		"go": ".go", "py": ".py .pyi", "rust": ".rs", "ts": ".ts .tsx .cts .mts", "js": ".js .jsx .vue .cjs .mjs",
		"java": ".java .jsp .jspx .properties", "cs": ".cs", "swift": ".swift", "kotlin": ".kt .kts",
	}
	return len(types) == 0 || slices.ContainsFunc(types, func(t value.Value) bool {
		return extensions[t.Text] == "" || wordlist.Has(extensions[t.Text], path.Ext(name))
	})
}

// ignoredByGit returns what the repository's .gitignore files say of a file itself, and whether they say
// anything. A search's own ignore files may overrule them, so beside one of those it is included.
func ignoredByGit(c *Call, file string, folder bool) (ignored, said bool) {
	top := gitindex.Top(filepath.Dir(file))
	for dir := filepath.Dir(file); top != "" && len(dir) >= len(top); dir = filepath.Dir(dir) {
		if smallFile(c, dir+"/.ignore") != "" || smallFile(c, dir+"/.rgignore") != "" {
			return false, true
		}
		if !said { // the nearest one decides
			name := filepath.ToSlash(file[len(dir)+1:])
			ignored, said = gitindex.Ignores(smallFile(c, dir+"/.gitignore"), name, folder)
		}
	}
	return ignored, said
}

// smallFile returns the text of a regular file, or nothing for one that is missing or too large.
func smallFile(c *Call, file string) string {
	const largest = 2 << 20
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	text, _ := os.ReadFile(file)
	c.Spend(len(text) / 16)
	return string(text)
}

func lsTakes(c *Call, _, _, name string, folder bool) bool {
	return !folder && (name[0] != '.' || c.Has("hidden"))
}

func listNames(c *Call) {
	if c.Stdout != nil && !c.Has("entries") {
		c.output |= c.ListDenied(deniedReads(c, orHere(c.Operands)...))
	}
}

// notExcluded reports whether a name may get past options such as --exclude.
func notExcluded(c *Call, operand, _, name string, folder bool) bool {
	return c.Has("unskip") || !slices.ContainsFunc(c.settings, func(s setting) bool {
		if !slices.Contains(s.marks, "skip") || s.Is(value.Unknown) {
			return false
		}
		pattern, content := strings.CutSuffix(strings.ReplaceAll(s.Text, "**", "*"), "/*")
		member, anchored := strings.TrimSuffix(operand, "/")+"/"+name, false
		switch c.Name {
		case "rsync":
			member = name
			if operand == "." || strings.HasSuffix(operand, "/") {
				member = "/" + name
			}
			if folder {
				pattern = strings.TrimSuffix(pattern, "/")
			}
		case "zip":
			if folder && !content {
				return false // only the folder's own entry goes
			}
			member, anchored = path.Clean(member), !strings.HasPrefix(pattern, "*")
			pattern = strings.TrimPrefix(pattern, "./")
		case "tar", "gtar", "bsdtar":
			if s.late {
				return false // tar applies it to the operands that follow
			}
		default:
			member = path.Base(name)
		}
		for more := !content || folder; more; more = more && !anchored {
			if nameMatches(pattern, member) {
				return true
			}
			_, member, more = strings.Cut(member, "/")
		}
		return false
	})
}
