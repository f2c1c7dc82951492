// Package install puts the hook in a host's settings, takes it out, and says whether it is in force.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/hosts/settings"
	"github.com/trilock-project/trilock/internal/serve/hook"
)

// A Job installs or removes one host's hook, and tells a person what it did.
type Job struct {
	Host  *hosts.Host
	Flags hook.Flags
	// Managed picks the machine's settings over the user's. Root, if set, stands for / in their path.
	Managed bool
	Root    string
	DryRun  bool
	Out     io.Writer
}

// Install tests the hook before it saves it: one that always failed would block all of the agent's work.
func (j Job) Install(ctx context.Context) error {
	file, err := j.load()
	if err != nil {
		return err
	}
	line, err := j.commandLine()
	if err != nil {
		return err
	}
	if err := j.Host.AddHook(file, line, j.Managed); err != nil {
		return err
	}
	if j.DryRun {
		return j.save(file, "", "")
	}
	if err := errors.Join(prove(ctx, j.Host, line), j.checkStore()); err != nil {
		return fmt.Errorf("nothing was changed, because the hook doesn't work: %w", err)
	}
	if err := j.save(file, "Installed the hook in", "The hook is already in"); err != nil {
		return err
	}
	j.say("Tested: run as " + j.Host.Title + " runs it, the hook blocks a forbidden call.")
	if j.Flags.Sandbox {
		j.say(j.Host.SandboxNote)
	}
	return j.enable(ctx)
}

// enable fails if the host would skip the installed hook in the current folder.
func (j Job) enable(ctx context.Context) error {
	saved, err := j.Host.LoadSettings(j.managedFile())
	if err != nil {
		return fmt.Errorf("the hook is installed but not in force here: %w", err)
	}
	if j.Host.Enable != nil {
		j.say(j.Host.Enable(ctx, saved))
	}
	if j.Root != "" {
		return nil
	}
	if obstacle := saved.Obstacle(ctx); obstacle != nil {
		return fmt.Errorf("the hook is installed but not in force here: %s. %s", obstacle.Cause, obstacle.Fix)
	}
	j.say("It applies from the next session of " + j.Host.Title + ". To remove it, add --undo to this command.")
	if !j.Managed {
		j.say("A repository's own settings can switch a user's hooks off. " +
			"To rule that out, install it as an administrator with --managed instead.")
	}
	return nil
}

// Undo removes the hook and nothing else.
func (j Job) Undo() error {
	file, err := j.load()
	if err != nil {
		return err
	}
	j.Host.RemoveHook(file)
	return j.save(file, "Removed the hook from", "There is no hook in")
}

func (j Job) load() (*settings.File, error) {
	switch {
	case j.Managed:
		return settings.Load(j.managedFile())
	case j.Root != "":
		return nil, errors.New("--root goes with --managed")
	}
	return settings.Load(j.Host.UserFile())
}

func (j Job) managedFile() string {
	path := j.Host.ManagedFile()
	if j.Root == "" {
		return path
	}
	return filepath.Join(j.Root, strings.TrimPrefix(path, filepath.VolumeName(path)))
}

// save says one of two things before the file's name. In a dry run it only shows the change.
func (j Job) save(file *settings.File, changed, unchanged string) error {
	text := file.Edited()
	if j.Managed {
		text.Mode = 0o644
	}
	switch {
	case j.DryRun:
		j.say(text.Diff() + "Nothing was changed in " + text.Path)
		return nil
	case !text.Changed():
		j.say(unchanged + " " + text.Path)
		return nil
	}
	err := text.Save()
	if errors.Is(err, fs.ErrPermission) && j.Managed {
		return fmt.Errorf("%w; run this as an administrator", err)
	} else if err == nil {
		j.say(changed + " " + text.Path)
	}
	return err
}

func (j Job) say(text string) {
	if text != "" {
		_, _ = fmt.Fprintln(j.Out, terminal.SafeLines(text))
	}
}
