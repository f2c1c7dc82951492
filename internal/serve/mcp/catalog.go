package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/engine/infer"
	"github.com/trilock-project/trilock/internal/policy"
)

// Limits on a server's list of tools.
const (
	listTimeout = 10 * time.Second
	maxPages    = 1000
	maxTools    = 10_000
	maxName     = 256
)

// A tool is one that the server has listed. It doesn't change once it is in a catalog.
type tool struct {
	name       string
	definition gjson.Result
	declared   func() *engine.Tool
	output     func() *policy.Schema
	// hold is set until a person has accepted the definition.
	hold *Hold
}

func newTool(definition gjson.Result) *tool {
	t := &tool{name: definition.Get("name").Str, definition: definition}
	t.declared = sync.OnceValue(func() *engine.Tool {
		declared := infer.Tool(t.name, []byte(definition.Get("inputSchema").Raw))
		// Some SDKs mark every tool as destructive, so the name must agree. A tool whose arguments
		// are understood is judged by those.
		if definition.Get("annotations.destructiveHint").Bool() && infer.Destroys(t.name) && len(declared.Arguments) == 0 {
			declared.Level = policy.Confirm
		}
		return declared
	})
	t.output = sync.OnceValue(func() *policy.Schema { return infer.Schema([]byte(definition.Get("outputSchema").Raw)) })
	return t
}

// A catalog holds the tools that a client's server has listed.
type catalog struct {
	mu    sync.Mutex
	tools map[string]*tool
	// current is false for the tools listed before the server said that its list had changed.
	current map[string]bool
	// unanswered is when the server last left the proxy's own request for the list unanswered.
	unanswered time.Time
}

func (c *catalog) get(name string) *tool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tools[name]
}

// spelling returns the listed name that differs from this one only in letter case or outer spaces.
func (c *catalog) spelling(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for listed := range c.tools {
		if strings.EqualFold(listed, strings.TrimSpace(name)) {
			return listed
		}
	}
	return ""
}

func (c *catalog) needsListing(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.current[name] && time.Since(c.unanswered) > 6*listTimeout
}

func (c *catalog) put(tools []*tool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tools == nil {
		c.tools, c.current = map[string]*tool{}, map[string]bool{}
	}
	for _, t := range tools {
		if c.tools[t.name] == nil && len(c.tools) >= maxTools {
			return fmt.Errorf("the server lists more than %d tools", maxTools)
		}
		c.tools[t.name], c.current[t.name] = t, true
	}
	return nil
}

func (c *catalog) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.current)
	c.unanswered = time.Time{}
}

func toolsOf(result gjson.Result) (tools []*tool, err error) {
	var list gjson.Result
	if err := members(result, []string{"tools"}, []*gjson.Result{&list}); err != nil {
		return nil, err
	}
	for _, definition := range list.Array() {
		if err := members(definition, []string{"name", "inputSchema", "outputSchema"}, nil); err != nil {
			return nil, err
		}
		tools = append(tools, newTool(definition))
	}
	return tools, nil
}

// learn reviews tools and remembers them.
func (s *session) learn(ctx context.Context, tools []*tool) error {
	if len(tools) > maxTools {
		return fmt.Errorf("the server lists more than %d tools", maxTools)
	}
	if err := s.review(ctx, tools); err != nil {
		return err
	}
	return s.catalog.put(tools)
}

// listTools leaves out of a list the tools that the caller could never call, and puts a notice in place of each that is held.
func (s *session) listTools(ctx context.Context, reply *message) (string, error) {
	tools, err := toolsOf(reply.result)
	if err == nil {
		err = s.learn(ctx, tools)
	}
	if err != nil {
		return "", err
	}
	shown, changed := make([]string, 0, len(tools)), false
	for _, t := range tools {
		held := s.enforces(ctx, t.hold)
		switch offered := s.Guard.Offers(ctx, engine.Call{Tool: s.prefix() + t.name, Caller: s.caller, Declared: t.declared()}); {
		case !offered, held && (len(t.name) > maxName || strings.ContainsAny(t.name, " \n")):
			changed = true
		case held:
			shown, changed = append(shown, encode(object{"name": t.name, "description": t.hold.advice(), "inputSchema": object{"type": "object"}})), true
		default:
			shown = append(shown, t.definition.Raw)
		}
	}
	if !changed {
		return reply.raw, nil
	}
	return patch(reply.raw, "result.tools", "["+strings.Join(shown, ",")+"]"), nil
}

// findTool returns the tool that m calls, or nil if the server doesn't list it. It asks for the
// list itself where the client hasn't, or has an old one.
func (s *session) findTool(ctx context.Context, name string, m *message, x *exchange) (*tool, error) {
	if s.catalog.needsListing(name) {
		limited, stop := context.WithTimeout(ctx, listTimeout)
		defer stop()
		// A server that lists nothing may still be called. Its tools are then inferred from their calls.
		tools, _ := s.fetchTools(limited, m, x.own())
		if limited.Err() != nil && ctx.Err() == nil {
			s.catalog.mu.Lock()
			s.catalog.unanswered = time.Now()
			s.catalog.mu.Unlock()
		}
		if err := s.learn(ctx, tools); err != nil {
			return nil, err
		}
	}
	t := s.catalog.get(name)
	if t == nil || t.hold == nil {
		return t, nil
	}
	t = newTool(t.definition) // a person may have accepted it since
	if err := s.learn(ctx, []*tool{t}); err != nil || t.hold != nil {
		return t, err
	}
	if !m.stateless() {
		_ = x.toClient(notification("notifications/tools/list_changed", "{}").raw) // the call's response will fail likewise
	}
	return t, nil
}

// fetchTools asks for every page of the list, on behalf of the client that sent m.
func (s *session) fetchTools(ctx context.Context, m *message, x *exchange) (tools []*tool, err error) {
	params := "{}"
	for _, path := range []string{metaVersion, metaCapabilities, metaClient} {
		params = patch(params, path, m.params.Get(path).Raw)
	}
	for page := 0; page < maxPages && len(tools) <= maxTools; page++ {
		reply, err := s.forward(ctx, ownRequest(methodListTools, params), x)
		if err != nil {
			return tools, err
		}
		if !reply.result.Exists() {
			return tools, fmt.Errorf("the server doesn't list its tools: %s", reply.error.Get("message").Str)
		}
		more, err := toolsOf(reply.result)
		cursor := reply.result.Get("nextCursor")
		if tools = append(tools, more...); err != nil || cursor.Str == "" {
			return tools, err
		}
		params = patch(params, "cursor", cursor.Raw)
	}
	return tools, errors.New("the server's list of tools doesn't end")
}
