package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/analyze/sql"
	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/operation"
)

// kindQueryError counts among a result's redactions.
const kindQueryError = "database_error"

// KeepsTableParts reports whether some rows or columns are kept from a caller. Its results then need their calls' arguments.
func (g *Guard) KeepsTableParts(caller Caller) bool { return g.current.Load().keepsTableParts(caller) }

func (r *activePolicy) keepsTableParts(c Caller) bool {
	caller, common := r.actor(c), r.Policy()
	return common.PartsFor(caller.Role).Any() || common.For(caller.Agent).PartsFor(caller.Role).Any()
}

// retoldError returns the parts of a query's error without the values that it may quote, where the
// caller's role has rows or columns kept from it. It returns nil for any other result.
func (g *Guard) retoldError(active *activePolicy, result Result) []Part {
	if !active.keepsTableParts(result.Caller) {
		return nil
	}
	isRead := func(part Part) bool { return part.Form == document.Text || part.Form == document.JSON }
	isError := func(part Part) bool { return isRead(part) && (result.Failed || sql.IsError(part.Text)) }
	if !slices.ContainsFunc(result.Parts, isError) {
		return nil
	}
	tool, _ := active.Policy().For(agentOf(result.Caller)).Tool(result.Tool, g.declaration(result.Call))
	takesSQL := slices.ContainsFunc(slices.Collect(maps.Values(tool.Arguments)), analyze.Kind.IsSQL)
	if !takesSQL && !operation.AnyIn(g.operationsOf(active, result), "database") {
		return nil
	}
	var texts []string
	for argument := range document.Strings(string(result.Arguments)) {
		if !argument.IsKey {
			texts = append(texts, argument.Text)
		}
	}
	parts, query := slices.Clone(result.Parts), strings.Join(texts, " ")
	for i, part := range parts {
		switch {
		case part.Form == document.JSON:
			parts[i].Text, _ = sjson.Set("{}", "error", sql.Retell(document.Plain(part.Text), query)) // the path is valid
		case part.Form == document.Text && part.Text != "":
			parts[i].Text = sql.Retell(part.Text, query)
		}
	}
	return parts
}
