package programs

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

// tableText starts with a description of its format.
//
//go:embed programs.txt
var tableText string

// The table is indexed on first use, so that a process which meets no command pays nothing.
var (
	indexing sync.Once
	root     *entry
	meanings vocabulary
)

func table() map[string]*entry {
	indexing.Do(func() { root, meanings = index(tableText), newVocabulary() })
	return root.subcommands
}

// An entry is a program or a subcommand. Its usage and subcommands are there once parse has been called,
// so that a short process pays only for the programs that it meets.
type entry struct {
	text        string
	deeper      [][2]string // the names and text of each subcommand
	subcommands map[string]*entry
	once        sync.Once

	options     []option
	keywords    []keyword
	forms       []form
	marks       []string // set on every call
	singleDash  bool     // -abc is one option, not three
	ownOperands int      // how many operands may still be followed by options; -1 is any number
}

type option struct {
	name     string
	roles    []role // one for each value
	many     bool   // it takes every argument up to the next option
	attached bool   // the value is optional, and so never the next argument
	marks    []string
}

// A keyword is an argument, or a run of operands, that sets a mark.
type keyword struct {
	patterns []string
	mark     string
}

// A form is one way to call a program.
type form struct {
	conditions []string
	operands   []role
	repeated   int // the index of the role that takes any number of operands, or -1
	rest       tail
	verbs      []operation.Verb
	actions    []action
}

// in returns the arguments of c that k matches, if any.
func (k keyword) in(c *Call) []value.Value {
	fits := func(pattern string, v value.Value) bool { return matches(pattern, v.Text) }
	for i := 0; i+len(k.patterns) <= len(c.Operands); i++ {
		if run := c.Operands[i : i+len(k.patterns)]; slices.EqualFunc(k.patterns, run, fits) {
			return run
		}
	}
	for _, s := range c.settings {
		if len(k.patterns) == 1 && fits(k.patterns[0], s.Value) {
			return []value.Value{s.Value}
		}
	}
	return nil
}

// matches compares text with a pattern that may start or end with *.
func matches(pattern, text string) bool {
	pattern, anyStart := strings.CutPrefix(pattern, "*")
	pattern, anyEnd := strings.CutSuffix(pattern, "*")
	return text == pattern || anyStart && anyEnd && strings.Contains(text, pattern) ||
		anyStart && strings.HasSuffix(text, pattern) || anyEnd && strings.HasPrefix(text, pattern)
}

// firstMatch returns the first of the patterns, which bars separate, that text matches.
func firstMatch(patterns, text string) (string, bool) {
	for pattern := range strings.SplitSeq(patterns, "|") {
		if matches(pattern, text) {
			return pattern, true
		}
	}
	return "", false
}

func (f form) fits(c *Call) bool {
	return !slices.ContainsFunc(f.conditions, func(condition string) bool {
		mark, patterns, valued := strings.Cut(condition, "=")
		_, found := firstMatch(patterns, c.Last(mark, "").Text)
		return !c.Has(mark) || valued && !found
	})
}

func index(text string) *entry {
	root := &entry{subcommands: make(map[string]*entry, 1024)}
	for text != "" {
		end := 0
		for line := range strings.Lines(text) {
			if end > 0 && line[0] != '\t' {
				break
			}
			end += len(line)
		}
		if text[0] != '#' && text[0] != '\n' {
			first, _, _ := strings.Cut(text, "\n")
			names, _, _ := strings.Cut(strings.TrimSuffix(first, ":"), ": ")
			root.insert(names, text[len(names)+1:end])
		}
		text = text[end:]
	}
	return root
}

// insert adds the entries for the first level of names such as "docker|podman volume rm|prune".
func (e *entry) insert(names, text string) {
	level, deeper, _ := strings.Cut(names, " ")
	if e.subcommands == nil {
		e.subcommands = map[string]*entry{}
	}
	for name := range strings.SplitSeq(level, "|") {
		child := e.subcommands[name]
		if child == nil {
			child = &entry{}
			e.subcommands[name] = child
		}
		if deeper == "" {
			child.text += text
		} else {
			child.deeper = append(child.deeper, [2]string{deeper, text})
		}
	}
}

// lookup ignores letter case, as macOS and Windows do, and a version as in python3.12 or rimraf@6.
func lookup(name string) *entry {
	name, _, _ = strings.Cut(name, "@")
	name = strings.TrimSuffix(strings.ToLower(name), ".exe")
	switch {
	case strings.HasPrefix(name, "mkfs."):
		name = "mkfs"
	case name == "hub":
		name = "git"
	case strings.HasPrefix(name, "%"):
		return nil
	case table()[name] == nil:
		name = strings.TrimRight(name, "0123456789.")
	}
	return table()[name]
}

// Known reports whether the table has the program.
func Known(name string) bool { return lookup(name) != nil }

// parse panics on a word that it doesn't know. A test parses the whole table.
func (e *entry) parse() *entry {
	e.once.Do(func() {
		e.ownOperands = -1
		for line := range strings.Lines(e.text) {
			e.parseLine(line)
		}
		e.forms = append(e.forms, form{repeated: -1})
		e.singleDash = e.singleDash && !slices.Contains(e.marks, "clusters")
		for _, sub := range e.deeper {
			e.insert(sub[0], sub[1])
		}
	})
	return e
}

func (e *entry) parseLine(line string) {
	f := form{repeated: -1}
	for word := range strings.FieldsSeq(line) {
		switch word[0] {
		case '-':
			e.addOptions(word)
		case '=':
			patterns, mark, _ := strings.Cut(word[1:], "+")
			for run := range strings.SplitSeq(patterns, ",") {
				e.keywords = append(e.keywords, keyword{strings.Split(run, ">"), mark})
			}
		case '+':
			e.marks = append(e.marks, word[1:])
		case '[':
			f.conditions = strings.Split(strings.Trim(word, "[]"), ",")
		case '!':
			f.verbs = append(f.verbs, named(meanings.verbs, word[1:]))
		case '@':
			f.actions = append(f.actions, named(meanings.actions, word[1:]))
		case '<':
			f.rest = named(meanings.tails, strings.Trim(word, "<>"))
			if f.conditions == nil {
				e.ownOperands = len(f.operands)
			}
		default:
			name, repeated := strings.CutSuffix(word, "...")
			if repeated {
				f.repeated = len(f.operands)
			}
			f.operands = append(f.operands, named(meanings.roles, name))
		}
	}
	if f.conditions != nil || f.operands != nil || f.rest != nil || f.verbs != nil || f.actions != nil {
		e.forms = append(e.forms, f)
	}
}

// addOptions takes a word such as -o,--output=write+saved.
func (e *entry) addOptions(word string) {
	parts := strings.Split(word, "+")
	o := option{marks: parts[1:]}
	names, roles, valued := strings.Cut(parts[0], "=")
	if valued {
		roles, o.attached = strings.CutPrefix(roles, "?")
		roles, o.many = strings.CutSuffix(roles, "...")
		for name := range strings.SplitSeq(roles, ",") {
			o.roles = append(o.roles, named(meanings.roles, name))
		}
	}
	for o.name = range strings.SplitSeq(names, ",") {
		e.singleDash = e.singleDash || len(o.name) > 2 && o.name[1] != '-'
		e.options = append(e.options, o)
	}
}

func named[T any](known map[string]T, name string) T {
	meaning, ok := known[name]
	if !ok {
		panic("programs.txt: no such word: " + name)
	}
	return meaning
}
