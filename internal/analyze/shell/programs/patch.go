package programs

import (
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

// PatchedFiles returns the writes and deletes of a patch in the format of apply_patch, by the names in it.
func PatchedFiles(patch string) (ops []operation.Operation) {
	for line := range strings.Lines(patch) {
		header, name, _ := strings.Cut(strings.TrimSpace(line), ": ")
		op := operation.Operation{Verb: operation.FileWrite, Target: strings.TrimSpace(name)}
		switch header {
		case "*** Add File", "*** Update File":
		case "*** Delete File":
			op.Verb = operation.FileDelete
		case "*** Move to":
			if len(ops) > 0 {
				ops = append(ops, operation.Operation{Verb: operation.FileDelete, Target: ops[len(ops)-1].Target})
			}
		default:
			continue
		}
		ops = append(ops, op)
	}
	return ops
}

// applyPatch handles Codex's helper, which takes a patch as its operand or on standard input.
func applyPatch(c *Call) {
	patch := append(c.Operands, c.Content())[0]
	ops := PatchedFiles(patch.Text)
	if patch.Is(value.Unknown) && (ops == nil || strings.Contains(patch.Text, value.SomeOutput)) {
		c.Add(operation.WriteUnknown, c.Name)
	}
	c.Opaque = c.Opaque || patch.Is(value.Unknown)
	for _, op := range ops {
		name := patch.With(op.Target)
		if !strings.Contains(name.Text, "$") {
			name.Marks &= value.Numbered
		}
		c.AddAll(nil, c.Access(op.Verb, name))
	}
}
