package hosts

import (
	"strings"

	"github.com/tidwall/gjson"
)

// A Launch says what a host needs to run whole inside a sandbox. Each field is a list of words.
type Launch struct {
	// Servers are the host's own, for its models and its sign-in.
	Servers string
	// Variables are the starts of the names that it takes from the environment, and Env has more to set.
	Variables, Env string
	// Args go before the user's.
	Args string
	// Data is where it keeps its sessions, if that isn't its own folder.
	Data string
	// Enables names the file of plain JSON in which its plugin must be entered, if there is one.
	Enables string
	// The rest are paths from its folder. SignIn files are the user's own, since a renewed token must reach
	// them. Copied files are ones that it must be able to change, for a session. Shown ones are read-only.
	SignIn, Copied, Shown string
}

// Folder returns the host's own, in which the user's settings are.
func (h *Host) Folder() string { return Expand(h.folder) }

// InFolder returns one of a [Launch]'s paths.
func (h *Host) InFolder(path string) string {
	if strings.HasPrefix(path, "$") || strings.HasPrefix(path, "~") {
		return Expand(path)
	}
	return Expand(h.folder + "/" + path)
}

// HookVariables are what [Host.Read] takes from the environment that a host gives its hook, beside the project.
var HookVariables = []string{"CLAUDE_CODE_ENTRYPOINT"}

// KeepsFolder says whether the model expects a command to start where the last one ended, and the next
// one where this one ends. That is never so for a subagent.
func (e *Event) KeepsFolder() (starts, moves bool) {
	starts = e.Host.lastingShell != "" && !e.fields["agent_id"].Exists()
	return starts, starts && e.Tool == e.Host.lastingShell && !gjson.GetBytes(e.Input, "run_in_background").Bool()
}
