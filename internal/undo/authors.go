package undo

import (
	"cmp"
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
		histories, removed := db.historiesOf(files)
		made = !slices.ContainsFunc(files, func(file string) bool { return !db.madeByCalls(histories[file], removed, isKept) })
		return nil
	})
	return made && err == nil, err
}

// historiesOf returns what calls did to each of the files, oldest first, and the contents of all deleted files.
// It keeps no other change, and reads no other call.
func (db *database) historiesOf(files []string) (histories map[string][]Change, removed map[string]bool) {
	histories, removed = map[string][]Change{}, map[string]bool{}
	for _, file := range files {
		histories[file] = nil
	}
	var call Call
	for key, value := range db.each(bucketChanges, nil) {
		change := decodeChange(value, keyNumber(key[8:]))
		if !change.After.Exists && change.Before.Size > 0 {
			removed[string(change.Before.content)] = true
		}
		earlier, wanted := histories[change.Path]
		if wanted && call.ID != keyNumber(key) {
			call = db.call(keyNumber(key))
		}
		if wanted && !call.Between && len(call.Undoes) == 0 {
			histories[change.Path] = append(earlier, change)
		}
	}
	for _, changes := range histories {
		slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.order, b.order) })
	}
	return histories, removed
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
