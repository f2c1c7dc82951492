package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
)

// A guess is how a test of strings comes out in a script on the disk, where a variable that nobody has
// set is taken to be empty. The zero guess says nothing.
type guess struct {
	passes, fails bool
	sure          bool // it rests on no such variable
}

func (g guess) not() guess { return guess{g.fails, g.passes, g.sure} }

func (g guess) and(other guess) guess {
	switch {
	case g.fails:
		return g
	case other.fails:
		return other
	}
	return guess{passes: g.passes && other.passes, sure: g.sure && other.sure}
}

func (g guess) or(other guess) guess { return g.not().and(other.not()).not() }

// guessAt says nothing outside a trial, where every branch counts.
func (in *interpreter) guessAt(list ...*syntax.Stmt) (g guess) {
	if in.Trial == nil || len(list) != 1 {
		return g
	}
	in.Descend()
	defer in.Ascend()
	switch c := list[0].Cmd.(type) {
	case *syntax.BinaryCmd:
		switch c.Op {
		case syntax.AndStmt:
			g = in.guessAt(c.X).and(in.guessAt(c.Y))
		case syntax.OrStmt:
			g = in.guessAt(c.X).or(in.guessAt(c.Y))
		}
	case *syntax.TestClause:
		g = in.guessAtTest(c.X)
	case *syntax.CallExpr:
		if len(c.Args) > 2 && (c.Args[0].Lit() == "[" || c.Args[0].Lit() == "test") {
			g = in.guessAtWords(c.Args[1:])
		}
	}
	if list[0].Negated {
		return g.not()
	}
	return g
}

func (in *interpreter) guessAtWords(words []*syntax.Word) guess {
	if words[len(words)-1].Lit() == "]" {
		words = words[:len(words)-1]
	}
	switch len(words) {
	case 2:
		return in.compare(words[0].Lit(), words[1], nil)
	case 3:
		return in.compare(words[1].Lit(), words[0], words[2])
	}
	return guess{}
}

func (in *interpreter) guessAtTest(test syntax.TestExpr) guess {
	switch t := test.(type) {
	case *syntax.UnaryTest:
		word, _ := t.X.(*syntax.Word)
		return in.compare(t.Op.String(), word, nil)
	case *syntax.BinaryTest:
		switch t.Op {
		case syntax.AndTest:
			return in.guessAtTest(t.X).and(in.guessAtTest(t.Y))
		case syntax.OrTest:
			return in.guessAtTest(t.X).or(in.guessAtTest(t.Y))
		}
		left, _ := t.X.(*syntax.Word)
		right, _ := t.Y.(*syntax.Word)
		return in.compare(t.Op.String(), left, right)
	}
	return guess{}
}

// compare takes a missing right word for the empty one.
func (in *interpreter) compare(operator string, left, right *syntax.Word) guess {
	if left == nil {
		return guess{}
	}
	switch operator {
	case "=", "==", "-z":
		return in.matches(in.text(left), in.text(right))
	case "!=", "-n":
		return in.matches(in.text(left), in.text(right)).not()
	}
	return guess{}
}

func (in *interpreter) matches(word, pattern value.Value) guess {
	sure := !word.Is(value.Unknown|value.Numbered) && !pattern.Is(value.Unknown|value.Numbered)
	if !sure && in.Trial.Urged {
		return guess{}
	}
	if word.Is(value.Unknown) && strings.Contains(word.Text, "$") {
		word.Text = ""
	}
	flat := strings.NewReplacer("/", ":", "[!", "[^") // in a shell, * matches a slash too
	found, _ := path.Match(flat.Replace(pattern.Text), flat.Replace(word.Text))
	return guess{found, !found, sure}
}

// likelyItems returns the items of a case that may be taken.
func (in *interpreter) likelyItems(word value.Value, items []*syntax.CaseItem) (likely []*syntax.CaseItem) {
	if in.Trial == nil {
		return items
	}
	for _, item := range items {
		g := guess{fails: true}
		for _, pattern := range item.Patterns {
			g = g.or(in.matches(word, in.text(pattern)))
		}
		goesOn := slices.ContainsFunc(likely, func(earlier *syntax.CaseItem) bool { return earlier.Op != syntax.Break })
		if !g.fails || goesOn {
			likely = append(likely, item)
		}
		if g.passes && item.Op == syntax.Break {
			break
		}
	}
	return likely
}
