package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/trilock-project/trilock/internal/content/flow"
	"github.com/trilock-project/trilock/internal/engine/cache"
	"github.com/trilock-project/trilock/internal/state"
)

const (
	findingSize = 48 // bytes, in the cache

	savedNotes    = "gateway notes"
	savedNotesFor = 60 * 24 * time.Hour
	maxSavedNotes = 4096
)

// Transcript returns g with a conversation of its own, which starts empty and stays in memory. It
// is for callers that are sent the whole conversation each time: a text that any transcript has
// taken in before isn't scanned or reported again.
func (g *Guard) Transcript() *Guard {
	view := *g
	view.transcript = new(history)
	return &view
}

// taken is what came of taking in one text.
type taken[T any] struct {
	value T
	notes []flow.Note
}

// once calls read, which also gives its value's size. In a transcript it reuses what read gave
// before for the same fields, caller and policy.
func once[T any](g *Guard, active *activePolicy, c Caller, fields []string, read func(*Guard) (T, int, error)) (T, error) {
	if g.transcript == nil {
		value, _, err := read(g)
		return value, err
	}
	key := cache.KeyOf(append(fields, active.Policy().Hash(), c.Agent, c.UserID(), c.Session)...)
	known, err := cache.Get(g.texts, key, func() (taken[T], int, error) {
		alone := g.Transcript()
		value, size, err := read(alone)
		for _, note := range alone.transcript.notes {
			size += len(note)
		}
		return taken[T]{value, alone.transcript.notes}, size, err
	})
	g.transcript.keep(known.notes...)
	return known.value, err
}

// inspectOnce keeps the parts only where they were changed, so that the cache holds no request in memory.
func (g *Guard) inspectOnce(ctx context.Context, active *activePolicy, result Result) (Inspection, error) {
	fields := []string{"result", result.Tool, string(result.Arguments),
		fmt.Sprint(result.Operations, result.Editing, result.BuiltIn, result.Failed, result.Role)}
	_, secretsVersion := g.place.Secrets.Current()
	fields = append(fields, fmt.Sprint(secretsVersion))
	for _, part := range result.Parts {
		fields = append(fields, part.Label, part.Text)
	}
	inspection, err := once(g, active, result.Caller, fields, func(g *Guard) (Inspection, int, error) {
		inspection, err := g.inspect(ctx, active, result)
		size := findingSize * len(inspection.Scan.Findings)
		if slices.Equal(inspection.Parts, result.Parts) {
			inspection.Parts = nil
		}
		for i, part := range inspection.Parts {
			inspection.Parts[i].Text = strings.Clone(part.Text)
			size += len(part.Text)
		}
		return inspection, size, err
	})
	if inspection.Parts == nil {
		inspection.Parts = result.Parts
	}
	return inspection, err
}

// SaveTranscript stores a transcript's data flow, for a later request that only refers to this
// one. It returns the names of its notes, most of which the next turn will share.
func (g *Guard) SaveTranscript(ctx context.Context) (names []cache.Key, err error) {
	store, err := g.Store()
	if err != nil {
		return nil, err
	}
	var writes errgroup.Group // which the store commits together
	writes.SetLimit(64)
	notes := g.transcript.notes
	for _, note := range notes[max(len(notes)-maxSavedNotes, 0):] {
		name := cache.KeyOf("note", string(note))
		names = append(names, name)
		if g.texts.Has(name) {
			continue
		}
		writes.Go(func() error {
			_, err := cache.Get(g.texts, name, func() ([]byte, int, error) {
				return note, len(note), store.Values(savedNotes).Put(ctx, name.String(), note, savedNotesFor)
			})
			return err
		})
	}
	return names, writes.Wait()
}

// ResumeTranscript takes in the notes that [Guard.SaveTranscript] named.
func (g *Guard) ResumeTranscript(ctx context.Context, names []cache.Key) error {
	store, err := g.Store()
	if err != nil {
		return err
	}
	for _, name := range names {
		note, err := cache.Get(g.texts, name, func() ([]byte, int, error) {
			note, err := store.Values(savedNotes).Get(ctx, name.String())
			return note, len(note), err
		})
		if err == nil {
			g.transcript.keep(note)
		} else if !errors.Is(err, state.ErrNotFound) { // the start of a conversation of many weeks has expired
			return err
		}
	}
	return nil
}
