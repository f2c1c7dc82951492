package process

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

// A Denied is a file that the policy denies, or the topmost denied folder above one.
type Denied struct {
	Path   string
	Name   string // with slashes, from the folder in which it was looked for
	Folder bool
}

// A Reach says which files of a tree a program gets to.
type Reach struct {
	// Takes reports whether the program may enter a folder or use a file, by its name in the tree. Nil takes all.
	Takes func(name string, folder bool) bool
	// Follows means that it follows links inside the tree.
	Follows bool
}

// DeniedUnder returns what the policy denies among the files that a program reaches in the tree at root.
func (p *Process) DeniedUnder(root string, reach Reach) []Denied {
	return p.deniedAt(root, root, "", reach, map[string]bool{})
}

// deniedAt looks through the tree at from as if it were at to. Its names start with prefix.
func (p *Process) deniedAt(from, to, prefix string, reach Reach, seen map[string]bool) (found []Denied) {
	if p.Files.Denies == nil || seen[from] {
		return nil
	}
	seen[from] = true
	top := Denied{}
	p.walk(from, func(inner string, entry fs.DirEntry) bool {
		file, name := filepath.Join(to, inner), path.Join(prefix, inner)
		if len(found) > 0 && paths.Within(file, found[len(found)-1].Path) {
			return false
		}
		denied, mayHold := p.Files.Denies(file)
		folder, link := entry.IsDir(), reach.Follows && entry.Type() == fs.ModeSymlink
		leadsOn := link || folder && (mayHold || reach.Follows)
		if !denied && !leadsOn {
			return false
		}
		if inner != "" && reach.Takes != nil && !reach.Takes(name, folder || link && paths.IsFolder(file)) {
			return false
		}
		if denied && (top.Path == "" || !paths.Within(file, top.Path)) {
			top = Denied{file, name, folder}
		}
		if denied && !folder {
			found = append(found, top)
		} else if link {
			target, _ := filepath.EvalSymlinks(file) // a broken link leads to no tree
			found = append(found, p.deniedAt(target, target, name, reach, seen)...)
		}
		return true
	})
	return found
}

// Reads returns a read of each denied file. The first one carries the advice.
func Reads(denied []Denied, advice string) (ops []operation.Operation) {
	for _, d := range denied {
		ops = append(ops, operation.Operation{Verb: operation.FileRead, Target: d.Path, Advice: advice})
		advice = ""
	}
	return ops
}

// ListDenied notes that a program prints the names of denied files, and returns the marks for its output.
// The reads are recorded only if a name with those marks is used.
func (p *Process) ListDenied(reads []operation.Operation) value.Marks {
	if len(reads) == 0 {
		return 0
	}
	p.listedReads = append(p.listedReads, reads...)
	return value.MayBeDenied
}

// IsDenied reports whether the policy denies a resolved path.
func (p *Process) IsDenied(file string) bool {
	if p.Files.Denies == nil {
		return false
	}
	denied, _ := p.Files.Denies(file)
	return denied
}

// isGuarded reports a name whose use no approval may allow: one that leads to, or to a folder above,
// a denied file or one of the guard's.
func (p *Process) isGuarded(name value.Value) bool {
	return slices.ContainsFunc(p.Resolve(name), func(file string) bool {
		holdsOwn := func(own paths.Own) bool { return paths.WithinFold(own.Path, file) }
		if p.IsDenied(file) || p.Files.Owns(file) || slices.ContainsFunc(p.Files.Own, holdsOwn) {
			return true
		}
		return p.DeniedUnder(file, Reach{}) != nil
	})
}

// namesDenied reports whether an argument that may be any text surely names a denied file. A bare word
// that is also a folder's name, as in `make payroll`, doesn't.
func (p *Process) namesDenied(name value.Value, file string) bool {
	if !p.IsDenied(file) {
		return false
	}
	info, err := os.Lstat(file)
	return name.Is(value.MayBeDenied) || err == nil && (!info.IsDir() || path.Base(name.Text) != name.Text)
}

type (
	history struct {
		top string
		all bool
	}
	versions struct {
		found []gitindex.Version
		whole bool
	}
)

// Versions is [gitindex.Versions] for the denied files. It reads a repository once for the whole command.
func (p *Process) Versions(top string, all bool) (found []gitindex.Version, whole bool) {
	known, ok := p.histories[history{top, all}]
	if !ok {
		p.Spend(maxWork / 32)
		denies := p.Files.Denies
		known.found, known.whole = gitindex.Versions(top, all, func(name string) (bool, bool) {
			return denies(filepath.Join(top, name))
		})
		put(&p.histories, history{top, all}, known)
	}
	p.Spend(16 * len(known.found))
	return known.found, known.whole
}
