package shell

import (
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

// Search returns the reads of the denied files that a host's search tool, which runs ripgrep, would reach in
// a folder. Spaces separate the globs, and so do commas in one without braces.
func Search(folder, globs string, files paths.Resolver) ([]operation.Operation, error) {
	command := []value.Value{value.Of("rg"), value.Of("--hidden"), value.Of("--regexp=.")}
	for field := range strings.FieldsSeq(globs) {
		separates := func(r rune) bool { return r == ',' && !strings.Contains(field, "{") }
		for glob := range strings.FieldsFuncSeq(field, separates) {
			command = append(command, value.Of("--glob="+glob))
		}
	}
	command = append(command, value.Of("--"), value.Of(folder))
	ops, err := process.Record(files, func(p *process.Process) {
		denied := func(op operation.Operation) bool { return op.Verb == operation.FileRead && p.IsDenied(op.Target) }
		p.KeepIf(func() { newInterpreter(p).Run(command) }, denied)
	})
	ops = slices.DeleteFunc(ops, func(op operation.Operation) bool { return op.Verb == operation.ShellExecute })
	if len(ops) > 0 {
		ops[0].Advice = "Search a narrower folder, or give a glob that leaves it out."
	}
	return ops, err
}
