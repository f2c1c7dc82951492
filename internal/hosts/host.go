// Package hosts describes each coding agent once: its tools, its hook's events and answers, and its settings.
// The hook, the installers, the gateway and inference read these descriptions, and know no host by name.
//
// A description is a static value, which costs a hook process nothing. To add a host, write one and list it in [All].
package hosts

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/hosts/settings"
	"github.com/trilock-project/trilock/internal/policy"
)

// All lists the hosts.
var All = []*Host{Claude, Codex, Gemini, Cursor, Copilot, OpenCode, Qwen, Cline, OpenClaw}

// A Host is a coding agent that calls hooks. Its paths are read by [Expand].
type Host struct {
	// Name is the word in `trilock hook NAME`, and Title what its makers call it.
	Name, Title string

	// Events are those that the hook is installed for. The first comes before a tool call.
	Events []EventType
	// decode fills in what the host says in its own way.
	decode func(*Event)
	// A host that also runs the hooks in another's settings names it in borrows. sent tells its events apart.
	borrows string
	sent    func(fields) bool
	// preset and deadline are set where the coding preset, or 20 seconds, won't do.
	preset   policy.Preset
	deadline time.Duration

	tools []Tool
	// commonTools have names that mean the same in other programs, so that inference may go by them.
	commonTools string
	// spellings returns the other files that the host may take a name to mean.
	spellings func(name string) []string
	// ownFolders returns, for a session's transcript, where the host has its agent keep notes and what it has it read.
	ownFolders func(transcript, session string) (notes, readable []string)
	// lastingShell is the tool, if any, whose commands start in the folder where the last one ended.
	lastingShell string
	// Wrapper is the tag, if any, that the host puts around each part of a result from outside.
	Wrapper string
	// GitBash says that on Windows it runs commands and hooks in Git Bash, and not in PowerShell.
	GitBash bool

	// folder is the host's own, and userFile the settings that hold the hook.
	folder, userFile string
	managed          managedFiles
	// extension is its id in VS Code, if it has one.
	extension string
	// overrides are the settings that go before the user's, the strongest first. controls can also switch a hook off.
	overrides, controls []string
	// Handler is the hook's entry in those files.
	Handler Handler
	// plugin takes the place of settings. register enters it elsewhere or takes it out, if the host needs that.
	plugin   []pluginFile
	register func(install bool) ([]*settings.Text, error)
	// off is the setting that switches all hooks off, and obstacle finds any other reason that they wouldn't run.
	off      setting
	obstacle func(context.Context, Settings) *Obstacle
	// Enable does what the host needs beyond the entry, and returns what to tell the person.
	Enable func(context.Context, Settings) string
	// SetupNote is for a person who installs the hook, and SandboxNote for one who does so with a sandbox.
	SetupNote, SandboxNote string

	// ServerFiles list its MCP servers. URLKey names a remote one's address in an entry that has no type.
	ServerFiles []string
	URLKey      string

	// API is how the host calls a model.
	API API
	// Launch is nil for a host that can't be launched.
	Launch *Launch
}

type managedFiles struct{ linux, darwin, windows string }

// Names lists the hosts' names, for a message.
func Names() (names []string) {
	for _, host := range All {
		names = append(names, host.Name)
	}
	return names
}

// Find returns the host of that name.
func Find(name string) (*Host, error) {
	for _, host := range All {
		if host.Name == name {
			return host, nil
		}
	}
	return nil, fmt.Errorf("%q is not a host; name one of %s", name, strings.Join(Names(), ", "))
}

// Preset is what a policy without `extends` starts from.
func (h *Host) Preset() policy.Preset { return cmp.Or(h.preset, policy.Coding) }

// Deadline is how long the hook may take. The host's own time-out is longer.
func (h *Host) Deadline() time.Duration { return cmp.Or(h.deadline, 20*time.Second) }

// Rewrites reports whether a hook can replace a shell command.
func (h *Host) Rewrites() bool { return h.Events[0].Answer.Input != "" }

// Expand reads `~`, $NAME and ${NAME:-default} in a path as a shell does, and makes it absolute.
func Expand(path string) string {
	here, _ := os.Getwd()
	return expand(path, here, os.Getenv)
}

func expand(path, from string, getenv func(string) string) string {
	path = os.Expand(path, func(variable string) string {
		name, fallback, _ := strings.Cut(variable, ":-")
		return cmp.Or(getenv(name), fallback)
	})
	if rest, inHome := strings.CutPrefix(path, "~"); inHome {
		home, _ := os.UserHomeDir()
		path = home + rest
	}
	if !filepath.IsAbs(path) {
		return filepath.Join(from, path)
	}
	return filepath.Clean(path)
}

// UserFile returns the user's file that holds the hook.
func (h *Host) UserFile() string {
	if h.plugin != nil {
		return Expand(h.plugin[0].path)
	}
	return Expand(h.userFile)
}

// ManagedFile returns the settings that an administrator sets for all users, if the host has any.
func (h *Host) ManagedFile() string {
	switch runtime.GOOS {
	case "darwin":
		return h.managed.darwin
	case "windows":
		return h.managed.windows
	}
	return h.managed.linux
}

// Controls returns the paths through which an agent in a project could switch the hook off,
// both where the environment has moved them and where they usually are.
func (h *Host) Controls(project string) []string {
	var paths []string
	controls := slices.Concat(h.overrides, h.controls)
	if h.plugin == nil {
		controls = append(controls, h.userFile, filepath.Dir(h.ManagedFile()))
	}
	for _, path := range controls {
		paths = append(paths, expand(path, project, os.Getenv), expand(path, project, func(string) string { return "" }))
	}
	return slices.Compact(paths)
}

// Present reports whether this machine seems to have the host.
func (h *Host) Present() bool {
	traces := []string{Expand(h.folder), h.UserFile(), h.ManagedFile()}
	if apps, err := os.UserConfigDir(); err == nil && h.extension != "" {
		traces = append(traces, filepath.Join(apps, "Code", "User", "globalStorage", h.extension))
	}
	_, noProgram := exec.LookPath(h.Name)
	return noProgram == nil || slices.ContainsFunc(traces, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
}
