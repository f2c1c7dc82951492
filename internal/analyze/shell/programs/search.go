package programs

import (
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
)

// search handles grep and its like, which print some lines of files, or their names.
func search(c *Call) {
	patterns, trees := c.Values("given"), c.Operands
	if !c.Has("given") && len(trees) > 0 {
		patterns, trees = trees[:1], trees[1:]
	}
	if len(trees) == 0 && c.Stdin.Is(value.Processes) && !c.Has("invert") {
		printPicked(c, c.Stdin.Marks, value.Join("|", patterns...).Text)
	}
	if c.Has("paths") {
		c.output |= value.MarksOf(trees) & value.MayBeDenied
	}
	if !c.Has("recursive") {
		for _, file := range trees {
			readFlat(c, file)
		}
		return
	}
	if len(trees) == 0 && c.Has("filters") && c.Stdin.Text != "" && c.Stdin.Text != "/dev/null" {
		return // it reads its input, not the folder
	}
	trees = orHere(trees)
	for _, tree := range trees {
		read(c, tree)
	}
	switch {
	case c.Has("names"):
	case !c.Has("paths"):
		c.AddAll(deniedReads(c, trees...), nil)
	case c.Stdout != nil:
		c.output |= c.ListDenied(deniedReads(c, trees...))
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
	if c.Has("follow") || slices.ContainsFunc(trees, noFolder) || all.Is(value.Unknown) {
		return
	}
	// After an exclusion grep takes every file that no option names.
	if c.Has("except") || strings.Contains(all.Text, "/") {
		only = nil
	}
	forEach(c, found(c, trees, only, value.Confined|c.output), nil)
}
