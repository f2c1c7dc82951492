package process

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

const (
	maxFolders = 16  // that the shell may be in
	maxMade    = 100 // new folders that a later cd can count on
)

// A Folder is a working folder by the name that cd was given and as the kernel has it. The zero
// value is an unknown one.
type Folder struct{ Logical, Resolved string }

// WithFolder adds f to the folders that a shell may be in.
func WithFolder(folders []Folder, f Folder) []Folder {
	if len(folders) >= maxFolders {
		f = Folder{}
	}
	if slices.Contains(folders, f) {
		return folders
	}
	return append(slices.Clip(folders), f)
}

// WorkingFolder returns what pwd prints.
func (p *Process) WorkingFolder() value.Value {
	if len(p.Folders) != 1 || p.Folders[0] == (Folder{}) {
		return value.Variable("PWD")
	}
	return value.Of(filepath.ToSlash(p.Folders[0].Logical))
}

// ChangeFolder moves to target, and reports whether that is sure to work. Unless physical, .. undoes
// the name before it, as it does for cd.
func (p *Process) ChangeFolder(target value.Value, physical bool) (sure bool) {
	starts, name := p.Folders, literalName(target.Text)
	p.Folders, sure = nil, true
	for _, from := range starts {
		var to Folder
		if !target.Is(value.Unknown|value.Unmatched) && p.placed(from, target) {
			to = p.follow(from, name, physical)
		}
		sure = sure && to.Resolved != "" && p.SurelyFolder(to.Resolved)
		p.Folders = WithFolder(p.Folders, to)
	}
	return sure
}

// follow returns the folder that name leads to, and adds any other that it may lead to. A name that
// can't be resolved leaves the folder unknown.
func (p *Process) follow(from Folder, name string, physical bool) Folder {
	p.Spend(2*pathCost(name) + len(from.Logical))
	direct, _ := p.in(from).Resolve(name)
	to := Folder{filepath.Clean(name), direct}
	if !filepath.IsAbs(name) && !strings.HasPrefix(name, "~/") {
		to.Logical = filepath.Join(from.Logical, name)
	}
	if !physical && strings.Contains(name, "..") {
		to.Resolved, _ = p.Files.Resolve(to.Logical)
		if to.Resolved != direct && !p.IsFolder(to.Resolved) {
			p.Folders = WithFolder(p.Folders, Folder{direct, direct}) // bash tries this next
		}
	}
	if p.Files.Links != nil {
		unlinked, _ := withoutLinks(p.in(from)).Resolve(name)
		p.Folders = WithFolder(p.Folders, Folder{unlinked, unlinked})
	}
	if physical || to.Resolved == "" {
		to.Logical = to.Resolved
	}
	return to
}

// IsFolder reports whether a resolved path may be a folder by now.
func (p *Process) IsFolder(resolved string) bool {
	return p.maybeMade[resolved] || paths.IsFolder(resolved)
}

// SurelyFolder is IsFolder whichever branches were taken.
func (p *Process) SurelyFolder(resolved string) bool {
	since, made := p.made[resolved]
	for dir := resolved; p.deletes > since && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		p.Spend(len(dir))
		if p.deleted[dir] > since {
			return false
		}
	}
	return made || paths.IsFolder(resolved)
}

// MakeFolder records a new folder, without the protections that concern a file's content.
func (p *Process) MakeFolder(name value.Value, parents bool) {
	p.Drop(func() { p.Write(name) }, operation.WriteSecret, operation.WriteRunsLater)
	for _, dir := range p.Resolve(name) {
		var missing []string
		for ; !p.SurelyFolder(dir); dir = filepath.Dir(dir) {
			p.Spend(Step + len(dir))
			info, err := os.Lstat(dir)
			if dir == filepath.Dir(dir) || err == nil && !info.IsDir() && p.deleted[dir] == 0 {
				return // a file is in the way
			}
			missing = append(missing, dir)
		}
		if (len(missing) == 1 || parents) && len(p.made)+len(missing) <= maxMade {
			p.made = maps.Clone(p.made)
			for _, dir := range missing {
				put(&p.made, dir, p.deletes)
				put(&p.maybeMade, dir, true)
			}
		}
	}
}
