package undo

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// The time that one scan may spend on content, by how much it matters. A host waits meanwhile, and
// the next scan goes on where this one stopped. The end of the context stops it too.
const (
	timeForChanges = 8 * time.Second
	timeForBacklog = 3 * time.Second
)

// smallFile is the most that is saved of a file in a named folder that a build makes again.
const smallFile = 1 << 20

// A survey is what a scan couldn't save.
type survey struct {
	gaps  []Gap
	blind []string
}

// scan brings the mirror up to date within a scope, and notes the changes. ended is the call whose
// result has just come, if any.
func (db *database) scan(ctx context.Context, watched scope, ended *running) (survey, error) {
	w, err := db.walk(ctx, watched)
	if err != nil {
		return survey{}, err
	}
	var found, files []*finding
	for _, f := range w.found {
		if ended != nil && f.Before.Omitted != 0 && f.Before.same(f.After) {
			continue // the backlog can wait for a call that needs it
		}
		found = append(found, f)
		if f.After.Exists && !f.After.Mode.IsDir() && f.After.Omitted == 0 {
			files = append(files, f)
		}
	}
	if err := db.saveAll(ctx, files, w.saved); err != nil {
		return survey{}, err
	}
	return survey{gaps: db.mirror(found, ended), blind: w.blind}, db.err
}

// mirror puts the findings in the mirror and among the changes, and returns the gaps.
func (db *database) mirror(found []*finding, ended *running) (gaps []Gap) {
	type row struct {
		key []byte
		*finding
	}
	rows := make([]row, len(found))
	for i, f := range found {
		rows[i] = row{mirrorKey(f.Path), f}
	}
	slices.SortFunc(rows, func(a, b row) int { return bytes.Compare(a.key, b.key) }) // bbolt is quadratic otherwise
	var changes []Change
	for _, f := range rows {
		if after := f.After.encode(); !bytes.Equal(after, f.Before.encode()) {
			db.put(bucketMirror, f.key, after)
		}
		if !f.Before.same(f.After) {
			changes = append(changes, f.Change)
		}
		if f.After.Omitted != 0 && !f.inRebuilt {
			gaps = append(gaps, Gap{Path: f.Path, Why: f.After.Omitted, Named: f.named})
		}
	}
	db.note(changes, ended)
	return gaps
}

// The ranks of files, in the order in which they are saved.
const (
	rankNamed = iota
	rankChanged
	rankNew
	rankObject
	rankRebuilt
)

func (f *finding) rank() int {
	switch {
	case f.inRebuilt:
		return rankRebuilt
	case f.named:
		return rankNamed
	case isGitObject(f.Path):
		return rankObject
	case f.Before.Exists && f.Before.Omitted == 0 || InGit(f.Path):
		return rankChanged
	}
	return rankNew
}

// byUrgency puts small files first, and among those the newest, which are the likeliest to be uncommitted.
func byUrgency(a, b *finding) int {
	return cmp.Or(
		cmp.Compare(max(a.After.Size, smallFile), max(b.After.Size, smallFile)),
		cmp.Compare(b.After.modified, a.After.modified),
	)
}

// saveAll gives each file its content, or the reason why it has none. A checkpoint takes on new files
// until it holds half of the budget, which leaves the rest for changes. held is what it has already.
func (db *database) saveAll(ctx context.Context, files []*finding, held int64) error {
	if len(files) == 0 {
		return nil
	}
	var ranks [rankRebuilt + 1][]*finding
	for _, f := range files {
		rank := f.rank()
		ranks[rank] = append(ranks[rank], f)
	}
	start, room := time.Now(), min(db.Budget-db.used(), freeSpace(db.Folder)/2)
	var workers errgroup.Group
	workers.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for rank, files := range ranks {
		deadline := start.Add(timeForBacklog)
		if rank <= rankChanged {
			deadline = start.Add(timeForChanges)
		}
		slices.SortFunc(files, byUrgency)
		for _, f := range files {
			switch size := f.After.Size; {
			case size > smallFile && f.inRebuilt:
				f.omit(Rebuilt)
			case size > db.Budget/10:
				f.omit(TooLarge)
			case size > room || rank > rankChanged && held+size > db.Budget/2:
				f.omit(NoRoom)
			case time.Now().After(deadline) || ctx.Err() != nil:
				f.omit(NoTime)
			default:
				room, held = room-size, held+size
				workers.Go(func() error { return db.guarded(func() error { return db.save(f) }) })
			}
		}
	}
	return workers.Wait()
}

// omit leaves a file without content, unless it seems to be as it was saved.
func (f *finding) omit(why Omission) {
	if f.Before.Exists && f.Before.Omitted == 0 && f.Before.stamp == f.After.stamp {
		f.After = f.Before
		return
	}
	f.After.Omitted, f.After.content = why, nil
}

// save reads a file after its stamp was taken, so a write meanwhile shows in the next scan.
func (db *database) save(f *finding) error {
	content, err := db.storeFile(f.Path, f.After)
	f.After.content = content
	if absent(err) {
		f.After = Entry{}
	} else if err != nil {
		f.omit(Unreadable)
	}
	return nil
}

func (db *database) storeFile(path string, entry Entry) (content []byte, err error) {
	if !entry.Mode.IsRegular() {
		link, err := os.Readlink(path)
		if err != nil {
			return nil, err
		}
		return db.store(strings.NewReader(link), int64(len(link)))
	}
	file, err := openPlain(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	return db.store(file, entry.Size)
}
