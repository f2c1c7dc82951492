package install

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/hosts/settings"
)

// headerVariable starts the names under which a wrapped entry's env keeps its headers.
const headerVariable = "MCP_HEADER_"

// An entry is one server in a JSON file.
type entry struct {
	file *settings.File
	path []string
	gjson.Result
}

func (e entry) name() string { return e.path[len(e.path)-1] }

func (e entry) set(value any, path ...string) error {
	return e.file.Set(value, slices.Concat(e.path, path)...)
}
func (e entry) delete(path ...string) { e.file.Delete(slices.Concat(e.path, path)...) }

func (v *visit) editJSON() (*settings.Text, error) {
	file, err := settings.Load(v.path)
	if err != nil {
		return nil, err
	}
	lists := [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}}
	for _, project := range file.Get("projects").Get("@keys").Array() { // Claude Code's servers for one folder
		lists = append(lists, []string{"projects", project.Str, "mcpServers"})
	}
	for _, list := range lists {
		file.Get(list...).ForEach(func(name, server gjson.Result) bool {
			if name.Type == gjson.String && server.IsObject() {
				err = v.editEntry(entry{file, append(slices.Clip(list), name.Str), server})
			}
			return err == nil
		})
		if err != nil {
			return nil, err
		}
	}
	return file.Edited(), nil
}

func (v *visit) editEntry(e entry) error {
	command := e.Get("command")
	var args []string
	for _, word := range e.Get("args").Array() {
		args = append(args, word.String())
	}
	switch {
	case !command.Exists() && v.Undo:
		return nil
	case !command.Exists():
		return v.wrapRemote(e)
	case command.Type != gjson.String || e.Get("args").Type != gjson.Null && !e.Get("args").IsArray():
		return fmt.Errorf("%s: the server %s needs a command that is a string and args that are a list", v.path, e.name())
	case v.Undo && v.isProxy(command.Str, args) && slices.Contains(args[:len(args)-1], "--url") && !slices.Contains(args, "--"):
		return v.unwrapRemote(e, args)
	}
	line, changed := v.relaunch(e.name(), command.Str, args)
	if !changed {
		return nil
	}
	if len(line) == 1 {
		e.delete("args")
		return e.set(line[0], "command")
	}
	return errors.Join(e.set(line[0], "command"), e.set(line[1:], "args"))
}

func (v *visit) wrapRemote(e entry) error {
	keys := []string{"httpUrl", "serverUrl", "url"}
	at := slices.IndexFunc(keys, func(key string) bool { return e.Get(key).Str != "" })
	if at < 0 {
		return nil
	}
	address, headers := e.Get(keys[at]).Str, e.Get("headers")
	parsed, err := url.Parse(address)
	switch kind := strings.ToLower(e.Get("type").Str); {
	case kind != "" && !strings.Contains(kind, "http"), err == nil && strings.HasSuffix(parsed.Path, "/sse"):
		v.note(e.name(), "NOT GUARDED: the proxy speaks only stdio and Streamable HTTP")
		return nil
	case e.Get("oauth").Exists() || e.Get("auth").Exists() || e.Get("authProviderType").Exists() || e.Get("headersHelper").Exists():
		v.note(e.name(), "NOT GUARDED: the client has its own sign-in settings for it; remove them, use --remote, and run `trilock mcp login URL`")
		return nil
	case !v.Remote && len(headers.Map()) == 0 && (err != nil || !urls.IsLoopback(parsed.Hostname())):
		v.note(e.name(), "NOT GUARDED: it may need OAuth; use --remote, and if it does, `trilock mcp login URL`")
		return nil
	}
	args := append(v.prefix(e.name()), "--url", address)
	var errs []error
	for name, value := range headers.ForEach {
		variable := headerVariable + strings.ToUpper(strings.ReplaceAll(name.Str, "-", "_"))
		args, errs = append(args, "--header-env", name.Str+"="+variable), append(errs, e.set(value.String(), "env", variable))
	}
	errs = append(errs, e.set(v.Program, "command"), e.set(args, "args"))
	if e.Get("type").Exists() {
		errs = append(errs, e.set("stdio", "type"))
	}
	e.delete(keys[at])
	e.delete("headers")
	v.note(e.name(), "wrapped")
	return errors.Join(errs...)
}

func (v *visit) unwrapRemote(e entry, args []string) error {
	key := v.urlKey
	var errs []error
	if e.Get("type").Exists() {
		key, errs = "url", append(errs, e.set("http", "type"))
	}
	errs = append(errs, e.set(args[slices.Index(args, "--url")+1], key))
	for i, word := range args[:len(args)-1] {
		if name, variable, _ := strings.Cut(args[i+1], "="); word == "--header-env" {
			value := e.Get("env").Get(gjson.Escape(variable))
			if !value.Exists() {
				return fmt.Errorf("%s: the server %s takes its header %s from outside the file; unwrap it by hand", v.path, e.name(), name)
			}
			errs = append(errs, e.set(value.String(), "headers", name))
			e.delete("env", variable)
		}
	}
	if len(e.file.Get(slices.Concat(e.path, []string{"env"})...).Map()) == 0 {
		e.delete("env")
	}
	e.delete("command")
	e.delete("args")
	v.note(e.name(), "unwrapped")
	return errors.Join(errs...)
}
