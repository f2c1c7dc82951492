package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/trilock-project/trilock/internal/engine"
)

// How many characters a client gets of a failure's text, and of the body with which a server refuses a request.
const maxFailure, maxRefusal = 600, 1_000_000

// inspectError is for errors that may quote the server.
func (s *session) inspectError(err error) error {
	known := &fault{code: codeInternal}
	errors.As(err, &known)
	return &fault{known.code, s.inspectFailure(err.Error(), maxFailure)}
}

// inspectFailure returns a failure's text, which clients show to the model. It cuts last, since half a secret would go unseen.
func (s *session) inspectFailure(text string, limit int) string {
	inspection, err := s.Guard.Inspect(context.Background(), engine.Result{
		Call: engine.Call{Tool: "an MCP server's error", Caller: s.caller}, Parts: engine.Text(text), Incidental: true,
	})
	if err != nil {
		return "the server's error is withheld: " + err.Error()
	}
	return strings.TrimSuffix(fmt.Sprintf("%.*s\n%s", limit, inspection.Parts[0].Text, inspection.Warning()), "\n")
}
