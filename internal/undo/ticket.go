package undo

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
)

// A ticket is a small file, named for the key of a result, that leads to the result's call. So the
// result of a call that only read finds none and opens no database, and the process that has the
// result needn't know the project. A ticket that is lost is as a result that never came.
type ticket struct {
	Workspace []byte
	ID        uint64
}

const ticketSuffix = ".ticket"

// Await says by which key the result of a call will be known.
func (h History) Await(id uint64, key string) error {
	data, err := json.Marshal(ticket{[]byte(h.Workspace), id})
	if err != nil {
		return err
	}
	return os.WriteFile(h.fileFor(key, ticketSuffix), data, 0o600)
}

// Finish notes what the call with that key changed, and returns it. An unknown key has no changes.
func (h History) Finish(ctx context.Context, key string) (changes []Change, err error) {
	data, err := os.ReadFile(h.fileFor(key, ticketSuffix))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var found ticket
	if err := errors.Join(err, json.Unmarshal(data, &found), os.Remove(h.fileFor(key, ticketSuffix))); err != nil {
		return nil, err
	}
	err = History{Folder: h.Folder, Workspace: string(found.Workspace)}.update(ctx, func(db *database) error {
		call := db.awaited(found.ID)
		if call == nil {
			return nil
		}
		call.Finished = true
		err := db.settle(ctx, call)
		changes = net(db.changes(call.ID))
		return err
	})
	return changes, err
}
