package engine

import (
	"context"
	"strings"

	"github.com/trilock-project/trilock/internal/content/injection"
)

// flagOnlyAttachment narrows what is flagged in a message to the tagged block that an editor has put before it,
// if the rest is clean by itself. What the person typed then still counts as theirs.
func (g *Guard) flagOnlyAttachment(ctx context.Context, active *activePolicy, text string, scan Scan) Scan {
	end := attachmentEnd(text)
	if !scan.Injection || end == 0 {
		return scan
	}
	if typed, err := g.scan(ctx, active, text[end:], injection.User); err != nil || typed.Injection {
		return scan
	}
	scan.Findings = []injection.Finding{{Type: injection.SuspectInstruction, Severity: injection.High, End: end}}
	return scan
}

// attachmentEnd returns where the element with which text starts is last closed, or 0.
func attachmentEnd(text string) int {
	tag, isTagged := strings.CutPrefix(strings.TrimSpace(text), "<")
	if length := strings.IndexAny(tag, " >"); isTagged && length > 0 {
		closing := "</" + tag[:length] + ">"
		if at := strings.LastIndex(text, closing); at >= 0 {
			return at + len(closing)
		}
	}
	return 0
}
