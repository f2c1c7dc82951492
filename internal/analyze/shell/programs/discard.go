package programs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

// discard records that git throws work away, with what is lost wherever that can be told.
func discard(c *Call, title string) {
	op := operation.Operation{Verb: operation.DiscardWork, Target: title}
	losses := lossesOf(c)
	if len(losses) == 0 {
		losses = []operation.Loss{{}}
	}
	for _, op.Loses = range losses {
		c.AddAll([]operation.Operation{op}, nil)
	}
}

func lossesOf(c *Call) (losses []operation.Loss) {
	kind, names := lossKind(c)
	if kind == 0 || c.Remote || c.Has("tree") {
		return nil
	}
	for _, f := range c.Folders {
		root := gitindex.Top(f.Resolved)
		if f.Resolved == "" {
			return nil
		}
		if len(names) == 0 || slices.ContainsFunc(names, isWidePathspec) {
			losses = append(losses, operation.Loss{Of: kind, Under: cmp.Or(root, f.Resolved)})
		}
	}
	for _, name := range names {
		for _, path := range c.Resolve(name) {
			losses = append(losses, operation.Loss{Of: kind, Under: path})
		}
	}
	return losses
}

// lossKind returns what a git command loses, and under which names. With none it is the whole repository.
// A commit's name among them does no harm, as no file has it.
func lossKind(c *Call) (operation.LossKind, []value.Value) {
	switch c.Name {
	case "git reset":
		return operation.StagedAndEdits, nil
	case "git branch":
		return operation.Branches, nil
	case "git rm":
		return operation.AllFiles, c.Operands
	case "git clean":
		names := c.Operands
		if len(names) == 0 {
			names = []value.Value{value.Of(".")}
		}
		if c.Has("ignored") {
			return operation.UntrackedAndIgnored, names
		}
		return operation.Untracked, names
	case "git restore":
		if c.Has("staged") {
			return operation.StagedAndEdits, c.Operands
		}
		return operation.Edits, c.Operands
	case "git switch", "git checkout":
		if c.Has("force") && !c.Has("dashes") && !c.Has("side") {
			return operation.StagedAndEdits, nil
		}
		if len(c.Operands) > 1 && !c.Exists(c.Operands[0]) { // files from a commit replace what is staged too
			return operation.StagedAndEdits, c.Operands
		}
		return operation.Edits, c.Operands
	}
	return 0, nil
}

// isWidePathspec reports a name that git may take for files anywhere in the repository.
func isWidePathspec(name value.Value) bool {
	return name.Is(value.Unknown|value.Numbered) || strings.HasPrefix(name.Text, ":") || strings.ContainsAny(name.Text, `*?[\`)
}
