package undo

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// Diff returns changes as a unified diff, with git's own files last. What has no lines to compare gets one line of its own.
func (h History) Diff(ctx context.Context, changes []Change) (string, error) {
	var text strings.Builder
	err := h.update(ctx, func(db *database) error {
		for _, change := range changes {
			if !InGit(change.Path) {
				text.WriteString(db.diff(change))
			}
		}
		for _, change := range changes {
			if InGit(change.Path) && !isGitBookkeeping(change.Path) {
				text.WriteString(db.diff(change))
			}
		}
		return nil
	})
	return text.String(), err
}

func (db *database) diff(change Change) string {
	name := filepath.ToSlash(db.Relative(change.Path))
	summary := func(detail any) string { return fmt.Sprintf("%s %s (%v)\n", change.Kind(), name, detail) }
	var texts [2][]byte
	for i, entry := range []Entry{change.Before, change.After} {
		if entry.Mode.IsDir() || !entry.Exists {
			continue
		}
		if entry.Size > smallFile {
			return summary("too large to show")
		}
		text, err := db.read(entry)
		if err != nil {
			return summary(err)
		}
		if bytes.IndexByte(text, 0) >= 0 {
			return summary("binary")
		}
		texts[i] = text
	}
	lines := string(diff.Diff("a/"+name, texts[0], "b/"+name, texts[1]))
	switch before, after := change.Before, change.After; {
	case before.Exists && after.Exists && before.Mode != after.Mode:
		return summary(fmt.Sprintf("%v to %v", before.Mode, after.Mode)) + lines
	case before.Mode.IsDir() || after.Mode.IsDir():
		return summary("folder")
	case lines == "":
		return summary("empty")
	}
	return lines
}
