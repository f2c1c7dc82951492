// Package mcp puts a guard between an MCP client and a server.
//
// Messages are relayed as the JSON that they came in, so fields and methods that this package
// doesn't know pass through. It speaks no protocol revision of its own: the two ends agree on
// one, and each request shows which.
package mcp

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
)

// Memory keeps pins and open questions beyond one process. A namespace of the store's values is one.
type Memory interface {
	Put(ctx context.Context, key string, value []byte, ttl time.Duration) error
	PutIfAbsent(ctx context.Context, key string, value []byte, ttl time.Duration) (bool, error)
	Get(ctx context.Context, key string) ([]byte, error)
	Take(ctx context.Context, key string) ([]byte, error)
	List(ctx context.Context, prefix string) (map[string][]byte, error)
}

// Namespace is where in the store's values a [Memory] lies.
const Namespace = "mcp"

// A Proxy guards one server. Set its fields before it serves.
type Proxy struct {
	Guard  *engine.Guard
	Memory Memory
	Caller engine.Caller
	// Name tells this server's pins from those of others.
	Name string
	// Unpinned lets tools change. Their definitions are still scanned.
	Unpinned bool
	// Dir is where the server starts relative paths. Empty is the workspace.
	Dir string
	// FollowsRoots is for a server that starts them at the client's first root, if it has one.
	FollowsRoots bool
	// Wait is how long a call waits for the answer to a stored approval request.
	Wait time.Duration
	// Timeout is how long the server may take over one request. Zero is no limit.
	Timeout time.Duration
	// Log gets lines for the person who runs the proxy.
	Log io.Writer

	// Listed is the server's name in the policy's mcp_servers, if it is one of those.
	Listed string
	// shared is set for the gateway, whose callers approve nothing and must not see each other.
	shared bool

	logging sync.Mutex
	// questions holds a channel for each elicitation of the proxy's own, by its id.
	questions sync.Map
}

func (p *Proxy) logf(format string, args ...any) {
	if p.Log == nil {
		return
	}
	text, _ := p.Guard.Redactor().Text(fmt.Sprintf(format, args...), redact.Secrets)
	p.logging.Lock()
	defer p.logging.Unlock()
	_, _ = fmt.Fprintln(p.Log, "trilock:", terminal.SafeLines(strings.TrimSpace(text)))
}

// prefix comes before each of the server's tools in the policy. Coding agents name MCP tools in the same way.
func (p *Proxy) prefix() string {
	if p.Listed == "" {
		return ""
	}
	return "mcp__" + p.Listed + "__"
}
