// Package launch runs a whole coding agent in the process sandbox. The agent gets a folder of its own
// with the user's settings and sign-in, and a managed hook that hands each event to the guard outside.
package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/packages"
	"github.com/trilock-project/trilock/internal/isolate/view"
	"github.com/trilock-project/trilock/internal/serve/hook"
	"github.com/trilock-project/trilock/internal/wordlist"
	"github.com/trilock-project/trilock/sandbox"
)

// Names lists the hosts that can be launched.
func Names() (names []string) {
	for _, host := range hosts.All {
		if host.Launch != nil {
			names = append(names, host.Name)
		}
	}
	return names
}

// A launch is one start of an agent.
type launch struct {
	host      *hosts.Host
	needs     *hosts.Launch
	workspace string
	// own is the agent's folder, which lasts so that sessions can be resumed. Drafts goes when it ends.
	own, drafts string
	command     sandbox.Command
}

// Run starts the host with the command's arguments. The flags are those of the guard, for its hook.
func Run(ctx context.Context, guard *engine.Guard, host *hosts.Host, flags hook.Flags, command sandbox.Command) (result sandbox.Result, err error) {
	l := &launch{host: host, needs: host.Launch, workspace: guard.Workspace(), command: command}
	switch {
	case l.needs == nil:
		return result, fmt.Errorf("%s can't be launched; name one of %s", host.Title, strings.Join(Names(), ", "))
	case l.workspace == "":
		return result, errors.New("an agent needs a project: start it in that folder, and not in / or the home folder")
	case view.CacheDir() == "":
		return result, errors.New("there is no cache folder: set HOME")
	case command.Tier != "" && command.Tier != sandbox.Process:
		return result, errors.New("a whole agent runs only in the process tier")
	}
	if _, err := exec.LookPath(command.Args[0]); err != nil {
		return result, fmt.Errorf("%s isn't installed: there is no %s on the PATH", host.Title, command.Args[0])
	}
	l.command.Args = slices.Concat(command.Args[:1], strings.Fields(l.needs.Args), command.Args[1:])
	l.own = filepath.Join(view.MemoryOf(l.workspace), "agents", host.Name)
	if err := os.MkdirAll(l.own, 0o700); err != nil {
		return result, err
	}
	if l.drafts, err = os.MkdirTemp(filepath.Dir(l.own), "launch-"); err != nil {
		return result, err
	}
	defer func() { _ = os.RemoveAll(l.drafts) }()
	l.command.Tier, l.command.Extra.Agent = sandbox.Process, true
	l.command.Caller.Agent = cmp.Or(flags.Agent, host.Name)
	l.command.Extra.Handler = newRelay(host, l.workspace, flags)
	l.addEnvironment()
	if err := errors.Join(l.addSettings(), l.addHook(ctx)); err != nil {
		return result, err
	}
	return sandbox.Run(ctx, (*trilock.Guard)(guard), l.command)
}

// show passes over a source that isn't there.
func (l *launch) show(source, target string, writable bool) {
	if source, err := filepath.EvalSymlinks(source); err == nil {
		l.command.Extra.Files = append(l.command.Extra.Files, sandbox.File{Source: source, Target: target, Writable: writable})
	}
}

func (l *launch) addEnvironment() {
	for server := range strings.FieldsSeq(l.needs.Servers) {
		l.command.Extra.Hosts = append(l.command.Extra.Hosts, server+":443")
	}
	for _, variable := range os.Environ() {
		if wordlist.HasPrefixOf(l.needs.Variables, variable) {
			l.command.Env = append(l.command.Env, variable)
			l.addModels(variable)
		}
	}
	l.command.Env = append(l.command.Env, strings.Fields(l.needs.Env)...)
	for _, arg := range l.command.Args {
		// An option is one word of ASCII. Anything else may be a prompt, which not every language writes with spaces.
		if !strings.ContainsFunc(arg, func(r rune) bool { return r <= ' ' || r > '~' }) {
			l.addModels(arg)
		}
	}
}

// addModels opens the servers, and passes in the keys, that the user's own settings name.
func (l *launch) addModels(text string) {
	baseURL := regexp.MustCompile(`(?im)^[^#\n]*?base_?url["']?\s*[:=]\s*["']?(https?://[^"'\s,]+)`)
	// As in env_key = "NAME", "apiKey": "${NAME}" and "apiKey": "{env:NAME}".
	keyVariable := regexp.MustCompile(`(?i)(?:env_?key["']?\s*[:=]\s*["']?|"apiKey":\s*"(?:\$\{?|\{env:))(\w+)`)
	for _, match := range baseURL.FindAllStringSubmatch(text, -1) {
		if server := packages.Address(match[1]); server != "" {
			l.command.Extra.Hosts = append(l.command.Extra.Hosts, server)
		}
	}
	for _, match := range keyVariable.FindAllStringSubmatch(text, -1) {
		l.command.Env = append(l.command.Env, view.Variables(match[1:])...)
	}
}

