// Package undo saves what a call may change, notes what it did change, and takes that back.
//
// Each project has one database. Its mirror holds every path as it was last seen, and every scan
// brings a part of the mirror up to date. A difference that a scan finds becomes a [Change] of the
// running call that watches the path. So a call is saved by a scan before it runs, and noted by one
// after it; if its result never comes, the next scan notes it.
//
// One process at a time holds the database, and a scan is one transaction, so a kill loses nothing.
package undo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/store"
)

// abandonAfter is how long a call without a result goes on being held to have made the changes
// that it watches. Hosts stop a command sooner.
const abandonAfter = 15 * time.Minute

// mostOutside is how many files are saved of a folder outside the workspace.
const mostOutside = 10_000

// A History is one project's saved work. It holds nothing open, and is safe for concurrent use.
type History struct {
	// Folder holds the databases of all projects.
	Folder string
	// Workspace is the project's path, free of links. It is empty for calls made outside any project.
	Workspace string
	// Settings are needed to begin a call. Without them, those of the project's last call apply.
	Settings
}

// Settings say what is saved, and for how long.
type Settings struct {
	// Keep is how long a call can be taken back, and Budget the most bytes that the database may hold.
	Keep   time.Duration
	Budget int64
	// Rebuilt has patterns for the names of folders that a build makes again.
	Rebuilt []string
	// Private paths are the guard's own. They are neither saved nor restored.
	Private []string
}

// FolderSuffix ends the name of a folder of saved work.
const FolderSuffix = ".undo"

// FolderFor returns the folder that goes with a store: beside its file, or for a database on a server,
// beside the default one.
func FolderFor(location string) (string, error) {
	if store.IsPostgres(location) {
		location = ""
	}
	file, err := state.Path(location)
	return file + FolderSuffix, err
}

// Find returns the history of the nearest project at or above dir that has one, or else of dir.
func Find(folder, dir string) History {
	for workspace := dir; workspace != filepath.Dir(workspace); workspace = filepath.Dir(workspace) {
		if found := (History{Folder: folder, Workspace: workspace}); found.Exists() {
			return found
		}
	}
	return History{Folder: folder, Workspace: dir}
}

func (h History) file() string { return h.fileFor(h.Workspace, ".db") }

func (h History) fileFor(name, suffix string) string {
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(h.Folder, hex.EncodeToString(sum[:12])+suffix)
}

// Holds reports whether a path lies in the workspace.
func (h History) Holds(path string) bool { return h.Workspace != "" && paths.Within(path, h.Workspace) }

// A Call is one use of a tool, or one undo.
type Call struct {
	// ID counts up within a project.
	ID      uint64    `json:"id"`
	Time    time.Time `json:"time"`
	Agent   string    `json:"agent,omitempty"`
	Session string    `json:"session,omitempty"`
	// Command is the call as a person reads it.
	Command string `json:"command"`
	// Lasting lists what the call does that no undo takes back, such as a push.
	Lasting []string `json:"lasting,omitempty"`
	// Finished is false until the result has come.
	Finished bool `json:"finished"`
	// Undone says that an undo has taken the call back.
	Undone bool `json:"undone"`
	// Undoes is set in the record of an undo.
	Undoes []uint64 `json:"undoes,omitempty"`
	// Between marks files that were changed or removed while no call watched them.
	Between bool `json:"between,omitempty"`

	Changes []Change `json:"-"`
}

// Reach is what a call may change. Its paths are absolute, and their parents are free of links.
type Reach struct {
	// Targets are saved whole.
	Targets []string
	// Folders get a checkpoint, which leaves out what a build makes again.
	Folders []string
}

// A Gap is a file that could not be saved.
type Gap struct {
	Path string
	Why  Omission
	// Named says that it is a target or lies in one.
	Named bool
	// New says that no earlier call in this project has reported it.
	New bool
}

// Begin saves what the call may change, and returns its id once that is on the disk. Follow it with
// [History.Await] or [History.Cancel].
func (h History) Begin(ctx context.Context, call Call, reach Reach) (id uint64, gaps []Gap, err error) {
	reach.Targets = slices.DeleteFunc(slices.Clone(reach.Targets), func(path string) bool {
		refused := !h.Holds(path) && h.vast(path)
		if refused {
			gaps = append(gaps, Gap{Path: path, Why: Vast, Named: true})
		}
		return refused
	})
	err = h.update(ctx, func(db *database) error {
		watched := newScope(reach)
		seen, err := db.scan(ctx, watched, nil)
		if err != nil {
			return err
		}
		for _, folder := range seen.blind {
			watched[folder] = blind
		}
		gaps = append(gaps, db.markNew(seen.gaps)...)
		id = db.start(call, watched).ID
		return db.pruneIfDue()
	})
	return id, gaps, err
}

// vast reports a folder such as /usr, which a call may name and nobody wants searched and saved.
func (h History) vast(folder string) bool {
	var files, size int64
	err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		files, size = files+1, size+look(nil, path).Size
		if path != folder && (files > mostOutside || size > h.Budget/10) {
			return fs.ErrInvalid
		}
		return nil
	})
	return err != nil
}

// Cancel ends a call that was saved and then not allowed to run.
func (h History) Cancel(ctx context.Context, id uint64) error {
	return h.update(ctx, func(db *database) error {
		if call := db.awaited(id); call != nil {
			call.Call = between(call.Call)
			db.stop(call)
		}
		return nil
	})
}

// EndTurn says that the session's calls are over, as they are when its user speaks. What changes
// from now on is no longer put down to those that gave no result.
func (h History) EndTurn(ctx context.Context, session string) error {
	if !h.Exists() {
		return nil
	}
	return h.update(ctx, func(db *database) error {
		return db.abandon(ctx, func(call *running) bool { return call.Session == session })
	})
}

// Calls lists the calls that changed files or did something lasting, newest first.
func (h History) Calls(ctx context.Context) (calls []Call, err error) {
	if !h.Exists() {
		return nil, nil
	}
	err = h.update(ctx, func(db *database) error {
		for _, call := range db.running {
			if _, err := db.scan(ctx, call.scope, nil); err != nil {
				return err
			}
		}
		for _, call := range slices.Backward(db.calls()) {
			call.Changes = net(db.changes(call.ID))
			if len(call.Changes) > 0 || len(call.Lasting) > 0 {
				calls = append(calls, call)
			}
		}
		return nil
	})
	return calls, err
}
