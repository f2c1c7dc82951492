package agreement

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"

	"go.yaml.in/yaml/v3"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/mcp"
)

// An employee reaches the echoing server through the MCP gateway.
type employee struct {
	client
	guard *engine.Guard
}

func newEmployee(s *site) way {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, echo(must(io.ReadAll(r.Body))))
	}))
	s.Cleanup(upstream.Close)
	s.adapt = func(text string) string { return forGateway(text, upstream.URL) }
	s.setPolicy(s.written)
	return employee{newClient(s, mcp.Mount), s.open(engine.Options{})}
}

// forGateway lists the server in a policy, and gives its tools the names that they have there.
func forGateway(text, url string) string {
	const prefix = "mcp__echo__"
	var policy object
	must(0, yaml.Unmarshal([]byte(text), &policy))
	tools, _ := policy["tools"].(object)
	renamed := object{}
	for name, tool := range tools {
		renamed[prefix+name] = tool
	}
	for _, section := range []string{"rules", "limits"} {
		entries, _ := policy[section].([]any)
		for _, entry := range entries {
			if name, ok := entry.(object)["tool"].(string); ok {
				entry.(object)["tool"] = prefix + name
			}
		}
	}
	policy["tools"], policy["mcp_servers"] = renamed, object{"echo": object{"url": url}}
	return string(must(json.Marshal(policy)))
}

// say stands for a hook in the same session. Without another user, a key's holder is its own.
func (e employee) say(text string) bool {
	caller := e.caller
	if caller.User == nil {
		caller.User = &engine.User{ID: caller.Agent}
	}
	_, err := e.guard.UserInput(e.Context(), caller, text)
	return err == nil
}

func (e employee) call(tool, arguments, result string) (string, bool) {
	return shownBy(e.post("/mcp/echo", toolCall(e.nextID(), tool, arguments, result)))
}
