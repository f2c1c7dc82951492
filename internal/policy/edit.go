package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Apply returns the text of a policy's file with the fix made. It only inserts text and replaces single values,
// so comments and layout stay as they are. It refuses a fix that has notes or takes a denial away.
func (f *Fix) Apply(text, file string) (string, error) {
	if len(f.Notes) > 0 || slices.ContainsFunc(f.Changes, func(change Change) bool { return change.Remove != "" }) {
		return "", errors.New("it would take away a denial or a rule of your own")
	}
	crlf := strings.Contains(text, "\r\n")
	editor := editor{text: strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n") + "\n"}
	for _, change := range f.Changes {
		if change.Set != "" {
			editor.put(change.Key, change.Set, "")
		} else {
			editor.put(change.Key, quoteList(append(slices.Clip(change.List), change.Add)), strconv.Quote(change.Add))
		}
	}
	for _, lift := range f.Lifts {
		if !strings.Contains(editor.text, lift.yaml()) {
			editor.put([]string{"rules"}, "", lift.yaml())
		}
	}
	if editor.err == nil {
		_, editor.err = Parse([]byte(editor.text), file, Default)
	}
	if editor.err != nil {
		return "", fmt.Errorf("the file's layout is too unusual to edit (%w)", editor.err)
	}
	if crlf {
		return strings.ReplaceAll(editor.text, "\n", "\r\n"), nil
	}
	return editor.text, nil
}

// An editor changes YAML text. Its first error ends its work.
type editor struct {
	text string
	err  error
}

// put adds item to the list at key. Where there is no item or no list yet, it sets key to value.
// Without a value it starts a list of lines.
//
// New text goes at the start of its list or mapping, since the parser doesn't say where one ends.
func (e *editor) put(key []string, value, item string) {
	if e.err != nil {
		return
	}
	var node, name *yaml.Node
	node, e.err = document([]byte(e.text))
	for e.err == nil && len(key) > 0 {
		i := keyIndex(node, key[0])
		if i < 0 {
			break
		}
		name, node, key = node.Content[i], node.Content[i+1], key[1:]
		if node.Anchor != "" || node.Alias != nil {
			e.err = errors.New("it shares a value through an anchor")
		}
	}
	whole := value
	if value == "" {
		whole = "[" + item + "]"
	}
	switch {
	case e.err != nil:
	case name == nil && node.Style != yaml.FlowStyle && value == "":
		e.text += key[0] + ":\n  - " + item + "\n"
	case name == nil && node.Style != yaml.FlowStyle:
		e.text += entryOf(key, value) + "\n"
	case node.Kind == yaml.MappingNode && len(key) > 0:
		e.prepend(node, entryOf(key, whole))
	case node.Kind == yaml.SequenceNode && len(key) == 0 && node.Style == yaml.FlowStyle:
		e.prepend(node, item)
	case node.Kind == yaml.SequenceNode && len(key) == 0:
		e.prepend(node, "- "+item)
	case node.Tag == "!!null" && node.Value == "" && len(key) > 0:
		e.insertBelow(name, entryOf(key, whole))
	case node.Tag == "!!null" && node.Value == "" && item != "":
		e.insertBelow(name, "- "+item)
	case node.Kind == yaml.ScalarNode && len(key) == 0 && item == "":
		start := e.offset(node.Line, node.Column)
		e.text = e.text[:start] + strings.Replace(e.text[start:], node.Value, value, 1)
	default:
		e.err = fmt.Errorf("line %d", node.Line)
	}
}

func keyIndex(mapping *yaml.Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// entryOf returns `a: {b: value}` for the key a, b.
func entryOf(key []string, value string) string {
	name := key[0]
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_") != "" {
		name = strconv.Quote(name)
	}
	if len(key) == 1 {
		return name + ": " + value
	}
	return name + ": {" + entryOf(key[1:], value) + "}"
}

// prepend makes entry the first of a list or mapping. The comments above the old first one stay with it.
func (e *editor) prepend(node *yaml.Node, entry string) {
	if node.Style == yaml.FlowStyle {
		if len(node.Content) > 0 {
			entry += ", "
		}
		e.insert(e.offset(node.Line, node.Column)+1, entry)
		return
	}
	line := node.Line
	for strings.HasPrefix(strings.TrimLeft(e.text[e.offset(line-1, 1):], " "), "#") {
		line--
	}
	e.insert(e.offset(line, 1), strings.Repeat(" ", node.Column-1)+entry+"\n")
}

func (e *editor) insertBelow(key *yaml.Node, entry string) {
	e.insert(e.offset(key.Line+1, 1), strings.Repeat(" ", key.Column+1)+entry+"\n")
}

func (e *editor) insert(at int, text string) { e.text = e.text[:at] + text + e.text[at:] }

// offset turns a position, which counts lines and characters from 1, into bytes.
func (e *editor) offset(line, column int) int {
	for at, char := range e.text {
		switch {
		case line <= 1 && column <= 1:
			return at
		case line <= 1:
			column--
		case char == '\n':
			line--
		}
	}
	return len(e.text)
}

// Amend makes the fix in a policy's file, by default [UserFile], and returns the file's name.
// The file is replaced in one step, so that no guard reads half of it.
func Amend(file string, fix *Fix) (name string, err error) {
	loaded, err := Load(file, Default)
	if err != nil {
		return "", err
	}
	text, err := fix.Apply(loaded.text, loaded.file)
	if err != nil {
		return "", err
	}
	mode := fs.FileMode(0o600)
	if loaded.file == "" {
		name, err = UserFile()
	} else {
		name, err = filepath.EvalSymlinks(loaded.file)
	}
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(name); err == nil {
		mode = info.Mode().Perm()
	}
	return name, Replace(name, text, mode)
}

// Replace writes a whole file beside the old one, and then puts it in its place.
func Replace(file, text string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), ".draft-*")
	if err != nil {
		return err
	}
	_, err = draft.WriteString(text)
	if err = errors.Join(err, draft.Chmod(mode), draft.Close()); err == nil {
		return os.Rename(draft.Name(), file)
	}
	return errors.Join(err, os.Remove(draft.Name()))
}
