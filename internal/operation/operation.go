// Package operation is the vocabulary that analysers speak and policies judge.
package operation

import (
	"fmt"
	"slices"
	"strings"
)

// An Operation is one thing that a call would do.
type Operation struct {
	Verb Verb
	// Target is an absolute path, a host, a table or a program. It may be empty.
	Target string
	// Opaque means that a program runs which may change files that the call's operations don't name.
	Opaque bool
	// Advice tells the model how to do the rest of the call without this operation. It may be empty.
	Advice string
	details
}

// WithoutDetails returns o as people and the log see it.
func (o Operation) WithoutDetails() Operation {
	o.details = details{}
	return o
}

// details are for the judge alone. They may hold secrets, and are dropped from its answer.
type details struct {
	// SQL is the text of a statement that may reach tables which no operation names.
	SQL string
	// Checked means that the statement was held to the policy's rules for rows and columns.
	Checked bool
	// From is where the program runs.
	From Site
	// Local means that a database's client has no server but those that the call's operations name.
	Local bool
	// Link is the whole URL, where a connection does nothing but fetch that.
	Link string
	// Extras means that such a request also has headers or the like, which the call has chosen.
	Extras bool
	// Looks means that a connection only runs commands which change nothing on the other machine.
	Looks bool
	// Worktree means that the folder which is written becomes a worktree of the repository.
	Worktree bool
	// Under is the folder in which a file of partly unknown name must lie.
	Under string
	// Loses is what a git discard takes, where that is known.
	Loses Loss
}

// A Site is where a program runs.
type Site int

// The sites, from near to far.
const (
	ThisMachine Site = iota
	LocalContainer
	OtherMachine
)

// A Loss is some kind of files or records at or under an absolute path.
type Loss struct {
	Of    LossKind
	Under string
}

// A LossKind says what is lost.
type LossKind int

// The kinds of loss.
const (
	AllFiles LossKind = iota + 1
	// Edits are the changes to tracked files that aren't staged.
	Edits
	StagedAndEdits
	Untracked
	UntrackedAndIgnored
	Branches
)

func (o Operation) String() string {
	if o.Target == "" {
		return string(o.Verb)
	}
	return string(o.Verb) + " " + o.Target
}

// MarshalText makes an operation a plain string in JSON.
func (o Operation) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// Any reports whether one of ops has exactly one of the verbs.
func Any(ops []Operation, verbs ...Verb) bool {
	return slices.ContainsFunc(ops, func(op Operation) bool { return slices.Contains(verbs, op.Verb) })
}

// AnyIn reports whether the verb of one of ops is in an area, such as "database".
func AnyIn(ops []Operation, area string) bool {
	return slices.ContainsFunc(ops, func(op Operation) bool { return op.Verb.In(area) })
}

// Complete reports whether ops name every file that their call may change. A folder stands for all that it holds.
func Complete(ops []Operation) bool {
	return !slices.ContainsFunc(ops, func(op Operation) bool { return op.Opaque })
}

// Distinct drops, in place, each operation that repeats an earlier one.
func Distinct(ops []Operation) []Operation {
	seen := map[Operation]bool{}
	return slices.DeleteFunc(ops, func(op Operation) bool {
		repeated := seen[op]
		seen[op] = true
		return repeated
	})
}

// A Refusal is an analyser's finding that no role or approval makes an argument acceptable.
type Refusal struct {
	Rule   string
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Rules that more than one analyser refuses under.
const (
	RuleLimit   = "input-limit"
	RuleInvalid = "invalid-argument"
)

// Refuse returns a [Refusal] under a stable rule name.
func Refuse(rule, format string, args ...any) error {
	return &Refusal{Rule: rule, Reason: fmt.Sprintf(format, args...)}
}

// UnmarshalText reads the verb and target that [Operation.MarshalText] writes.
func (o *Operation) UnmarshalText(text []byte) error {
	verb, target, _ := strings.Cut(string(text), " ")
	*o = Operation{Verb: Verb(verb), Target: target}
	return nil
}

// Strings returns each operation as text.
func Strings(ops []Operation) []string {
	texts := make([]string, len(ops))
	for i, op := range ops {
		texts[i] = op.String()
	}
	return texts
}
