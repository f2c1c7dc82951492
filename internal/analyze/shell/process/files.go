package process

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// in returns the resolver for one of the folders that the shell may be in.
func (p *Process) in(f Folder) paths.Resolver {
	files := p.Files
	if f.Resolved != "" {
		files.Dir = f.Resolved
	}
	return files
}

// withoutLinks is the view of a run in which the command's new links weren't made.
func withoutLinks(files paths.Resolver) paths.Resolver {
	files.Links = nil
	return files
}

// literalName keeps the resolver from expanding a ~ that the shell has left alone. Some programs
// expand it themselves, so ~/ is still the home folder.
func literalName(name string) string {
	if strings.HasPrefix(name, "~") && !strings.HasPrefix(name, "~/") {
		return "./" + name
	}
	return name
}

func absolute(name string) bool { return strings.HasPrefix(name, "/") || filepath.IsAbs(name) }

// placed reports whether it is known where name starts, seen from f.
func (p *Process) placed(f Folder, name value.Value) bool {
	return !p.Remote && !name.UnknownStart() && (f.Resolved != "" || absolute(name.Text))
}

func pathCost(name string) int { return Step*(1+strings.Count(name, "/")/4) + len(name) }

// Resolve returns the paths that a known name may lead to.
func (p *Process) Resolve(name value.Value) (found []string) {
	for _, f := range p.Folders {
		if name.Is(value.Unknown) || name.Text == "" || !p.placed(f, name) {
			continue
		}
		p.Spend(pathCost(name.Text))
		if resolved, err := p.in(f).Resolve(literalName(name.Text)); err == nil {
			found = append(found, resolved)
		}
	}
	return found
}

// Exists reports whether a known name leads to something on the disk.
func (p *Process) Exists(name value.Value) bool {
	return slices.ContainsFunc(p.Resolve(name), func(file string) bool {
		_, err := os.Lstat(file)
		return err == nil
	})
}

// Read records that a file's content is read.
func (p *Process) Read(name value.Value) { p.AddAll(nil, p.Access(operation.FileRead, name)) }

// Write records that a file is written.
func (p *Process) Write(name value.Value) { p.AddAll(nil, p.Access(operation.FileWrite, name)) }

// Look records a read of names and sizes, which gives no secret away.
func (p *Process) Look(name value.Value) {
	p.Drop(func() { p.Read(name.Minus(value.MayBeDenied)) }, operation.ReadSecret, operation.MentionGuard)
}

// Access records reading, writing or deleting a name. It fails for one that can't be resolved.
func (p *Process) Access(verb operation.Verb, name value.Value) error {
	if name.Text == "" && !name.Is(value.Unknown) {
		return nil
	}
	if name.Is(value.MayBeDenied) {
		p.Spend(16 * len(p.listedReads))
		p.ops = append(p.ops, p.listedReads...)
	}
	if p.Files.Denies != nil {
		for _, existing := range p.numbered(name) {
			if p.isGuarded(existing) {
				p.AddAll(nil, p.Access(verb, existing))
			}
		}
	}
	changes := verb != operation.FileRead
	if changes && name.Text != "/dev/null" {
		p.changes++
	}
	p.Opaque = p.Opaque || changes && name.HasNumber()
	for _, f := range p.Folders {
		p.Spend(pathCost(name.Text))
		from, placed := len(p.ops), p.placed(f, name)
		err := p.accessIn(p.in(f), verb, name.Text)
		if p.Files.Links != nil && err == nil {
			err = p.accessIn(withoutLinks(p.in(f)), verb, name.Text)
		}
		if placed && err != nil {
			return err
		}
		if !placed {
			// Only what the name itself says holds.
			p.dropSince(from, func(op operation.Operation) bool {
				return op.Verb == verb || op.Verb == operation.TouchGuard
			})
			for i := range p.ops[from:] {
				p.ops[from+i].Target = name.Text
			}
			p.Mentions(name.Text)
		}
		if changes && (name.Is(value.Unknown) || !placed && !p.Remote) {
			p.Add(operation.WriteUnknown, name.Text)
			if verb == operation.FileWrite {
				p.ops[len(p.ops)-1].Under = p.folderOf(f, name)
			}
		}
	}
	// The file may be made before the pattern is matched.
	shortest := strings.ReplaceAll(name.Text, "*", "")
	switch {
	case !name.Is(value.Unmatched | value.Unknown), !paths.Secret("/" + shortest), paths.Secret("/" + name.Text):
	case changes:
		p.Add(operation.WriteSecret, name.Text)
	default:
		p.Add(operation.ReadSecret, name.Text)
	}
	return nil
}

