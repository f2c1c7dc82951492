package infer

import (
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// memoryTool declares a call of Anthropic's memory tool, whose paths name no files while they stay
// under /memories. It returns nil for any other call.
func memoryTool(name string, arguments gjson.Result) *policy.Tool {
	command := member(arguments, "command").Str
	if name != "memory" || !wordlist.Has("view create str_replace insert delete rename", command) {
		return nil
	}
	verb, access := operation.MemoryWrite, analyze.FileWrite
	if command == "view" {
		verb, access = operation.MemoryRead, analyze.FileRead
	}
	declared := &policy.Tool{Does: policy.Verbs{policy.Verb(verb)}, Arguments: policy.Kinds{}}
	for _, key := range []string{"path", "old_path", "new_path"} {
		if where := member(arguments, key).Str; where != "" && !strings.HasPrefix(path.Clean(where)+"/", "/memories/") {
			declared.Arguments[analyze.Field(key)] = access
		}
	}
	return declared
}

// navigation reads what a browser is told to open: a step through its history, or an address that may lack its scheme.
func navigation(where string) []analyze.Value {
	if wordlist.Has("back forward reload about:blank", strings.ToLower(where)) {
		return nil
	}
	host, _, _ := strings.Cut(where, "/")
	if _, port, hasColon := strings.Cut(host, ":"); !hasColon || port != "" && strings.Trim(port, "0123456789") == "" {
		where = "https://" + where
	}
	return []analyze.Value{{Kind: analyze.URL, Text: where}}
}

// inEnvironment returns a command line as it runs with the call's `env` and `user`.
func inEnvironment(line string, arguments gjson.Result) string {
	var exports strings.Builder
	for name, value := range member(arguments, "env").ForEach {
		if name.Type == gjson.String {
			value.Str, value.Type = name.Str+"="+value.String(), gjson.String
		}
		exports.WriteString("export " + quoted(value.String()) + "\n")
	}
	if user := member(arguments, "user").Str; user != "" && member(arguments, "type").Str == "exec" {
		line = "sudo -u " + quoted(user) + " sh -c " + quoted(line)
	}
	return exports.String() + line
}

func quoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
