package gitindex

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

const (
	maxObjects    = 20_000 // commits and folders that one search reads
	maxObjectSize = 16 << 20
	patience      = 5 * time.Second
)

// A Version is a file as the index or a commit has it.
type Version struct {
	Name string // from the top of the repository, with slashes
	Hash string
}

// A Filter reports whether a name is wanted, and whether something under it may be.
type Filter func(name string) (wanted, mayHold bool)

// Versions returns the wanted files of the index and of the last commit or, with all, of every commit
// that a branch, tag, stash or HEAD's log leads to. whole is false if a part couldn't be read.
func Versions(top string, all bool, filter Filter) (found []Version, whole bool) {
	data, err := readIndex(top)
	if data != nil {
		parsed, failed := decode(data)
		err = failed
		for _, entry := range parsed.Entries {
			if wanted, _ := filter(entry.Name); wanted {
				found = append(found, Version{entry.Name, entry.Hash.String()})
			}
		}
	}
	h := &history{all: all, filter: filter, seen: map[visit]bool{}, whole: err == nil}
	ctx, stop := context.WithTimeout(context.Background(), patience)
	defer stop()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() { h.whole = recover() == nil && h.whole }() // a damaged pack must not end the process
		h.search(ctx, top)
	}()
	select {
	case <-done:
		return append(found, h.found...), h.whole
	case <-ctx.Done(): // the search ends after the object that it is reading
		return found, false
	}
}

type history struct {
	all    bool
	filter Filter
	store  *filesystem.Storage
	queue  []visit
	seen   map[visit]bool
	found  []Version
	whole  bool
}

// plainFiles opens only regular files. An agent can plant a pipe as an object, and opening that waits for ever.
type plainFiles struct {
	billy.Filesystem
	whole *bool
}

func (p plainFiles) Open(name string) (billy.File, error) {
	if info, err := p.Stat(name); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		*p.whole = false
		return nil, fs.ErrInvalid
	}
	return p.Filesystem.Open(name)
}

// A visit is an object to read. A folder's comes with its name.
type visit struct {
	hash plumbing.Hash
	name string
}

func (h *history) add(hash plumbing.Hash, name string) {
	if v := (visit{hash, name}); !h.seen[v] && !hash.IsZero() {
		h.seen[v] = true
		h.queue = append(h.queue, v)
	}
}

func (h *history) search(ctx context.Context, top string) {
	dir, shared := gitFolder(top), SharedFolder(top)
	options := filesystem.Options{KeepDescriptors: true}
	h.store = filesystem.NewStorageWithOptions(plainFiles{osfs.New(shared), &h.whole}, cache.NewObjectLRUDefault(), options)
	defer func() { _ = h.store.Close() }()
	h.addStarts(dir, shared)
	for i := 0; i < len(h.queue); i++ {
		if i == maxObjects || ctx.Err() != nil {
			h.whole = false
			return
		}
		h.read(h.queue[i])
	}
}

func (h *history) addStarts(dir, shared string) {
	head, _ := readRegular(filepath.Join(dir, "HEAD")) // the index has told of a missing one
	current, onBranch := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: ")
	if !onBranch {
		h.add(plumbing.NewHash(current), "")
	}
	references, err := h.store.IterReferences()
	if err == nil {
		err = references.ForEach(func(reference *plumbing.Reference) error {
			if h.all || reference.Name().String() == current {
				h.add(reference.Hash(), "")
			}
			return nil
		})
	}
	h.whole = h.whole && err == nil && current != "refs/heads/.invalid" // the name that hides a reftable
	if !h.all {
		return
	}
	for _, file := range []string{filepath.Join(dir, "logs/HEAD"), filepath.Join(shared, "logs/refs/stash")} {
		log, _ := readRegular(file) // logs are optional
		for line := range strings.Lines(string(log)) {
			_, rest, _ := strings.Cut(line, " ")
			hash, _, _ := strings.Cut(rest, " ")
			h.add(plumbing.NewHash(hash), "")
		}
	}
}

func (h *history) read(v visit) {
	object, err := h.store.EncodedObject(plumbing.AnyObject, v.hash)
	if err != nil {
		return // git can't show it either: the clone is shallow, or the log is out of date
	}
	if object.Type() == plumbing.BlobObject {
		return
	}
	content, err := contentOf(object)
	h.whole = h.whole && err == nil
	if object.Type() == plumbing.TreeObject {
		h.readFolder(v.name, content)
		return
	}
	header, _, _ := strings.Cut(string(content), "\n\n")
	for line := range strings.SplitSeq(header, "\n") {
		key, hash, _ := strings.Cut(line, " ")
		if key == "tree" || key == "object" || key == "parent" && h.all {
			h.add(plumbing.NewHash(hash), "")
		}
	}
}

func contentOf(object plumbing.EncodedObject) ([]byte, error) {
	reader, err := object.Reader()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	return io.ReadAll(io.LimitReader(reader, maxObjectSize))
}

// readFolder takes a tree object apart. Each entry is "MODE NAME", a zero byte and a hash.
func (h *history) readFolder(folder string, entries []byte) {
	for {
		head, rest, _ := bytes.Cut(entries, []byte{0})
		var hash plumbing.Hash
		if copy(hash[:], rest) < len(hash) {
			return
		}
		entries = rest[len(hash):]
		mode, name, _ := strings.Cut(string(head), " ")
		v := visit{hash, path.Join(folder, name)}
		if h.seen[v] {
			continue
		}
		switch wanted, mayHold := h.filter(v.name); {
		case mode == "40000" && (wanted || mayHold):
			h.add(hash, v.name)
			continue
		case wanted:
			h.found = append(h.found, Version{v.name, hash.String()})
		}
		h.seen[v] = true
	}
}
