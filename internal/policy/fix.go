package policy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/trilock-project/trilock/internal/operation"
)

// maxChanges keeps the fix for a call on thousands of files from costing more than the verdict.
const maxChanges = 50

// A Fix is the smallest change to a policy that allows a call. A nil Fix says that there is none.
type Fix struct {
	// Notes say what only a person can do, such as narrowing a rule of their own.
	Notes   []string `json:"notes,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	// Lifts are the allow rules to add.
	Lifts []Lift `json:"lifts,omitempty"`
}

// A Change gives one key a value, or adds an item to its list, or removes one.
type Change struct {
	// Key leads from the top of the policy, as in {"files", "read"}.
	Key    []string `json:"key"`
	Set    string   `json:"set,omitempty"`
	Add    string   `json:"add,omitempty"`
	Remove string   `json:"remove,omitempty"`
	// List is the list in force. A file that doesn't have the key yet must repeat it, or lose the preset's items.
	List []string `json:"list,omitempty"`
	// Rule, if set, does the same for one call's target, and unlike a list can be kept to one project.
	Rule *Lift `json:"rule,omitempty"`
}

// A Lift is an allow rule for one protection and one target pattern.
type Lift struct {
	Operation operation.Verb `json:"operation"`
	Target    string         `json:"target"`
	Project   string         `json:"project,omitempty"`
}

// SetKey returns the fix that gives a key a value.
func SetKey(value string, key ...string) *Fix { return &Fix{Changes: []Change{{Key: key, Set: value}}} }

// Merge returns the fix that does what both do, which is nil if either is.
func (f *Fix) Merge(other *Fix) *Fix {
	if f == nil || other == nil {
		return nil
	}
	return &Fix{
		Notes:   slices.Concat(f.Notes, other.Notes),
		Changes: slices.Concat(f.Changes, other.Changes),
		Lifts:   slices.Concat(f.Lifts, other.Lifts),
	}
}

func (f *Fix) tooLarge() bool { return len(f.Changes)+len(f.Lifts) > maxChanges }

func (f *Fix) note(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
}

func (f *Fix) change(change Change, key ...string) {
	change.Key = key
	same := func(other Change) bool {
		return slices.Equal(other.Key, key) && other.Add == change.Add && other.Remove == change.Remove
	}
	if !f.tooLarge() && !slices.ContainsFunc(f.Changes, same) {
		f.Changes = append(f.Changes, change)
	}
}

func (f *Fix) lift(op operation.Operation) {
	if lift := *liftOf(op); !f.tooLarge() && !slices.Contains(f.Lifts, lift) {
		f.Lifts = append(f.Lifts, lift)
	}
}

func liftOf(op operation.Operation) *Lift { return &Lift{Operation: op.Verb, Target: liftTarget(op)} }

// yaml returns the rule on one line. The end of its name keeps two rules in one file apart.
func (l Lift) yaml() string {
	sum := sha256.Sum256([]byte(string(l.Operation) + " " + l.Target + l.Project))
	name := fmt.Sprintf("allow-%s-%x", l.Operation[strings.LastIndex(string(l.Operation), ":")+1:], sum[:2])
	project := ""
	if l.Project != "" {
		project = fmt.Sprintf(" project: %q,", l.Project)
	}
	return fmt.Sprintf("{name: %s,%s operation: %q, target: %q, then: allow}", name, project, l.Operation, l.Target)
}

// AsRules returns the fix with rules in place of the changes that have one. With a project's folder,
// the rules hold only there, and the result is nil if something is left that holds everywhere.
func (f *Fix) AsRules(project string) *Fix {
	narrow := &Fix{Notes: f.Notes, Lifts: slices.Clone(f.Lifts)}
	for _, change := range f.Changes {
		switch {
		case change.Rule != nil:
			narrow.Lifts = append(narrow.Lifts, *change.Rule)
		case project != "":
			return nil
		default:
			narrow.Changes = append(narrow.Changes, change)
		}
	}
	for i := range narrow.Lifts {
		narrow.Lifts[i].Project = escapeGlob(project)
	}
	return narrow
}

// YAML prints the fix for a person: keys to set, rules to add, and comments for the rest. A nil Fix gives "".
func (f *Fix) YAML() string {
	if f == nil {
		return ""
	}
	var out strings.Builder
	for _, note := range f.Notes {
		fmt.Fprintf(&out, "# %s\n", note)
	}
	changes := slices.Clone(f.Changes)
	slices.SortStableFunc(changes, func(a, b Change) int { return slices.Compare(a.Key, b.Key) })
	changes = slices.CompactFunc(changes, func(a, b Change) bool { return slices.Equal(a.Key, b.Key) })
	var open []string
	for _, change := range changes {
		last := len(change.Key) - 1
		for depth, name := range change.Key[:last] {
			if depth >= len(open) || !slices.Equal(open[:depth+1], change.Key[:depth+1]) {
				fmt.Fprintf(&out, "%s%s:\n", strings.Repeat("  ", depth), spellKey(name, depth))
			}
		}
		open = change.Key[:last]
		value := cmp.Or(change.Set, quoteList(f.listAfter(change)))
		fmt.Fprintf(&out, "%s%s: %s\n", strings.Repeat("  ", last), change.Key[last], value)
	}
	if len(f.Lifts) > 0 {
		out.WriteString("rules:\n")
	}
	for _, lift := range f.Lifts {
		fmt.Fprintf(&out, "  - %s\n", lift.yaml())
	}
	return out.String()
}

// spellKey quotes the name of a tool or a role, which follows its section's.
func spellKey(name string, depth int) string {
	if depth == 0 {
		return name
	}
	return strconv.Quote(name)
}

// listAfter returns the list that first changes, with all of the fix's changes to it made.
func (f *Fix) listAfter(first Change) []string {
	items := slices.Clone(first.List)
	for _, change := range f.Changes {
		if !slices.Equal(change.Key, first.Key) {
			continue
		}
		items = slices.DeleteFunc(items, func(item string) bool { return item == change.Remove })
		if change.Add != "" && !slices.Contains(items, change.Add) {
			items = append(items, change.Add)
		}
	}
	return items
}

// textTarget starts a rule's target that names no path, but the very text that a file operation has in place of one.
const textTarget = "text:"

// liftTarget returns the pattern that matches op's target and nothing else.
func liftTarget(op operation.Operation) string {
	switch {
	case hasPathTarget(op.Verb) && !filepath.IsAbs(op.Target):
		return textTarget + escapeGlob(op.Target)
	case hasPathTarget(op.Verb):
		if _, err := os.Readlink(op.Target); err == nil {
			// A plain path in a policy stands for where a link leads, and a glob for the link itself.
			dir, name := filepath.Split(op.Target)
			return escapeGlob(dir) + "{" + strings.ReplaceAll(escapeGlob(name), ",", "[,]") + "}"
		}
		return escapeGlob(op.Target)
	}
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`).Replace(op.Target)
}

func quoteList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
