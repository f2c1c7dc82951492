// Package install puts the proxy in front of the servers that MCP clients' settings list, and takes it out again.
package install

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/content/terminal"
)

// A Job wraps or unwraps servers.
type Job struct {
	// Program is the proxy's own, and Flags are passed to it in every entry.
	Program string
	Flags   []string
	// Clients narrows the search. Files replaces it.
	Clients, Files []string
	// Remote also wraps the servers that may sign the user in with OAuth, which then need `trilock mcp login`.
	Remote       bool
	Undo, DryRun bool
	Out          io.Writer
}

// Run changes each file that it can, and returns the errors of the others.
func (j Job) Run() error {
	configs, err := j.configs()
	if err != nil {
		return err
	}
	var errs []error
	changed := false
	for _, c := range configs {
		v := &visit{Job: j, config: c}
		open := v.editJSON
		if strings.EqualFold(filepath.Ext(c.path), ".toml") {
			open = v.editTOML
		}
		file, err := open()
		if err == nil && !j.DryRun {
			err = file.Save()
		}
		errs = append(errs, err)
		if err != nil || len(v.lines) == 0 {
			continue
		}
		j.say("%s\n  %s\n", c.path, strings.Join(v.lines, "\n  "))
		changed = changed || file.Changed()
		if j.DryRun {
			j.say("%s", file.Diff())
		}
	}
	switch {
	case len(configs) == 0:
		j.say("Nothing was changed: no MCP client's settings were found. For settings in another place, use --file.\n")
	case !changed:
		j.say("Nothing was changed. For settings in another place, use --file.\n")
	case j.DryRun:
		j.say("This was a dry run: nothing was changed.\n")
	case j.Undo:
		j.say("Restart the clients.\n")
	default:
		j.say("Restart the clients. To undo this, run it again with --undo.\n")
	}
	return errors.Join(errs...)
}

// say hides secrets, since settings hold keys.
func (j Job) say(format string, args ...any) {
	text, _ := new(redact.Redactor).Text(fmt.Sprintf(format, args...), redact.Secrets)
	_, _ = io.WriteString(j.Out, terminal.SafeLines(text))
}

func (j Job) configs() (found []config, err error) {
	for _, client := range j.Clients {
		if !slices.Contains(Clients(), client) {
			return nil, fmt.Errorf("unknown client %q: use %s, or --file", client, strings.Join(Clients(), ", "))
		}
	}
	usual := usualConfigs()
	for _, file := range j.Files {
		if _, err := os.Stat(file); err != nil {
			return nil, err
		}
		named := config{"client", file, "url"}
		if absolute, err := filepath.Abs(file); err == nil {
			if i := slices.IndexFunc(usual, func(c config) bool { return c.path == absolute }); i >= 0 {
				named = usual[i]
			}
		}
		found = append(found, named)
	}
	if len(j.Files) > 0 {
		return found, nil
	}
	for _, c := range usual {
		if _, err := os.Stat(c.path); !errors.Is(err, os.ErrNotExist) && !slices.Contains(found, c) &&
			(len(j.Clients) == 0 || slices.Contains(j.Clients, c.client)) {
			found = append(found, c)
		}
	}
	return found, nil
}

// A visit is the work on one file.
type visit struct {
	Job
	config
	lines []string
}

func (v *visit) note(server, outcome string) { v.lines = append(v.lines, server+": "+outcome) }

// prefix is what goes before a server's own command. All of a client's proxies share one session.
func (v *visit) prefix(server string) []string {
	return slices.Concat([]string{"mcp", "--name", server, "--agent", v.client + "-mcp", "--session", v.client}, v.Flags)
}

func (v *visit) isProxy(command string, args []string) bool {
	base := strings.TrimSuffix(strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:]), ".exe")
	return (base == "trilock" || command == v.Program) && len(args) > 0 && args[0] == "mcp"
}

// relaunch returns what an entry that runs a command should run, and notes the outcome.
func (v *visit) relaunch(server, command string, args []string) (line []string, changed bool) {
	switch at := slices.Index(args, "--"); {
	case !v.isProxy(command, args) && !v.Undo:
		v.note(server, "wrapped")
		return slices.Concat([]string{v.Program}, v.prefix(server), []string{"--", command}, args), true
	case !v.isProxy(command, args):
	case !v.Undo:
		v.note(server, "already wrapped")
	case at < 0 || at == len(args)-1:
		v.note(server, "left as it is: no command follows --")
	default:
		v.note(server, "unwrapped")
		return args[at+1:], true
	}
	return nil, false
}