// numbered returns the files that are there already, and that a name with unknown digits may stand for.
func (p *Process) numbered(name value.Value) []value.Value {
	if !name.HasNumber() || name.Is(value.Unknown) {
		return nil
	}
	found := p.Glob(value.Of(name.Text), strings.ReplaceAll(name.Text, value.SomeDigits, "[0-9]*"))
	return slices.DeleteFunc(found, func(v value.Value) bool { return v.Is(value.Unmatched) })
}

// folderOf returns the folder in which a partly unknown name must lie, or "".
func (p *Process) folderOf(f Folder, name value.Value) string {
	if !name.Is(value.Relative) || p.Remote || f.Resolved == "" || p.Files.Links != nil ||
		strings.Count(name.Text, "$") > 1 || strings.Contains(name.Text, "..") {
		return ""
	}
	known, _ := path.Split(name.Text[:strings.IndexAny(name.Text+"$", "$*?[")])
	folder, _ := p.in(f).Resolve(literalName(known) + ".")
	return folder
}

func (p *Process) accessIn(files paths.Resolver, verb operation.Verb, name string) (err error) {
	if verb != operation.FileDelete {
		p.ops, err = files.Operations(p.ops, verb, literalName(name))
		return err
	}
	from := len(p.ops)
	p.ops, err = files.Unlink(p.ops, literalName(name))
	if len(p.ops) > from {
		p.deletes++
		put(&p.deleted, p.ops[from].Target, p.deletes)
	}
	return err
}

// Argument handles an argument that may be anything. It is a read if it names a secret file, a denied
// one or one of the guard's, also as in key=FILE, @FILE and REVISION:FILE.
func (p *Process) Argument(arg value.Value) {
	text, isFile := strings.CutPrefix(arg.Text, "file://")
	if len(text) > paths.MaxLength || strings.Contains(text, "\n") || !isFile && strings.Contains(text, "://") {
		return
	}
	p.ReadIfProtected(arg.With(text))
	if _, setting, ok := strings.Cut(text, "="); ok {
		text = setting // a key such as image.key is no file
	} else if !strings.ContainsAny(text, "@:,") {
		return
	}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("=@:,", r) }) {
		p.ReadIfProtected(arg.With(part))
	}
}

// Arguments is Argument for each of args.
func (p *Process) Arguments(args []value.Value) {
	for _, arg := range args {
		p.Argument(arg)
	}
}

// ReadIfProtected records a read only if name is that of a secret file, a denied one or one of the guard's.
func (p *Process) ReadIfProtected(name value.Value) {
	// A sentence that ends in .env names no file, and nor does a pattern that leaves it out.
	doubtful := strings.Contains(name.Text, " ") || wordlist.HasPrefixOf("! ^ (exclude) :! :^ :(exclude)", name.Text)
	if name.Text == "" || doubtful && !p.Exists(name) {
		return
	}
	from := len(p.ops)
	err := p.Access(operation.FileRead, name)
	if err != nil { // what can't be resolved is judged by its name
		if paths.Secret("/" + name.Text) {
			p.Add(operation.ReadSecret, name.Text)
		}
		p.Mentions(name.Text)
	}
	protected := func(op operation.Operation) bool {
		return op.Verb != operation.FileRead || p.Files.Owns(op.Target) || p.namesDenied(name, op.Target)
	}
	if !slices.ContainsFunc(p.ops[from:], protected) {
		p.ops = p.ops[:from]
	}
}

// Delete records that one file is deleted.
func (p *Process) Delete(name value.Value) { p.AddAll(nil, p.Access(operation.FileDelete, name)) }

// DeleteTree records the delete of a tree, or of a list of files that a program supplies.
func (p *Process) DeleteTree(name value.Value) {
	for _, name := range append(p.Found(name), p.numbered(name)...) {
		from := len(p.ops)
		p.Delete(name)
		known := false
		for _, op := range p.ops[from:] {
			if op.Verb == operation.FileDelete && !name.Is(value.Unknown) {
				known = true
				p.Add(operation.RecursiveDelete, op.Target)
				// A folder is no less lost for having been moved to a disposable place first.
				for _, m := range p.movedInto(op.Target) {
					p.Add(operation.RecursiveDelete, m.from)
				}
			}
		}
		switch {
		case p.Remote:
			p.Add(operation.RecursiveDelete, "remote:"+name.Text)
		case !known && name.Is(value.Unknown) && !name.UnknownStart():
			// The text must not pass for a path that a rule has lifted.
			p.Add(operation.RecursiveDelete, "unknown:"+name.Text)
		case !known && name.Text != "":
			p.Add(operation.RecursiveDelete, name.Text)
		}
	}
}
