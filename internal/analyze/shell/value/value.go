// Package value holds the words and outputs of a command, as far as they can be known without running it.
package value

import (
	"slices"
	"strings"
)

// A Value is a word or an output. Its marks say what is known of it.
type Value struct {
	// Text shows an unknown part as $NAME or [SomeOutput], and unknown digits as [SomeDigits].
	Text string
	Marks
}

// Marks is a set of facts about a value. Plain, known text has none.
type Marks uint16

// The marks.
const (
	Unknown         Marks = 1 << iota
	Numbered              // it has unknown digits, which can't take a name out of its folder
	Downloaded            // some of it came from the network
	Environment           // some of it is a listing of the whole environment
	Unmatched             // it is a pattern that matches no file yet
	Swept                 // a lone * matched it, so nobody chose it by name
	Listed                // it is a name that find or xargs supplies
	Confined              // it is START/PATTERN, and stands for names that lie under START and match PATTERN
	MayBeDenied           // it may be the name of a denied file, from a listing that has one
	Relative              // its unknown part is a relative name that never leads upward, such as one that git lists
	Processes             // it is a list of processes, or of their ids
	SharedProcesses       // some of those processes may not be the agent's own
	GuardProcess          // the guard's is among them
	Production            // it is made for production, as a cluster's manifests may be

	// Inherited is what a program's output keeps of its input.
	Inherited = Downloaded | Environment | MayBeDenied | Production
)

// How parts that aren't known are shown.
const (
	SomeOutput = "$(…)"
	SomeDigits = "NNNN"
)

// Is reports whether any of the marks is set.
func (m Marks) Is(marks Marks) bool { return m&marks != 0 }

// Of returns known text.
func Of(text string) Value { return Value{Text: text} }

// Output returns a program's unknown output.
func Output(marks Marks) Value { return Value{SomeOutput, Unknown | marks} }

// Number returns unknown digits.
func Number() Value { return Value{SomeDigits, Numbered} }

// Variable returns the unknown content of a variable, which may be any of the values.
func Variable(name string, values ...Value) Value {
	return Value{"$" + name, Unknown | MarksOf(values)&^Confined}
}

// With returns a part or a variant of v.
func (v Value) With(text string) Value { return Value{text, v.Marks} }

// Plus returns v with more marks.
func (v Value) Plus(marks Marks) Value { return Value{v.Text, v.Marks | marks} }

// Minus returns v without the marks.
func (v Value) Minus(marks Marks) Value { return Value{v.Text, v.Marks &^ marks} }

// UnknownStart reports whether even the start of v is unknown.
func (v Value) UnknownStart() bool { return v.Is(Unknown) && strings.HasPrefix(v.Text, "$") }

// HasNumber reports whether v, which may be a part of a marked value, has unknown digits.
func (v Value) HasNumber() bool { return v.Is(Numbered) && strings.Contains(v.Text, SomeDigits) }

// IsNumber reports whether the values are just one number, known or not.
func IsNumber(values []Value) bool {
	return len(values) == 1 && (values[0] == Number() ||
		values[0].Marks == 0 && values[0].Text != "" && strings.Trim(values[0].Text, "0123456789") == "")
}

// MarksOf returns every mark that one of the values has.
func MarksOf(values []Value) (marks Marks) {
	for _, v := range values {
		marks |= v.Marks
	}
	return marks
}

// Index returns the position of the first value whose text passes the test, or -1.
func Index(values []Value, test func(text string) bool) int {
	return slices.IndexFunc(values, func(v Value) bool { return test(v.Text) })
}

// Prepend returns known text followed by the values.
func Prepend(text string, values []Value) []Value { return append([]Value{Of(text)}, values...) }

// Texts returns the text of each value.
func Texts(values []Value) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.Text
	}
	return texts
}

// Join returns the values as one.
func Join(separator string, values ...Value) Value {
	return Value{strings.Join(Texts(values), separator), MarksOf(values)}
}

// A Stream gathers output.
type Stream struct {
	text  strings.Builder
	marks Marks
}

// Write appends v.
func (s *Stream) Write(v Value) {
	s.text.WriteString(v.Text)
	s.marks |= v.Marks
}

// Value returns all that was written.
func (s *Stream) Value() Value { return Value{s.text.String(), s.marks} }
