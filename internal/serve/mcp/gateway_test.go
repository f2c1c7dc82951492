package mcp

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/server"
	"github.com/trilock-project/trilock/internal/state"
)

const upstreamKey = "the-upstreams-own-credential"

// A company has a gateway before one scripted server, under the names crm and wiki.
type company struct {
	*site
	front *server.Server
	keys  map[string]string

	mu sync.Mutex
	// result is the server's next answer, and status the HTTP failure that it gives instead.
	result string
	status int
	heard  []string
	header http.Header
}

func newCompany(t *testing.T, yaml string) *company {
	c := &company{keys: map[string]string{}, result: textResult("ok")}
	upstream := httptest.NewServer(http.HandlerFunc(c.serveUpstream))
	t.Cleanup(upstream.Close)
	t.Setenv("CRM_KEY", upstreamKey)
	c.site = newSite(t, fmt.Sprintf(`%s
mcp_servers:
  crm: {url: %q, key_env: CRM_KEY, user_header: X-User}
  wiki: {url: %[2]q, roles: [developer]}
  unset: {url: %[2]q, key_env: NO_SUCH_VARIABLE}`, yaml, upstream.URL))
	c.front = must(server.New(c.guard, server.Config{}))
	Mount(c.front)
	for name, role := range map[string]string{"ada": "developer", "bo": "developer", "cy": "reader"} {
		c.keys[name] = must(c.store.AddCredential(t.Context(), state.Credential{Kind: state.KindAgent, Name: name, Role: role}, "test"))
	}
	return c
}

func (c *company) serveUpstream(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	request, result := gjson.ParseBytes(must(io.ReadAll(r.Body))), c.result
	w.Header().Set("Set-Cookie", "account="+upstreamKey)
	switch method := request.Get("method").Str; {
	case c.status != 0:
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="https://crm.example/"`)
		w.WriteHeader(c.status)
		return
	case method == methodListTools:
		write := `{"name":"write_file","inputSchema":{"properties":{"path":{"type":"string"}},"required":["path"]}}`
		result = `{"cacheScope":"public","tools":[` + lookup + "," + publish + "," + write + `]}`
	case method == methodInitialize:
		w.Header().Set(headerSession, "plain-id")
		fallthrough
	default:
		c.heard, c.header = append(c.heard, request.Raw), r.Header
	}
	_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.Get("id").Raw, result)
}

func (c *company) send(who, method, name, body string, header ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, "http://localhost/mcp/"+name, strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + c.keys[who]}, "Content-Type": {"application/json"}}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response := httptest.NewRecorder()
	c.front.ServeHTTP(response, request)
	return response
}

func rpc(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s}}`, method, params)
}

func (c *company) ask(who, name, method, params string) gjson.Result {
	return gjson.Parse(c.send(who, http.MethodPost, name, rpc(method, params)).Body.String())
}

func (c *company) expect(response *httptest.ResponseRecorder, status int) {
	c.t.Helper()
	if response.Code != status {
		c.t.Errorf("got %d, want %d: %s", response.Code, status, response.Body)
	}
}

func TestGatewayKeepsCredentialsOnTheirOwnSide(t *testing.T) {
	c := newCompany(t, "")
	c.result = textResult("You called with " + upstreamKey)
	response := c.send("ada", http.MethodPost, "crm", rpc(methodCallTool, `"name":"lookup"`),
		"Cookie", c.keys["ada"], "X-Api-Key", c.keys["ada"], "X-User", "bo")
	if sent := fmt.Sprint(c.header); strings.Contains(sent, c.keys["ada"]) || !strings.Contains(sent, "Bearer "+upstreamKey) || c.header.Get("X-User") != "ada" {
		t.Errorf("the server got %s", sent)
	}
	if got := fmt.Sprint(response.Header(), response.Body); strings.Contains(got, upstreamKey) || !strings.Contains(got, "You called") {
		t.Errorf("the caller got %s", got)
	}
	if c.ask("ada", "wiki", "ping", ""); c.header.Get("Authorization") != "" {
		t.Error("a server without credentials got some")
	}
	c.status = http.StatusUnauthorized
	response = c.send("ada", http.MethodPost, "crm", rpc("ping", ""))
	if response.Code != http.StatusOK || response.Header().Get("WWW-Authenticate") != "" || !strings.Contains(response.Body.String(), "gateway's own") {
		t.Errorf("the server's challenge: %v", response)
	}
	for _, refused := range []struct {
		who, name string
		status    int
	}{{"nobody", "crm", 401}, {"cy", "wiki", 403}, {"ada", "mail", 404}, {"ada", "unset", 503}} {
		c.expect(c.send(refused.who, http.MethodPost, refused.name, rpc("ping", "")), refused.status)
	}
}