// addSettings puts the agent's own folder in place of the user's, with their settings in it.
func (l *launch) addSettings() error {
	folder := l.host.Folder()
	l.show(l.own, folder, true)
	if l.needs.Data != "" {
		if err := os.MkdirAll(l.own+"-data", 0o700); err != nil {
			return err
		}
		l.show(l.own+"-data", hosts.Expand(l.needs.Data), true)
	}
	for name := range strings.FieldsSeq(l.needs.SignIn) {
		l.show(l.host.InFolder(name), l.host.InFolder(name), true)
	}
	for pattern := range strings.FieldsSeq(l.needs.Shown) {
		names, _ := fs.Glob(os.DirFS(folder), pattern)
		for _, name := range names {
			l.showFromUser(filepath.Join(folder, name))
		}
	}
	for name := range strings.FieldsSeq(l.needs.Copied) {
		if err := l.copy(l.host.InFolder(name)); err != nil {
			return fmt.Errorf("copying %s: %w", l.host.InFolder(name), err)
		}
	}
	return nil
}

// showFromUser refuses a link into the workspace, where a command could have made it lead anywhere.
func (l *launch) showFromUser(path string) {
	inWorkspace := func(path string) bool { return paths.Within(path, l.workspace) }
	source, err := paths.Resolver{}.ResolveOutside(path, inWorkspace)
	if plain, _ := filepath.EvalSymlinks(source); err != nil || plain != source {
		return
	}
	l.show(source, path, false)
	if name := filepath.Base(path); !inWorkspace(source) && wordlist.Has(".env .toml .json .jsonc", filepath.Ext(name)) {
		text, _ := os.ReadFile(source)
		l.addModels(strings.ReplaceAll(string(text), ",", "\n"))
	}
}

// copy gives the agent a file to change as it likes. The next launch starts from the user's again.
func (l *launch) copy(path string) error {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if projects := gjson.GetBytes(content, "projects"); gjson.ValidBytes(content) && projects.IsObject() {
		// Other projects' entries hold the keys of their MCP servers.
		own := cmp.Or(projects.Map()[l.workspace].Raw, "{}")
		content, _ = sjson.SetRawBytes(content, "projects", []byte("{"+document.Quote(l.workspace)+":"+own+"}"))
	} else {
		l.addModels(string(content))
	}
	if name, inFolder := strings.CutPrefix(path, l.host.Folder()+"/"); inFolder {
		return l.replaceOwn(name, content) // a host that replaces the file couldn't replace a mount
	}
	if content == nil {
		return nil
	}
	draft := filepath.Join(l.drafts, filepath.Base(path))
	err = os.WriteFile(draft, content, 0o600)
	l.show(draft, path, true)
	return err
}

// replaceOwn writes a file in the agent's folder, where it may have left links. With no content it removes it.
func (l *launch) replaceOwn(name string, content []byte) error {
	own, err := os.OpenRoot(l.own)
	if err != nil {
		return err
	}
	defer func() { _ = own.Close() }()
	if err := own.RemoveAll(name); err != nil || content == nil {
		return err
	}
	return errors.Join(own.MkdirAll(filepath.Dir(name), 0o700), own.WriteFile(name, content, 0o600))
}

// showEdited shows the user's files read-only, with a command line as the hook, or with no hook. A folder
// of hooks or plugins is read-only whole, since another one there could change a call after it was judged.
func (l *launch) showEdited(line string) error {
	edits, err := l.host.Edit(line, "")
	if err == nil && l.needs.Enables != "" && filepath.Base(edits[len(edits)-1].Path) != l.needs.Enables {
		return fmt.Errorf("the plugin can't be enabled, since %s isn't plain JSON", l.needs.Enables)
	}
	for _, edit := range edits {
		text := cmp.Or(string(edit.Content), "{}")
		l.addModels(strings.ReplaceAll(text, ",", "\n"))
		draft, shown := filepath.Join(l.drafts, "user", edit.Path), edit.Path
		err = errors.Join(err, os.MkdirAll(filepath.Dir(draft), 0o700), os.WriteFile(draft, []byte(text), cmp.Or(edit.Mode, 0o600)))
		if filepath.Dir(shown) != l.host.Folder() {
			draft, shown = filepath.Dir(draft), filepath.Dir(shown)
		}
		l.show(draft, shown, false)
	}
	return err
}

// addHook puts the hook in the machine's managed settings where the host has those, since no project
// can switch it off there.
func (l *launch) addHook(ctx context.Context) error {
	files, self, err := isolate.Self()
	if err != nil {
		return fmt.Errorf("finding this program: %w", err)
	}
	for target, source := range files {
		l.show(source, target, false)
	}
	line := isolate.Quote(append(self, "hook", l.host.Name, RelayFlag)...)
	if l.host.ManagedFile() == "" {
		return l.showEdited(line)
	}
	if l.host.Handler.FailsOpen {
		line += " || exit 2"
	}
	// With the user's hook beside the managed one, an approval would get past only one of them.
	return errors.Join(l.showEdited(""), l.showManaged(ctx, line))
}

func (l *launch) showManaged(ctx context.Context, line string) error {
	machines, managed := filepath.Dir(l.host.ManagedFile()), filepath.Join(l.drafts, "managed")
	if err := os.CopyFS(managed, os.DirFS(machines)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("copying %s: %w", machines, err)
	}
	path := filepath.Join(managed, filepath.Base(l.host.ManagedFile()))
	edits, err := l.host.Edit(line, path)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(managed, 0o755), edits[0].Save()); err != nil {
		return err
	}
	saved, err := l.host.LoadSettings(path)
	if err == nil && l.host.Enable != nil {
		l.host.Enable(ctx, saved)
	}
	l.show(managed, machines, false)
	return err
}
