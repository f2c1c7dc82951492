package undo

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io/fs"
	"maps"
	"slices"
	"time"
)

// An Omission is why content wasn't saved. The numbers are stored.
type Omission uint8

// The omissions. The zero value is none.
const (
	TooLarge Omission = iota + 1
	NoRoom
	NoTime
	Unreadable
	Rebuilt
	Vast
)

// String completes the sentence "It wasn't saved, because …".
func (o Omission) String() string {
	return [...]string{
		TooLarge:   "it is larger than a tenth of undo.max_size_mb",
		NoRoom:     "there is no room within undo.max_size_mb or on the disk",
		NoTime:     "there was no time to save it yet",
		Unreadable: "it can't be read",
		Vast:       "it is a large folder outside the project",
		Rebuilt:    "a build makes it again",
	}[o]
}

// An Entry is the state of one path. The zero value is a path with nothing there.
type Entry struct {
	Exists  bool
	Mode    fs.FileMode
	Size    int64
	Omitted Omission

	// stamp sums up the size, the times and the inode. While it stays the same so does the content,
	// unless the entry is fresh: it was seen so soon after a write that another may have the same time.
	stamp uint64
	fresh bool
	// modified is in nanoseconds, and isn't stored.
	modified int64
	// content lists the chunks of a file, or of a link's target. Equal bytes give equal lists.
	content []byte
}

// newEntry returns nothing for a socket, a pipe or a device.
func newEntry(mode fs.FileMode, size int64, modified, changed time.Time, inode uint64) Entry {
	if kind := mode.Type(); kind != 0 && kind != fs.ModeDir && kind != fs.ModeSymlink {
		return Entry{}
	}
	var stamp uint64
	for _, part := range [...]uint64{uint64(size), uint64(modified.UnixNano()), uint64(changed.UnixNano()), inode} {
		stamp = (stamp ^ stamp>>32 ^ part) * 0x9e3779b97f4a7c15
	}
	tick := 50 * time.Millisecond
	if changed.Nanosecond() == 0 { // the file system may count in steps of two seconds
		tick = 3 * time.Second
	}
	if mode.Type() == fs.ModeSymlink {
		mode = fs.ModeSymlink // a link's own permissions mean nothing
	}
	return Entry{
		Exists: true, Mode: mode, Size: size,
		stamp: cmp.Or(stamp, 1), fresh: time.Since(changed) < tick, modified: modified.UnixNano(),
	}
}

// same reports whether nothing that a person cares for sets two states apart.
func (e Entry) same(other Entry) bool {
	switch {
	case e.Exists != other.Exists || e.Mode != other.Mode:
		return false
	case !e.Exists || e.Mode.IsDir():
		return true
	case e.Omitted != 0 || other.Omitted != 0:
		return e.stamp == other.stamp
	}
	return bytes.Equal(e.content, other.content)
}

const entryHeader = 22

func (e Entry) encode() []byte {
	if !e.Exists {
		return nil
	}
	data := make([]byte, entryHeader, entryHeader+len(e.content))
	binary.BigEndian.PutUint32(data, uint32(e.Mode))
	binary.BigEndian.PutUint64(data[4:], uint64(e.Size))
	binary.BigEndian.PutUint64(data[12:], e.stamp)
	data[20] = byte(e.Omitted)
	if e.fresh {
		data[21] = 1
	}
	return append(data, e.content...)
}

// decodeEntry returns an entry that shares data's memory.
func decodeEntry(data []byte) Entry {
	if len(data) == 0 {
		return Entry{}
	}
	return Entry{
		Exists:  true,
		Mode:    fs.FileMode(binary.BigEndian.Uint32(data)),
		Size:    int64(binary.BigEndian.Uint64(data[4:])),
		stamp:   binary.BigEndian.Uint64(data[12:]),
		Omitted: Omission(data[20]),
		fresh:   data[21] == 1,
		content: data[entryHeader:],
	}
}

// A Change is one path before and after.
type Change struct {
	Path          string
	Before, After Entry
	// order counts up over all of a project's changes.
	order uint64
}

// Kind is "added", "removed" or "changed".
func (c Change) Kind() string {
	switch {
	case !c.Before.Exists:
		return "added"
	case !c.After.Exists:
		return "removed"
	}
	return "changed"
}

func (c Change) encode() []byte {
	before := c.Before.encode()
	data := append([]byte(c.Path), 0)
	data = binary.BigEndian.AppendUint32(data, uint32(len(before)))
	return slices.Concat(data, before, c.After.encode())
}

func decodeChange(data []byte, order uint64) Change {
	path, rest, _ := bytes.Cut(bytes.Clone(data), []byte{0})
	end := 4 + binary.BigEndian.Uint32(rest)
	return Change{Path: string(path), Before: decodeEntry(rest[4:end]), After: decodeEntry(rest[end:]), order: order}
}

// byPath groups changes, each group oldest first. The groups are in order of path.
func byPath(changes []Change) (groups [][]Change) {
	found := map[string][]Change{}
	for _, change := range changes {
		found[change.Path] = append(found[change.Path], change)
	}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		slices.SortFunc(found[path], func(a, b Change) int { return cmp.Compare(a.order, b.order) })
		groups = append(groups, found[path])
	}
	return groups
}

// net returns one change for each path that ends up different.
func net(changes []Change) (result []Change) {
	for _, group := range byPath(changes) {
		change := group[0]
		change.After = group[len(group)-1].After
		if len(group) == 1 || !change.Before.same(change.After) {
			result = append(result, change)
		}
	}
	return result
}

// Net returns what the calls changed between them.
func Net(calls []Call) []Change {
	var changes []Change
	for _, call := range calls {
		changes = append(changes, call.Changes...)
	}
	return net(changes)
}
