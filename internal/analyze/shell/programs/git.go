package programs

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

func readRepository(c *Call)  { otherRepository(c, operation.FileRead) }
func writeRepository(c *Call) { otherRepository(c, operation.FileWrite) }

// otherRepository reports git's use of a folder outside the one that the command started in.
func otherRepository(c *Call, verb operation.Verb) {
	for _, f := range c.Folders {
		if f.Resolved != "" && !paths.Within(f.Resolved, c.Files.Dir) {
			c.Add(verb, f.Resolved)
		}
	}
	for _, tree := range c.Values("tree") {
		for _, resolved := range c.Resolve(tree) {
			c.Add(verb, resolved)
		}
	}
}

// repository handles a URL, a folder or a remote's name, which is free.
func repository(c *Call, v value.Value) {
	c.output |= value.Downloaded
	switch {
	case strings.Contains(v.Text, "::"):
		c.Add(operation.RunIndirect, v.Text) // a transport helper, such as ext::
	case strings.HasPrefix(v.Text, "file://"):
		c.Read(v.With(strings.TrimPrefix(v.Text, "file://")))
	case isRemote(v) && c.Has("clone") && v.Marks == 0:
		c.Amend(func() { connect(c, v) }, func(op *operation.Operation) { op.Link, op.Extras = webAddress(v.Text), true })
	case isRemote(v):
		connect(c, v)
	case v.UnknownStart():
		c.Add(operation.UnknownHost, v.Text)
	case wordlist.HasPrefixOf("/ . ~", v.Text) && c.Has("push"):
		c.Write(v)
	case wordlist.HasPrefixOf("/ . ~", v.Text):
		c.Read(v)
	}
}

// webAddress returns a remote such as git@host:owner/name as the URL of the same repository.
func webAddress(remote string) string {
	if rest, isSSH := strings.CutPrefix(remote, "git@"); isSSH {
		return "https://" + strings.Replace(rest, ":", "/", 1)
	}
	return remote
}

// overwrite reports each branch that a push forces or deletes, as REMOTE/BRANCH. A * stands for a
// remote with no name and for branches that can't be told, and HEAD for those that git's settings pick.
func overwrite(c *Call) {
	forces := func(v value.Value) bool { return len(v.Text) > 1 && wordlist.HasPrefixOf("+ :", v.Text) }
	aimPush(c)
	remote, refspecs := "*", c.Operands
	if len(refspecs) > 0 && !forces(refspecs[0]) {
		if name := refspecs[0]; !name.Is(value.Unknown) && !strings.ContainsAny(name.Text, ":/") {
			remote = name.Text
		}
		refspecs = refspecs[1:]
	}
	if c.Has("force") && c.Has("many") || c.Has("mirror") {
		c.Add(operation.ForcePush, remote+"/*")
	} else if c.Has("force") && len(refspecs) == 0 {
		c.Add(operation.ForcePush, remote+"/HEAD")
	}
	for _, refspec := range refspecs {
		if !c.Has("force") && !forces(refspec) {
			continue
		}
		branch := strings.TrimPrefix(refspec.Text[strings.LastIndexByte(refspec.Text, ':')+1:], "+")
		branch = strings.TrimPrefix(branch, "refs/heads/")
		if branch == "" || refspec.Is(value.Unknown) {
			branch = "*"
		}
		c.Add(operation.ForcePush, remote+"/"+branch)
	}
}

// checkout tells a branch, which is safe to go to, from files, whose changes are lost.
func checkout(c *Call) {
	if len(c.Operands) > 1 || len(c.Operands) == 1 && namesFiles(c, c.Operands[0]) {
		discard(c, c.Name)
	}
}

func namesFiles(c *Call, v value.Value) bool {
	if v.Is(value.Unknown) {
		return v.Is(value.Listed)
	}
	inRepository := !c.Has("tree")
	for _, f := range c.Folders {
		root := gitindex.Top(f.Resolved)
		inRepository = inRepository && root != ""
		if root != "" && hasBranch(c, root, v.Text) {
			return false
		}
	}
	_, noBranch := firstMatch(".*|:*|/*|*/", v.Text)
	if noBranch || strings.ContainsAny(v.Text, "*?[") || c.Exists(v) {
		return true
	}
	if inRepository && !c.MadeFiles() {
		return false // a file that isn't there has no changes to lose
	}
	// Few branches end like a file.
	extension := strings.TrimPrefix(path.Ext(v.Text), ".")
	return extension != "" && extension != "x" && !strings.ContainsAny(extension, "0123456789-_~^")
}

