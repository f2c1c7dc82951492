package programs

import (
	"slices"
	"strconv"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// chmod takes its own arguments apart, since a mode such as -w looks like an option.
func chmod(c *Call) {
	isOption := func(v value.Value) bool { return wordlist.HasPrefixOf("-- -R -c -f -v -h -H -L -P", v.Text) }
	options := slices.DeleteFunc(slices.Clone(c.Operands), func(v value.Value) bool { return !isOption(v) })
	all := value.Join(" ", options...).Text
	recursive := strings.Contains(all, "R") || strings.Contains(all, "--rec")
	files := slices.DeleteFunc(slices.Clone(c.Operands), isOption)
	if !c.Has("given") && len(files) > 0 {
		mode(c, files[0])
		given := files[0].Text
		if recursive && (strings.Trim(given, "0") == "" || wordlist.Has("-r -rwx a-r a-rwx u-r u-rwx ugo-rwx a=", given)) {
			c.Add(operation.Destroy, c.Name+" -R "+given)
		}
		files = files[1:]
	}
	for _, file := range files {
		if recursive {
			changeTree(c, file)
		} else {
			c.Write(file)
		}
	}
}

// changeTree handles new modes or owners for a whole tree. A new owner is hard to undo, and is an
// everyday change only for a folder inside the project.
func changeTree(c *Call, name value.Value) {
	c.Write(name)
	for _, root := range c.Resolve(name) {
		if !strings.HasSuffix(c.Name, "chmod") && (root == c.Files.Dir || !paths.Within(root, c.Files.Dir)) {
			c.Add(operation.Destroy, c.Name+" -R "+root)
		}
		for _, own := range c.Files.Own {
			if paths.WithinFold(own.Path, root) && !paths.Within(root, c.Files.Dir) {
				c.Add(operation.TouchGuard, own.Path)
			}
		}
	}
}

// mode looks at an octal or symbolic mode, or an entry of an access list.
func mode(c *Call, mode value.Value) {
	for clause := range strings.SplitSeq(mode.Text, ",") {
		writable, setID := false, false
		if bits, err := strconv.ParseUint(strings.TrimLeft(clause, "+="), 8, 32); err == nil {
			writable, setID = bits&0o002 != 0, bits&0o4000 != 0
		} else if strings.Contains(clause, ":") {
			entry := strings.TrimPrefix(strings.TrimPrefix(clause, "default:"), "d:")
			writable = strings.HasPrefix(entry, "o") && strings.ContainsAny(entry[strings.LastIndex(entry, ":")+1:], "w2367")
		} else {
			changes := strings.TrimLeft(clause, "ugoa")
			who := clause[:len(clause)-len(changes)]
			adding := false
			for _, r := range changes {
				if strings.ContainsRune("+-=", r) {
					adding = r != '-'
				}
				writable = writable || adding && strings.ContainsRune("wug", r) && strings.ContainsAny(who, "oa")
				setID = setID || adding && r == 's' && who != "g"
			}
		}
		if writable {
			c.Add(operation.WorldWritable, c.Name+" "+mode.Text)
		}
		if setID {
			c.Add(operation.Sudo, c.Name+" "+mode.Text)
		}
	}
}

func umask(c *Call, mask value.Value) {
	if bits, err := strconv.ParseUint(mask.Text, 8, 32); err != nil {
		mode(c, mask)
	} else if bits&0o002 == 0 {
		c.Add(operation.WorldWritable, "umask "+mask.Text)
	}
}
