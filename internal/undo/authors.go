package undo

import (
	"context"
	"slices"
)

// AgentMade reports whether calls alone have changed each of the files since it was absent, or had
// content that isKept says is kept elsewhere. A file that a call only moved there isn't the agent's.
func (h History) AgentMade(ctx context.Context, files []string, isKept func(file string, content []byte) bool) (bool, error) {
	if !h.Exists() {
		return false, nil
	}
	made := false
	err := h.update(ctx, func(db *database) error {
		var changes []Change
		removed := map[string]bool{}
		for _, call := range db.calls() {
			own := db.changes(call.ID)
			for _, change := range own {
				if !change.After.Exists && change.Before.Size > 0 {
					removed[string(change.Before.content)] = true
				}
			}
			if !call.Between && len(call.Undoes) == 0 {
				changes = append(changes, own...)
			}
		}
		histories := map[string][]Change{}
		for _, group := range byPath(changes) {
			histories[group[0].Path] = group
		}
		made = !slices.ContainsFunc(files, func(file string) bool { return !db.madeByCalls(histories[file], removed, isKept) })
		return nil
	})
	return made && err == nil, err
}

// madeByCalls follows one file's changes back from what is on the disk, as long as each starts where the last ended.
func (db *database) madeByCalls(changes []Change, removed map[string]bool, isKept func(string, []byte) bool) bool {
	if len(changes) == 0 {
		return false
	}
	state := changes[len(changes)-1].After
	if look(nil, changes[0].Path).stamp != state.stamp {
		return false
	}
	for _, change := range slices.Backward(changes) {
		if !change.After.same(state) || removed[string(state.content)] {
			return false
		}
		state = change.Before
		if !state.Exists {
			return true
		}
		if content, err := db.read(state); err == nil && isKept(change.Path, content) {
			return true
		}
	}
	return false
}