// resetBranch handles a branch that is made anew, which drops its commits if it is there already.
func resetBranch(c *Call, name value.Value) {
	for _, f := range c.Folders {
		root := gitindex.Top(f.Resolved)
		hidden := root == "" || !c.IsFolder(filepath.Join(root, ".git")) // a linked worktree keeps them elsewhere
		if name.Is(value.Unknown) || hidden || hasBranch(c, root, strings.TrimPrefix(name.Text, "refs/heads/")) {
			op := operation.Operation{Verb: operation.DiscardWork, Target: c.Name + " " + name.Text}
			if !c.Remote && !c.Has("tree") {
				op.Loses = operation.Loss{Of: operation.Branches, Under: root}
			}
			c.AddAll([]operation.Operation{op}, nil)
		}
	}
}

func hasBranch(c *Call, root, name string) bool {
	if info, err := os.Stat(filepath.Join(root, ".git", "refs", "heads", name)); err == nil {
		return !info.IsDir() && !strings.Contains(name, "..") && !wordlist.HasPrefixOf(". /", name)
	}
	return strings.Contains(smallFile(c, filepath.Join(root, ".git", "packed-refs")), " refs/heads/"+name+"\n")
}

// topLevel works out git rev-parse --show-toplevel. Outside a repository that prints nothing.
func topLevel(c *Call) {
	if len(c.Folders) != 1 {
		return
	}
	c.Spend(4 * process.Step)
	if root := gitindex.Top(c.Folders[0].Resolved); root != "" {
		c.printLine(value.Of(filepath.ToSlash(root)))
	}
}

// gitFolder works out git rev-parse --git-dir, where that is a plain .git.
func gitFolder(c *Call) {
	if len(c.Folders) != 1 || c.Has("tree") {
		return
	}
	c.Spend(4 * process.Step)
	root := cmp.Or(gitindex.Top(c.Folders[0].Resolved), c.Folders[0].Resolved)
	if info, err := os.Lstat(filepath.Join(root, ".git")); root != "" && (err != nil || info.IsDir()) {
		c.printLine(value.Of(filepath.ToSlash(filepath.Join(root, ".git"))))
	}
}

// gitSetting handles KEY=VALUE.
func gitSetting(c *Call, setting value.Value) {
	key, text, _ := strings.Cut(setting.Text, "=")
	if !harmlessHelper(setting.With(text)) || strings.EqualFold(key, "core.hooksPath") {
		gitKey(c, setting)
	}
}

// gitKey handles the name of a setting whose value is given elsewhere.
func gitKey(c *Call, key value.Value) {
	name, _, _ := strings.Cut(key.Text, "=")
	if key.Is(value.Unknown) && strings.Contains(name, "$") || gitKeyRuns(name) {
		c.Add(operation.RunIndirect, "git "+name)
	}
}

// gitKeyRuns reports the settings that run a program, bring in other settings, or change what a
// later command destroys or where it connects.
func gitKeyRuns(key string) bool {
	const names = "pager editor hookspath fsmonitor askpass gitproxy proxy helper external textconv driver program " +
		"path difffilter uploadpack receivepack packobjectshook templatedir worktree browser smtpserver " +
		"requireforce pruneexpire reflogexpire reflogexpireunreachable"
	key = strings.ToLower(key)
	section, _, _ := strings.Cut(key, ".")
	name := key[strings.LastIndexByte(key, '.')+1:]
	return wordlist.Has(names, name) || strings.HasSuffix(name, "command") || strings.HasSuffix(name, "cmd") ||
		wordlist.Has("alias include includeif pager filter url hook", section) ||
		section == "protocol" && name != "version" ||
		section == "remote" && wordlist.Has("url pushurl push mirror vcs", name) ||
		section == "submodule" && wordlist.Has("update url", name)
}

// gitConfig lets a repository's harmless settings be changed, such as user.name.
func gitConfig(c *Call) {
	operands := c.Operands
	if len(operands) > 0 && wordlist.Has("get list set unset edit rename-section remove-section", operands[0].Text) {
		if wordlist.Has("get list", operands[0].Text) {
			return
		}
		if wordlist.Has("edit rename-section", operands[0].Text) {
			c.Add(operation.RunIndirect, "git config "+operands[0].Text)
		}
		operands = operands[1:]
	} else if !c.Has("change") && len(operands) < 2 {
		return
	}
	if len(operands) > 1 {
		gitSetting(c, value.Join("=", operands[:2]...))
	}
	for _, file := range c.Values("file") {
		c.Write(file)
	}
	if c.Has("global") {
		c.Write(value.Join("/", c.Scalar("HOME"), value.Of(".gitconfig")))
	}
	if c.Has("system") {
		c.Write(value.Of("/etc/gitconfig"))
	}
	otherRepository(c, operation.FileWrite)
}

// newWorktree handles the folder of git worktree add.
func newWorktree(c *Call, folder value.Value) {
	ours := len(c.Folders) == 1 && paths.Within(c.Folders[0].Resolved, c.Files.Dir) && !c.Has("tree")
	c.Amend(func() { makeFolder(c, folder) }, func(op *operation.Operation) { op.Worktree = ours })
}
