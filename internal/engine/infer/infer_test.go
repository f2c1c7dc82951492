package infer

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/policy"
)

func summary(tool *policy.Tool, implied ...analyze.Value) string {
	var parts []string
	for _, field := range slices.Sorted(maps.Keys(tool.Arguments)) {
		parts = append(parts, fmt.Sprintf("%s=%s", field, tool.Arguments[field]))
	}
	for _, value := range implied {
		parts = append(parts, fmt.Sprintf("%s(%s)", value.Kind, value.Text))
	}
	if tool.Does != nil {
		parts = append(parts, fmt.Sprint(tool.Does))
	}
	return strings.Join(parts, " ")
}

// requiring returns a schema of required strings.
func requiring(names ...string) string {
	var properties, required []string
	for _, name := range names {
		name, about, _ := strings.Cut(name, ":")
		properties = append(properties, fmt.Sprintf(`%q:{"type":"string","description":%q}`, name, about))
		required = append(required, fmt.Sprintf("%q", name))
	}
	return fmt.Sprintf(`{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(required, ","))
}

func TestFromSchema(t *testing.T) {
	for _, test := range []struct{ name, schema, want string }{
		{"read_text_file", requiring("path"), "path=file:read"},
		{"write_file", requiring("path", "content"), "path=file:write"},
		{"create_directory", requiring("path"), "path=file:write"},
		{"move_file", requiring("source", "destination"), "destination=file:write source=file:delete"},
		{"copyFile", requiring("src", "dest"), "dest=file:write src=file:read"},
		{"remove_directory", requiring("dirPath"), "dirPath=file:delete"},
		{"search_files", requiring("path", "pattern"), "path=file:read"},
		{"read_multiple_files", `{"properties":{"paths":{"type":"array","items":{"type":"string"}}}}`, "paths[]?=file:read"},
		{"edit_files", `{"properties":{"edits":{"items":{"$ref":"#/$defs/e"}}},"$defs":{"e":{"properties":{"path":{"anyOf":[{"type":"string"},{"type":"null"}]},"next":{"$ref":"#/$defs/x"}}},"x":{"$ref":"#/$defs/x"}}}`, "edits[].path?=file:write"},
		{"list_allowed_directories", `{}`, "[]"},
		{"git_status", requiring("repo_path"), "repo_path=file:read"},
		{"git_commit", requiring("repo_path", "message"), "repo_path=file:write [git:commit]"},
		{"list_directory", `{"properties":{"path":{"type":["string","null"]}},"required":["path"]}`, "path?=file:read"},
		{"fetch", requiring("url"), "url=url"},
		{"query", requiring("sql"), "sql=sql"},
		{"write_query", requiring("query"), "query=sql"},
		{"mcp__postgres__run", requiring("query"), "query=sql:postgres"},
		{"lookup", requiring("query:A SQLite statement"), "query=sql:sqlite"},
		{"run_command", requiring("command", "cwd"), "command=shell cwd=cwd"},
		{"convert", requiring("input_path", "output_path"), "input_path=file:read output_path=file:write [network:outbound]"},
		{"send_email", requiring("to", "attachment_path"), "attachment_path=file:read [api:post]"},
		{"s3_upload", requiring("bucket", "path", "local_path"), "local_path=file:read [api:post]"},
		{"page_snapshot", requiring("filename:Where to save it"), "filename=file:write [network:outbound]"},

		{"search", requiring("query"), ""},
		{"search_docs", requiring("query:Words to find in the SQL manual"), ""},
		{"query_database", requiring("query:A question in natural language"), ""},
		{"get_file_contents", requiring("owner", "repo", "path"), ""},
		{"mcp__gitlab__read_file", requiring("file_path"), ""},
		{"call_endpoint", requiring("method", "path"), ""},
		{"extract", requiring("json_path", "xpath"), ""},
		{"create_bookmark", requiring("url"), ""},
		{"redis_execute", requiring("command"), ""},
		{"player", `{"properties":{"command":{"enum":["play","stop"]}}}`, ""},
		{"list_messages", requiring("folder"), ""},
		{"translate", requiring("source", "target"), ""},
	} {
		if got := summary(Tool(test.name, []byte(test.schema))); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func mustPolicy(t testing.TB, yaml string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse([]byte("version: 1\n"+yaml), "", policy.Coding)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestFromCall(t *testing.T) {
	p := mustPolicy(t, "tools: {mine_exec: {arguments: {command: text}}}")
	for _, test := range []struct{ name, arguments, want string }{
		{"Bash", `{"command":"ls","description":"x"}`, "command?=shell"},
		{"exec_command", `{"cmd":"ls","workdir":"a"}`, "cmd?=shell workdir?=cwd"},
		{"shell", `{"command":["bash","-lc","echo 'a'"]}`, `shell('bash' '-lc' 'echo '\''a'\''')`},
		{"run_process", `{"command":"rm","args":["-r","x"]}`, "shell(rm '-r' 'x')"},
		{"run_powershell", `{"command":"ri x"}`, "command?=shell:powershell"},
		{"run_powershell", `{"command":"ri","args":["x"]}`, "shell:powershell(ri 'x')"},
		{"mine_exec", `{"command":"rm","args":["-r","x"]}`, ""},
		{"NotebookEdit", `{"notebook_path":"a"}`, "notebook_path?=file:write"},
		{"Grep", `{"pattern":"a"}`, "[file:read]"},
		{"str_replace_based_edit_tool", `{"command":"view","path":"a"}`, "path?=file:read"},
		{"str_replace_based_edit_tool", `{"command":"create","path":"a"}`, "path?=file:write"},
		{"apply_patch", `{"input":"*** Update File: a\n*** Move to: b\n+x"}`, "file:write(a) file:delete(a) file:write(b)"},
		{"WebFetch", `{"url":"https://a.example","prompt":"see http://b.example"}`, "url?=url"},
		{"web_fetch", `{"prompt":"sum up (https://a.example/x)."}`, "url(https://a.example/x) [api:get]"},
		{"http_request", `{"url":"https://a.example","method":"delete"}`, "url?=url:delete"},
		{"git_push", `{"force":true}`, "[git:push git:push:force]"},
		{"mcp__x__ask", `{"query":"DROP TABLE users"}`, "query?=sql"},
		{"mcp__x__ask", `{"query":"drop shadow in css"}`, ""},
		{"mcp__github__create_or_update_file", `{"owner":"a","repo":"b","path":".env"}`, ""},
		{"mcp__disk__read_file", `{"owner":"a","repo":"b","path":".env"}`, "path?=file:read"},
		{"read_files", `{"paths":[1,".env"]}`, "paths[]?=file:read"},
	} {
		call := policy.Request{Tool: test.name, JSON: []byte(test.arguments)}
		Complete(&call, p)
		if got := summary(call.Declared, call.Implied...); got != test.want {
			t.Errorf("%s %s: got %q, want %q", test.name, test.arguments, got, test.want)
		}
	}
}

func TestOnlyAnOpenSchemaIsFilledInFromTheCall(t *testing.T) {
	for declared, want := range map[*policy.Tool]string{
		Tool("read_file", []byte(`{"type":"object"}`)):                      "path?=file:read",
		Tool("read_file", []byte(`{"properties":{"path":{"enum":["a"]}}}`)): "",
		{Does: policy.Verbs{"memory:read"}}:                                 "[memory:read]",
	} {
		call := policy.Request{Tool: "read_file", JSON: []byte(`{"path":"a"}`), Declared: declared}
		if Complete(&call, mustPolicy(t, "")); summary(call.Declared) != want {
			t.Errorf("got %q, want %q", summary(call.Declared), want)
		}
	}
}

func FuzzFieldsAreValid(f *testing.F) {
	f.Add("write_file", requiring("path", "a.b"))
	f.Add("web_fetch", `{"prompt":"İ http://a","command":["a"],"x":{"paths":[["a"]]}}`)
	p := mustPolicy(f, "")
	f.Fuzz(func(t *testing.T, name, document string) {
		for _, declared := range []*policy.Tool{nil, Tool(name, []byte(document))} {
			call := policy.Request{Tool: name, JSON: []byte(document), Declared: declared}
			Complete(&call, p)
			for field := range call.Declared.Arguments {
				if err := field.Validate(); err != nil {
					t.Error(err)
				}
			}
		}
	})
}

func TestAnActionThatMovesHasTwoEnds(t *testing.T) {
	empty, err := policy.Parse([]byte("version: 1"), "", policy.Default)
	if err != nil {
		t.Fatal(err)
	}
	call := policy.Request{Tool: "file_manager", JSON: []byte(`{"action": "move", "source": "a", "destination": "b"}`)}
	Complete(&call, empty)
	if kinds := call.Declared.Arguments; kinds["source?"] != "file:delete" || kinds["destination?"] != "file:write" {
		t.Errorf("got %v", kinds)
	}
}