func TestGatewayShowsEachCallerOnlyTheirTools(t *testing.T) {
	c := newCompany(t, `roles: {reader: {tools: ["mcp__crm__l*", mcp__crm__write_file]}}
teams: [{agents: [bo], policy: {tools: {"*write_file": {level: deny}}}}]
rules:
  - {name: not-bo, tool: "*publish", when: "user.id == 'bo'", then: deny}
  - {name: big, when: "args?.n == 1", then: deny}
  - {name: later, tool: "*lookup", then: deny, mode: observe}`)
	for who, want := range map[string]string{"ada": `["lookup","publish","write_file"]`, "bo": `["lookup"]`, "cy": `["lookup"]`} {
		list := c.ask(who, "crm", methodListTools, "").Get("result")
		if got := list.Get("tools.#.name").Raw; got != want || list.Get("cacheScope").Str != "private" {
			t.Errorf("%s sees %s", who, list.Raw)
		}
	}
	has(t, c.ask("cy", "crm", methodCallTool, `"name":"publish"`), "role-tools")
	if len(c.heard) > 0 {
		t.Errorf("the server heard %v", c.heard)
	}
}

func TestGatewayBindsSessions(t *testing.T) {
	c := newCompany(t, "")
	session := c.send("ada", http.MethodPost, "crm", rpc(methodInitialize, "")).Header().Get(headerSession)
	c.expect(c.send("ada", http.MethodPost, "crm", rpc("ping", ""), headerSession, session), http.StatusOK)
	if got := c.header.Get(headerSession); got != "plain-id" {
		t.Errorf("the server got the session %q", got)
	}
	c.heard = nil
	for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
		c.expect(c.send("bo", method, "crm", rpc("ping", ""), headerSession, session), http.StatusNotFound)
		c.expect(c.send("bo", method, "crm", rpc("ping", ""), headerSession, session, "Trilock-User", "ada"), http.StatusNotFound)
		c.expect(c.send("ada", method, "wiki", rpc("ping", ""), headerSession, session), http.StatusNotFound)
		c.expect(c.send("ada", method, "crm", rpc("ping", ""), headerSession, "plain-id"), http.StatusNotFound)
	}
	c.expect(c.send("bo", http.MethodPost, "crm", notification("tasks/cancel", `{"taskId":"t1"}`).raw), http.StatusAccepted)
	c.expect(c.send("bo", http.MethodGet, "crm", ""), http.StatusMethodNotAllowed)
	c.expect(c.send("bo", http.MethodPost, "crm", notification(methodCancelled, `{"requestId":1}`).raw), http.StatusAccepted)
	c.expect(c.send("bo", http.MethodPost, "crm", `{"jsonrpc":"2.0","id":1,"result":{}}`), http.StatusAccepted)
	if len(c.heard) > 0 {
		t.Errorf("the server heard %v", c.heard)
	}
}

func TestGatewayKeepsTasksApart(t *testing.T) {
	c := newCompany(t, "")
	c.result = `{"task":{"taskId":"t1","status":"working"}}`
	c.ask("ada", "crm", methodCallTool, `"name":"lookup","task":{}`)
	c.result = `{"tasks":[{"taskId":"t0"},{"taskId":"t1"}]}`
	for who, want := range map[string]string{"ada": `["t1"]`, "bo": `[]`} {
		if got := c.ask(who, "crm", "tasks/list", "").Get("result.tasks.#.taskId").Raw; got != want {
			t.Errorf("%s sees %s", who, got)
		}
	}
	c.heard = nil
	for _, who := range []string{"bo", "ada"} {
		has(t, c.ask(who, "crm", "tasks/cancel", `"TaskID":"t1"`), "spelling")
		c.ask(who, "crm", "tasks/result", `"taskId":"t1"`)
		c.ask(who, "crm", methodListen, `"notifications":{"taskIds":["t1"]}`)
		if got := strings.Count(fmt.Sprint(c.heard), `"t1"`); got != map[string]int{"ada": 2}[who] {
			t.Errorf("after %s, the server has heard %v", who, c.heard)
		}
	}
}

func TestGatewayLeavesApprovalsToApprovers(t *testing.T) {
	c := newCompany(t, `tools: {"*publish": {level: confirm}}`)
	publishes := func(who, name string) bool {
		response := c.send(who, http.MethodPost, name, rpc(methodCallTool, `"name":"publish",`+modern),
			headerVersion, statelessRevision, headerMethod, methodCallTool, headerName, "publish")
		text := gjson.Get(response.Body.String(), "result.content.0.text").Str
		if text != "ok" && !strings.Contains(text, "holding") {
			t.Fatal(response.Body)
		}
		return text == "ok"
	}
	if publishes("ada", "crm") {
		t.Fatal("it ran unasked")
	}
	must(c.store.Answer(t.Context(), must(c.store.Requests(t.Context()))[0].ID, engine.Once, "grace"))
	if publishes("bo", "crm") || publishes("ada", "wiki") || !publishes("ada", "crm") {
		t.Error("the approval isn't for one caller at one server")
	}
}

func TestGatewayEndsTheStreamOfARevokedKey(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the gateway's next look")
	}
	opened := make(chan struct{})
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", eventStream)
		_ = http.NewResponseController(w).Flush()
		close(opened)
		<-r.Context().Done()
	}))
	defer upstream.Close()
	c := newCompany(t, "")
	must(0, c.guard.SetPolicy(must(engine.ParsePolicy(fmt.Sprintf("version: 1\nmcp_servers: {crm: {url: %q}}", upstream.URL)))))
	go func() {
		<-opened
		must(0, c.store.RevokeCredential(context.Background(), "ada", "test"))
	}()
	if reply := c.send("ada", http.MethodPost, "crm", rpc(methodListen, "")); !strings.Contains(reply.Body.String(), `"error"`) {
		t.Error(reply.Body)
	}
}
