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
	line, err := j.commandLine()
	if err != nil {
		return err
	}
	edits, err := j.edits(line)
	if err != nil {
		return err
	}
	if j.DryRun {
		return j.save(edits, "", "")
	}
	if err := errors.Join(prove(ctx, j.Host, line), j.checkStore()); err != nil {
		return fmt.Errorf("nothing was changed, because the hook doesn't work: %w", err)
	}
	if err := j.save(edits, "Installed the hook in", "The hook is already in"); err != nil {
		return err
	}
	j.say("Tested: run as " + j.Host.Title + " runs it, the hook blocks a forbidden call.")
	j.say(j.Host.SetupNote)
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
	if !j.Managed && j.Host.ManagedFile() != "" {
		j.say("A repository's own settings can switch a user's hooks off. " +
			"To rule that out, install it as an administrator with --managed instead.")
	}
	return nil
}

// Undo removes the hook and nothing else.
func (j Job) Undo() error {
	edits, err := j.edits("")
	if err != nil {
		return err
	}
	return j.save(edits, "Removed the hook from", "There is no hook in")
}

func (j Job) edits(line string) ([]*settings.Text, error) {
	switch {
	case j.Managed && j.Host.ManagedFile() == "":
		return nil, errors.New(j.Host.Title + " has no managed settings for hooks; install it without --managed")
	case j.Managed:
		return j.Host.Edit(line, j.managedFile())
	case j.Root != "":
		return nil, errors.New("--root goes with --managed")
	}
	return j.Host.Edit(line, "")
}

func (j Job) managedFile() string {
	path := j.Host.ManagedFile()
	if j.Root == "" {
		return path
	}
	return filepath.Join(j.Root, strings.TrimPrefix(path, filepath.VolumeName(path)))
}

// save says one of two things before the file's name. In a dry run it only shows the changes.
func (j Job) save(edits []*settings.Text, changed, unchanged string) error {
	path := j.Host.UserFile()
	for _, file := range edits {
		if j.Managed {
			path, file.Mode = file.Path, 0o644
		}
		if j.DryRun {
			j.say(file.Diff())
		} else if err := file.Save(); errors.Is(err, fs.ErrPermission) && j.Managed {
			return fmt.Errorf("%w; run this as an administrator", err)
		} else if err != nil {
			return err
		}
	}
	switch {
	case j.DryRun:
		j.say("Nothing was changed.")
	case settings.AnyChanged(edits):
		j.say(changed + " " + path)
	default:
		j.say(unchanged + " " + path)
	}
	return nil
}

func (j Job) say(text string) {
	if text != "" {
		_, _ = fmt.Fprintln(j.Out, terminal.SafeLines(text))
	}
}
