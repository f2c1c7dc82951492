package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/undo"
)

const notes = "Three days of thinking, never committed.\n"

// loseAndUndo has a guard of its own, since undo needs a store on the disk.
func (s *stage) loseAndUndo() (err error) {
	project, store := filepath.Join(s.folder, "project"), filepath.Join(s.folder, "trilock.db")
	file := filepath.Join(project, "notes.md")
	policy, err := engine.ParsePolicy(`tools: {delete_file: {level: auto, arguments: {path: "file:delete"}}}`)
	if err := errors.Join(err, os.Mkdir(project, 0o700), os.WriteFile(file, []byte(notes), 0o600)); err != nil {
		return err
	}
	guard, err := engine.New(policy, engine.Options{Workspace: project, Store: store, Undo: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, guard.Close()) }()
	call := trilock.Call{Tool: "delete_file", Arguments: []byte(`{"path":"notes.md"}`)}
	remove := func(context.Context, json.RawMessage) (string, error) { return "", os.Remove(file) }
	_, decision, err := (*trilock.Guard)(guard).Run(s.ctx, call, remove)
	s.show(call, decision)
	if err != nil {
		return err
	}
	if err := s.undoNewest(store, guard.Workspace()); err != nil {
		return err
	}
	restored, err := os.ReadFile(file)
	if err != nil || string(restored) != notes {
		return errors.Join(errors.New("the notes didn't come back"), err)
	}
	s.line("undo", fmt.Sprintf("notes.md is back: %q", strings.TrimSpace(string(restored))))
	return nil
}

func (s *stage) undoNewest(store, project string) error {
	folder, err := undo.FolderFor(store)
	if err != nil {
		return err
	}
	history := undo.Find(folder, project)
	calls, err := history.Calls(s.ctx)
	if err != nil || len(calls) == 0 {
		return errors.Join(errors.New("no change was noted"), err)
	}
	s.line("changes", strings.Join(history.Summary(calls[0].Changes, 1), ", "))
	_, _, err = history.Undo(s.ctx, undo.Request{Calls: []uint64{calls[0].ID}})
	return err
}
