package hosts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/hosts/settings"
)

// Settings are the files that decide whether a host runs the hook in the current folder.
type Settings struct {
	Host *Host
	// Command is the hook's command line, if it is installed, and Path the file that holds it.
	Command, Path string
	IsManaged     bool

	managed, user *settings.File
	// layers has those and the project's, the strongest first.
	layers []*settings.File
}

// An Obstacle keeps a host from running an installed hook as it should.
type Obstacle struct{ Cause, Fix string }

// LoadSettings reads them. managedFile is [Host.ManagedFile], or its place in a system image.
func (h *Host) LoadSettings(managedFile string) (Settings, error) {
	s := Settings{Host: h, Path: h.UserFile()}
	if h.plugin != nil {
		s.Command = h.pluginCommand()
		return s, nil
	}
	for _, path := range slices.Concat([]string{managedFile}, h.overrides, []string{h.userFile}) {
		file, err := settings.Load(Expand(path))
		if err != nil {
			return s, err
		}
		s.layers = append(s.layers, file)
	}
	s.managed, s.user = s.layers[0], s.layers[len(s.layers)-1]
	s.IsManaged = len(h.entries(s.managed, "")) > 0
	s.Command, s.Path = s.handler().Get("command").Str, s.file().Path
	return s, nil
}

// file returns the settings that hold the hook, or else the user's.
func (s Settings) file() *settings.File {
	if s.IsManaged {
		return s.managed
	}
	return s.user
}

// handler returns the hook's first entry, if it is installed.
func (s Settings) handler() gjson.Result {
	for _, found := range s.Host.entries(s.file(), "") {
		return found.Result
	}
	return gjson.Result{}
}

// Obstacle returns what keeps the installed hook from working in the current folder, or nil.
func (s Settings) Obstacle(ctx context.Context) *Obstacle {
	h, layers := s.Host, s.layers
	if h.plugin != nil {
		return h.ownObstacle(ctx, s)
	}
	for _, event := range h.Events {
		found := h.entries(s.file(), event.Name)
		whole := len(found) > 0 && !found[0].narrowed && found[0].Get("matcher").Str == event.matcherFor(s.Command)
		if !whole && event.watchedBy(s.Command) {
			return &Obstacle{"it doesn't get every " + event.Name + " event", "Run `trilock init " + h.Name + "` again, with the same flags."}
		}
	}
	if s.IsManaged && len(h.entries(s.user, "")) > 0 {
		return &Obstacle{
			"it is in both the managed and the user's settings, so one copy uses up each approval and the other still blocks",
			"Run `trilock init " + h.Name + " --undo` as that user.",
		}
	}
	if s.IsManaged && !h.off.reachesManaged {
		layers = layers[:1]
	}
	if off := h.off.in(layers...); off != nil {
		return off
	}
	return h.ownObstacle(ctx, s)
}

func (h *Host) ownObstacle(ctx context.Context, s Settings) *Obstacle {
	if h.obstacle == nil {
		return nil
	}
	return h.obstacle(ctx, s)
}

// Edit returns the changes that install a command line as the hook, or with none remove it.
// They are to the user's files, unless managedFile is given.
func (h *Host) Edit(line, managedFile string) ([]*settings.Text, error) {
	if h.plugin != nil {
		edits, err := h.editPlugin(line)
		if err != nil || h.register == nil {
			return edits, err
		}
		more, err := h.register(line != "")
		return append(edits, more...), err
	}
	file, err := settings.Load(cmp.Or(managedFile, h.UserFile()))
	if err != nil {
		return nil, err
	}
	if line == "" {
		drop(file, h.entries(file, ""))
	} else {
		err = h.addHook(file, line, managedFile != "")
	}
	return []*settings.Text{file.Edited()}, err
}

// A setting is a key, with dots between its steps, and the value that keeps hooks from running.
type setting struct {
	key   string
	value bool
	// reachesManaged says that a project can set it for a managed hook too, unless the managed settings have the key.
	reachesManaged bool
}

// in returns an obstacle if the first file that has the key gives it the value.
func (s setting) in(files ...*settings.File) *Obstacle {
	path := strings.Split(s.key, ".")
	i := slices.IndexFunc(files, func(file *settings.File) bool { return file.Get(path...).Exists() })
	if i < 0 || files[i].Get(path...).Value() != s.value {
		return nil
	}
	return &Obstacle{
		fmt.Sprintf("%s sets %s to %t", files[i].Path, s.key, s.value),
		"Remove that setting, or install the hook with --managed.",
	}
}

// SwitchesOff reports a change to a project's settings that switches hooks off. A program can make one unseen.
func (e *Event) SwitchesOff() (*Obstacle, error) {
	if source := e.fields["source"].Str; source != "project_settings" && source != "local_settings" {
		return nil, nil
	}
	file, err := settings.Load(e.fields["file_path"].Str)
	if err != nil {
		return nil, err
	}
	return e.Host.off.in(file), nil
}

func (h *Host) hasOwnHook() bool {
	file, err := settings.Load(h.UserFile())
	return err == nil && len(h.entries(file, "")) > 0
}
