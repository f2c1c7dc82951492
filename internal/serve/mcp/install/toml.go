package install

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/trilock-project/trilock/internal/hosts/settings"
)

// A span is a range of a file's bytes.
type span struct{ start, end int }

func spanOf(node *unstable.Node) span {
	return span{int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)}
}

// A tomlServer is one of Codex's mcp_servers, and where its parts lie.
type tomlServer struct {
	name, command string
	args          []string
	// commandAt is the value of command, and argsAt the whole of `args = […]`.
	commandAt, argsAt span
	argAt             []span
	// between goes before a new key, and commandKey is the dotted key that leads to command.
	between, commandKey string
	remote              bool
}

type splice struct {
	span
	with string
}

// editTOML changes only the bytes of each server's command and args, so comments and layout stay.
func (v *visit) editTOML() (*settings.Text, error) {
	file, err := settings.LoadText(v.path)
	if err != nil {
		return nil, err
	}
	text := bytes.TrimPrefix(file.Content, []byte("\ufeff"))
	servers, err := tomlServers(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", v.path, err)
	}
	var splices []splice
	for _, s := range servers {
		if s.remote && !v.Undo {
			v.note(s.name, "NOT GUARDED: wrap a url in this file by hand, as docs/mcp.md shows")
		} else if s.command == "" {
			continue
		} else if line, changed := v.relaunch(s.name, s.command, s.args); changed {
			splices = append(splices, s.rewrite(text, line)...)
		}
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return a.start - b.start })
	edited, done := slices.Clone(file.Content[:len(file.Content)-len(text)]), 0
	for _, s := range splices {
		edited, done = append(append(edited, text[done:s.start]...), s.with...), s.end
	}
	file.Content = append(edited, text[done:]...)
	return file, nil
}

func quoted(words ...string) string {
	var list []byte
	for _, word := range words {
		list, _ = jsontext.AppendQuote(append(list, ", "...), word) // a JSON string is a TOML one
	}
	return strings.TrimPrefix(string(list), ", ")
}

// rewrite returns the changes that make the server run line, which ends as its old args do or is their end.
func (s *tomlServer) rewrite(text []byte, line []string) []splice {
	command, args := splice{s.commandAt, quoted(line[0])}, line[1:]
	if s.argsAt.end == 0 {
		command.with += s.between + s.commandKey + "args = [" + quoted(args...) + "]"
		return []splice{command}
	}
	opened := s.argsAt.start + bytes.IndexByte(text[s.argsAt.start:], '[') + 1
	if added := len(args) - len(s.args); added > 0 {
		words := quoted(args[:added]...)
		if len(s.args) > 0 {
			words += ", "
		}
		return []splice{command, {span{opened, opened}, words}}
	}
	end := s.argAt[len(s.args)-len(args)-1].end
	if rest := bytes.TrimLeft(text[end:], " \t\r\n"); bytes.HasPrefix(rest, []byte(",")) {
		end = len(text) - len(bytes.TrimPrefix(rest[1:], []byte(" ")))
	}
	return []splice{command, {span{opened, end}, ""}}
}

func tomlServers(text []byte) ([]*tomlServer, error) {
	r := tomlReader{text: text, byName: map[string]*tomlServer{}}
	newline := "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		newline = "\r\n"
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset(text); parser.NextExpression() && r.err == nil; {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			r.pair(table, node, newline)
		} else {
			table, _ = keysOf(nil, node)
		}
	}
	if err := parser.Error(); err != nil {
		return nil, fmt.Errorf("not valid TOML: %w", err)
	}
	return r.servers, r.err
}

// keysOf also returns where the last key starts.
func keysOf(parent []string, node *unstable.Node) (keys []string, last int) {
	keys = slices.Clone(parent)
	for key := node.Key(); key.Next(); {
		keys, last = append(keys, string(key.Node().Data)), spanOf(key.Node()).start
	}
	return keys, last
}

type tomlReader struct {
	text    []byte
	servers []*tomlServer
	byName  map[string]*tomlServer
	err     error
}

func (r *tomlReader) pair(parent []string, node *unstable.Node, between string) {
	keys, lastKey := keysOf(parent, node)
	value := node.Value()
	if keys[0] != "mcp_servers" || len(keys) > 3 {
		return
	}
	if len(keys) < 3 {
		for child := value.Children(); value.Kind == unstable.InlineTable && child.Next(); {
			r.pair(keys, child.Node(), ", ")
		}
		return
	}
	s := r.byName[keys[1]]
	if s == nil {
		s = &tomlServer{name: keys[1]}
		r.byName[s.name], r.servers = s, append(r.servers, s)
	}
	valid := true
	switch keys[2] {
	case "url":
		s.remote = true
	case "command":
		s.command, s.commandAt, s.between, s.commandKey = string(value.Data), spanOf(value), between, string(r.text[spanOf(node).start:lastKey])
		valid = value.Kind == unstable.String
	case "args":
		s.argsAt, valid = span{lastKey, spanOf(node).end}, value.Kind == unstable.Array
		for word := value.Children(); valid && word.Next(); {
			s.args, s.argAt, valid = append(s.args, string(word.Node().Data)), append(s.argAt, spanOf(word.Node())), word.Node().Kind == unstable.String
		}
	}
	if !valid {
		r.err = fmt.Errorf("the server %s needs a command that is a string and args that are a list of them", s.name)
	}
}
