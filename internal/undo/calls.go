package undo

import (
	"context"
	"encoding/json"
	"slices"
	"time"
)

// A running call has been saved, and changes within its scope may be its doing.
type running struct {
	Call
	scope scope
}

func (db *database) call(id uint64) (call Call) {
	db.fail(json.Unmarshal(db.get(bucketCalls, numberKey(id)), &call))
	return call
}

// calls returns all calls without their changes, oldest first.
func (db *database) calls() (calls []Call) {
	for id := range db.each(bucketCalls, nil) {
		calls = append(calls, db.call(keyNumber(id)))
	}
	return calls
}

// putCall gives a new call its id and time.
func (db *database) putCall(call *Call) {
	if call.ID == 0 {
		call.ID, call.Time = db.next(bucketCalls), time.Now()
	}
	data, err := json.Marshal(call)
	db.fail(err)
	db.put(bucketCalls, numberKey(call.ID), data)
}

func (db *database) changes(id uint64) (changes []Change) {
	for key, value := range db.each(bucketChanges, numberKey(id)) {
		changes = append(changes, decodeChange(value, keyNumber(key[8:])))
	}
	return changes
}

func (db *database) addChange(id uint64, change Change) {
	db.put(bucketChanges, append(numberKey(id), numberKey(db.next(bucketChanges))...), change.encode())
}

// start records a call whose scope has just been scanned.
func (db *database) start(call Call, watched scope) *running {
	db.putCall(&call)
	db.put(bucketRunning, numberKey(call.ID), []byte{1})
	db.put(bucketScopes, numberKey(call.ID), append([]byte{0}, watched.encode()...))
	started := &running{call, watched}
	db.running = append(db.running, started)
	return started
}

// awaited returns a call whose result hasn't come, even if it was abandoned, or nil.
func (db *database) awaited(id uint64) *running {
	watched := db.get(bucketScopes, numberKey(id))
	if watched == nil {
		return nil
	}
	return &running{db.call(id), decodeScope(watched)}
}

func (db *database) unwatch(id uint64) {
	db.running = slices.DeleteFunc(db.running, func(call *running) bool { return call.ID == id })
	db.put(bucketRunning, numberKey(id), nil)
}

// stop ends a call's watch. A finished call that did nothing leaves no record.
func (db *database) stop(call *running) {
	db.unwatch(call.ID)
	if !call.Finished {
		return
	}
	db.put(bucketScopes, numberKey(call.ID), nil)
	if len(call.Lasting) > 0 || len(db.changes(call.ID)) > 0 {
		db.putCall(&call.Call)
	} else {
		db.put(bucketCalls, numberKey(call.ID), nil)
	}
}

// settle notes a call's last changes, and stops it.
func (db *database) settle(ctx context.Context, call *running) error {
	if _, err := db.scan(ctx, call.scope, call); err != nil {
		return err
	}
	db.stop(call)
	return nil
}

// abandon settles the running calls that are over.
func (db *database) abandon(ctx context.Context, over func(*running) bool) error {
	for _, call := range slices.Clone(db.running) {
		if !over(call) {
			continue
		}
		// With no result to say when it ended, it has no better claim than a newer call.
		if _, err := db.scan(ctx, call.scope, nil); err != nil {
			return err
		}
		db.stop(call)
	}
	return nil
}

// author picks the call that a change is put down to, or nil. Nothing says which of several running
// calls wrote a file, so it goes by who named it, then by who has just ended, then by who is newest.
func (db *database) author(path string, ended *running) *running {
	if ended != nil && ended.scope.names(path) {
		return ended
	}
	endedWatches := ended != nil && ended.scope.markOf(path) != unwatched
	for _, call := range slices.Backward(db.running) {
		if endedWatches && call.ID <= ended.ID {
			break
		}
		if call.scope.names(path) || !endedWatches && call.scope.markOf(path) != unwatched {
			return call
		}
	}
	if endedWatches {
		return ended
	}
	return nil
}

// note records the changes that a scan found.
func (db *database) note(changes []Change, ended *running) {
	nobody := between(Call{})
	for _, change := range changes {
		if routine(change) {
			continue
		}
		author := db.author(change.Path, ended)
		switch {
		case author != nil && !db.equivalent(change.Path, change.Before, change.After):
			db.addChange(author.ID, change)
		case author == nil && change.Before.Exists && change.Before.Omitted == 0:
			// A program left running in the background may have done it.
			if nobody.ID == 0 {
				db.putCall(&nobody)
			}
			db.addChange(nobody.ID, change)
		}
	}
}

// between returns the record of changes that no call made, with a call's id and time.
func between(call Call) Call {
	return Call{ID: call.ID, Time: call.Time, Command: "(between calls)", Between: true, Finished: true}
}

// routine reports a change that isn't worth a record: a build has made its folder.
func routine(change Change) bool { return !change.Before.Exists && change.After.Omitted == Rebuilt }

// markNew says of each gap whether it is reported for the first time. Those for want of time or room
// come by the thousand, and count as one.
func (db *database) markNew(gaps []Gap) []Gap {
	key := func(gap Gap) []byte {
		if gap.Why == NoTime || gap.Why == NoRoom {
			return []byte{byte(gap.Why)}
		}
		return []byte(gap.Path)
	}
	for i, gap := range gaps {
		gaps[i].New = db.get(bucketTold, key(gap)) == nil
	}
	for _, gap := range gaps {
		if gap.New {
			db.put(bucketTold, key(gap), []byte{1})
		}
	}
	return gaps
}
