package engine

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// readsInstructions reports a call of a coding agent that only reads the project's own
// instructions for it. Those are full of orders, and are meant to be followed.
func (g *Guard) readsInstructions(active *activePolicy, result Result) bool {
	ops := g.operationsOf(active, result)
	isOther := func(op Operation) bool {
		return op.Verb != operation.ShellExecute && (op.Verb != operation.FileRead || !isInstructionFile(active, op.Target))
	}
	return operation.Complete(ops) && operation.Any(ops, operation.FileRead) && !slices.ContainsFunc(ops, isOther)
}

// isInstructionFile leaves out what came with a dependency.
func isInstructionFile(active *activePolicy, file string) bool {
	const (
		names   = "CLAUDE.md CLAUDE.local.md AGENTS.md AGENTS.override.md GEMINI.md QWEN.md SKILL.md .cursorrules copilot-instructions.md"
		folders = ".claude .agents .codex .cursor .gemini .qwen .opencode"
		foreign = "node_modules vendor third_party site-packages .venv"
	)
	name, inProject := active.Files().InProject(file)
	if !inProject {
		return false
	}
	parts := strings.Split(name, string(filepath.Separator))
	has := func(list string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return wordlist.Has(list, part) })
	}
	isProse := wordlist.Has(".md .mdc", filepath.Ext(name))
	return !has(foreign) && (wordlist.Has(names, filepath.Base(name)) || isProse && has(folders))
}

// withoutModelsWord returns scan as it is if a rule flagged the text too. If only the learned model
// did, the text is merely suspicious.
func withoutModelsWord(scan Scan) Scan {
	findings := slices.Clone(scan.Findings)
	for i, finding := range findings {
		if finding.Severity != injection.High {
			continue
		}
		if finding.Type != injection.SuspectInstruction {
			return scan
		}
		findings[i].Severity = injection.Medium
	}
	return Scan{Suspicious: true, Score: 0.49, Findings: findings}
}
