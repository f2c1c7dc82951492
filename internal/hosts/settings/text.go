package settings

import "bytes"

// A Text is a settings file in another format than JSON. The caller edits its Content.
type Text struct {
	Content  []byte
	path     string
	original []byte
}

// LoadText reads a file. A missing one is empty.
func LoadText(path string) (*Text, error) {
	original, err := read(path)
	return &Text{bytes.Clone(original), path, original}, err
}

// Diff is as [File.Diff].
func (t *Text) Diff() string { return changes(t.path, t.original, t.Content) }

// Save is as [File.Save].
func (t *Text) Save() error {
	if bytes.Equal(t.Content, t.original) {
		return nil
	}
	return save(t.path, t.original, t.Content, 0o600)
}
