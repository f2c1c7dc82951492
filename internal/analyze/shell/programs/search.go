package programs

import (
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
)

// search handles grep and its like, which print some lines, the names of files, or everything.
func search(c *Call) {
	patterns, trees := c.Values("given"), c.Operands
	if !c.Has("given") && len(trees) > 0 {
		patterns, trees = trees[:1], trees[1:]
	}
	if len(trees) == 0 && c.Stdin.Is(value.Processes) && !c.Has("invert") {
		printPicked(c, c.Stdin.Marks, value.Join("|", patterns...).Text)
	}
	if len(trees) == 0 && c.Has("recursive") {
		lookHere(c)
		if c.Has("filters") && !c.Stdin.File && c.Stdin.Text != "" {
			return
		}
		trees = []value.Value{value.Of(".")}
	}
	if !c.Has("recursive") {
		for _, file := range trees {
			readFlat(c, file)
		}
		return
	}
	everything := value.Index(patterns, func(text string) bool { return strings.Trim(text, "^.*+$") == "" }) >= 0
	for _, tree := range trees {
		if (everything || c.Has("invert")) && !c.Has("names") && !c.Has("paths") {
			readWhole(c, tree)
		} else {
			read(c, tree)
		}
	}
	if c.Has("paths") && !c.Has("names") {
		printMatching(c, trees)
	}
}

// printMatching prints the files that may have a match, as find would print them.
func printMatching(c *Call, trees []value.Value) {
	only := c.Values("only")
	noFolder := func(v value.Value) bool {
		return v.Is(value.Unknown|value.Unmatched) || c.Exists(v) && !slices.ContainsFunc(c.Resolve(v), c.IsFolder)
	}
	all := value.Join("", only...)
	if c.Stdout == nil || c.Has("follow") || slices.ContainsFunc(trees, noFolder) || all.Is(value.Unknown) {
		return
	}
	// After an exclusion grep takes every file that no option names.
	if c.Has("except") || strings.Contains(all.Text, "/") {
		only = nil
	}
	forEach(c, found(c, trees, only, value.Confined), nil)
}
