package process

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

const maxLinks = 256

// A disk has what the command may have done to files so far, in any branch, by resolved path.
type disk struct {
	written   map[string]*value.Stream
	copies    map[string]string // the source of each copy
	moves     []move
	maybeMade map[string]bool
	deletes   int
	deleted   map[string]int // the count of deletes when each file went
}

// A move took a folder that was there before the command to another place.
type move struct{ from, to string }

// put makes the map on first use, since most commands need none.
func put[K comparable, V any](m *map[K]V, key K, v V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = v
}

// MadeFiles reports whether the command has written or copied a file so far.
func (p *Process) MadeFiles() bool { return p.written != nil || p.copies != nil }

// Open returns the stream that gathers what is written to a file. Earlier content stays, since this
// write may be in a branch that isn't taken.
func (p *Process) Open(name value.Value, appending bool) *value.Stream {
	switch name.Text {
	case "/dev/stdout":
		return p.Stdout
	case "/dev/null":
		return nil
	}
	keys := p.keys(name)
	content := p.written[keys[0]]
	if content == nil {
		content = &value.Stream{}
	} else if !appending {
		content.Write(value.Of("\n"))
	}
	for _, key := range keys {
		if other := p.written[key]; other != nil && other != content {
			p.Spend(len(other.Value().Text))
			content.Write(other.Value())
		}
		put(&p.written, key, content)
	}
	return content
}

func (p *Process) keys(name value.Value) []string {
	if keys := p.Resolve(name); len(keys) > 0 {
		return keys
	}
	return []string{path.Clean(name.Text)}
}

// Store notes what a file gets. It records no operation.
func (p *Process) Store(name, content value.Value, appending bool) {
	if file := p.Open(name, appending); file != nil {
		p.Spend(len(content.Text))
		file.Write(content)
	}
}

// NamePipe returns the name of a file that gives just this content.
func (p *Process) NamePipe(content value.Value) value.Value {
	name := value.Of("/dev/fd/" + strconv.Itoa(1000+len(p.written)))
	p.Store(name, content, true)
	return name
}

// Written returns what this command has written to a file, if anything.
func (p *Process) Written(name value.Value) (value.Value, bool) {
	if p.written == nil {
		return value.Value{}, false
	}
	var contents []value.Value
	for _, key := range p.keys(name) {
		if content := p.written[key]; content != nil {
			p.Spend(len(content.Value().Text))
			contents = append(contents, content.Value())
		}
	}
	return value.Join("\n", contents...), len(contents) > 0
}

// ContentOf returns what reading a file gives. The file may hold more than this command wrote.
func (p *Process) ContentOf(name value.Value) value.Value {
	content, ok := p.Written(name)
	switch {
	case !ok:
		return value.Output(name.Marks & value.Downloaded)
	case strings.HasPrefix(name.Text, "/dev/fd/"):
		return content
	}
	return content.Plus(value.Unknown)
}

// Original returns the file that a resolved path is a copy of, or else the path.
func (p *Process) Original(file string) string { return cmp.Or(p.copies[file], file) }

func (p *Process) movedInto(dir string) (found []move) {
	p.Spend(len(p.moves) * len(dir))
	for _, m := range p.moves {
		if paths.Within(m.to, dir) {
			found = append(found, m)
		}
	}
	return found
}

// Move records that source becomes target.
func (p *Process) Move(source, target value.Value) {
	for _, from := range p.Resolve(source) {
		for _, to := range p.Resolve(target) {
			for _, earlier := range p.movedInto(from) {
				p.moves = append(p.moves, move{earlier.from, to + earlier.to[len(from):]})
			}
			if info, err := os.Lstat(from); err == nil && info.IsDir() {
				p.moves = append(p.moves, move{from, to})
			}
		}
	}
	if target.Text == "/dev/null" {
		p.DeleteTree(source)
	} else {
		for _, name := range p.Found(source) {
			p.Delete(name)
		}
	}
	p.Copy(source, target)
}

// Copy records that target gets the content of source. Reading the source is the caller's to record.
func (p *Process) Copy(source, target value.Value) {
	p.replace(target)
	if content, ok := p.Written(source); ok {
		p.Store(target, content, false)
	}
	for _, to := range p.Resolve(target) {
		put(&p.copies, to, source.Text)
		for _, from := range p.Resolve(source) {
			p.copies[to] = p.Original(from)
			p.copyTree(from, to)
		}
	}
}

// copyTree records the protected files inside a tree that is copied or moved, and those it lands on.
func (p *Process) copyTree(from, to string) {
	for _, own := range p.Files.Own {
		if paths.Within(own.Path, to) && p.Exists(value.Of(from+own.Path[len(to):])) ||
			own.Private && paths.Within(own.Path, from) && p.Exists(value.Of(own.Path)) {
			p.Add(operation.TouchGuard, own.Path)
		}
	}
	for _, landing := range p.deniedAt(from, to, "", Reach{}, map[string]bool{from: from == to}) {
		p.Add(operation.FileWrite, landing.Path)
	}
	// A new folder is a new project. One that is merged into this one brings its settings with it.
	if !paths.Within(p.Files.Dir, to) && !paths.Within(p.Files.Home, to) {
		return
	}
	for _, name := range p.list(from) {
		if arrived := filepath.Join(to, name); paths.RunsLater(arrived) || paths.HoldsRunsLater(arrived) {
			p.Add(operation.WriteRunsLater, arrived)
		}
	}
}

// replace records that target, or all that it holds, gets content from elsewhere.
func (p *Process) replace(target value.Value) {
	p.Write(target)
	for _, to := range p.Resolve(target) {
		if paths.HoldsRunsLater(to) || to == filepath.Join(p.Files.Home, ".config") {
			p.Add(operation.WriteRunsLater, to)
		}
	}
}

// Link records a new link to source, and makes later names lead through it.
func (p *Process) Link(source, link value.Value) {
	p.replace(link)
	p.Read(source)
	if source.Is(value.Unknown) || len(p.Files.Links) >= maxLinks {
		p.Add(operation.WriteUnknown, link.Text)
		return
	}
	for _, parent := range p.Resolve(link.With(path.Dir(link.Text))) {
		for _, to := range p.Resolve(source) {
			p.Files.Links = maps.Clone(p.Files.Links)
			put(&p.Files.Links, filepath.Join(parent, path.Base(link.Text)), to)
		}
	}
}
