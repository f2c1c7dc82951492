package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// A trialCall is what a person has put in the form.
type trialCall struct {
	Tool string `json:"tool"`
	// Arguments is as it was typed, so that the guard sees its faults too: JSON, a whole call, or one bare value.
	Arguments string `json:"arguments"`
	Role      string `json:"role"`
	Agent     string `json:"agent"`
	User      string `json:"user"`
	Folder    string `json:"folder"`
}

// understood returns the call with a tool, and with arguments that are meant as JSON, where it can tell them.
func (in trialCall) understood(policy *engine.Policy) trialCall {
	in.Tool, in.Arguments = strings.TrimSpace(in.Tool), strings.Trim(in.Arguments, "\ufeff \t\r\n")
	rest, braced := strings.CutPrefix(in.Arguments, "{")
	if braced && strings.IndexAny(strings.TrimSpace(rest), `"'}`) == 0 { // unlike a shell's { list; }
		return in.unwrapped()
	}
	if in.Arguments == "" {
		return in
	}
	return in.wrapped(policy.For(in.Agent))
}

// unwrapped reads a whole call, as `trilock check`, a hook's input or a model has it. What it names goes before the form.
func (in trialCall) unwrapped() trialCall {
	whole := gjson.Parse(in.Arguments)
	has := func(a, b string) bool { return whole.Get(a).Exists() && whole.Get(b).Exists() }
	plainlyWhole := has("tool", "arguments") || has("tool_name", "tool_input") || has("function.name", "function.arguments")
	tool := whole.Get("[tool,tool_name,name,function.name].0").Str
	if tool == "" || !gjson.Valid(in.Arguments) || in.Tool != "" && !plainlyWhole {
		return in
	}
	in.Tool, in.Arguments = tool, whole.Get("[arguments,tool_input,input,function.arguments].0").String()
	in.Agent, in.User = cmp.Or(whole.Get("agent").Str, in.Agent), cmp.Or(whole.Get("user").String(), in.User)
	in.Role, in.Folder = cmp.Or(whole.Get("role").Str, in.Role), cmp.Or(whole.Get("[cwd,folder].0").Str, in.Folder)
	return in
}

// wrapped makes a bare command, query, URL or path the argument of the named tool, or of a tool that takes such.
func (in trialCall) wrapped(policy *engine.Policy) trialCall {
	kind, usualTool, usualField := kindOf(in.Arguments)
	for _, name := range slices.Sorted(maps.Keys(policy.Tools)) {
		_, itsKind := mainArgument(policy.Tools[name])
		if in.Tool == "" && strings.HasPrefix(string(itsKind), string(kind)) && !strings.ContainsAny(name, "*?") {
			in.Tool = name
		}
	}
	in.Tool = cmp.Or(in.Tool, usualTool)
	tool, _ := policy.Tool(in.Tool, nil)
	field, _ := mainArgument(tool)
	arguments, _ := json.Marshal(map[string]string{cmp.Or(field, usualField): in.Arguments}, jsontext.AllowInvalidUTF8(true))
	in.Arguments = string(arguments)
	return in
}

// kindOf tells what a bare value is, with a tool and an argument that the guard would know it by.
func kindOf(value string) (kind analyze.Kind, tool, field string) {
	const statements = "select with insert update delete drop alter create truncate grant explain"
	words := strings.Fields(strings.ToLower(value))
	switch {
	case len(words) > 1 && wordlist.Has(statements, words[0]) && !strings.HasPrefix(words[1], "-"):
		return analyze.SQL, "query", "sql"
	case len(words) == 1 && strings.Contains(value, "://"):
		return analyze.URL, "fetch", "url"
	case len(words) == 1 && strings.ContainsAny(value, `./\`) && !strings.HasPrefix(value, "./"):
		return analyze.FileRead, "read_file", "path"
	}
	return analyze.Shell, "shell", "command"
}

// mainArgument returns a tool's one declared argument, or else the one that it requires.
func mainArgument(tool engine.Tool) (name string, kind analyze.Kind) {
	fields := slices.Collect(maps.Keys(tool.Arguments))
	if len(fields) > 1 {
		fields = slices.DeleteFunc(fields, analyze.Field.Optional)
	}
	if len(fields) != 1 || strings.ContainsAny(string(fields[0]), ".[*") {
		return "", ""
	}
	return fields[0].Name(), tool.Arguments[fields[0]]
}

func (in trialCall) call() (engine.Call, error) {
	if in.Tool == "" {
		return engine.Call{}, refusal{http.StatusBadRequest, "Name the tool, or paste a whole call as JSON."}
	}
	user, err := operation.ParseUser(in.User)
	if err != nil {
		return engine.Call{}, refusal{http.StatusBadRequest, "The user is an id, or a JSON object with an `id`."}
	}
	caller := engine.Caller{Agent: strings.TrimSpace(in.Agent), Role: in.Role, User: user}
	return engine.Call{Tool: in.Tool, Arguments: []byte(in.Arguments), Dir: strings.TrimSpace(in.Folder), Caller: caller}, nil
}
