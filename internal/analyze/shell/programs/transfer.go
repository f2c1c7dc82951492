package programs

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

// transfers yields every source with the name that it gets, as cp, mv and ln work it out.
func transfers(c *Call) iter.Seq2[value.Value, value.Value] {
	sources, target := c.Operands, c.Last("into", ".")
	into := c.Has("into") || c.Has("one")
	if !into && len(sources) > 0 {
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
		into = len(sources) > 1 || !c.Has("exact") &&
			(strings.HasSuffix(target.Text, "/") || slices.ContainsFunc(c.Resolve(target), c.IsFolder))
	}
	return func(yield func(source, target value.Value) bool) {
		for _, source := range sources {
			name, arrival := source, target
			if !c.Has("parents") {
				name.Text = path.Base(source.Text)
			}
			if into {
				arrival = value.Join("/", target.With(strings.TrimSuffix(target.Text, "/")), name)
			}
			if !yield(source, arrival) {
				return
			}
		}
	}
}

func copyFiles(c *Call) {
	for source, target := range transfers(c) {
		readWhole(c, source)
		c.Copy(source, target)
	}
}

func moveFiles(c *Call) {
	for source, target := range transfers(c) {
		c.Move(source, target)
	}
}

// readSources is for a move within the work tree, which would give a denied file another name.
func readSources(c *Call) {
	for source := range transfers(c) {
		readWhole(c, source)
	}
}

func linkFiles(c *Call) {
	for source, link := range transfers(c) {
		if !c.Has("symbolic") { // a hard link is as good as write access
			readWhole(c, source)
			c.Write(source)
		} else if !c.Has("relative") && !strings.HasPrefix(source.Text, "/") && !source.UnknownStart() {
			source = value.Join("/", link.With(path.Dir(link.Text)), source)
		}
		c.Link(source, link)
	}
}

// remoteName splits [USER@]HOST:PATH. A colon after a slash is part of a file's name.
func remoteName(text string) (host, file string, ok bool) {
	end := strings.IndexByte(text, ':')
	if bracket := strings.Index(text, "]:"); bracket >= 0 {
		end = bracket + 1
	}
	if end < 1 || strings.Contains(text[:end], "/") {
		return "", "", false
	}
	return text[:end], text[end+1:], true
}

func isRemote(name value.Value) bool {
	_, _, remote := remoteName(name.Text)
	return remote
}

// connect records the host of a URL or of [USER@]HOST:PATH.
func connect(c *Call, name value.Value) {
	if !strings.Contains(name.Text, "://") {
		name.Text, _, _ = remoteName(name.Text)
	}
	host(c, name)
}

// syncFiles handles scp, rsync and the cp of containers and buckets, where either side may be remote.
func syncFiles(c *Call) {
	for _, operand := range slices.Backward(c.Operands) {
		if isRemote(operand) && c.Has("connects") {
			connect(c, operand)
		} else if !isRemote(operand) && c.Has("one") {
			c.Look(operand)
		}
	}
	if len(c.Operands) < 2 {
		return
	}
	destination, changes := c.Operands[len(c.Operands)-1], !c.Has("dry")
	if machine, _, remote := remoteName(destination.Text); remote && changes && c.Has("connects") {
		c.changeProduction(c.Name, process.Aim{Name: c.productionIn(machine)})
	}
	for source, target := range transfers(c) {
		if strings.HasSuffix(source.Text, "/") {
			target = destination // rsync copies what the folder holds
		}
		if !isRemote(source) {
			readWhole(c, source)
		}
		if !isRemote(source) && c.Has("remove") && changes {
			c.DeleteTree(source)
		}
		if isRemote(destination) || !changes {
			continue
		}
		if _, file, ok := remoteName(path.Base(target.Text)); ok && isRemote(source) {
			target.Text = path.Join(path.Dir(target.Text), file)
		}
		c.Copy(source, target)
		if isRemote(source) {
			c.Store(target, value.Output(value.Downloaded), false)
		}
	}
	switch {
	case !c.Has("delete") || !changes:
	case isRemote(destination):
		c.Add(operation.RecursiveDelete, "remote:"+destination.Text)
	default:
		c.DeleteTree(destination)
	}
}
